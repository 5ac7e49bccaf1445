// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/message.h"
#include "select/live.h"
#include "select/stored.h"

/* Only operations whose END was lost pile up; beyond this, the oldest is given up. */
#define PENDING_MAX 256

/* What an operation has done so far. It is judged at its end, when its code has a name. */
struct pending {
	uint64_t id;
	struct op *op; /* NULL if its BEGIN was not seen */
	struct batch *batches;
	size_t nr_batches, batches_room;
	uint64_t *regions;
	size_t nr_regions, regions_room;
};

/* Feeds a map and nothing else. */
struct map_sink {
	struct sink sink;
	struct addrmap *map;
};

static struct selector *selector_of(struct sink *sink)
{
	return container_of(sink, struct selector, sink);
}

static int map_result(int err)
{
	if (err == -EBADMSG)
		return client_bad_reply();
	return err ? msg_fail(err, "out of memory") : 0;
}

static int map_region(struct sink *sink, const struct region *region)
{
	return map_result(
		addrmap_add_region(container_of(sink, struct map_sink, sink)->map, region));
}

static int map_table(struct sink *sink, const struct table *table)
{
	return map_result(addrmap_add_table(container_of(sink, struct map_sink, sink)->map, table));
}

static struct map_sink map_sink(struct addrmap *map)
{
	return (struct map_sink){ { .region = map_region, .table = map_table }, map };
}

static int load_table(void *arg, struct addrmap *map, uint64_t object, enum ktext_table table)
{
	struct map_sink feed = map_sink(map);

	return client_table(arg, object, table, &feed.sink);
}

static int load_regions(struct selector *selector)
{
	struct map_sink feed = map_sink(selector->map);

	addrmap_forget_regions(selector->map);
	return client_regions(selector->client, &feed.sink, NULL);
}

static void pending_free(struct pending *pending)
{
	for (size_t i = 0; i < pending->nr_batches; i++)
		free((void *)pending->batches[i].changes);
	free(pending->batches);
	free(pending->regions);
	free(pending->op);
}

static void note_scope(struct scope *scope, struct addrmap *map, const struct pending *pending)
{
	scope_forget_ops(scope);
	for (size_t i = 0; i < pending->nr_batches; i++)
		scope_note_batch(scope, map, &pending->batches[i]);
	for (size_t i = 0; i < pending->nr_regions; i++) {
		const struct region *region = addrmap_region(map, pending->regions[i]);

		if (region)
			scope_note_region(scope, region);
	}
}

static int judge(struct selector *selector, const struct pending *pending, const struct op *op)
{
	const struct filter *filter = selector->filter;
	int err = 0;

	for (size_t i = 0; i < filter->nr; i++) {
		if (filter->terms[i].scope)
			note_scope(filter->terms[i].scope, selector->map, pending);
	}
	if (filter_matches(filter, op))
		err = selector->op(selector, op, pending->batches, pending->nr_batches);
	else if (selector->rejected)
		err = selector->rejected(selector, op);
	return err ?: selector->map ? addrmap_error(selector->map) : 0;
}

/* Takes @pending off the list, and judges it as @op unless that is NULL. */
static int retire(struct selector *selector, struct pending *pending, const struct op *op)
{
	int err = op ? judge(selector, pending, op) : 0;
	struct pending *end = selector->pending + --selector->nr_pending;

	if (pending < selector->pending + selector->nr_lapped)
		selector->nr_lapped--;
	pending_free(pending);
	memmove(pending, pending + 1, (end - pending) * sizeof(*pending));
	return err;
}

static struct pending *pending_of(struct selector *selector, uint64_t id)
{
	struct pending *pending;

	for (size_t i = selector->nr_pending; i--;) {
		if (selector->pending[i].id == id)
			return &selector->pending[i];
	}
	selector->pending = xgrow(selector->pending, &selector->pending_room,
				  selector->nr_pending + 1, sizeof(*pending));
	pending = &selector->pending[selector->nr_pending++];
	*pending = (struct pending){ .id = id };
	return pending;
}

static int take_op(struct sink *sink, const struct op *op)
{
	struct selector *selector = selector_of(sink);
	struct pending *pending = pending_of(selector, op->id);
	struct op whole = *op;
	int err = 0;

	if (!op->ended) {
		free(pending->op);
		pending->op = op_dup(op);
		while (selector->nr_pending > PENDING_MAX && !err)
			err = retire(selector, selector->pending, selector->pending->op);
		return err;
	}

	if (pending->op)
		whole.first_seq = pending->op->first_seq;
	/* A worker's END may come late, for work that was over before the start. */
	if (!pending->op && op->time_ns + op->duration_ns < selector->start_ns)
		return retire(selector, pending, NULL);
	err = retire(selector, pending, &whole);
	if (selector->map && selector->nr_pending == selector->nr_lapped)
		addrmap_forget(selector->map, op->last_seq);
	return err;
}

static int take_batch(struct sink *sink, const struct batch *batch)
{
	size_t size = batch->nr * sizeof(struct change);
	struct pending *pending;
	struct change *changes;
	uint8_t *bytes;

	if (batch->op == UNKNOWN)
		return 0;
	for (size_t i = 0; i < batch->nr; i++)
		size += 2UL * batch->changes[i].len;
	changes = xmalloc(size);
	bytes = (uint8_t *)(changes + batch->nr);
	for (size_t i = 0; i < batch->nr; i++) {
		changes[i] = batch->changes[i];
		changes[i].old = bytes;
		bytes = mempcpy(bytes, batch->changes[i].old, changes[i].len);
		changes[i].new = bytes;
		bytes = mempcpy(bytes, batch->changes[i].new, changes[i].len);
	}

	pending = pending_of(selector_of(sink), batch->op);
	pending->batches = xgrow(pending->batches, &pending->batches_room, pending->nr_batches + 1,
				 sizeof(*batch));
	pending->batches[pending->nr_batches] = *batch;
	pending->batches[pending->nr_batches++].changes = changes;
	return 0;
}

static int take_region(struct sink *sink, const struct region *region)
{
	struct selector *selector = selector_of(sink);
	uint64_t op = region->died_op != UNKNOWN ? region->died_op : region->born_op;

	if (op != UNKNOWN) {
		struct pending *pending = pending_of(selector, op);

		pending->regions = xgrow(pending->regions, &pending->regions_room,
					 pending->nr_regions + 1, sizeof(region->id));
		pending->regions[pending->nr_regions++] = region->id;
	}
	return map_result(addrmap_add_region(selector->map, region));
}

static int take_table(struct sink *sink, const struct table *table)
{
	return map_result(addrmap_add_table(selector_of(sink)->map, table));
}

static int take_gap(struct sink *sink, const struct gap *gap)
{
	struct selector *selector = selector_of(sink);
	int err = filter_touches(selector->filter, gap) ? selector->gap(selector, gap) : 0;

	if (!gap->missed)
		selector->nr_lapped = selector->nr_pending;
	/* Births and deaths may be among what was lost. */
	if (!err && selector->map && !gap->missed && gap->first_seq >= selector->past_seq)
		err = load_regions(selector);
	return err == -ENODEV ? 0 : err;
}

/* Old changes may lie in code that has gone since, of which only its DEATH tells. */
static int load_past_regions(struct selector *selector, const struct module_status *status)
{
	struct map_sink feed = map_sink(selector->map);
	struct stream past;
	int err;

	stream_init(&past, selector->client, &feed.sink, status->oldest, status->load_time_ns);
	err = stream_drain(&past, status->head);
	stream_exit(&past);
	selector->past_seq = status->oldest;
	return err;
}

/* The time of an op:N says whether the gap at the start of the ring matters. */
static int find_ops(struct filter *filter)
{
	struct store *store;
	bool any = false;
	int err;

	for (size_t i = 0; i < filter->nr; i++)
		any |= filter->terms[i].when.kind == WHEN_OP;
	if (!any)
		return 0;
	store = store_open(NULL, 0);
	if (!store)
		return -EIO;
	err = filter_find_ops(filter, store);
	store_close(store);
	return err;
}

int selector_open(struct selector *selector)
{
	bool past = filter_has(selector->filter, TERM_SINCE);
	struct module_status status;
	int err;

	selector->sink = (struct sink){ .op = take_op, .gap = take_gap };
	selector->client = client_open();
	if (!selector->client)
		return -EIO;
	err = client_status(selector->client, &status);
	if (err)
		return err;
	warn_of_coverage(&status);
	selector->start_ns = past ? status.load_time_ns : status.time_ns;
	stream_init(&selector->stream, selector->client, &selector->sink, past ? 0 : status.head,
		    selector->start_ns);
	filter_set_clock(selector->filter, status.load_time_ns, status.time_ns, wall_offset_ns());
	err = past && status.oldest ? find_ops(selector->filter) : 0;
	if (err || !(selector->details || selector->filter->has_scopes))
		return err;

	selector->sink.batch = take_batch;
	selector->sink.region = take_region;
	selector->sink.table = take_table;
	selector->map = xcheck(addrmap_new(load_table, selector->client));
	return load_regions(selector) ?: past ? load_past_regions(selector, &status) : 0;
}

int selector_finish(struct selector *selector)
{
	int err = 0;

	while (selector->nr_pending && !err)
		err = retire(selector, selector->pending, selector->pending->op);
	return err;
}

void selector_close(struct selector *selector)
{
	for (size_t i = 0; i < selector->nr_pending; i++)
		pending_free(&selector->pending[i]);
	free(selector->pending);
	if (selector->map)
		addrmap_free(selector->map);
	stream_exit(&selector->stream);
	client_close(selector->client);
}
