// SPDX-License-Identifier: GPL-2.0
/*
 * Modules and attachments know their own lives. A key's is read from its operations, so one that
 * never changes in the history has no bar.
 */
#include <errno.h>
#include <search.h>

#include "base/alloc.h"
#include "check/finding.h"
#include "check/verdict.h"
#include "export/bars.h"
#include "model/subject.h"
#include "replay/attached.h"

struct key {
	uint64_t addr;
	struct span life; /* the times of its module; an end that is not known is UNKNOWN */
	uint64_t last_ns, last_seq; /* of its last operation, or of its birth */
	struct bar on; /* it has a name while the key is on */
};

struct search {
	struct bars *bars;
	struct replay *replay;
	void *keys; /* a tsearch() tree */
};

static struct bar new_bar(const char *kind, char *name, struct task maker, uint64_t op)
{
	return (struct bar){ kind,
			     name,
			     maker.comm ? xasprintf("%s[%u]", maker.comm, maker.pid) : NULL,
			     .dangles_ns = UNKNOWN,
			     .op = op ?: UNKNOWN,
			     .end_op = UNKNOWN };
}

/* Takes over the strings of @bar. Either time may be UNKNOWN. */
static void add(struct bars *bars, struct bar bar, uint64_t since_ns, uint64_t until_ns)
{
	struct span window = bars->window;
	bool is_older = since_ns == UNKNOWN || since_ns < window.first;

	bar.flags |= (is_older ? BAR_OLDER : 0) | (until_ns > window.last ? BAR_STAYS : 0);
	bar.time = (struct span){ is_older ? window.first : since_ns, MIN(until_ns, window.last) };
	if (bar.dangles_ns != UNKNOWN)
		bar.dangles_ns = MAX(bar.dangles_ns, bar.time.first);
	if (bar.dangles_ns > bar.time.last)
		bar.dangles_ns = UNKNOWN;
	if (bar.time.first <= bar.time.last) {
		*array_push(bars->items, bars->nr) = bar;
		return;
	}
	free(bar.name);
	free(bar.maker);
}

static void add_modules(struct search *s)
{
	const struct region *region;

	for_each_region(region, &s->replay->map->regions) {
		struct bar bar;

		if (region->kind != KTEXT_REGION_MODULE || (region->flags & KTEXT_REGION_INIT))
			continue;
		bar = new_bar("module", xstrdup(region->name ?: "?"),
			      store_who_did(s->replay->store, region->born_op), region->born_op);
		bar.end_op = region->died_op ?: UNKNOWN;
		bar.flags = region_died_in_gap(s->replay, region) ? BAR_UNSURE : 0;
		add(s->bars, bar, region->born_ns, region->died_ns);
	}
}

static char *name_attachment(const struct attachment *attachment)
{
	char *code = code_name(attachment->handler, attachment->module), *name;
	const char *target = attachment->target ?: "?";

	if (attachment->kind == KTEXT_ATTACHMENT_DAMAGE)
		name = xasprintf("the list of %s", target);
	else if (attachment->kind == KTEXT_ATTACHMENT_BPF)
		name = xasprintf("%s (%s)", code, target);
	else
		name = xasprintf("%s -> %s", target, code);
	free(code);
	return name;
}

static int add_attachments(struct search *s)
{
	const struct attachment_set *set = replay_attachments(s->replay, true);
	struct attachment_set listed;

	if (!set)
		return -EBADMSG;
	listed = attachments_to_list(set, UNKNOWN, true);
	for (size_t i = 0; i < listed.nr; i++) {
		const struct attachment *a = listed.items[i];
		struct bar bar;

		if ((a->flags & KTEXT_ATTACHED_OWN) ||
		    (a->kind == KTEXT_ATTACHMENT_BPF && is_feature_probe(a->handler ?: "")))
			continue;
		bar = new_bar(attachment_kind_name(a->kind), name_attachment(a), a->task, a->op);
		if (a->flags & (KTEXT_ATTACHED_CAME_UNSEEN | KTEXT_ATTACHED_WENT_UNSEEN))
			bar.flags = BAR_UNSURE;
		if (a->dangles) {
			bar.dangles_ns = a->freed_ns == UNKNOWN ? 0 : a->freed_ns;
			bar.end_op = a->freed_op ?: UNKNOWN;
		}
		add(s->bars, bar, a->since_ns, a->until_ns);
	}
	free(listed.items);
	return 0;
}

static void switch_off(struct search *s, struct key *key, uint64_t ns, uint64_t seq)
{
	if (key->on.name && replay_gap_between(s->replay, key->last_seq, seq))
		key->on.flags |= BAR_UNSURE;
	if (key->on.name)
		add(s->bars, key->on, key->last_ns, ns);
	key->on.name = NULL;
}

/* A module's key goes with it, and another may get its address. */
static struct key *key_of(struct search *s, const struct op *op)
{
	struct key fresh = { op->key }, **node = xcheck(tsearch(&fresh, &s->keys, compare_u64_at));
	struct location data;

	if (*node == &fresh)
		*node = xmemdup(&fresh, sizeof(fresh));
	else if (op->time_ns <= (*node)->life.last)
		return *node;
	switch_off(s, *node, (*node)->life.last, op->first_seq);
	fresh.life = (struct span){ UNKNOWN, UNKNOWN };
	if (location_find_data(s->replay->map, op->key, op->first_seq, &data))
		fresh.life = (struct span){ data.region->born_ns, data.region->died_ns };
	fresh.last_ns = fresh.life.first;
	fresh.last_seq = s->replay->start;
	**node = fresh;
	return *node;
}

static int note_flip(const struct op *op, void *arg)
{
	bool is_on = op->action == KTEXT_ACTION_ENABLE;
	struct search *s = arg;
	struct key *key;

	/* The probes of a tracepoint say all that its key would. */
	if (op->cause != KTEXT_CAUSE_STATIC_KEY || (!is_on && op->action != KTEXT_ACTION_DISABLE) ||
	    (op->subject_kind == KTEXT_SUBJECT_TRACEPOINT &&
	     (store_info(s->replay->store)->holds & STORE_ATTACHMENTS)))
		return 0;
	key = key_of(s, op);
	if (!is_on && !key->on.name)
		key->on = new_bar("key", xstrdup(op->subject ?: "?"), (struct task){}, UNKNOWN);
	key->on.end_op = is_on ? UNKNOWN : op->id;
	switch_off(s, key, op->time_ns, op->first_seq);
	if (is_on)
		key->on = new_bar("key", xstrdup(op->subject ?: "?"), op_requester(op), op->id);
	key->last_ns = op->time_ns;
	key->last_seq = op->first_seq;
	return 0;
}

static void end_key(const void *node, VISIT visit, void *arg)
{
	struct key *key = *(struct key *const *)node;
	struct search *s = arg;

	if (visit == postorder || visit == leaf)
		switch_off(s, key, key->life.last, s->replay->end);
}

static int by_start(const void *left, const void *right)
{
	const struct bar *a = left, *b = right;

	return compare_u64(a->time.first, b->time.first) ?: strcmp(a->name, b->name);
}

int bars_find(struct bars *bars, struct replay *replay)
{
	struct search s = { bars, replay };
	int err = add_attachments(&s);

	if (!err) {
		add_modules(&s);
		err = store_ops(replay->store, &STORE_FILTER_ALL, note_flip, &s);
	}
	twalk_r(s.keys, end_key, &s);
	tdestroy(s.keys, free);
	array_sort(bars->items, bars->nr, by_start);
	return err;
}

void bars_free(struct bars *bars)
{
	for (size_t i = 0; i < bars->nr; i++) {
		free(bars->items[i].name);
		free(bars->items[i].maker);
	}
	free(bars->items);
}
