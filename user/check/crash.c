// SPDX-License-Identifier: GPL-2.0
/*
 * The time of a report is known only to within some blur, so a finding is certain only if every
 * moment in that gives the same.
 */
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/text.h"
#include "check/crash.h"
#include "replay/doubt.h"
#include "replay/owners.h"

/* The sites of a batch hold a trap for a while before their changes are recorded. */
#define BATCH_NS NSEC_PER_SEC
/* A report is printed before its dump is taken, but the dump's clock may have stopped. */
#define AFTER_DUMP_NS (10 * NSEC_PER_SEC)

#define DOUBT_NO_TIME "the log has no time stamps, and the code has changed in this history"
#define DOUBT_OUTSIDE "the report is from before the history"
#define DOUBT_LATE "the history ends before the report"
#define DOUBT_NEAR "the code changed too near the report's time to tell which came first"
#define DOUBT_NAME "the history does not know the log's name for it"
#define DOUBT_TWINS "several functions have that name and size"
#define DOUBT_REGISTER "the log does not give the address, which is taken from a register"

#define NO_FINDING ((struct finding){ .addr = UNKNOWN, .op = UNKNOWN, UNKNOWN, UNKNOWN })

struct examination {
	struct replay *replay;
	const struct oops *oops;
	struct crash *crash;
	struct moment ends[2];
};

static int refuse(const struct oops *oops, const char *why)
{
	return msg_fail(
		-EDOM,
		"the report at line %lu is from another boot or another build: %s; give -i the history of that boot",
		oops->line, why);
}

/* If the module's own report names no later operation, the history has all until the crash. */
static bool has_last_op(const struct examination *e)
{
	struct op op;

	return e->oops->last_op != UNKNOWN && e->oops->unfinished_op == UNKNOWN &&
	       store_op(e->replay->store, e->oops->last_op, &op) > 0 && op.ended;
}

static int place_in_time(struct examination *e)
{
	struct store *store = e->replay->store;
	const struct store_info *info = store_info(store);
	struct when when = e->oops->stamp.when;
	int err = e->oops->stamp.timed ? store_place(store, &when) : 0;
	uint64_t ns = when_time(&when, info->start_ns, info->end_ns, &info->wall);
	struct moment *moment = &e->crash->moment;

	if (err)
		return err;
	if (!e->oops->stamp.timed) {
		err = moment_find(e->replay, &(struct when){ WHEN_END }, moment);
		if (!err)
			err = moment_find(e->replay, &(struct when){ WHEN_START }, &e->ends[0]);
		e->ends[1] = *moment;
		return err;
	}
	if (ns > info->end_ns + when.blur_ns + (info->state == STORE_DUMPED ? AFTER_DUMP_NS : 0) &&
	    (info->state == STORE_DUMPED || info->state == STORE_LIVE))
		return refuse(e->oops, "this boot has not lasted that long");
	when = (struct when){ WHEN_MONOTONIC, ns, .blur_ns = when.blur_ns };
	err = moment_find(e->replay, &when, moment);
	if (!err)
		err = moment_ends(e->replay, moment, e->ends);
	if (err || !(info->state == STORE_DUMPED || info->state == STORE_LIVE || has_last_op(e)))
		return err;
	/* Nothing has happened between the history's end and the report. */
	if (moment->doubt == MOMENT_TOO_LATE)
		moment->doubt = MOMENT_EXACT;
	for (size_t i = 0; i < ARRAY_SIZE(e->ends); i++)
		if (e->ends[i].doubt == MOMENT_TOO_LATE)
			e->ends[i] = (struct moment){ e->replay->end, info->end_ns };
	return 0;
}

/* A module that has no code has no region, so one that the history never had proves nothing. */
static bool lists_absent_module(const struct examination *e)
{
	struct span blur = { e->ends[0].seq, e->ends[1].seq };
	char *copy = xstrdup(e->oops->modules), *rest = copy, *name;
	bool absent = false;

	while (!absent && (name = strsep(&rest, " ")) && *name != '[') {
		const struct region *region;
		bool known = false, there = strchr(name, '+') || strchr(name, '-');

		name[strcspn(name, "(")] = '\0';
		for_each_region(region, &e->replay->map->regions) {
			if (region->kind != KTEXT_REGION_MODULE ||
			    (region->flags & KTEXT_REGION_INIT) || !region_in_module(region, name))
				continue;
			known = true;
			there |= span_meets(region_seqs(region), blur);
		}
		absent = known && !there;
	}
	free(copy);
	return absent;
}

static bool names_kernel(const char *line, const struct store_info *info)
{
	char *names = xasprintf(" %s %.*s", info->release, (int)strcspn(info->version, " "),
				info->version);
	const char *found = strstr(line, names);
	bool does = found && strchr(" ", found[strlen(names)]);

	free(names);
	return does;
}

static int check_boot(const struct examination *e)
{
	const struct store_info *info = store_info(e->replay->store);
	const struct symtab *layout = addrmap_symtab(e->replay->map, KTEXT_OBJECT_VMLINUX,
						     KTEXT_TABLE_LAYOUT);
	const struct oops *oops = e->oops;
	struct op op;

	/* A mail program may have cut the line before the release. */
	if (oops->cpu_line && strstr(oops->cpu_line, " #") && *info->release &&
	    !names_kernel(oops->cpu_line, info))
		return refuse(oops, "it names another kernel");
	if (oops->text_offset != UNKNOWN && layout->sections.nr &&
	    (layout->sections.items->addr - addrmap_link_address(e->replay->map)) !=
		    oops->text_offset)
		return refuse(oops, "its kernel was loaded at another address");
	if (oops->last_op != UNKNOWN && store_op(e->replay->store, oops->last_op, &op) > 0 &&
	    op.time_ns / PRINTED_NS != oops->last_op_ns / PRINTED_NS)
		return refuse(oops, "its operations have other times");
	if (oops->modules && !e->ends[0].doubt && !e->ends[1].doubt && !e->replay->nr_gaps &&
	    lists_absent_module(e))
		return refuse(oops, "it lists a module that was not loaded at its time");
	return 0;
}

/* Begins @finding with the address that @spec, a number or a name in the log, stands for. */
static int locate(const struct examination *e, struct finding *finding,
		  const struct addr_spec *spec)
{
	const struct moment *moments[] = { &e->crash->moment, &e->ends[0], &e->ends[1] };
	struct addrmap *map = e->replay->map;
	struct locations matches = {};
	struct location once;

	*finding = NO_FINDING;
	finding->logged = spec;
	if (!*spec->name) {
		finding->addr = spec->offset;
		return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(moments) && !matches.nr; i++)
		addr_find(map, spec, moments[i]->seq, &matches);
	if (matches.nr) {
		finding->addr = matches.items->addr;
		finding->doubt = matches.nr > 1 ? DOUBT_TWINS : NULL;
		free(matches.items);
	} else if (addr_find_stale(map, spec, moments[0]->seq, &once)) {
		finding->addr = once.addr;
		finding->stale_ns = once.region->died_ns;
	} else if (!moments[0]->doubt && addr_find_namesake(map, spec, moments[0]->seq, &once)) {
		return refuse(
			e->oops,
			"one of its functions has another size, or its module another build ID");
	}
	return map->error;
}

/* An indirect call leaves its target in a register. */
static int find_in_registers(const struct examination *e, struct finding *finding)
{
	uint64_t found = UNKNOWN, seq = e->crash->moment.seq;

	for (size_t i = 0; i < e->oops->nr_registers; i++) {
		uint64_t value = e->oops->registers[i];
		struct location now, was;
		int ret;

		location_find(e->replay->map, value, seq, &now);
		ret = location_is_vacant(&now) ? replay_last_owner(e->replay, value, seq, &was) : 0;
		if (ret < 0)
			return ret;
		if (!ret || was.start != value)
			continue;
		if (found != UNKNOWN && found != value)
			return 0;
		found = value;
	}
	finding->addr = found;
	finding->from_register = found != UNKNOWN;
	return 0;
}

static int note_batch(const struct batch *batch, void *found)
{
	*(struct batch *)found = (struct batch){ batch->seq, batch->time_ns, batch->op };
	return 1;
}

/* Returns 1 if there is a change to @addr in these records and times, and finds the last. */
static int last_change(const struct examination *e, struct span addr, struct span seq,
		       struct span time, struct batch *found)
{
	struct store_filter filter = { seq, time, addr, SPAN_ALL, .backwards = true };

	return store_batches(e->replay->store, &filter, note_batch, found);
}

static struct span records_between(uint64_t from, uint64_t to)
{
	return from < to ? (struct span){ from, to - 1 } : SPAN_EMPTY;
}

/* The first reason counts. */
static void add_doubt(struct finding *finding, const char *doubt)
{
	if (!finding->doubt)
		finding->doubt = doubt;
}

static const char *doubt_of_time(const struct examination *e)
{
	if (e->ends[0].doubt == MOMENT_TOO_EARLY)
		return DOUBT_OUTSIDE;
	if (e->ends[1].doubt == MOMENT_TOO_LATE)
		return DOUBT_LATE;
	return NULL;
}

static const char *doubt_of_order(const struct examination *e)
{
	return e->oops->stamp.timed ? DOUBT_NEAR : DOUBT_NO_TIME;
}

/* Whether the history is whole from position @since to the report, for what else it @asks too. */
static bool is_whole(const struct examination *e, uint64_t since, uint64_t addr, unsigned int asks)
{
	struct question question = moments_question(e->replay, &e->ends[0], &e->ends[1],
						    ASKS_RECORDS | asks);

	question.addr = (struct span){ addr, addr };
	question.seq.first = since;
	question.time.first = MIN(question.time.first, store_info(e->replay->store)->start_ns);
	return !doubt_of(e->replay, question).reason;
}

/* Finds the last change to the instruction at @addr, apart from the one that wrote it first. */
static int examine_live(const struct examination *e, struct finding *finding, uint64_t addr)
{
	const struct region *region = finding->location.region;
	uint64_t since = region->born_seq == UNKNOWN ? 0 : region->born_seq + 1;
	struct span insn = { addr, addr };
	struct excerpt text;
	struct batch batch = {};
	int ret = 0;

	if (!finding->logged->is_return) {
		excerpt_init(&text, addr, INSN_MAX_LEN, false);
		ret = replay_fetch_text(e->replay, e->crash->moment.seq, &text);
		if (!ret && text_known(&text, 0, text.size))
			insn.last += e->replay->map->arch
					     ->decode(addr, text.bytes,
						      text_known(&text, 0, text.size))
					     .len -
				     1;
		excerpt_free(&text);
	}
	if (!ret)
		ret = last_change(e, insn, records_between(since, e->crash->moment.seq), SPAN_ALL,
				  &batch);
	finding->state = ret > 0 && batch.op != region->born_op ? CODE_PATCHED : CODE_UNCHANGED;
	if (finding->state == CODE_PATCHED) {
		finding->op = batch.op;
		finding->op_ns = batch.time_ns;
		since = batch.seq;
	}
	if (ret >= 0)
		ret = last_change(e, insn,
				  records_between(MAX(e->ends[0].seq, region->born_seq + 1),
						  e->ends[1].seq),
				  SPAN_ALL, &batch);
	if (ret > 0 && batch.op != region->born_op)
		add_doubt(finding, doubt_of_order(e));
	else if (!is_whole(e, since, addr, 0))
		add_doubt(finding, DOUBT_INCOMPLETE);
	return MIN(ret, 0);
}

static int examine(const struct examination *e, struct finding *finding)
{
	uint64_t addr = finding->addr - finding->logged->is_return, seq = e->crash->moment.seq;
	struct location *location = &finding->location, was = {};
	int ret;

	if (finding->addr == UNKNOWN) {
		finding->owner_doubt = finding->doubt = DOUBT_NAME;
		return 0;
	}
	/* No kernel has code at the addresses of user space, NULL among them. */
	if ((int64_t)addr >= 0) {
		finding->state = CODE_NONE;
		return 0;
	}
	ret = replay_last_owner(e->replay, addr, seq, &was);
	if (ret < 0)
		return ret;
	finding->owner_doubt = finding->doubt;
	add_doubt(finding, doubt_of_time(e));
	if (!moments_agree(e->replay, e->ends, addr))
		add_doubt(finding, is_whole(e, e->ends[0].seq, addr, 0) ? doubt_of_order(e) :
									  DOUBT_INCOMPLETE);
	location_find(e->replay->map, addr, seq, location);
	if (!region_in_module(location->region, "vmlinux"))
		finding->owner_doubt = finding->doubt;
	if (!location_is_vacant(location)) {
		finding->before = was;
		ret = examine_live(e, finding, addr);
	} else if (ret) {
		*location = was;
		finding->state = CODE_FREED;
		finding->op = was.region->died_op;
		finding->op_ns = was.region->died_ns;
	} else {
		finding->state = location_find_init(e->replay->map, location) ? CODE_FREED :
										CODE_NONE;
	}
	/* Other code may have come and gone there unseen. */
	if (finding->state < CODE_UNCHANGED &&
	    !is_whole(e, was.region ? was.region->died_seq : 0, addr, ASKS_OWNERS))
		add_doubt(finding, DOUBT_INCOMPLETE);
	if (!location->symbol && addrmap_lacks_symbols(e->replay->map, location->region))
		add_doubt(finding, NO_SYMBOLS);
	if (finding->state < CODE_UNCHANGED)
		finding->owner_doubt = finding->doubt;
	location->addr = finding->addr;
	finding->before.addr = finding->addr;
	return MIN(ret, 0);
}

/*
 * A copy of the text from after a stray write shows that write too. So a byte that no operation
 * has changed is taken from the earliest copy, if there is one from its owner's birth.
 */
static int expected_code(const struct examination *e, struct excerpt *text)
{
	const struct region *owner = e->crash->fault.state >= CODE_UNCHANGED ?
					     e->crash->fault.location.region :
					     NULL;
	uint64_t seq = e->crash->moment.seq;
	struct excerpt first;
	int err = replay_fetch_text(e->replay, seq, text);

	if (err || !owner)
		return err;
	excerpt_init(&first, text->addr, text->size, false);
	first.ns = 1;
	err = replay_text(e->replay, MIN(seq, MAX(owner->born_seq + 1, e->replay->start)), &first);
	for (size_t i = 0; !err && i < text->size; i++)
		if (!text->writer[i] && text->state[i] == BYTE_KNOWN &&
		    first.state[i] == BYTE_KNOWN && region_holds(owner, text->addr + i))
			text->bytes[i] = first.bytes[i];
	excerpt_free(&first);
	return err;
}

/* Compares the log's bytes, which lie around @pc, with the replay. */
static int examine_code(const struct examination *e, uint64_t pc)
{
	const struct oops *oops = e->oops;
	struct crash *crash = e->crash;
	struct finding *fault = &crash->fault;
	uint64_t ns = crash->moment.ns;
	struct batch batch = {};
	struct excerpt text;
	int ret;

	excerpt_init(&text, pc - oops->code_index, oops->code_size, true);
	ret = expected_code(e, &text);
	crash->match = text.size > oops->code_index && text.state[oops->code_index] == BYTE_KNOWN ?
			       MATCH_AGREES :
			       MATCH_UNTOLD;
	for (size_t i = 0; !ret && i < text.size && crash->match != MATCH_DIFFERS; i++) {
		if (text.state[i] != BYTE_KNOWN || text.bytes[i] == oops->code[i])
			continue;
		crash->match = MATCH_DIFFERS;
		crash->differs_at = text.addr + i;
		crash->logged_byte = oops->code[i];
		crash->replayed_byte = text.bytes[i];
	}
	excerpt_free(&text);
	if (ret || crash->match != MATCH_DIFFERS || fault->state < CODE_UNCHANGED)
		return ret;
	fault->state = CODE_CORRUPT;
	ret = last_change(e, (struct span){ crash->differs_at, crash->differs_at }, SPAN_ALL,
			  e->oops->stamp.timed ?
				  (struct span){ ns - MIN(ns, BATCH_NS), ns + BATCH_NS } :
				  SPAN_ALL,
			  &batch);
	if (ret > 0)
		add_doubt(fault, doubt_of_order(e));
	return MIN(ret, 0);
}

static int examine_fault(const struct examination *e, const struct addr_spec *spec)
{
	const struct oops *oops = e->oops;
	struct finding *fault = &e->crash->fault;
	uint64_t advance = oops->flags & SIGN_TRAP ? e->replay->map->arch->trap_advance : 0;
	bool is_place = spec == &oops->place;
	int err = locate(e, fault, spec);

	if (err)
		return err;
	if (is_place && oops->place_addr != UNKNOWN) {
		if (fault->addr != UNKNOWN && fault->addr != oops->place_addr && !fault->doubt &&
		    fault->stale_ns == UNKNOWN && !doubt_of_time(e))
			return refuse(oops, "its code was at another address");
		fault->addr = oops->place_addr;
		fault->doubt = NULL;
	}
	if (is_place && fault->addr != UNKNOWN)
		fault->addr -= advance;
	else if (is_place)
		err = find_in_registers(e, fault);
	if (fault->from_register)
		fault->doubt = DOUBT_REGISTER;
	if (!err)
		err = examine(e, fault);
	if (!err && is_place && oops->code_size && fault->addr != UNKNOWN)
		err = examine_code(e, fault->addr + advance);
	return err;
}

/* A report with no program counter is about the first frame that is not the reporter's own. */
static size_t first_of_interest(const struct oops *oops)
{
	static const char *const reporters[] = { "dump_stack", "dump_backtrace", "show_stack",
						 "panic",      "vpanic",	 "ubsan_",
						 "__ubsan_" };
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

static int note_unfinished(const struct batch *batch, void *op)
{
	if (batch->changes->flags & CHANGE_UNFINISHED)
		*(uint64_t *)op = batch->op;
	return 1;
}

static int find_unfinished(const struct examination *e)
{
	const struct store_info *info = store_info(e->replay->store);
	struct store_filter filter = STORE_FILTER_ALL;
	uint64_t id = UNKNOWN;
	struct op op;
	int ret;

	filter.backwards = true;
	ret = info->state == STORE_DUMPED ?
		      store_batches(e->replay->store, &filter, note_unfinished, &id) :
		      0;
	if (ret >= 0 && id != UNKNOWN)
		ret = store_op(e->replay->store, id, &op);
	e->crash->unfinished_op = e->oops->unfinished_op;
	/* A dump's log may have earlier reports too. */
	if (ret > 0 && id != UNKNOWN && op.time_ns <= e->ends[1].ns)
		e->crash->unfinished_op = id;
	return MIN(ret, 0);
}

static void sum_up(struct crash *crash)
{
	const struct finding *fault = &crash->fault;

	crash->doubt = fault->logged ? fault->doubt : "the report names no code";
	crash->involved = crash->unfinished_op != UNKNOWN || fault->state == CODE_FREED ||
			  fault->state > CODE_UNCHANGED;
	/* What follows a "?" is whatever was left on the stack. */
	for (size_t i = 0; i < crash->nr_frames; i++) {
		if (crash->frames[i].doubted)
			continue;
		crash->involved |= crash->frames[i].state == CODE_FREED;
		if (!crash->doubt && !crash->involved)
			crash->doubt = crash->frames[i].owner_doubt;
	}
}

int crash_examine(struct replay *replay, const struct oops *oops, struct crash *crash)
{
	struct examination e = { replay, oops, crash };
	const struct addr_spec *place = oops->has_place ? &oops->place : NULL;
	int err;

	memset(crash, 0, sizeof(*crash));
	crash->oops = oops;
	crash->fault = NO_FINDING;
	if (!place && oops->nr_frames)
		place = &oops->frames[first_of_interest(oops)].spec;
	err = place_in_time(&e);
	if (!err)
		err = check_boot(&e);
	if (!err)
		err = find_unfinished(&e);
	if (!err && place)
		err = examine_fault(&e, place);
	for (; !err && crash->nr_frames < oops->nr_frames; crash->nr_frames++) {
		struct finding *frame = &crash->frames[crash->nr_frames];

		err = locate(&e, frame, &oops->frames[crash->nr_frames].spec);
		if (!err)
			err = examine(&e, frame);
		frame->doubted = oops->frames[crash->nr_frames].doubted;
	}
	sum_up(crash);
	return err;
}
