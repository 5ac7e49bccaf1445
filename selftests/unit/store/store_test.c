// SPDX-License-Identifier: GPL-2.0
/* What goes into a recording comes out again, whichever way it is asked for. */
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "../../lib/recording.h"
#include "base/alloc.h"
#include "base/message.h"
#include "unit.h"

#define TEXT 0xffffffff81000000ULL
#define NR_OPS 3000
#define NR_BATCHES 4000
#define MAX_CHANGES 40

static char *path;
static unsigned int seed;

static uint64_t pick(uint64_t below)
{
	return rand_r(&seed) % below;
}

static struct writer *create(void)
{
	const struct store_info info = { .instance = 7, .start_seq = 10, .start_ns = 1000 };
	struct writer *writer;

	free(path);
	path = xasprintf("%s/store.ktext", getenv("TMPDIR"));
	writer = writer_create(path, true, &info);
	assert_non_null(writer);
	return writer;
}

static struct store *reopen(struct writer *writer)
{
	struct store *store;

	assert_int_equal(writer_close(writer, STORE_COMPLETE), 0);
	store = store_open_file(path);
	assert_non_null(store);
	return store;
}

static struct span pick_span(uint64_t base, uint64_t range)
{
	uint64_t first = base + pick(range);

	return pick(2) ? SPAN_ALL : (struct span){ first, first + pick(pick(2) ? 20 : range) };
}

static bool within(struct span span, uint64_t value)
{
	return span.first <= value && value <= span.last;
}

static void test_info(void **state)
{
	const struct tap taps[] = { { "a", "b", true }, { "c", "d", true } };
	const struct ktext_cpus cpus[] = { { 0, 3, 0, 0 }, { 3, 1, KTEXT_CPUS_ISOLATED, 0 } };
	const struct store_info given = {
		.instance = UINT64_MAX - 1,
		.release = "6.12\xff",
		.arch = "aarch64",
		.page_size = 16384,
		.start_seq = 5,
		.start_ns = 6,
		.wall.offset_ns = -7,
		.taps = taps,
		.nr_taps = 2,
		.cpus = cpus,
		.nr_cpus = 2,
	};
	const struct store_info *info;
	struct writer *writer;
	struct store *store;
	struct stat st;

	writer_close(create(), STORE_COMPLETE);
	assert_null(writer_create(path, false, &given));
	assert_non_null(strstr(msg_last(), "--force"));
	assert_int_equal(chmod(path, 0644), 0);
	writer = writer_create(path, true, &given);
	assert_null(writer_create(path, true, &given));
	assert_non_null(strstr(msg_last(), "being recorded"));
	writer_advance(writer, 50, 60);
	store = reopen(writer);

	assert_int_equal(stat(path, &st), 0);
	assert_int_equal(st.st_mode & 0777, 0600);
	info = store_info(store);
	assert_int_equal(info->instance, given.instance);
	assert_string_equal(info->release, given.release);
	assert_string_equal(info->host, "");
	assert_string_equal(info->arch, "aarch64");
	assert_int_equal(info->page_size, 16384);
	assert_int_equal(info->state, STORE_COMPLETE);
	assert_int_equal(info->holds, STORE_ALL);
	assert_true(info->start_seq == 5 && info->start_ns == 6 && info->wall.offset_ns == -7);
	assert_true(info->end_seq == 50 && info->end_ns == 60);
	assert_int_equal(info->nr_taps, 2);
	assert_string_equal(info->taps[1].purpose, "d");
	assert_int_equal(info->nr_cpus, 2);
	assert_memory_equal(info->cpus, cpus, sizeof(cpus));
	store_close(store);
}

static uint64_t instance_on_disk(void)
{
	struct store *store = store_open_file(path);
	uint64_t instance;

	assert_non_null(store);
	instance = store_info(store)->instance;
	store_close(store);
	return instance;
}

static void test_force_replaces_only_when_published(void **state)
{
	const struct store_info info = { .instance = 8 };
	char *pattern = xasprintf("%s/.ktextctl-*", getenv("TMPDIR"));
	struct writer *writer;
	glob_t found;

	writer_close(create(), STORE_COMPLETE);
	writer = writer_new(output_create(path, true), &info);
	assert_int_equal(glob(pattern, 0, NULL, &found), 0);
	globfree(&found);
	writer_close(writer, STORE_CUT_SHORT);
	assert_int_equal(instance_on_disk(), 7);
	assert_int_equal(glob(pattern, 0, NULL, &found), GLOB_NOMATCH);

	writer = writer_new(output_create(path, true), &info);
	assert_int_equal(writer_publish(writer), 0);
	assert_int_equal(instance_on_disk(), 8);
	writer_close(writer, STORE_COMPLETE);
	free(pattern);
}

static const uint64_t stack[] = { TEXT + 1, TEXT + 0x99, 3 };
static const struct ktext_cpus hit[] = { { 1, 2, KTEXT_CPUS_NOHZ_FULL, 9 } };

static struct op make_op(uint64_t id, bool ended)
{
	return (struct op){
		.id = id,
		.request = id / 2,
		.time_ns = 1000 + id * 10,
		.cause = id % 9,
		.subject = ended ? "a_subject_that_is_long_enough_to_fill_some_blocks" : "",
		.key = TEXT + id,
		.task = { id, "comm\n" },
		.tid = id - 1,
		.asker = { 4, id % 2 ? "asker" : NULL },
		.stack = stack,
		.nr_stack = id % 4,
		.ended = ended,
		.cross_calls = ended ? id << 33 : 0,
		.cpus = hit,
		.nr_cpus = ended,
		.first_seq = 10 + id,
		.last_seq = 12 + id,
	};
}

/* Every seventh never comes, and every eleventh never ends. */
static bool op_exists(uint64_t id)
{
	return id && id <= NR_OPS && id % 7;
}

static void check_op(const struct op *op)
{
	struct op want = make_op(op->id, op->id % 11);

	assert_true(op->request == want.request && op->time_ns == want.time_ns);
	assert_true(op->cause == want.cause && op->key == want.key && op->tid == want.tid);
	assert_true(op->ended == want.ended && op->cross_calls == want.cross_calls);
	assert_true(op->first_seq == want.first_seq && op->last_seq == want.last_seq);
	assert_string_equal(op->subject, want.subject);
	assert_string_equal(op->task.comm, want.task.comm);
	assert_int_equal(!op->asker.comm, !want.asker.comm);
	assert_null(op->work);
	assert_true(op->nr_stack == want.nr_stack && op->nr_cpus == want.nr_cpus);
	assert_memory_equal(op->stack, stack, op->nr_stack * sizeof(*stack));
	assert_memory_equal(op->cpus, hit, op->nr_cpus * sizeof(*hit));
}

struct expectation {
	struct store_filter filter;
	size_t next;
};

static uint64_t next_op(struct expectation *want)
{
	while (want->next < NR_OPS) {
		uint64_t id = want->filter.backwards ? NR_OPS - want->next : want->next + 1;

		want->next++;
		if (op_exists(id) && within(want->filter.op, id) &&
		    within(want->filter.time, make_op(id, true).time_ns))
			return id;
	}
	return 0;
}

static int expect_op(const struct op *op, void *arg)
{
	assert_int_equal(op->id, next_op(arg));
	check_op(op);
	return 0;
}

static void put_op(struct sink *sink, uint64_t id, bool ended)
{
	struct op op = make_op(id, ended);

	if (ended)
		op.first_seq = op.last_seq;
	if (op_exists(id) && (!ended || id % 11))
		assert_int_equal(sink->op(sink, &op), 0);
}

static void test_ops(void **state)
{
	struct writer *writer = create();
	struct sink *sink = writer_sink(writer);
	struct store *store;
	struct op op;

	/* Every hundredth ends a thousand later, several blocks on. */
	for (uint64_t id = 1; id <= NR_OPS + 1000; id++) {
		put_op(sink, id, false);
		if (!pick(300))
			assert_int_equal(writer_commit(writer), 0);
		put_op(sink, id % 100 ? id : id - 1000, true);
	}
	store = reopen(writer);

	for (int round = 0; round < 60; round++) {
		struct expectation want = { STORE_FILTER_ALL, 0 };

		want.filter.op = pick_span(0, NR_OPS);
		want.filter.time = pick_span(1000, NR_OPS * 10UL);
		want.filter.backwards = round % 2;
		assert_int_equal(store_ops(store, &want.filter, expect_op, &want), 0);
		assert_int_equal(next_op(&want), 0);
	}
	for (uint64_t id = 0; id < NR_OPS + 2; id++) {
		assert_int_equal(store_op(store, id, &op), op_exists(id));
		if (op_exists(id))
			check_op(&op);
	}
	store_close(store);
}

static struct batch batches[NR_BATCHES];
static struct change changes[NR_BATCHES][MAX_CHANGES];
static uint8_t noise[8192];

static void make_batches(struct writer *writer)
{
	struct sink *sink = writer_sink(writer);
	uint64_t seq = 10, ns = 1000;

	for (size_t i = 0; i < sizeof(noise); i++)
		noise[i] = pick(3) ? pick(256) : 0xe8;
	for (size_t i = 0; i < NR_BATCHES; i++) {
		seq += 1 + pick(2);
		ns += pick(3);
		batches[i] = (struct batch){ seq, ns, i / 3 + pick(3), changes[i],
					     1 + pick(MAX_CHANGES) };
		for (size_t j = 0; j < batches[i].nr; j++) {
			uint16_t len = pick(200) ? 2 + 3 * pick(2) : 1 + pick(4096);

			changes[i][j] = (struct change){ TEXT + pick(0x10000), len, !pick(9),
							 noise + pick(4096), noise + pick(4096) };
		}
		/* Like a key that goes back and forth. */
		if (i > 2 && pick(2)) {
			batches[i].changes = batches[i - 2].changes;
			batches[i].nr = batches[i - 2].nr;
		}
		assert_int_equal(sink->batch(sink, &batches[i]), 0);
		if (!pick(300))
			assert_int_equal(writer_commit(writer), 0);
	}
}

static bool touches(struct span span, const struct change *change)
{
	return change->addr <= span.last && change->addr + change->len > span.first;
}

static const struct batch *next_batch(struct expectation *want)
{
	const struct store_filter *filter = &want->filter;

	while (want->next < NR_BATCHES) {
		const struct batch *batch =
			&batches[filter->backwards ? NR_BATCHES - 1 - want->next : want->next];

		want->next++;
		if (!within(filter->seq, batch->seq) || !within(filter->time, batch->time_ns) ||
		    !within(filter->op, batch->op))
			continue;
		for (size_t i = 0; i < batch->nr; i++) {
			if (touches(filter->addr, &batch->changes[i]))
				return batch;
		}
	}
	return NULL;
}

static int expect_batch(const struct batch *batch, void *arg)
{
	struct expectation *want = arg;
	const struct batch *model = next_batch(want);
	const struct change *got = batch->changes;

	assert_non_null(model);
	assert_true(batch->seq == model->seq && batch->time_ns == model->time_ns);
	assert_int_equal(batch->op, model->op);
	for (const struct change *c = model->changes; c < model->changes + model->nr; c++) {
		if (!touches(want->filter.addr, c))
			continue;
		assert_true(got->addr == c->addr && got->len == c->len && got->flags == c->flags);
		assert_true(!memcmp(got->old, c->old, c->len) && !memcmp(got->new, c->new, c->len));
		got++;
	}
	assert_int_equal(got - batch->changes, batch->nr);
	return 0;
}

static void test_batches(void **state)
{
	struct writer *writer = create();
	struct store *store;

	make_batches(writer);
	store = reopen(writer);
	for (int round = 0; round < 200; round++) {
		struct expectation want = { STORE_FILTER_ALL, 0 };

		want.filter.seq = pick_span(0, NR_BATCHES * 3 / 2);
		want.filter.time = pick_span(1000, NR_BATCHES);
		want.filter.addr = pick_span(TEXT, 0x10000);
		want.filter.op = round % 4 ? SPAN_ALL : pick_span(0, NR_BATCHES / 3);
		want.filter.backwards = pick(2);
		assert_int_equal(store_batches(store, &want.filter, expect_batch, &want), 0);
		assert_null(next_batch(&want));
	}
	for (size_t i = 0; batches[i].time_ns < batches[NR_BATCHES - 1].time_ns; i++) {
		uint64_t value;

		assert_int_equal(store_time_at(store, batches[i].seq + 1, &value), 0);
		assert_int_equal(value, batches[i].time_ns);
		assert_int_equal(store_seq_at(store, batches[i].time_ns, &value), 0);
		if (batches[i + 1].time_ns > batches[i].time_ns)
			assert_int_equal(value, batches[i].seq + 1);
	}
	store_close(store);
}

static void test_regions_and_gaps(void **state)
{
	const struct region blank = {
		.born_seq = UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN
	};
	struct region born = blank, named = blank, died = blank, old = blank;
	const struct gap gap = { 30, 5, 3000, 4000, false };
	struct writer *writer = create();
	struct sink *sink = writer_sink(writer);
	struct region **regions;
	const uint64_t *listings;
	const struct gap *gaps;
	struct store *store;
	uint64_t seq;
	size_t nr;

	born.id = named.id = died.id = 9;
	born.addr = born.map_addr = TEXT;
	born.size = born.map_size = 4096;
	born.born_seq = 20;
	born.born_ns = 2000;
	born.born_op = 3;
	named.name = "prog";
	named.kind = KTEXT_REGION_BPF;
	named.addr = TEXT + 8;
	named.size = 99;
	died.died_seq = 40;
	died.died_ns = 5000;
	old.id = 2;
	assert_false(sink->region(sink, &born) || sink->region(sink, &named) ||
		     sink->gap(sink, &gap) || sink->region(sink, &old) ||
		     writer_listed(writer, 36) || sink->region(sink, &died));
	writer_advance(writer, 50, 6000);
	store = reopen(writer);

	regions = store_regions(store)->items;
	assert_true(store_regions(store)->nr == 2 && regions[0]->id == 2 &&
		    regions[0]->born_seq == UNKNOWN);
	assert_string_equal(regions[1]->name, "prog");
	assert_true(regions[1]->addr == TEXT + 8 && regions[1]->map_size == 4096);
	assert_true(regions[1]->born_seq == 20 && regions[1]->born_op == 3);
	assert_true(regions[1]->died_seq == 40 && regions[1]->died_op == UNKNOWN);
	gaps = store_gaps(store, &nr);
	assert_true(nr == 1 && gaps->first_seq == 30 && gaps->lost == 5 && gaps->until_ns == 4000);
	listings = store_listings(store, LISTED_ALL, &nr);
	assert_true(nr == 1 && listings[0] == 36);

	assert_true(!store_seq_at(store, 0, &seq) && seq == 10);
	assert_true(!store_seq_at(store, 1999, &seq) && seq == 10);
	assert_true(!store_seq_at(store, 2000, &seq) && seq == 21);
	assert_true(store_seq_at(store, 3500, &seq) == 1 && seq == 35);
	assert_true(!store_seq_at(store, 4000, &seq) && seq == 35);
	assert_true(!store_seq_at(store, 5000, &seq) && seq == 41);
	assert_true(!store_seq_at(store, 9999, &seq) && seq == 50);
	store_close(store);
}

struct canvas {
	struct store *store;
	uint8_t *bytes;
	size_t size, lost;
};

static int paint(const struct store_image *piece, void *arg)
{
	const struct image *image = &piece->image;
	struct canvas *canvas = arg;

	if (piece->lost) {
		assert_true(image->source == IMAGE_DEATH && image->seq == 11 && !canvas->size);
		canvas->lost += image->size;
		return 0;
	}
	assert_true(image->source == IMAGE_BIRTH && image->seq == 12 && image->region == 4);
	canvas->size += image->size;
	return store_image_read(canvas->store, piece->handle, image->addr, image->size,
				canvas->bytes + (image->addr - TEXT));
}

static void test_images(void **state)
{
	const uint32_t size = (5U << 20) + 3;
	uint8_t *bytes = xmalloc(size);
	struct canvas canvas = { .bytes = xmalloc(size) };
	struct writer *writer = create();
	struct sink *sink = writer_sink(writer);

	for (size_t i = 0; i < size; i++)
		bytes[i] = i * i >> 9;
	assert_false(sink->image(sink, &(struct image){ IMAGE_BIRTH, 12, 4, TEXT, size, bytes }));
	assert_false(sink->image(sink, &(struct image){ IMAGE_DEATH, 11, 3, TEXT, size, NULL }));
	canvas.store = reopen(writer);
	assert_int_equal(store_images(canvas.store, &STORE_FILTER_ALL, paint, &canvas), 0);
	assert_true(canvas.size == size && canvas.lost == size);
	assert_int_equal(memcmp(canvas.bytes, bytes, size), 0);
	store_close(canvas.store);
	free(canvas.bytes);
	free(bytes);
}

static int expect_table(const struct table *table, void *arg)
{
	struct table *want = arg;

	assert_true(table->object == 5 && table->seq == 12 && table->size == want->size);
	assert_memory_equal(table->entries, want->entries, want->size);
	return 1;
}

static void test_tables(void **state)
{
	struct {
		struct {
			struct ktext_entry entry;
			uint32_t len;
			uint64_t addr;
			char name[8];
		} names[3];
		struct ktext_site sites[2];
	} all = {
		.names[0] = { { 24, KTEXT_ENTRY_TEXT, 0 }, 16, TEXT, "seven77" },
		.names[1] = { { 24, KTEXT_ENTRY_DATA, 0xff }, 0, 8, "a" },
		.names[2] = { { 24, 200, 0 }, 0, 0, "future" },
		.sites[0] = { { 40, KTEXT_ENTRY_JUMP, 9 },
			      2,
			      7,
			      TEXT + 9,
			      99,
			      TEXT,
			      { 0x66, 0x90 } },
		.sites[1] = { { 40, KTEXT_ENTRY_CALL, 1 }, 0, 0, TEXT, TEXT + 8, 0, {} },
	};
	struct table names = { .entries = all.names, .size = 2 * sizeof(all.names[0]) };
	struct table sites = { .entries = all.sites, .size = sizeof(all.sites) };
	struct writer *writer = create();
	struct sink *sink = writer_sink(writer);
	struct store *store;

	assert_false(sink->table(sink, &(struct table){ 5, 12, &all, sizeof(all) }));
	store = reopen(writer);
	assert_int_equal(store_tables(store, 5, KTEXT_TABLE_SYMBOLS, expect_table, &names), 1);
	assert_int_equal(store_tables(store, 5, KTEXT_TABLE_SITES, expect_table, &sites), 1);
	assert_int_equal(store_tables(store, 5, KTEXT_TABLE_LAYOUT, expect_table, NULL), 0);
	assert_int_equal(store_tables(store, 6, KTEXT_TABLE_SITES, expect_table, NULL), 0);
	store_close(store);

	writer = create();
	sink = writer_sink(writer);
	all.names[0].name[7] = '8';
	assert_true(sink->table(sink, &(struct table){ 5, 12, &all, sizeof(all) }) < 0);
	assert_true(writer_close(writer, STORE_COMPLETE) < 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_info),
		cmocka_unit_test(test_force_replaces_only_when_published),
		cmocka_unit_test(test_ops),
		cmocka_unit_test(test_batches),
		cmocka_unit_test(test_regions_and_gaps),
		cmocka_unit_test(test_images),
		cmocka_unit_test(test_tables),
	};

	discard_messages();
	return run_unit_tests(tests);
}
