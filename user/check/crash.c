// SPDX-License-Identifier: GPL-2.0
/*
 * Finds what stood at each address of a report, gathers the suspects, and comes to a verdict. A
 * crash is cleared only if all of its report could be read, the history vouches for all that it
 * names, and none of that points to a change.
 */
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "check/corruption.h"
#include "check/crash.h"
#include "check/patches.h"
#include "check/placing.h"
#include "check/stale.h"
#include "replay/owners.h"

#define DOUBT_NAME "the history does not know one of the log's names"
#define DOUBT_TWINS "several functions have that name and size"
#define DOUBT_REGISTER "the log does not give the address, which is taken from a register"

#define SEQUEL_NS (10 * NSEC_PER_SEC)

#define NO_SPOT ((struct spot){ .addr = UNKNOWN, .op = UNKNOWN, UNKNOWN, .stale_ns = UNKNOWN })

/* A line that is cut within a size leaves the first digits of the real one. */
static bool may_be_cut(const struct addr_spec *spec, const struct location *namesake)
{
	uint64_t size = namesake->size;

	while (size > spec->size)
		size /= 16;
	return !*spec->module && size <= spec->size && spec->size < namesake->size &&
	       distance_between(size, spec->size) <= 1;
}

/* Begins @spot with the address that @spec, a number or a name in the log, stands for. */
static int locate(const struct examination *e, struct spot *spot, const struct addr_spec *spec,
		  bool doubted)
{
	const struct moment *moments[] = { &e->crash->moment, &e->ends[0], &e->ends[1] };
	struct addrmap *map = e->replay->map;
	struct locations matches = {};
	struct location once;

	*spot = NO_SPOT;
	spot->logged = spec;
	spot->doubted = doubted;
	if (!*spec->name) {
		spot->addr = spec->offset;
		return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(moments) && !matches.nr; i++)
		addr_find(map, spec, moments[i]->seq, &matches);
	if (matches.nr) {
		spot->addr = matches.items->addr;
		spot->doubt = matches.nr > 1 ? DOUBT_TWINS : NULL;
	} else if (addr_find_stale(map, spec, moments[0]->seq, &once)) {
		spot->addr = once.addr;
		spot->stale_ns = once.region->died_ns;
	} else if (!e->is_own && !doubted && e->crash->timed && !moments[0]->doubt &&
		   addr_find_namesake(map, spec, moments[0]->seq, &once) &&
		   !may_be_cut(spec, &once)) {
		return exam_refuse(
			e, "one of its functions has another size, or its module another build ID");
	}
	free(matches.items);
	return map->error;
}

/* An indirect call leaves its target in a register. */
static int find_in_registers(const struct examination *e, struct spot *spot)
{
	uint64_t found = UNKNOWN, seq = e->crash->moment.seq;

	for (size_t i = 0; i < e->oops->nr_values; i++) {
		uint64_t value = e->oops->values[i].value;
		struct location now, was;
		int ret;

		location_find(e->replay->map, value, seq, &now);
		ret = location_is_vacant(&now) ? replay_last_owner(e->replay, value, seq, &was) : 0;
		if (ret < 0)
			return ret;
		if (!ret || was.start != value || (was.region->flags & REGION_DATA))
			continue;
		if (found != UNKNOWN && found != value)
			return 0;
		found = value;
	}
	spot->addr = found;
	spot->doubt = found != UNKNOWN ? DOUBT_REGISTER : NULL;
	return 0;
}

/* A walk back through the changes to one instruction. */
struct patching {
	const struct examination *e;
	struct spot *spot;
	struct span insn;
	uint64_t load; /* the request that made its region, or UNKNOWN */
	uint64_t since; /* the position of the last change */
	bool seen[INSN_MAX_LEN];
	uint8_t first[INSN_MAX_LEN], last[INSN_MAX_LEN];
};

/* Loading a module fills in some of its sites, and that is no change to code that was there. */
static int is_of_load(const struct patching *p, const struct batch *batch)
{
	struct op op;
	int ret;

	if (batch->op == p->spot->location.region->born_op)
		return 1;
	ret = store_op(p->e->replay->store, batch->op, &op);
	return ret <= 0 ? ret : p->load != UNKNOWN && op.request == p->load;
}

static int note_patch(const struct batch *batch, void *arg)
{
	struct patching *p = arg;
	int ret = is_of_load(p, batch);

	if (ret)
		return ret;
	if (p->spot->state != CODE_PATCHED) {
		p->spot->state = CODE_PATCHED;
		p->spot->op = batch->op;
		p->spot->op_ns = batch->time_ns;
		p->since = batch->seq;
	}
	for (const struct change *change = batch->changes + batch->nr; change-- > batch->changes;) {
		for (size_t i = 0; i <= p->insn.last - p->insn.first; i++) {
			uint64_t at = p->insn.first + i - change->addr;

			if (at >= change->len)
				continue;
			p->first[i] = change->old[at];
			p->last[i] = p->seen[i] ? p->last[i] : change->new[at];
			p->seen[i] = true;
		}
	}
	return 0;
}

static int is_no_load(const struct batch *batch, void *p)
{
	int ret = is_of_load(p, batch);

	return ret < 0 ? ret : !ret;
}

static int walk_patches(struct patching *p, uint64_t from, uint64_t to, store_batch_fn fn)
{
	struct store_filter filter = { { from, to - 1 }, SPAN_ALL, p->insn, SPAN_ALL, true };

	return from < to ? store_batches(p->e->replay->store, &filter, fn, p) : 0;
}

/* Finds the last change to the instruction, or for a return address to the call before it. */
static int examine_live(const struct examination *e, struct spot *spot)
{
	const struct region *region = spot->location.region;
	uint64_t born = region->born_seq + 1, seq = e->crash->moment.seq;
	struct patching p = { e, spot, { spot->addr, spot->addr }, UNKNOWN, born };
	struct insn insn = {};
	struct op load = {};
	int ret = 0;

	if (spot->logged->is_return)
		p.insn.first = p.insn.last = spot->addr - 1;
	else
		ret = exam_decode(e, seq, spot->addr, &insn);
	p.insn.last += MAX(insn.len, 1) - 1;
	if (!ret && region->kind == KTEXT_REGION_MODULE && region->born_op != UNKNOWN)
		ret = store_op(e->replay->store, region->born_op, &load);
	if (ret > 0 && load.request)
		p.load = load.request;

	spot->state = CODE_UNCHANGED;
	if (ret >= 0)
		ret = walk_patches(&p, born, seq, note_patch);
	spot->restored = !memcmp(p.first, p.last, sizeof(p.first));
	if (ret >= 0)
		ret = walk_patches(&p, MAX(e->ends[0].seq, born), e->ends[1].seq, is_no_load);
	if (ret > 0)
		add_doubt(&spot->doubt, exam_doubt_of_order(e));
	else if (!exam_is_whole(e, p.since, p.insn.first, 0))
		add_doubt(&spot->doubt, DOUBT_INCOMPLETE);
	return MIN(ret, 0);
}

static int examine_vacant(const struct examination *e, struct spot *spot, uint64_t addr)
{
	struct location *location = &spot->location;
	int ret = stale_find_code(e, spot, location);

	if (ret > 0) {
		spot->op = location->region->died_op;
		spot->op_ns = location->region->died_ns;
	}
	spot->state = ret > 0 || location_find_init(e->replay->map, location) ? CODE_FREED :
										CODE_NONE;
	/* Other code may have come and gone there unseen. */
	if (!exam_is_whole(e, ret > 0 ? location->region->died_seq : 0, addr, ASKS_OWNERS))
		add_doubt(&spot->doubt, DOUBT_INCOMPLETE);
	return MIN(ret, 0);
}

static int examine(const struct examination *e, struct spot *spot)
{
	uint64_t addr = spot->addr - spot->logged->is_return;
	struct location *location = &spot->location;
	int err;

	if (spot->addr == UNKNOWN) {
		spot->doubt = DOUBT_NAME;
		return 0;
	}
	/* No kernel has code at the addresses of user space, NULL among them. */
	if ((int64_t)addr >= 0) {
		spot->state = CODE_NONE;
		return 0;
	}
	err = replay_locate(e->replay, addr, e->crash->moment.seq, location);
	if (err)
		return err;
	add_doubt(&spot->doubt, exam_doubt_of_time(e));
	if (!moments_agree(e->replay, e->ends, addr))
		add_doubt(&spot->doubt, exam_is_whole(e, e->ends[0].seq, addr, 0) ?
						exam_doubt_of_order(e) :
						DOUBT_INCOMPLETE);
	/* Whatever the time was, no code was where the CPU could not fetch any. */
	if (spot->doubt && spot == &e->crash->fault && (e->oops->flags & SIGN_FETCH))
		*location = (struct location){ addr };
	err = location_is_vacant(location) ? examine_vacant(e, spot, addr) : examine_live(e, spot);
	if (!location->symbol && addrmap_lacks_symbols(e->replay->map, location->region))
		add_doubt(&spot->doubt, NO_SYMBOLS);
	location->addr = spot->addr;
	return err;
}

/* Sets *@pc to the address that the log's bytes lie around. */
static int examine_place(const struct examination *e, uint64_t *pc)
{
	const struct oops *oops = e->oops;
	struct spot *fault = &e->crash->fault;
	int err = locate(e, fault, &oops->place, false);

	if (err)
		return err;
	if (oops->place_addr != UNKNOWN) {
		if (fault->addr != UNKNOWN && fault->addr != oops->place_addr && !fault->doubt &&
		    fault->stale_ns == UNKNOWN && !exam_doubt_of_time(e) && !e->is_own &&
		    e->crash->timed && *oops->place.name && !oops->unsound)
			return exam_refuse(e, "its code was at another address");
		fault->addr = oops->place_addr;
		fault->doubt = NULL;
	}
	*pc = fault->addr;
	if (fault->addr == UNKNOWN)
		err = find_in_registers(e, fault);
	else if (oops->flags & SIGN_TRAP)
		fault->addr -= e->replay->map->arch->trap_advance;
	return err ? err : examine(e, fault);
}

/* A report with no program counter is about the first frame that is not the reporter's own. */
static size_t first_of_interest(const struct oops *oops)
{
	static const char *const reporters[] = {
		"dump_stack", "__dump_stack", "dump_backtrace", "show_stack", "panic",	  "vpanic",
		"ubsan_",     "__ubsan_",     "__switch_to",	"__schedule", "schedule",
	};
	size_t first = 0;

	for (; first + 1 < oops->nr_frames; first++) {
		bool skips = oops->frames[first].doubted;

		for (size_t i = 0; i < ARRAY_SIZE(reporters); i++)
			skips |= text_after(oops->frames[first].spec.name, reporters[i]) &&
				 !*oops->frames[first].spec.module;
		if (!skips)
			break;
	}
	return first;
}

static int examine_spots(struct examination *e, uint64_t *pc)
{
	const struct oops *oops = e->oops;
	struct crash *crash = e->crash;
	struct spot target = NO_SPOT;
	int err = oops->has_place ? examine_place(e, pc) : 0;

	if (!err && oops->has_target)
		err = locate(e, &target, &oops->target, false);
	e->target = target.addr;
	if (oops->has_target && target.addr == UNKNOWN)
		add_doubt(&e->blind_spot, DOUBT_NAME);
	for (size_t i = 0; !err && i < oops->nr_frames; i++) {
		struct spot *frame = array_push(crash->frames, crash->nr_frames);

		err = locate(e, frame, &oops->frames[i].spec, oops->frames[i].doubted);
		if (!err)
			err = examine(e, frame);
	}
	if (!err && !oops->has_place && oops->nr_frames)
		crash->fault = crash->frames[first_of_interest(oops)];
	return err;
}

static const char *doubt_of_blame(const struct examination *e, const struct suspect *first)
{
	const char *doubt = e->oops->unsound;

	/* The module's own lines vouch for a batch in flight, wherever the history ends. */
	if (first->why != WHY_PATCH_IN_FLIGHT || first->op != e->oops->unfinished_op)
		add_doubt(&doubt, exam_doubt_of_time(e));
	add_doubt(&doubt, e->doubt);
	add_doubt(&doubt, first->doubt);
	if (first->evidence == BY_INSTRUCTION)
		add_doubt(&doubt, e->crash->fault.doubt);
	/* What is missing may have shown a likelier one, unless the crash is at this one itself. */
	if (first->why != WHY_CORRUPT &&
	    (first->evidence > BY_TARGET || first->why > WHY_REUSED_ADDRESS))
		add_doubt(&doubt, e->oops->incomplete);
	return doubt;
}

static void sum_up(struct examination *e)
{
	struct crash *crash = e->crash;
	const struct spot *spot;

	if (exam_has_culprit(e)) {
		array_keep(crash->suspects, crash->nr_suspects, i, crash->suspects[i].fits);
		crash->involved = INVOLVED_YES;
		crash->doubt = doubt_of_blame(e, crash->suspects);
		return;
	}
	crash->doubt = e->oops->unsound;
	add_doubt(&crash->doubt, exam_doubt_of_time(e));
	add_doubt(&crash->doubt, e->doubt);
	add_doubt(&crash->doubt, e->oops->incomplete);
	if (crash->nr_suspects)
		add_doubt(&crash->doubt,
			  "a change may have had a part, and nothing shows that it did");
	for_each_spot(spot, e)
		add_doubt(&crash->doubt, spot->doubted ? NULL : spot->doubt);
	add_doubt(&crash->doubt, e->blind_spot);
	crash->involved = crash->doubt ? INVOLVED_UNKNOWN : INVOLVED_NO;
}

/* A task that dies keeps its locks, and leaves a state of which the kernel may soon complain. */
static bool may_be_sequel(const struct examiner *examiner, const struct crash *crash)
{
	const struct oops *oops = crash->oops;
	bool is_complaint = (oops->flags & (SIGN_FAULT | SIGN_MEANT)) != SIGN_FAULT &&
			    !crash->fault.location.module &&
			    crash->moment.ns - examiner->died_ns < SEQUEL_NS;

	return examiner->has_died && (is_complaint || (oops->flags & SIGN_STALL) ||
				      (oops->nr_pids && *oops->pids == examiner->dead_pid));
}

static int judge(struct examiner *examiner, const struct oops *oops, bool is_own)
{
	struct crash crash = { oops, .fault = NO_SPOT };
	struct examination e = { examiner->replay, &examiner->originals, oops, is_own, &crash };
	uint64_t pc = UNKNOWN;
	int err = place_report(&e);

	if (!err)
		err = examine_spots(&e, &pc);
	if (!err)
		err = suspect_stale_pointers(&e);
	if (!err)
		err = suspect_corruption(&e, pc);
	if (!err)
		err = suspect_operations(&e);
	if (!err)
		err = suspect_attachments(&e);
	if (!err) {
		if (may_be_sequel(examiner, &crash))
			add_doubt(&e.blind_spot, "it may follow from an earlier oops");
		sum_up(&e);
		if (crash.involved != INVOLVED_NO && (oops->flags & SIGN_FAULT) && oops->nr_pids) {
			examiner->has_died = true;
			examiner->dead_pid = *oops->pids;
			examiner->died_ns = crash.moment.ns;
		}
		err = e.replay->map->error ?: examiner->judged(examiner, &crash);
	}
	free(crash.frames);
	free(crash.suspects);
	return err;
}

static int judge_own(struct examiner *examiner, struct own_report *own)
{
	struct oops oops;
	int err;

	oops_parse(examiner->replay->map->arch, &own->report, &oops);
	own->marked = true;
	err = judge(examiner, &oops, true);
	oops_free(&oops);
	return err;
}

/* A report may have come since the history was opened. */
static int catch_up(struct examiner *examiner)
{
	struct replay *replay = examiner->replay;
	int err = store_refresh(replay->store);

	examiner->log.store = replay->store;
	examiner->log.arch = replay->map->arch;
	if (!err)
		err = replay_update(replay);
	return err ? err : own_log_update(&examiner->log);
}

int examine_given(struct examiner *examiner, const struct log_report *report)
{
	struct own_report *own;
	struct oops oops;
	int err = 0;

	oops_parse(examiner->replay->map->arch, report, &oops);
	own = own_log_find(&examiner->log, &oops);
	if (!own) {
		err = catch_up(examiner);
		own = own_log_find(&examiner->log, &oops);
	}
	if (!err && names_other_kernel(&oops, store_info(examiner->replay->store)))
		err = exam_refuse(&(struct examination){ .oops = &oops },
				  "it names another kernel");
	else if (!err && own && own->is_whole)
		err = own->marked && (oops.unsound || oops.incomplete) ? 0 :
									 judge_own(examiner, own);
	else if (!err)
		err = judge(examiner, &oops, own && oops.stamp.kind == WHEN_LOG);
	oops_free(&oops);
	return err;
}

int examine_own(struct examiner *examiner, uint64_t since_ns)
{
	int err = catch_up(examiner);

	for (size_t i = 0; !err && i < examiner->log.nr; i++) {
		struct own_report *own = &examiner->log.reports[i];
		struct when when = own->report.messages->stamp;

		err = store_place(examiner->replay->store, &when);
		if (!err && when.value + when.blur_ns >= since_ns)
			err = judge_own(examiner, own);
	}
	return err;
}

void examiner_free(struct examiner *examiner)
{
	disk_close(examiner->originals.disk);
	own_log_free(&examiner->log);
}
