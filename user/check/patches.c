// SPDX-License-Identifier: GPL-2.0
/*
 * Code that ran only because of an attachment or a patch has had a part in a crash. A handler that
 * has returned leaves no frame, but may have changed an argument or a result. So one that can do
 * that is a suspect too, if it is on a function of the trace or on one that those call.
 */
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "check/patches.h"
#include "model/subject.h"
#include "replay/attached.h"

/* A function's site for ftrace lies at most this many bytes from its start. */
#define ENTRY_SITE_MAX 8
/* While one operation is stuck it holds the locks, so few begin after it. */
#define OPS_MAX 1024

struct search {
	struct examination *e;
	const struct attachment **standing;
	size_t nr;
	const struct spot *spot;
	bool has_reliable; /* some frame is not marked with "?" */
};

static bool has_site_in(const struct attachment *attachment, uint64_t start, uint64_t size)
{
	size_t at = bisect(i, attachment->nr_addrs, attachment->addrs[i] < start);

	return (at < attachment->nr_addrs && attachment->addrs[at] - start < size) !=
	       !!(attachment->flags & KTEXT_ATTACHED_EVERYWHERE);
}

static void accuse(const struct search *s, const struct attachment *attachment,
		   enum evidence evidence)
{
	const struct spot *spot = s->spot;
	const struct region *region = spot->location.region;

	exam_suspect(s->e, (struct suspect){ WHY_ATTACHMENT, evidence,
					     evidence != BY_NEIGHBOUR && !spot->doubted,
					     spot->location, .attachment = attachment,
					     attachment ? attachment->op : region->born_op,
					     attachment ? attachment->since_ns : region->born_ns,
					     .doubt = spot->doubt });
}

static enum evidence evidence_of(const struct search *s)
{
	return s->spot == &s->e->crash->fault ? BY_INSTRUCTION : BY_FRAME;
}

/* A compiler may split a part off a function, and give that a suffix. */
static bool is_handler(const struct attachment *attachment, const struct location *code)
{
	const char *handler = attachment->handler;
	const char *rest = handler && code->symbol ? text_after(code->symbol, handler) : NULL;

	if (code->region->kind == KTEXT_REGION_BPF)
		return !attachment->module && code->symbol &&
		       program_matches(code->symbol, handler);
	return rest && (!*rest || *rest == '.') &&
	       !strcmp(attachment->module ?: "", code->module ?: "");
}

static bool is_of_patch(const struct attachment *attachment, const struct location *code)
{
	return attachment->kind == KTEXT_ATTACHMENT_LIVEPATCH && attachment->module &&
	       region_in_module(code->region, attachment->module);
}

static bool is_on_trace(const struct search *s, const struct attachment *attachment)
{
	const struct spot *spot;

	for_each_spot(spot, s->e)
		if (spot_is_live(spot) &&
		    has_site_in(attachment, spot->location.start, spot->location.size))
			return true;
	return false;
}

/* One handler may be on many functions, and then those of the trace count. */
static bool accuse_each(const struct search *s, bool (*is)(const struct attachment *attachment,
							   const struct location *code))
{
	bool found = false;

	for (int on_trace = 1; !found && on_trace >= 0; on_trace--) {
		for (size_t i = 0; i < s->nr; i++) {
			if (!is(s->standing[i], &s->spot->location) ||
			    (on_trace && !is_on_trace(s, s->standing[i])))
				continue;
			accuse(s, s->standing[i], evidence_of(s));
			found = true;
		}
	}
	return found;
}

static bool is_program(const struct spot *spot)
{
	const struct region *region = spot->location.region;

	return spot_is_live(spot) && region->kind == KTEXT_REGION_BPF &&
	       !text_after(region->name ?: "", "bpf_trampoline_");
}

/* Each function of a BPF program is a region of its own, and the outermost stands for all. */
static bool accuse_handler(const struct search *s, const struct spot *caller)
{
	if (accuse_each(s, is_handler))
		return true;
	if (is_program(s->spot) && !(caller && is_program(caller)))
		accuse(s, NULL, evidence_of(s));
	return is_program(s->spot);
}

/* The frame has called out of its site, or the instruction is a patched one. */
static void accuse_site(const struct search *s)
{
	const struct arch *arch = s->e->replay->map->arch;
	const struct spot *spot = s->spot;
	uint64_t site = spot->location.region->origin ?:
				spot->addr - spot->logged->is_return * arch->call_len;
	bool is_patched = spot->state == CODE_PATCHED && !spot->restored, found = false;
	bool is_entry = spot->location.region->object && spot->logged->is_return &&
			site - spot->location.start <= ENTRY_SITE_MAX;

	/* A stall's report shows only where it happened to find the task. */
	if (!spot->logged->is_return && !spot->location.region->origin &&
	    (s->e->oops->flags & SIGN_STALL))
		return;
	for (size_t i = 0; i < s->nr; i++) {
		const struct attachment *attachment = s->standing[i];

		if (!has_site_in(attachment, site, 1) ||
		    ((attachment->flags & KTEXT_ATTACHED_EVERYWHERE) && !is_entry))
			continue;
		accuse(s, attachment, evidence_of(s));
		found = true;
	}
	if (!found && is_patched)
		exam_suspect(s->e, (struct suspect){ WHY_PATCHED, evidence_of(s), !spot->doubted,
						     spot->location, .op = spot->op, spot->op_ns,
						     .doubt = spot->doubt });
}

static bool can_interfere(const struct attachment *attachment)
{
	switch (attachment->kind) {
	case KTEXT_ATTACHMENT_FMOD_RET:
	case KTEXT_ATTACHMENT_LSM:
	case KTEXT_ATTACHMENT_FREPLACE:
		return true;
	default:
		return attachment->module && !(attachment->flags & KTEXT_ATTACHED_OWN);
	}
}

/* A livepatch's function that ends with a jump has left no frame either. */
static int accuse_callee(void *arg, uint64_t addr, struct insn insn)
{
	const struct search *s = arg;
	bool is_running = s->spot->logged->is_return && addr + insn.len == s->spot->addr;

	for (size_t i = 0; (insn.kind == INSN_CALL || insn.kind == INSN_JUMP) && i < s->nr; i++)
		if (has_site_in(s->standing[i], insn.target, ENTRY_SITE_MAX + 1))
			accuse(s, s->standing[i],
			       is_running && s->standing[i]->kind == KTEXT_ATTACHMENT_LIVEPATCH ?
				       BY_FRAME :
				       BY_NEIGHBOUR);
	return 0;
}

static int accuse_neighbours(struct search *s)
{
	int err = 0;

	array_keep(s->standing, s->nr, i, can_interfere(s->standing[i]));
	for_each_spot(s->spot, s->e) {
		const struct location *function = &s->spot->location;

		if (err || !s->nr || !spot_is_live(s->spot) || s->spot->doubted)
			continue;
		for (size_t i = 0; i < s->nr; i++)
			if (has_site_in(s->standing[i], function->start, function->size))
				accuse(s, s->standing[i], BY_NEIGHBOUR);
		err = exam_each_insn(s->e, function, accuse_callee, s);
	}
	return err;
}

static void accuse_running(struct search *s)
{
	bool is_explained = false;

	for (size_t i = 0; (s->spot = exam_spot(s->e, i)); i++) {
		/* What follows a "?" was left on the stack, and counts if there is nothing else. */
		if (!spot_is_live(s->spot) || (s->spot->doubted && s->has_reliable))
			continue;
		if (accuse_handler(s, exam_caller(s->e, i))) {
			is_explained = true;
		} else if (!is_explained) {
			is_explained = accuse_each(s, is_of_patch);
			accuse_site(s);
		}
	}
}

int suspect_attachments(struct examination *e)
{
	const struct attachment_set *set = replay_attachments(e->replay, true);
	struct question question = moments_question(e->replay, &e->ends[0], &e->ends[1],
						    ASKS_ATTACHMENTS | ASKS_LISTING);
	struct search s = { e };
	int err;

	if (!set)
		return -EBADMSG;
	for (size_t i = 0; i < set->nr; i++) {
		const struct attachment *attachment = set->items[i];

		if (attachment->kind == KTEXT_ATTACHMENT_BPF)
			continue;
		if (attachment_stands_at(attachment, e->ends[0].ns) ||
		    attachment_stands_at(attachment, e->crash->moment.ns) ||
		    attachment_stands_at(attachment, e->ends[1].ns))
			*array_push(s.standing, s.nr) = attachment;
	}
	for (size_t i = 0; i < e->crash->nr_frames; i++)
		s.has_reliable |= !e->crash->frames[i].doubted;
	accuse_running(&s);
	err = accuse_neighbours(&s);
	add_doubt(&e->blind_spot, doubt_of(e->replay, apart_from_filters(question)).reason);
	free(s.standing);
	return err;
}

static bool is_patching(const struct spot *spot)
{
	static const char *const starts[] = {
		"text_poke",	       "smp_text_poke",		  "__text_poke",
		"arch_jump_label_",    "__jump_label_update",	  "jump_label_update",
		"arch_static_call_",   "__static_call_update",	  "ftrace_modify_all_code",
		"ftrace_replace_code", "ftrace_run_update_code",  "arch_arm_kprobe",
		"arch_disarm_kprobe",  "aarch64_insn_patch_text", "free_module",
	};

	for (size_t i = 0; spot->logged && !spot->doubted && i < ARRAY_SIZE(starts); i++)
		if (text_after(spot->logged->name, starts[i]) && !*spot->logged->module)
			return true;
	return false;
}

struct flight {
	struct examination *e;
	bool is_patching; /* the trace goes through the kernel's code for that */
	bool has_own; /* an operation of the report's task has been met */
	size_t nr;
};

static int weigh_op(const struct op *op, void *arg)
{
	struct flight *flight = arg;
	const struct examination *e = flight->e;
	uint64_t end = op->ended ? op->time_ns + op->duration_ns : UNKNOWN;
	bool spans = op->time_ns <= e->ends[0].ns &&
		     end >= e->crash->moment.ns + e->crash->moment.blur_ns;
	bool is_stall = e->oops->flags & SIGN_STALL, is_own = false, fits;

	for (size_t i = 0; i < e->oops->nr_pids; i++)
		is_own |= op->task.comm && op->tid == e->oops->pids[i];
	/* One that never ended may have been over long before, as only its task's next act tells. */
	if (is_own && !flight->has_own && flight->is_patching)
		fits = spans || end + NSEC_PER_SEC >= e->ends[0].ns;
	else
		fits = spans && (is_own ? op->ended : is_stall && flight->is_patching);
	flight->has_own |= is_own;
	if (fits || (spans && is_stall) || op->id == e->crash->unfinished_op)
		exam_suspect(e, (struct suspect){
					WHY_PATCH_IN_FLIGHT,
					BY_TIME,
					fits || (is_own && op->id == e->crash->unfinished_op),
					{ UNKNOWN },
					.op = op->id,
					op->time_ns });
	return ++flight->nr == OPS_MAX;
}

static int note_unfinished(const struct batch *batch, void *op)
{
	if (batch->changes->flags & CHANGE_UNFINISHED)
		*(uint64_t *)op = batch->op;
	return 1;
}

static int find_unfinished(const struct examination *e)
{
	struct store_filter filter = STORE_FILTER_ALL;
	uint64_t id = UNKNOWN;
	struct op op;
	int ret = 0;

	filter.backwards = true;
	if (store_info(e->replay->store)->state == STORE_DUMPED)
		ret = store_batches(e->replay->store, &filter, note_unfinished, &id);
	if (ret >= 0 && id != UNKNOWN)
		ret = store_op(e->replay->store, id, &op);
	e->crash->unfinished_op = e->oops->unfinished_op;
	/* A dump's log may have earlier reports too. */
	if (ret > 0 && id != UNKNOWN && op.time_ns <= e->ends[1].ns)
		e->crash->unfinished_op = id;
	return MIN(ret, 0);
}

int suspect_operations(struct examination *e)
{
	struct store_filter filter = STORE_FILTER_ALL;
	struct flight flight = { e };
	const struct spot *spot;
	int ret = find_unfinished(e);

	for_each_spot(spot, e)
		flight.is_patching |= is_patching(spot);
	filter.time.last = e->ends[1].ns;
	filter.backwards = true;
	if (!ret && e->crash->timed)
		ret = store_ops(e->replay->store, &filter, weigh_op, &flight);
	/*
	 * A recording may have ended before the operation that the module's own lines name. A panic
	 * after an oops has no trace by which to tell whether it was in that one.
	 */
	if (e->crash->unfinished_op != UNKNOWN)
		exam_suspect(e, (struct suspect){ WHY_PATCH_IN_FLIGHT,
						  BY_TIME,
						  flight.is_patching || !e->crash->nr_frames,
						  { UNKNOWN },
						  .op = e->crash->unfinished_op,
						  UNKNOWN });
	if (flight.is_patching)
		add_doubt(&e->blind_spot,
			  "it was patching code, in no operation that the history has");
	if (!e->crash->timed && (e->oops->flags & SIGN_STALL))
		add_doubt(&e->blind_spot, exam_doubt_of_order(e));
	return MIN(ret, 0);
}
