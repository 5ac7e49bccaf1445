// SPDX-License-Identifier: GPL-2.0
/*
 * A table of sites gives the state of each key and call when it was read. At another position the
 * nearest operation in between decides. Operations on one key hold its lock, so their ids are in
 * the order of their effects.
 */
#include <search.h>

#include "base/alloc.h"
#include "replay/doubt.h"
#include "replay/key_state.h"

struct key_history {
	uint64_t addr;
	uint64_t before, after; /* the last record of one operation and the first of the other */
	bool enabled_before, enabled_after; /* by those operations */
	char *target; /* that the earlier one has set */
};

static bool hides_ops(struct store *store, uint64_t first, uint64_t last)
{
	struct question question = { SPAN_ALL, { first, last }, SPAN_ALL, ASKS_OPS };

	return doubt_of_store(store, apart_from_filters(question)).is_gap;
}

void key_log_init(struct key_log *log, struct store *store, struct span seq)
{
	*log = (struct key_log){ seq };
	log->clear.first = bisect(at, seq.first, hides_ops(store, at, seq.first - 1));
	log->clear.last = bisect(at, UNKNOWN, at < seq.last || !hides_ops(store, seq.last, at));
}

static void free_history(void *key)
{
	free(((struct key_history *)key)->target);
	free(key);
}

void key_log_free(struct key_log *log)
{
	tdestroy(log->keys, free_history);
}

void key_log_note(struct key_log *log, const struct op *op, bool is_later)
{
	struct key_history fresh = { op->key, UNKNOWN, UNKNOWN }, **node, *key;
	bool enables = op->action == KTEXT_ACTION_ENABLE;
	bool flips = op->cause == KTEXT_CAUSE_STATIC_KEY &&
		     (enables || op->action == KTEXT_ACTION_DISABLE);

	if (!flips && !(op->cause == KTEXT_CAUSE_STATIC_CALL && op->new_target))
		return;
	node = xcheck(tsearch(&fresh, &log->keys, compare_u64_at));
	if (*node == &fresh)
		*node = xmemdup(&fresh, sizeof(fresh));
	key = *node;
	if (!is_later) {
		key->before = op->last_seq;
		key->enabled_before = enables;
		free(key->target);
		key->target = xstrdup(op->new_target);
	} else if (key->after == UNKNOWN) {
		key->after = op->first_seq;
		key->enabled_after = enables;
	}
}

struct key_state key_log_state(const struct key_log *log, uint64_t key, uint8_t flags,
			       uint64_t read_at)
{
	struct key_history *const *node = tfind(&key, &log->keys, compare_u64_at);
	struct key_state state = { site_is_enabled(flags), .unsure = flags & SITE_UNSURE };
	bool is_later = read_at > log->seq.last;
	uint64_t seen_at = read_at;

	if (node && is_later && (*node)->after < read_at) {
		state = (struct key_state){ !(*node)->enabled_after, true };
		seen_at = (*node)->after;
	} else if (node && !is_later && (*node)->before != UNKNOWN && (*node)->before >= read_at) {
		state = (struct key_state){ (*node)->enabled_before, true, (*node)->target };
		seen_at = (*node)->before + 1;
	}
	state.unsure |= !span_has(log->clear, seen_at);
	return state;
}

enum site_role site_role(uint8_t type, uint8_t flags)
{
	if (type == KTEXT_ENTRY_JUMP)
		return SITE_BRANCH;
	if (type == KTEXT_ENTRY_TRAMPOLINE)
		return SITE_TRAMPOLINE;
	return flags & KTEXT_SITE_TAIL ? SITE_TAIL_CALL : SITE_CALL;
}
