// SPDX-License-Identifier: GPL-2.0
/*
 * Each text is kept once, and all else refers to it by number. A storm repeats a few stacks and
 * changes, so those are named once too.
 */
#include <errno.h>
#include <inttypes.h>
#include <search.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "export/bars.h"
#include "export/timeline.h"
#include "print/change.h"
#include "print/code.h"
#include "print/listing.h"

#define CHANGES_SHOWN 4
#define NAME_SHOWN_MAX 300
/* Where there are too many, a kind with more than this part of the limit is summed up. */
#define CROWD_SHARE 16
#define NR_CAUSES 16
#define NAMES_IN_CROWD 100
#define FILTER_STEPS 2000

/* What has been worked out for the bytes of @key, which holds at the positions @seq. */
struct memo {
	const void *key;
	size_t size;
	struct span seq;
	uint32_t text;
};

/* One operation, or @count of one cause that have hit the same CPUs. */
struct tick {
	uint64_t id, count, sites, cross_calls, tlb_flushes;
	struct span time;
	uint32_t cause, title, task, cpus, stack, changes[CHANGES_SHOWN], nr_changes;
};

struct builder {
	struct timeline *timeline;
	struct replay *replay;
	struct json json;
	uint64_t grain_ns; /* what is summed up lies within so long */

	FILE *draft; /* the text that is being made */
	char *drafted;
	size_t drafted_size;
	const char **texts; /* the first is empty */
	size_t nr_texts;
	void *known_texts, *known_stacks, *known_changes; /* tsearch() trees of struct memo */

	size_t nr_ops, nr_of_cause[NR_CAUSES];
	struct tick *ticks; /* by id */
	size_t nr_ticks;
};

void put_without_addresses(FILE *out, const char *text)
{
	static const char digits[] = "0123456789abcdefABCDEF";

	for (const char *at = text; *at;) {
		size_t len = strspn(at, digits);
		/* An instruction may hold only the low half. */
		bool is_number = at - text >= 2 && !strncasecmp(at - 2, "0x", 2) && len > 6;
		bool is_address = false;

		for (size_t i = 0; i + 16 <= len; i++)
			is_address |= !strncasecmp(at + i, "ff", 2);
		if (is_number || is_address) {
			fputs("ADDRESS", out);
		} else {
			len += strcspn(at + len, digits);
			fwrite_unlocked(at, 1, len, out);
		}
		at += len;
	}
}

static int compare_memos(const void *left, const void *right)
{
	const struct memo *a = left, *b = right;

	return compare_u64(a->size, b->size) ?: memcmp(a->key, b->key, a->size);
}

/* A new one has no text. Its key is followed by a zero. */
static struct memo *recall(void **tree, const void *key, size_t size)
{
	struct memo wanted = { key, size };
	struct memo **node = xcheck(tsearch(&wanted, tree, compare_memos));

	if (*node == &wanted) {
		*node = xcalloc(1, sizeof(wanted) + size + 1);
		**node = (struct memo){ memcpy(*node + 1, key, size), size };
	}
	return *node;
}

/* Returns the number of what has been printed to the draft, and empties that. */
static uint32_t keep_draft(struct builder *b)
{
	struct memo *memo;

	if (fflush(b->draft))
		xcheck(NULL);
	if (!b->drafted_size)
		return 0;
	memo = recall(&b->known_texts, b->drafted, b->drafted_size);
	rewind(b->draft);
	if (!memo->text) {
		memo->text = b->nr_texts;
		*array_push(b->texts, b->nr_texts) = memo->key;
	}
	return memo->text;
}

static uint32_t keep_name(struct builder *b, const char *name)
{
	if (name)
		text_put_within(b->draft, name, NAME_SHOWN_MAX);
	return keep_draft(b);
}

static uint32_t keep_stack(struct builder *b, const struct op *op)
{
	struct memo *memo;

	if (!op->nr_stack)
		return 0;
	memo = recall(&b->known_stacks, op->stack, op->nr_stack * sizeof(*op->stack));
	if (memo->text && span_has(memo->seq, op->first_seq))
		return memo->text;
	memo->seq = SPAN_ALL;
	for (size_t i = 0; i < op->nr_stack; i++) {
		struct span life = { op->first_seq, op->first_seq };
		struct location frame;

		op_find_caller(b->replay->map, op, i, &frame);
		if (frame.region)
			life = region_seqs(frame.region);
		memo->seq = (struct span){ MAX(memo->seq.first, life.first),
					   MIN(memo->seq.last, life.last) };
		location_put(b->draft, &frame);
		putc('\n', b->draft);
	}
	return memo->text = keep_draft(b);
}

static int count_op(const struct op *op, void *arg)
{
	struct builder *b = arg;

	b->nr_ops++;
	b->nr_of_cause[op->cause % NR_CAUSES]++;
	return 0;
}

static bool is_crowd(const struct builder *b, size_t nr, size_t total)
{
	return total > b->timeline->limit && nr > b->timeline->limit / CROWD_SHARE;
}

/* A recent tick that @fresh can be added to. */
static struct tick *find_sum(const struct builder *b, const struct tick *fresh)
{
	for (size_t i = b->nr_ticks; i-- && b->nr_ticks - i < 64;) {
		struct tick *tick = &b->ticks[i];

		if (tick->cause == fresh->cause && tick->cpus == fresh->cpus &&
		    fresh->time.first - tick->time.first < b->grain_ns)
			return tick;
	}
	return NULL;
}

static uint64_t sum_known(uint64_t a, uint64_t b)
{
	return a == UNKNOWN || b == UNKNOWN ? UNKNOWN : a + b;
}

static int add_op(const struct op *op, void *arg)
{
	uint64_t took = op->ended ? MIN(op->duration_ns, INT64_MAX) : 0;
	struct tick *sum = NULL, tick = {
		.id = op->id,
		.count = 1,
		.sites = op->ended ? op->sites : UNKNOWN,
		.cross_calls = op->ended ? op->cross_calls : UNKNOWN,
		.tlb_flushes = op->counts_flushes ? op->tlb_flushes : UNKNOWN,
		.time = { op->time_ns, op->time_ns + took },
	};
	struct builder *b = arg;

	tick.cause = keep_name(b, cause_name(op->cause));
	op_put_cpus(b->draft, op, 0);
	tick.cpus = keep_draft(b);
	if (is_crowd(b, b->nr_of_cause[op->cause % NR_CAUSES], b->nr_ops))
		sum = find_sum(b, &tick);
	if (sum) {
		b->timeline->is_summed = true;
		sum->count++;
		sum->time.last = MAX(sum->time.last, tick.time.last);
		sum->sites = sum_known(sum->sites, tick.sites);
		sum->cross_calls = sum_known(sum->cross_calls, tick.cross_calls);
		sum->tlb_flushes = sum_known(sum->tlb_flushes, tick.tlb_flushes);
		return 0;
	}
	op_put_title(b->draft, op);
	tick.title = keep_draft(b);
	op_put_task(b->draft, op);
	tick.task = keep_draft(b);
	tick.stack = keep_stack(b, op);
	*array_push(b->ticks, b->nr_ticks) = tick;
	return 0;
}

static int add_change(struct builder *b, struct tick *tick, const struct batch *batch,
		      const struct change *change)
{
	const struct selection whole = { .store = b->replay->store,
					 .replay = b->replay,
					 .map = b->replay->map };
	const struct region *owner = addrmap_owner(whole.map, change->addr, batch->seq);
	struct {
		uint64_t addr, owner;
		uint32_t title, len;
		uint8_t old[CHANGE_SITE_MAX], new[CHANGE_SITE_MAX];
	} key = { change->addr, owner ? owner->id : 0, tick->title, change->len };
	char old[INSN_TEXT_SIZE], new[INSN_TEXT_SIZE];
	struct location location;
	struct memo *memo;
	int ret;

	memcpy(key.old, change->old, MIN(change->len, sizeof(key.old)));
	memcpy(key.new, change->new, MIN(change->len, sizeof(key.new)));
	memo = recall(&b->known_changes, &key, sizeof(key));
	if (!memo->text) {
		ret = change_format(&whole, batch, change, &location, old, new);
		if (ret < 0)
			return ret;
		location_put(b->draft, &location);
		putc('\n', b->draft);
		if (ret)
			text_printf(b->draft, "%s\n", old);
		if (ret)
			text_put(b->draft, new);
		else
			fprintf(b->draft, "\n%u bytes written", change->len);
		memo->text = keep_draft(b);
	}
	tick->changes[tick->nr_changes++] = memo->text;
	return 0;
}

static int add_batch(const struct batch *batch, void *arg)
{
	struct builder *b = arg;
	struct tick *tick = bsearch(&batch->op, b->ticks, b->nr_ticks, sizeof(*tick),
				    compare_u64_at);
	int err = 0;

	for (size_t i = 0; !err && tick && i < batch->nr && tick->nr_changes < CHANGES_SHOWN; i++)
		err = add_change(b, tick, batch, &batch->changes[i]);
	return err;
}

/* A script's numbers would round the nanoseconds of a long uptime away. */
static uint64_t offset(const struct builder *b, uint64_t ns)
{
	return ns == UNKNOWN ? ns : ns - b->timeline->window.first / 1000 * 1000;
}

static void put_row(struct json *json, const uint64_t *numbers, size_t nr)
{
	json_array_begin(json, NULL);
	for (size_t i = 0; i < nr; i++)
		json_uint(json, NULL, numbers[i]);
	json_array_end(json);
}

static int put_ticks(struct builder *b)
{
	struct store_filter filter = STORE_FILTER_ALL;
	struct store *store = b->replay->store;
	int err;

	filter.time = b->timeline->window;
	err = store_ops(store, &filter, count_op, b) ?: store_ops(store, &filter, add_op, b);
	filter.time.last = UINT64_MAX;
	if (!err && b->nr_ticks) {
		filter.op = (struct span){ b->ticks->id, b->ticks[b->nr_ticks - 1].id };
		err = store_batches(store, &filter, add_batch, b);
	}
	json_array_begin(&b->json, "ticks");
	for (size_t i = 0; i < b->nr_ticks; i++) {
		const struct tick *t = &b->ticks[i];
		const uint64_t row[] = { offset(b, t->time.first),
					 t->time.last - t->time.first,
					 t->id,
					 t->count,
					 t->cause,
					 t->title,
					 t->task,
					 t->sites,
					 t->cross_calls,
					 t->tlb_flushes,
					 t->cpus,
					 t->stack,
					 t->changes[0],
					 t->changes[1],
					 t->changes[2],
					 t->changes[3] };

		put_row(&b->json, row, ARRAY_SIZE(row) - CHANGES_SHOWN + t->nr_changes);
	}
	json_array_end(&b->json);
	return err;
}

static int by_row(const void *left, const void *right)
{
	const struct bar *a = left, *b = right;

	return strcmp(a->kind, b->kind)		?:
		       strcmp(a->name, b->name) ?:
						  compare_u64(a->time.first, b->time.first);
}

/* Gives all but the first few names of these bars, which are of one kind, one row. */
static void fold_names(struct bar *bars, size_t nr)
{
	size_t i = 1;

	for (size_t names = 1; i < nr && names <= NAMES_IN_CROWD; i++)
		names += strcmp(bars[i - 1].name, bars[i].name) != 0;
	for (; i < nr; i++) {
		if (bars[i].dangles_ns != UNKNOWN)
			continue;
		free(bars[i].name);
		bars[i].name = xstrdup("(all others)");
	}
	qsort(bars, nr, sizeof(*bars), by_row);
}

/* Writes the first of @nr bars, with those that it is summed up with. Returns how many that is. */
static size_t put_bar(struct builder *b, const struct bar *bars, size_t nr)
{
	struct bar sum = *bars;
	size_t count = 1;

	for (const struct bar *next = bars + 1; count < nr; next++, count++) {
		if (strcmp(next->name, sum.name) != 0 || next->dangles_ns != UNKNOWN ||
		    sum.dangles_ns != UNKNOWN || next->time.first - bars->time.first >= b->grain_ns)
			break;
		sum.time.last = MAX(sum.time.last, next->time.last);
		sum.flags |= next->flags;
		sum.end_op = UNKNOWN;
		b->timeline->is_summed = true;
	}

	const uint64_t row[] = { offset(b, sum.time.first),
				 sum.time.last - sum.time.first,
				 keep_name(b, sum.kind),
				 keep_name(b, sum.name),
				 keep_name(b, sum.maker),
				 count,
				 sum.flags,
				 offset(b, sum.dangles_ns),
				 sum.op,
				 sum.end_op };

	put_row(&b->json, row, ARRAY_SIZE(row));
	return count;
}

static void add_gap(struct bars *bars, const struct gap *gap)
{
	struct bar bar = { gap_is_of_filters(gap) ? "filter gap" : "gap", .dangles_ns = UNKNOWN,
			   .op = UNKNOWN, .end_op = UNKNOWN };

	bar.time.first = MAX(gap->since_ns == UNKNOWN ? 0 : gap->since_ns, bars->window.first);
	bar.time.last = MIN(gap->until_ns, bars->window.last);
	if (bar.time.first > bar.time.last)
		return;
	bar.name = gap_describe(gap);
	*array_push(bars->items, bars->nr) = bar;
}

static int put_bars(struct builder *b)
{
	struct bars bars = { b->timeline->window };
	int err = bars_find(&bars, b->replay);
	const struct gap *gaps;
	size_t nr;

	gaps = store_gaps(b->replay->store, &nr);
	for (size_t i = 0; i < nr; i++)
		add_gap(&bars, &gaps[i]);
	array_sort(bars.items, bars.nr, by_row);
	json_array_begin(&b->json, "bars");
	for (size_t first = 0, end = 0; first < bars.nr;) {
		bool sums;

		while (end < bars.nr && !strcmp(bars.items[end].kind, bars.items[first].kind))
			end++;
		sums = is_crowd(b, end - first, bars.nr);
		if (sums)
			fold_names(bars.items + first, end - first);
		while (first < end)
			first += put_bar(b, bars.items + first, sums ? end - first : 1);
	}
	json_array_end(&b->json);
	bars_free(&bars);
	return err;
}

/* For each of some equal steps of time, how many filters lived at some time within it. */
static void put_filters(struct builder *b)
{
	struct span window = b->timeline->window;
	uint64_t step = (window.last - window.first) / FILTER_STEPS + 1;
	int64_t rise[FILTER_STEPS + 1] = {}, nr = 0;
	const struct region *region;

	for_each_region(region, &b->replay->map->regions) {
		struct span life = { region_times(region).first, replay_end_of(b->replay, region) };

		if (!(region->flags & KTEXT_REGION_FILTER) ||
		    (region->flags & KTEXT_REGION_CONTAINER) || !span_meets(life, window))
			continue;
		rise[(MAX(life.first, window.first) - window.first) / step]++;
		rise[(MIN(life.last, window.last) - window.first) / step + 1]--;
	}
	json_uint(&b->json, "step", step);
	json_array_begin(&b->json, "filters");
	for (size_t i = 0; i < FILTER_STEPS; i++)
		json_int(&b->json, NULL, nr += rise[i]);
	json_array_end(&b->json);
}

static void put_cpus(struct builder *b)
{
	const struct store_info *info = store_info(b->replay->store);

	json_array_begin(&b->json, "cpus");
	for (const struct ktext_cpus *cpus = info->cpus; cpus < info->cpus + info->nr_cpus;
	     cpus++) {
		const uint64_t row[] = { cpus->first, cpus->count, cpus->flags & CPUS_LEFT_ALONE };

		put_row(&b->json, row, ARRAY_SIZE(row));
	}
	json_array_end(&b->json);
}

static void put_texts(struct builder *b)
{
	json_array_begin(&b->json, "texts");
	for (size_t i = 0; i < b->nr_texts; i++) {
		put_without_addresses(b->draft, b->texts[i]);
		if (putc('\0', b->draft) == EOF || fflush(b->draft))
			xcheck(NULL);
		json_string(&b->json, NULL, b->drafted);
		rewind(b->draft);
	}
	json_array_end(&b->json);
}

int timeline_write(struct timeline *timeline, FILE *out)
{
	struct builder b = { timeline, timeline->replay, .json.out = out };
	struct span window = timeline->window;
	int err = replay_want(b.replay, WINDOW_ALL);

	b.grain_ns = (window.last - window.first) / (timeline->limit / CROWD_SHARE) + 1;
	b.draft = xcheck(open_memstream(&b.drafted, &b.drafted_size));
	*array_push(b.texts, b.nr_texts) = "";
	json_object_begin(&b.json, NULL);
	json_uint(&b.json, "origin_us", window.first / 1000);
	json_uint(&b.json, "start", offset(&b, window.first));
	json_uint(&b.json, "end", offset(&b, window.last));
	err = err ?: put_bars(&b) ?: put_ticks(&b);
	put_filters(&b);
	put_cpus(&b);
	put_texts(&b);
	json_object_end(&b.json);
	json_flush(&b.json);

	fclose(b.draft);
	free(b.drafted);
	free(b.texts);
	free(b.ticks);
	tdestroy(b.known_texts, free);
	tdestroy(b.known_stacks, free);
	tdestroy(b.known_changes, free);
	return err;
}
