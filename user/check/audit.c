// SPDX-License-Identifier: GPL-2.0
/*
 * What is wrong at the end of the history counts, however old it is. What has only happened, such
 * as a crash, counts from the start of the run or else of the history.
 */
#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/text.h"
#include "check/audit.h"
#include "check/crash.h"
#include "check/dangling.h"
#include "check/foreign.h"
#include "check/log_file.h"
#include "model/subject.h"
#include "replay/attached.h"
#include "source/machine.h"

/* The kernel tries a transition again each second, and most end within two. */
#define TRANSITION_NS (5 * NSEC_PER_SEC)
#define TRANSITION_POLL_US 200000
#define OPERATION_NS (10 * NSEC_PER_SEC)

struct auditor {
	struct examiner examiner;
	struct replay *replay;
	struct findings *findings;
	struct moment since;
	size_t nr_copied; /* reports from a copy of the log */
	bool is_run;
	bool is_listed; /* whatever came unseen has come since then */
	void *flipped; /* a tsearch() tree of struct flipped_key */
};

/* A copy of the log may have the history's own reports, and those from before the run. */
static bool is_known(const struct auditor *a, const struct crash *crash)
{
	for (size_t i = 0; a->nr_copied && crash->timed && i < a->findings->nr; i++)
		if (a->findings->items[i].time_ns == crash->moment.ns &&
		    !strcmp(a->findings->items[i].subject ?: "", crash->oops->title ?: ""))
			return true;
	return a->nr_copied && crash->timed && a->is_run &&
	       crash->moment.ns + crash->moment.blur_ns < a->since.ns;
}

static int add_crash(struct examiner *examiner, const struct crash *crash)
{
	struct auditor *a = container_of(examiner, struct auditor, examiner);
	const struct suspect *suspect = crash->involved == INVOLVED_YES ? crash->suspects : NULL;
	const struct location *location = suspect ? &suspect->location : &crash->fault.location;
	struct finding finding = { FINDING_CRASH,      suspect,
				   crash->oops->title, location->symbol,
				   location->module,   suspect ? suspect->op : UNKNOWN,
				   crash->moment.ns };
	char *verdict;

	if (is_known(a, crash))
		return 0;
	verdict = verdict_text(crash);
	if (suspect)
		finding.task = suspect_task(a->replay->store, suspect);
	if (suspect && suspect->attachment)
		finding.module = suspect->attachment->module;
	findings_add(a->findings, finding, "%s%s", verdict,
		     finding.task.comm ? ", after a change" : "");
	if (crash->involved == INVOLVED_UNKNOWN)
		add_doubt(&a->findings->doubt,
			  "a change may have had a part in a report of the kernel's");
	free(verdict);
	return 0;
}

static int add_report(struct log_report *report, void *arg)
{
	struct auditor *a = arg;
	int err;

	a->nr_copied++;
	err = examine_given(&a->examiner, report);
	log_report_free(report);
	if (err == -EDOM)
		add_doubt(&a->findings->doubt, "the log has a report that is not of this history");
	return err == -EDOM ? 0 : err;
}

static int read_copy(struct auditor *a, const char *path)
{
	struct log_file log = { { a->replay->map->arch, add_report, a } };
	int fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC), err;

	if (fd < 0)
		return msg_fail(-errno, "cannot open %s: %m", path);
	err = log_file_read(&log, fd, path, store_info(a->replay->store)->zone);
	close(fd);
	if (err >= 0 && log.is_binary && !a->nr_copied)
		return msg_fail(-EINVAL, "%s is not plain text: unpack it, or name the log", path);
	return MIN(err, 0);
}

static int find_crashes(struct auditor *a, const char *log)
{
	int err = examine_own(&a->examiner, a->since.ns);
	uint32_t holds = store_info(a->replay->store)->holds;

	if (!err && log)
		err = read_copy(a, log);
	examiner_free(&a->examiner);
	if (!log && (holds & (STORE_LOG | STORE_UNSURE_LOG)) != STORE_LOG)
		findings_add_unseen(a->findings,
				    xstrdup(holds & STORE_LOG ?
						    "reports that the kernel's log has lost" :
						    "the kernel's log"));
	return err;
}

static bool is_in_transition(const struct attachment *attachment)
{
	return attachment_stands_at(attachment, UNKNOWN) &&
	       attachment_state(attachment, UNKNOWN) == ATTACHMENT_IN_TRANSITION;
}

static uint64_t transition_start(const struct auditor *a, const struct attachment *patch)
{
	if (patch->leaving_ns)
		return patch->leaving_ns;
	return patch->since_ns == UNKNOWN ? store_info(a->replay->store)->start_ns :
					    patch->since_ns;
}

static bool is_young(const struct auditor *a, const struct attachment *patch)
{
	return transition_start(a, patch) + TRANSITION_NS > store_info(a->replay->store)->end_ns;
}

static int await_transitions(const struct auditor *a)
{
	struct store *store = a->replay->store;

	for (bool waits = store_feed(store); waits;) {
		const struct attachment_set *set = store_refresh(store) ? NULL :
									  store_attachments(store);

		if (!set)
			return -EBADMSG;
		waits = false;
		for (size_t i = 0; i < set->nr; i++)
			waits |= is_in_transition(set->items[i]) && is_young(a, set->items[i]);
		if (waits)
			usleep(TRANSITION_POLL_US);
	}
	return replay_update(a->replay);
}

static void add_transition(const struct auditor *a, const struct attachment *patch)
{
	uint64_t start = transition_start(a, patch);
	char *blockers, age[TEXT_NUMBER_MAX];

	/* A patch has an attachment for each of its functions. */
	for (size_t i = 0; i < a->findings->nr; i++)
		if (a->findings->items[i].kind == FINDING_STUCK &&
		    !strcmp(a->findings->items[i].module ?: "", patch->module ?: ""))
			return;
	if (is_young(a, patch)) {
		add_doubt(&a->findings->doubt, "a livepatch had only just begun its transition");
		return;
	}
	blockers = store_feed(a->replay->store) && patch->module ?
			   machine_patch_blockers(patch->module) :
			   NULL;
	findings_add(a->findings,
		     (struct finding){ FINDING_STUCK, true, patch->target, patch->handler,
				       patch->module, patch->op, start },
		     "livepatch %s has been in transition for %s%s%s", patch->module ?: "?",
		     text_duration(age, store_info(a->replay->store)->end_ns - start),
		     blockers ? ", held up by " : "", blockers ?: "");
	free(blockers);
}

static int is_unfinished(const struct batch *batch, void *unused)
{
	return !!(batch->changes->flags & CHANGE_UNFINISHED);
}

static int add_unended(const struct auditor *a, const struct op *op)
{
	struct store_filter own = STORE_FILTER_ALL;
	struct replay *replay = a->replay;
	int ret = op->time_ns + OPERATION_NS < store_info(replay->store)->end_ns &&
		  !replay_gap_between(replay, op->first_seq, replay->end) &&
		  !(op->filter && replay->nr_filter_gaps);

	own.op = (struct span){ op->id, op->id };
	own.seq.first = op->first_seq;
	if (!ret)
		ret = store_batches(replay->store, &own, is_unfinished, NULL);
	if (ret > 0)
		findings_add(a->findings,
			     (struct finding){ FINDING_STUCK, true, op->subject, .op = op->id,
					       op->time_ns, op->task },
			     "the patch of %s %s never ended, begun", cause_name(op->cause),
			     op->subject ?: "?");
	return MIN(ret, 0);
}

struct flipped_key {
	uint64_t key;
	uint32_t first_action;
	uint64_t last_op;
};

static int note_op(const struct op *op, void *arg)
{
	struct flipped_key fresh = { op->key, op->action }, **node;
	struct auditor *a = arg;

	if (!op->ended && op->cause != KTEXT_CAUSE_BPF)
		return add_unended(a, op);
	/* A tracepoint's key goes with an attachment, and that of DO_ONCE() with its first use. */
	if (op->cause != KTEXT_CAUSE_STATIC_KEY || op->time_ns < a->since.ns ||
	    (op->action != KTEXT_ACTION_ENABLE && op->action != KTEXT_ACTION_DISABLE) ||
	    op->subject_kind == KTEXT_SUBJECT_TRACEPOINT ||
	    strstr(op->subject ?: "", "___once_key"))
		return 0;
	node = xcheck(tsearch(&fresh, &a->flipped, compare_u64_at));
	if (*node == &fresh)
		*node = xmemdup(&fresh, sizeof(fresh));
	(*node)->last_op = op->action == (*node)->first_action ? op->id : UNKNOWN;
	return 0;
}

static void add_flipped(const void *node, VISIT visit, void *arg)
{
	const struct flipped_key *key = *(struct flipped_key *const *)node;
	const struct auditor *a = arg;
	bool is_on = key->first_action == KTEXT_ACTION_ENABLE;
	struct location was;
	struct op op;

	if ((visit != postorder && visit != leaf) || key->last_op == UNKNOWN ||
	    store_op(a->replay->store, key->last_op, &op) <= 0 ||
	    (location_find_data(a->replay->map, key->key, op.first_seq, &was) &&
	     was.region->died_seq != UNKNOWN))
		return;
	findings_add(a->findings,
		     (struct finding){ FINDING_LEFT_ON, false, op.subject, .op = op.id, op.time_ns,
				       op_requester(&op) },
		     "key %s was %s and is %s,", op.subject ?: "?", is_on ? "off" : "on",
		     is_on ? "on" : "off");
}

/* The kernel has these probes for as long as it has trace events on. */
static bool is_helper(const struct attachment *attachment)
{
	static const char helpers[] =
		" probe_sched_switch probe_sched_wakeup ftrace_syscall_enter ftrace_syscall_exit perf_syscall_enter perf_syscall_exit ";

	return !attachment->module && !attachment->program && attachment->handler &&
	       word_is_listed(helpers, attachment->handler, strlen(attachment->handler));
}

static void add_left_on(const struct auditor *a, const struct attachment *attachment)
{
	bool is_sure = a->is_listed || !(attachment->flags & KTEXT_ATTACHED_CAME_UNSEEN);
	char *code;

	if (attachment->since_ns == UNKNOWN || attachment->since_ns < a->since.ns ||
	    !attachment_stands_at(attachment, UNKNOWN) || attachment->dangles ||
	    (attachment->flags & KTEXT_ATTACHED_OWN) || attachment->kind == ATTACHMENT_INLINE ||
	    attachment->kind == KTEXT_ATTACHMENT_DAMAGE || is_helper(attachment))
		return;
	if (!is_sure)
		add_doubt(&a->findings->doubt,
			  "an attachment came unseen, before the run or during it");
	code = code_name(attachment->handler, attachment->module);
	findings_add(a->findings,
		     (struct finding){ FINDING_LEFT_ON, is_sure, attachment->target,
				       attachment->handler, attachment->module, attachment->op,
				       attachment->since_ns, attachment->task },
		     "%s %s %s %s%s", attachment_kind_name(attachment->kind), code,
		     attachment->kind == KTEXT_ATTACHMENT_BPF ? "of type" : "on",
		     attachment->target ?: "?", attachment->task.comm ? "," : "");
	free(code);
}

static void add_modules(const struct auditor *a)
{
	const struct region *region;

	for_each_region(region, &a->replay->map->regions)
		if (region->kind == KTEXT_REGION_MODULE && !(region->flags & KTEXT_REGION_INIT) &&
		    region->died_seq == UNKNOWN && region->born_ns != UNKNOWN &&
		    region->born_ns >= a->since.ns)
			findings_add(a->findings,
				     (struct finding){
					     FINDING_LEFT_ON, false, region->name, NULL,
					     region->name, region->born_op, region->born_ns,
					     store_who_did(a->replay->store, region->born_op) },
				     "module %s was loaded", region->name ?: "?");
}

static int find_stuck_and_left(struct auditor *a)
{
	const struct attachment_set *set = replay_attachments(a->replay, false);
	int err = set ? store_ops(a->replay->store, &STORE_FILTER_ALL, note_op, a) : -EBADMSG;
	struct attachment_set listed = err ? (struct attachment_set){} :
					     attachments_to_list(set, UNKNOWN, false);

	a->is_listed &= !attachments_damage(listed.items, listed.nr,
					    (struct span){ a->since.ns, a->since.ns });
	for (size_t i = 0; i < listed.nr; i++)
		if (is_in_transition(listed.items[i]))
			add_transition(a, listed.items[i]);
	for (size_t i = 0; a->is_run && i < listed.nr; i++)
		add_left_on(a, listed.items[i]);
	if (!err && a->is_run) {
		add_modules(a);
		twalk_r(a->flipped, add_flipped, a);
	}
	tdestroy(a->flipped, free);
	free(listed.items);
	return err;
}

static int ask_doubt(struct auditor *a)
{
	const unsigned int asks = ASKS_CHANGES | ASKS_OPS | ASKS_MAPPINGS | ASKS_IMAGES |
				  ASKS_ATTACHMENTS;
	struct moment end;
	int err = moment_find(a->replay, &(struct when){ WHEN_END }, &end);
	struct question question = moments_question(a->replay, &a->since, &end, asks);

	if (!err)
		add_doubt(&a->findings->doubt,
			  doubt_report(a->replay, apart_from_filters(question)).reason);
	doubt_heed((struct doubt){ a->findings->doubt });
	return err;
}

/* The ring is meant to wrap, but a recording or a run that begins with a gap has lost something. */
static void note_lost_start(const struct auditor *a)
{
	const struct store_info *info = store_info(a->replay->store);
	const struct gap *gap = a->replay->gaps;
	char time[TEXT_NUMBER_MAX];

	if (a->replay->start <= info->start_seq || !a->replay->nr_gaps ||
	    a->since.ns >= gap->until_ns)
		return;
	if (a->is_run || info->state < STORE_DUMPED)
		add_doubt(&a->findings->doubt, "the history begins with a gap");
	else
		findings_add_unseen(a->findings,
				    xasprintf("what came and went before %s, which is overwritten",
					      text_time(time, gap->until_ns)));
}

static bool is_allowed(const struct audit *audit, const struct finding *finding)
{
	for (size_t i = 0; finding->problem && i < audit->nr_allowed; i++) {
		const char *glob = audit->allowed[i];

		if (name_matches(glob, finding->subject) ||
		    program_matches(glob, finding->symbol) || name_matches(glob, finding->module))
			return true;
	}
	return false;
}

static int by_kind(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	if (a->problem != b->problem)
		return b->problem - a->problem;
	if (a->kind != b->kind)
		return compare_u64(a->kind, b->kind);
	return compare_u64(a->time_ns, b->time_ns) ?: strverscmp(a->text, b->text);
}

int audit_run(const struct audit *audit, struct findings *findings)
{
	struct replay *replay = audit->replay;
	struct auditor a = { { replay, { audit->paths, audit->nr_paths }, add_crash },
			     replay,
			     findings };
	int err = await_transitions(&a);

	a.is_run = audit->since;
	a.is_listed = audit->is_listed;
	findings_add_unseen(findings, xstrdup(NOT_LOOKED_AT));
	if (!err)
		err = moment_find_within(replay, audit->since ?: &(struct when){ WHEN_START },
					 &a.since);
	if (!err)
		note_lost_start(&a);
	if (!err)
		err = find_crashes(&a, audit->log);
	if (!err)
		err = find_dangling(replay, findings);
	if (!err)
		err = find_foreign(replay, findings, a.since.ns, audit->paths, audit->nr_paths);
	if (!err)
		err = find_stuck_and_left(&a);
	for (size_t i = 0; i < findings->nr; i++) {
		struct finding *finding = &findings->items[i];

		finding->allowed = is_allowed(audit, finding);
		finding->problem &= !finding->allowed;
		findings->nr_problems += finding->problem;
	}
	array_sort(findings->items, findings->nr, by_kind);
	return err ? err : ask_doubt(&a);
}
