// SPDX-License-Identifier: GPL-2.0
/* Finds the position that a WHEN names, and says how sure that is. */
#include <errno.h>
#include <inttypes.h>

#include "base/message.h"
#include "base/text.h"
#include "model/coverage.h"
#include "replay/moment.h"

/* Times are printed rounded down to this. A history's printed start must be accepted. */
#define PRINTED_NS 1000

static void move_past(struct moment *moment, uint64_t record, uint64_t ns)
{
	if (record != UNKNOWN && record >= moment->seq) {
		moment->seq = record + 1;
		moment->ns = ns;
	}
}

static int note_last_batch(const struct batch *batch, void *moment)
{
	move_past(moment, batch->seq, batch->time_ns);
	return 1;
}

/*
 * Finds the position just after an operation's last write. Its END record will not do, as
 * that may come much later, after the writes of other operations.
 */
static int after_op(struct replay *replay, uint64_t id, struct moment *moment)
{
	struct store_filter filter = STORE_FILTER_ALL;
	const struct region *const *regions;
	uint64_t finish;
	struct op op;
	size_t nr;
	int ret = store_op(replay_store(replay), id, &op);

	if (ret < 0)
		return ret;
	if (!ret)
		return msg_fail(-ENOENT,
				"this history has no operation %" PRIu64
				" ('ktextctl query' lists those that it has)",
				id);
	finish = op.ended ? op.last_seq : replay_end(replay);
	*moment = (struct moment){ .seq = op.first_seq, .ns = op.time_ns };

	regions = addrmap_regions(replay_map(replay), &nr);
	for (size_t i = 0; i < nr; i++) {
		if (regions[i]->born_op == id)
			move_past(moment, regions[i]->born_seq, regions[i]->born_ns);
		if (regions[i]->died_op == id)
			move_past(moment, regions[i]->died_seq, regions[i]->died_ns);
	}

	filter.op = (struct span){ id, id };
	filter.seq = (struct span){ op.first_seq, finish };
	filter.backwards = true;
	ret = store_batches(replay_store(replay), &filter, note_last_batch, moment);
	if (ret < 0)
		return ret;

	moment->seq = MIN(moment->seq, replay_end(replay));
	if (replay_gap_between(replay, moment->seq, finish))
		moment->doubt = MOMENT_IN_GAP;
	return 0;
}

int moment_find(struct replay *replay, const struct when *when, struct moment *moment)
{
	const struct store_info *info = store_info(replay_store(replay));
	int ret;

	if (when->kind == WHEN_OP)
		return after_op(replay, when->value, moment);

	*moment = (struct moment){
		.seq = replay_end(replay),
		.ns = when_time(when, info->start_ns, info->end_ns, info->wall_offset_ns),
	};
	if (when->kind == WHEN_END)
		return 0;
	if (moment->ns > info->end_ns) {
		moment->doubt = MOMENT_TOO_LATE;
		return 0;
	}
	if (when->kind == WHEN_START || moment->ns < info->start_ns) {
		moment->seq = replay_start(replay);
		if (moment->ns + PRINTED_NS <= info->start_ns)
			moment->doubt = MOMENT_TOO_EARLY;
		else if (moment->seq != info->start_seq)
			moment->doubt = MOMENT_IN_GAP;
		return 0;
	}

	ret = store_seq_at(replay_store(replay), moment->ns, &moment->seq);
	if (ret < 0)
		return ret;
	moment->seq = MIN(moment->seq, replay_end(replay));
	moment->doubt = ret ? MOMENT_IN_GAP : MOMENT_EXACT;
	return 0;
}

int moment_find_within(struct replay *replay, const struct when *when, struct moment *moment)
{
	const struct store_info *info = store_info(replay_store(replay));
	char at[TEXT_NUMBER_MAX], start[TEXT_NUMBER_MAX], end[TEXT_NUMBER_MAX];
	int err = moment_find(replay, when, moment);

	if (err || moment->doubt < MOMENT_TOO_EARLY)
		return err;
	return msg_fail(-ERANGE, "%s is outside the history, which runs from %s to %s",
			text_time(at, moment->ns), text_time(start, info->start_ns),
			text_time(end, info->end_ns));
}

bool moment_owner_certain(const struct replay *replay, const struct moment *moment,
			  const struct region *owner)
{
	if (owner && owner->kind == KTEXT_REGION_VMLINUX)
		return true;
	/* While ktext was blind, any other code may have come or gone. */
	if (store_info(replay_store(replay))->blind)
		return false;
	if (moment->doubt == MOMENT_EXACT)
		return replay_owner_certain(replay, owner, moment->seq);
	if (!owner || (owner->flags & KTEXT_REGION_CONTAINER))
		return false;
	/* The owner is certain if it was born before the moment, and is seen after the gap. */
	return moment->doubt == MOMENT_IN_GAP && moment->ns != UNKNOWN &&
	       (owner->born_ns == UNKNOWN || owner->born_ns <= moment->ns) &&
	       replay_owner_certain(replay, owner, moment->seq);
}

bool history_is_complete(const struct replay *replay, uint64_t since, uint64_t until)
{
	const struct store_info *info = store_info(replay_store(replay));
	struct question question = QUESTION_ALL;

	/* Positions lie within the history, so an early end hides nothing between them. */
	question.time.last = info->end_ns;
	return !replay_gap_between(replay, since, until) &&
	       !coverage_of(info, NULL, 0, question).incomplete;
}
