// SPDX-License-Identifier: GPL-2.0
/* Following a live history and forgetting it, against a source that models a busy kernel. */
#include <dlfcn.h>
#include <string.h>

#include <libmnl/libmnl.h>

#include "base/alloc.h"
#include "replay/replay.h"
#include "select/selection.h"
#include "source/decode.h"
#include "source/source.h"
#include "symbols/location.h"
#include "unit.h"

#define TEXT 0xffffffffc0000000ULL
#define PER_REPLY 32

/*
 * Operation N has these records. It loads module N, which is also region N and
 * object N, patches its function and unloads it. Record S has the time 10 S.
 */
static const uint32_t types[] = { KTEXT_RECORD_BEGIN,	KTEXT_RECORD_BIRTH, KTEXT_RECORD_TABLE,
				  KTEXT_RECORD_CHANGES, KTEXT_RECORD_DEATH, KTEXT_RECORD_END };
#define PER_OP ARRAY_SIZE(types)

static struct model {
	struct source source;
	uint64_t oldest, head;
	uint64_t missed_seq; /* this record is a MISSED instead */
	bool ends_are_lost;
	uint64_t message[2048];

	struct filter *filter;
	struct selection selection;
	uint64_t last_id, ended, unfinished, rejected, lost, changes;
} m;

static uint64_t id_at(uint64_t seq)
{
	return seq / PER_OP + 1;
}

static uint32_t type_at(uint64_t seq)
{
	if (seq == m.missed_seq)
		return KTEXT_RECORD_MISSED;
	/* A reader skips a type that it does not know. */
	return m.ends_are_lost && seq % PER_OP == PER_OP - 1 ? 99 : types[seq % PER_OP];
}

static void put_record(struct nlmsghdr *header, uint64_t seq)
{
	struct nlattr *record = mnl_attr_nest_start(header, KTEXT_A_RECORD), *nest;
	struct ktext_record_info info = { 10 * seq, id_at(seq), type_at(seq) };
	struct ktext_span span = { info.time, TEXT + 1, TEXT + 1, 1 };
	struct ktext_op_info op = { info.time, .request = UNKNOWN, .tlb_flushes = UNKNOWN };
	uint8_t change[KTEXT_PACKED_MAX(1)];
	struct ktext_packer packer = KTEXT_PACKER(change);

	op.wall_offset = op.log_offset = -(int64_t)op.time;
	ktext_pack_site(&packer, TEXT + 1, 1, 0, 0, 0);
	mnl_attr_put(header, KTEXT_A_RECORD_INFO, sizeof(info), &info);
	mnl_attr_put(header, KTEXT_A_RECORD_SPAN, sizeof(span), &span);
	mnl_attr_put(header, KTEXT_A_RECORD_CHANGES, packer.at - change, change);
	mnl_attr_put_u64(header, KTEXT_A_RECORD_OBJECT, id_at(seq));
	mnl_attr_put_u64(header, KTEXT_A_RECORD_IMAGE, 0);
	mnl_attr_put_u32(header, KTEXT_A_RECORD_IMAGE_SIZE, 24);
	mnl_attr_put_u64(header, KTEXT_A_RECORD_COUNT, 1);

	nest = mnl_attr_nest_start(header, KTEXT_A_RECORD_OP);
	mnl_attr_put(header, KTEXT_A_OP_INFO, sizeof(op), &op);
	mnl_attr_nest_end(header, nest);

	nest = mnl_attr_nest_start(header, KTEXT_A_RECORD_REGION);
	mnl_attr_put_u64(header, KTEXT_A_REGION_ID, id_at(seq));
	mnl_attr_put_u32(header, KTEXT_A_REGION_KIND, KTEXT_REGION_MODULE);
	mnl_attr_put_u64(header, KTEXT_A_REGION_ADDR, TEXT);
	mnl_attr_put_u32(header, KTEXT_A_REGION_SIZE, 24);
	mnl_attr_put_u64(header, KTEXT_A_REGION_MAP_ADDR, TEXT);
	mnl_attr_put_u32(header, KTEXT_A_REGION_MAP_SIZE, 24);
	mnl_attr_put_strz(header, KTEXT_A_REGION_NAME, "mod");
	mnl_attr_put_u64(header, KTEXT_A_REGION_OBJECT, id_at(seq));
	mnl_attr_nest_end(header, nest);
	mnl_attr_nest_end(header, record);
}

static int model_read(struct source *source, uint64_t seq, struct records *records)
{
	struct nlmsghdr *header = mnl_nlmsg_put_header(m.message);

	records->seq = MAX(seq, m.oldest);
	records->cursor = MIN(records->seq + PER_REPLY, m.head);
	records->head = m.head;
	for (seq = records->seq; seq < records->cursor; seq++)
		put_record(header, seq);
	records->rest.next = mnl_nlmsg_get_payload(header);
	records->rest.end = mnl_nlmsg_get_payload_tail(header);
	return 0;
}

/* Every image is this table, which does as well for a module's text. */
static int model_image(struct source *source, uint64_t position, void *buf, size_t size)
{
	const struct ktext_name name = { { 24, KTEXT_ENTRY_TEXT, 0 }, 24, TEXT };

	memcpy(mempcpy(buf, &name, sizeof(name)), "patched", 8);
	return 0;
}

static uint64_t model_now(struct source *source)
{
	return m.head ? 10 * m.head - 1 : 0;
}

static int model_status(struct source *source, struct module_status *status)
{
	*status = (struct module_status){ .oldest = m.oldest, .head = m.head };
	status->time_ns = status->wall_ns = model_now(source);
	return 0;
}

static int model_regions(struct source *source, struct sink *sink, uint64_t *head)
{
	struct region region = { id_at(m.head), KTEXT_REGION_MODULE, 0, TEXT, 24, TEXT, 24, "mod" };
	uint64_t step = m.head % PER_OP;

	region.object = region.id;
	region.born_ns = 10 * (m.head - step + 1);
	region.born_seq = region.born_op = UNKNOWN;
	region.died_seq = region.died_ns = region.died_op = UNKNOWN;
	*head = m.head;
	return step >= 2 && step <= 4 ? sink->region(sink, &region) : 0;
}

/* Only its TABLE record tells of a module's symbols. */
static int model_table(struct source *source, uint64_t object, enum ktext_table which,
		       struct sink *sink)
{
	return -ENOENT;
}

static void model_close(struct source *source)
{
}

static const struct source_ops model_ops = {
	.status = model_status,
	.now = model_now,
	.read = model_read,
	.image = model_image,
	.regions = model_regions,
	.table = model_table,
	.close = model_close,
};

static int count_changes(const struct batch *batch, void *arg)
{
	m.changes += batch->nr;
	return 0;
}

static int take_op(const struct op *op, void *arg)
{
	struct store_filter own = STORE_FILTER_ALL;

	if (op->ended || m.ends_are_lost) {
		assert_true(op->id > m.last_id);
		m.last_id = op->id;
	}
	m.ended += op->ended;
	m.unfinished += !op->ended;
	own.op = (struct span){ op->id, op->id };
	own.seq.first = op->first_seq;
	return store_batches(m.selection.store, &own, count_changes, NULL);
}

static int take_rejected(const struct op *op, void *arg)
{
	m.rejected++;
	return 0;
}

static int take_gap(const struct gap *gap, void *arg)
{
	m.lost += gap->lost;
	return 0;
}

/* Lets the kernel make @nr more records, and takes what has ended. */
static void advance(uint64_t nr, bool last)
{
	static const struct taker taker = { take_op, take_rejected, take_gap, NULL };

	m.head += nr;
	assert_int_equal(selection_take(&m.selection, &taker, last), 0);
}

static void follow(const char *symbol, unsigned int needs)
{
	struct store *store;

	if (symbol)
		filter_add(m.filter,
			   &(struct term){ .kind = TERM_SYMBOL, .scope = scope_symbol(symbol) });
	m.source.info.start_seq = m.source.info.end_seq = m.head;
	m.source.info.start_ns = m.source.info.end_ns = model_now(&m.source);
	store = store_open_source(&m.source, selection_needs(m.filter, needs));
	assert_int_equal(selection_follow(&m.selection, store, m.filter), 0);
}

static int setup(void **state)
{
	m = (struct model){ .source.ops = &model_ops, .missed_seq = UNKNOWN };
	m.filter = xcalloc(1, sizeof(*m.filter));
	return 0;
}

static int teardown(void **state)
{
	selection_close(&m.selection);
	filter_free(m.filter);
	free(m.filter);
	return 0;
}

typedef size_t (*counter_fn)(void);

/* Seven records a round cut the operations at every possible place in turn. */
static size_t run_rounds(unsigned int nr)
{
	/* Unit tests run under AddressSanitizer, but GCC has no header for this function. */
	counter_fn allocated = dlsym(RTLD_DEFAULT, "__sanitizer_get_current_allocated_bytes");
	size_t most = 0;

	assert_non_null(allocated);
	while (nr--) {
		advance(7, false);
		most = MAX(most, allocated());
	}
	return most;
}

/* One byte that stayed for each operation would show, even beside numbers that get longer. */
static void test_memory_does_not_grow(void **state)
{
	size_t young, old, nr;

	follow("patched", STORE_ALL);
	young = run_rounds(60);
	old = run_rounds(5940);
	assert_in_range(old, 1, young + 2048);
	nr = m.selection.map->regions.nr;
	assert_in_range(nr, 0, 1);
	assert_int_equal(m.ended, 7000);
	assert_int_equal(m.changes, 7000);
	assert_int_equal(m.rejected + m.unfinished + m.lost, 0);
}

static void test_a_lost_end_holds_little(void **state)
{
	size_t young, old;

	follow("patched", 0);
	advance(4, false);
	m.oldest = 2 * PER_OP;
	advance(m.oldest - m.head + PER_OP, false);
	assert_true(m.selection.doubt.coverage.incomplete);
	young = run_rounds(60);
	old = run_rounds(2940);
	assert_in_range(old, 1, young + 2048);
	assert_false(m.selection.doubt.coverage.incomplete);
	assert_int_equal(m.lost, 2 * PER_OP - 4);
	assert_int_equal(m.unfinished, 0);

	/* It comes last, still with its change and the name that it is matched by. */
	advance(0, true);
	assert_int_equal(m.unfinished, 1);
	assert_int_equal(m.changes, m.ended + 1);
}

static void test_an_operation_from_before_the_start_keeps_its_changes(void **state)
{
	m.head = 2;
	follow("patched", 0);
	for (int i = 0; i < 4; i++)
		advance(1, false);
	assert_true(m.ended == 1 && m.changes == 1);
}

static void test_a_module_born_in_a_gap_keeps_its_names(void **state)
{
	follow("patched", 0);
	m.oldest = PER_OP + 2;
	advance(m.oldest + 1, false);
	for (int i = 0; i < 3; i++)
		advance(1, false);
	assert_true(m.ended == 1 && m.changes == 1);
}

static void test_other_symbols_are_rejected(void **state)
{
	follow("other", 0);
	run_rounds(6);
	assert_true(m.rejected == 7 && !m.ended);
}

static void test_operations_without_an_end_come_once(void **state)
{
	m.ends_are_lost = true;
	follow(NULL, 0);
	for (int i = 0; i < 30; i++)
		advance(100 * PER_OP, false);
	assert_in_range(m.unfinished, 900, 2999);
	advance(0, true);
	assert_int_equal(m.unfinished, 3000);
}

static bool is_certain(uint64_t seq, uint64_t region)
{
	const struct when when = { WHEN_MONOTONIC, 10 * seq };
	const struct region *owner;
	struct moment moment;

	assert_int_equal(moment_find(m.selection.replay, &when, &moment), 0);
	owner = addrmap_owner(m.selection.map, TEXT, moment.seq);
	if (doubt_of(m.selection.replay,
		     owner_question(m.selection.replay, &moment, owner, SPAN_ALL))
		    .reason)
		return false;
	assert_int_equal(owner ? owner->id : 0, region);
	return true;
}

/* As "resolve -" does, which is asked about any moment. */
static void test_what_is_forgotten_is_uncertain(void **state)
{
	follow(NULL, STORE_ALL);
	m.missed_seq = 20 * PER_OP;
	m.head = 10 * PER_OP;
	assert_int_equal(store_refresh(m.selection.store), 0);
	assert_int_equal(replay_update(m.selection.replay), 0);
	assert_true(is_certain(2, 1) && is_certain(5, 0));

	assert_int_equal(replay_forget(m.selection.replay, 5 * PER_OP), 0);
	assert_false(is_certain(2, 1) || is_certain(5, 0));
	assert_true(is_certain(6 * PER_OP + 2, 7) && is_certain(6 * PER_OP + 5, 0));

	/* After missed events, no address is certain to be free, however long ago that was. */
	m.head = 40 * PER_OP;
	assert_int_equal(store_refresh(m.selection.store), 0);
	assert_int_equal(replay_forget(m.selection.replay, 25 * PER_OP), 0);
	assert_int_equal(replay_forget(m.selection.replay, 30 * PER_OP), 0);
	assert_true(is_certain(35 * PER_OP + 2, 36));
	assert_false(is_certain(35 * PER_OP + 5, 0));
}

static void test_an_unknown_architecture_is_refused(void **state)
{
	m.source.info.arch = "vax";
	assert_null(replay_open(store_open_source(&m.source, STORE_ALL), WINDOW_ALL));
	assert_non_null(strstr(msg_last(), "vax"));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_memory_does_not_grow),
		TEST(test_a_lost_end_holds_little),
		TEST(test_an_operation_from_before_the_start_keeps_its_changes),
		TEST(test_a_module_born_in_a_gap_keeps_its_names),
		TEST(test_other_symbols_are_rejected),
		TEST(test_operations_without_an_end_come_once),
		TEST(test_what_is_forgotten_is_uncertain),
		TEST(test_an_unknown_architecture_is_refused),
	};

	return run_unit_tests(tests);
}
