// SPDX-License-Identifier: GPL-2.0
/* The stream and the reply parser, against a source that models the ring. */
#include <errno.h>
#include <string.h>

#include <libmnl/libmnl.h>
#include <linux/genetlink.h>

#include "base/alloc.h"
#include "source/netlink/reply.h"
#include "source/packed_op.h"
#include "source/stream.h"
#include "unit.h"

#define TEXT 0xffffffff81000000ULL
#define PER_REPLY 5
#define STALE 1

/* Record N has the time 10 N, and the type that this gives. */
static const uint32_t types[] = { KTEXT_RECORD_BEGIN, KTEXT_RECORD_CHANGES, KTEXT_RECORD_BIRTH,
				  KTEXT_RECORD_TABLE, KTEXT_RECORD_DEATH,   KTEXT_RECORD_END };

static uint64_t message[512];
static uint64_t oldest, head, image_position, fetches;
static uint64_t next_seq, received, lost, images, lost_images;
static uint32_t forced_type;
static struct span skipped; /* the last of these records is of a program */
static struct gap last_gap;

static void put_record(struct nlmsghdr *header, uint64_t seq)
{
	struct nlattr *record = mnl_attr_nest_start(header, KTEXT_A_RECORD), *nest;
	struct ktext_record_info info = { 10 * seq, seq / 6 + 1, forced_type ?: types[seq % 6] };
	struct ktext_span span = { info.time, TEXT + seq, TEXT + seq + 5, 2 };
	uint8_t changes[2 * KTEXT_PACKED_MAX(5)];
	struct ktext_packer packer = KTEXT_PACKER(changes);
	uint64_t stack[] = { TEXT, TEXT + seq };

	for (size_t i = 0; i < 2; i++)
		ktext_pack_change(&packer, TEXT + seq + i, 5, 0, (const uint8_t *)"old..",
				  (const uint8_t *)"new..");
	mnl_attr_put(header, KTEXT_A_RECORD_INFO, sizeof(info), &info);
	mnl_attr_put(header, KTEXT_A_RECORD_SPAN, sizeof(span), &span);
	mnl_attr_put(header, KTEXT_A_RECORD_CHANGES, packer.at - changes, changes);
	mnl_attr_put_u64(header, KTEXT_A_RECORD_IMAGE, image_position);
	mnl_attr_put_u32(header, KTEXT_A_RECORD_IMAGE_SIZE, 64);
	mnl_attr_put_u64(header, KTEXT_A_RECORD_COUNT, 3);
	if (types[seq % 6] == KTEXT_RECORD_DEATH)
		mnl_attr_put_u32(header, KTEXT_A_RECORD_FILL_WORD, 0xcccccccc);
	mnl_attr_put_u8(header, 999, 0); /* from a newer module */

	nest = mnl_attr_nest_start(header, KTEXT_A_RECORD_OP);
	mnl_attr_put(header, KTEXT_A_OP_INFO, sizeof(struct ktext_op_info),
		     &(struct ktext_op_info){});
	mnl_attr_put_strz(header, KTEXT_A_OP_SUBJECT, "key");
	mnl_attr_put(header, KTEXT_A_OP_STACK, sizeof(stack), stack);
	mnl_attr_nest_end(header, nest);
	nest = mnl_attr_nest_start(header, KTEXT_A_RECORD_REGION);
	mnl_attr_put_u64(header, KTEXT_A_REGION_ID, seq / 6 + 1);
	mnl_attr_put_u64(header, KTEXT_A_REGION_MAP_ADDR, TEXT);
	mnl_attr_put_u32(header, KTEXT_A_REGION_MAP_SIZE, 64);
	mnl_attr_nest_end(header, nest);
	mnl_attr_nest_end(header, record);
}

static struct nlmsghdr *make_reply(uint64_t seq)
{
	struct nlmsghdr *header = mnl_nlmsg_put_header(message);

	mnl_nlmsg_put_extra_header(header, sizeof(struct genlmsghdr));
	seq = seq < oldest ? oldest : seq;
	mnl_attr_put_u64(header, KTEXT_A_SEQ, seq);
	mnl_attr_put_u64(header, KTEXT_A_HEAD, head);
	for (int i = 0; i < PER_REPLY && seq < head; i++, seq++) {
		if (!span_has(skipped, seq))
			put_record(header, seq);
		else if (seq < skipped.last)
			mnl_attr_put_u64(header, KTEXT_A_SKIPPED, 1);
		else
			mnl_attr_put_u64(header, KTEXT_A_SKIPPED_PROGRAMS, 1);
	}
	mnl_attr_put_u64(header, KTEXT_A_CURSOR, seq);
	return header;
}

static int model_read(struct source *source, uint64_t seq, struct records *records)
{
	struct reply reply;

	assert_int_equal(reply_parse(message, make_reply(seq)->nlmsg_len, &reply), 0);
	return reply_records(&reply, records);
}

static int model_image(struct source *source, uint64_t position, void *buf, size_t size)
{
	fetches++;
	memset(buf, 0x90, size);
	return position == STALE ? -ESTALE : 0;
}

static uint64_t model_now(struct source *source)
{
	return 10 * head;
}

static const struct source_ops model_ops = {
	.now = model_now,
	.read = model_read,
	.image = model_image,
};

static int receive(uint64_t seq)
{
	assert_int_equal(seq, next_seq++);
	received++;
	return 0;
}

static int take_op(struct sink *sink, const struct packed_op *packed)
{
	struct bytes words = {};
	struct op op;

	assert_true(op_unpack(packed, &op, &words));
	assert_string_equal(op.subject, "key");
	assert_null(op.task.comm);
	assert_int_equal(op.nr_stack, 2);
	assert_int_equal(op.stack[1], TEXT + next_seq);
	assert_int_equal(op.ended, next_seq % 6 == 5);
	bytes_free(&words);
	return receive(op.last_seq);
}

static int take_batch(struct sink *sink, const struct packed_batch *batch)
{
	struct bytes array = {}, room = {};
	const struct change *changes;

	assert_true(batch_unpack(batch, SPAN_ALL, &array, &room));
	assert_int_equal(NR_ITEMS(array, *changes), 2);
	changes = (const void *)array.data;
	assert_int_equal(changes[1].addr, TEXT + batch->seq + 1);
	assert_memory_equal(changes[1].old, "old..", 5);
	assert_memory_equal(changes[1].new, "new..", 5);
	bytes_free(&array);
	bytes_free(&room);
	return receive(batch->seq);
}

static int take_region(struct sink *sink, const struct region *region)
{
	return receive(region->died_seq == UNKNOWN ? region->born_seq : region->died_seq);
}

static int take_image(struct sink *sink, const struct image *image)
{
	bool birth = image->source == IMAGE_BIRTH;

	assert_int_equal(image->seq, birth ? next_seq : next_seq - 1);
	if (image->bytes)
		assert_int_equal(image->bytes[63], birth ? 0x90 : 0xcc);
	images++;
	lost_images += !image->bytes;
	return 0;
}

static int take_table(struct sink *sink, const struct table *table)
{
	return receive(table->seq);
}

static int take_gap(struct sink *sink, const struct gap *gap)
{
	assert_int_equal(gap->first_seq, next_seq);
	assert_true(gap->lost && gap->since_ns <= gap->until_ns);
	next_seq += gap->missed ? 1 : gap->lost;
	lost += gap->lost;
	last_gap = *gap;
	return 0;
}

static struct source model = { .ops = &model_ops };
static struct sink sink;
static struct stream stream;

static int setup(void **state)
{
	oldest = 0;
	head = 0;
	image_position = 0;
	forced_type = 0;
	skipped = SPAN_EMPTY;
	fetches = 0;
	next_seq = 0;
	received = 0;
	lost = 0;
	images = 0;
	lost_images = 0;
	sink = (struct sink){ .packed_op = take_op,
			      .packed_batch = take_batch,
			      .region = take_region,
			      .image = take_image,
			      .table = take_table,
			      .gap = take_gap };
	record_free(&stream.record);
	stream = (struct stream){ &model, &sink, 0, 0 };
	return 0;
}

static void test_each_record_is_received_or_lost(void **state)
{
	unsigned int seed = 1;

	for (int round = 0; round < 5000; round++) {
		uint64_t until = rand_r(&seed) % 2 ? UNKNOWN : stream.seq + rand_r(&seed) % 30;

		head += rand_r(&seed) % 30;
		oldest = head > 16 ? head - 16 : 0;
		skipped.first = oldest + rand_r(&seed) % 16;
		skipped.last = skipped.first + rand_r(&seed) % 8;
		assert_int_equal(stream_drain(&stream, until), 0);
		assert_int_equal(stream.seq, until < head ? until : head);
		assert_int_equal(received + lost, stream.seq);
	}
	assert_true(received > 1000 && lost > 1000);
	assert_int_equal(stream_abandon(&stream, head + 7), 0);
	assert_int_equal(received + lost, head + 7);
}

static void test_times_of_a_gap(void **state)
{
	head = 4;
	assert_int_equal(stream_drain(&stream, UNKNOWN), 0);
	oldest = 20;
	head = 22;
	assert_int_equal(stream_drain(&stream, UNKNOWN), 0);
	assert_int_equal(last_gap.lost, 16);
	assert_int_equal(last_gap.since_ns, 30);
	assert_int_equal(last_gap.until_ns, 200);
}

/* The run goes on over several replies, and only the record after it has a time. */
static void test_skipped_filters(void **state)
{
	skipped = (struct span){ 3, 14 };
	head = 20;
	assert_int_equal(stream_drain(&stream, 4), 0);
	assert_true(last_gap.lost == 1 && last_gap.since_ns == 20 && last_gap.until_ns == 150);
	assert_int_equal(stream_drain(&stream, UNKNOWN), 0);
	assert_true(last_gap.lost == 11 && last_gap.what == GAP_PROGRAMS);

	skipped = (struct span){ 21, 30 };
	head = 24;
	assert_int_equal(stream_drain(&stream, UNKNOWN), 0);
	assert_true(last_gap.lost == 3 && last_gap.what == GAP_FILTERS);

	oldest = 26;
	head = 40;
	assert_int_equal(stream_drain(&stream, UNKNOWN), 0);
	assert_true(last_gap.lost == 7 && gap_hides_changes(&last_gap));
}

static void test_missed_and_newer_records(void **state)
{
	forced_type = KTEXT_RECORD_MISSED;
	head = 1;
	assert_int_equal(stream_drain(&stream, UNKNOWN), 0);
	assert_true(last_gap.missed && last_gap.lost == 3);
	forced_type = 99;
	head = 2;
	assert_int_equal(stream_drain(&stream, UNKNOWN), 0);
	assert_true(stream.seq == 2 && !received && lost == 3);
}

static void test_lost_image_is_no_gap(void **state)
{
	image_position = STALE;
	head = 3;
	assert_int_equal(stream_drain(&stream, UNKNOWN), 0);
	assert_true(images == 1 && lost_images == 1 && !lost);
}

static void test_fetches_only_what_is_wanted(void **state)
{
	sink = (struct sink){};
	head = 12;
	assert_int_equal(stream_drain(&stream, UNKNOWN), 0);
	assert_true(stream.seq == 12 && !fetches);
}

static int parse_all(const void *bytes, size_t size)
{
	void *copy = xmemdup(bytes, size);
	struct record record = {};
	struct bytes changes = {}, sides = {};
	struct records records;
	struct reply reply;
	struct op op;
	int ret = reply_parse(copy, size, &reply) ?: reply_records(&reply, &records);

	while (!ret && (ret = records_next(&records, &record)) > 0) {
		bool sound = true;

		if (record.type == KTEXT_RECORD_CHANGES)
			sound = batch_unpack(&record.batch, SPAN_ALL, &changes, &sides);
		if (record.type == KTEXT_RECORD_BEGIN || record.type == KTEXT_RECORD_END)
			sound = op_unpack(&record.op, &op, &record.words);
		ret = sound ? 0 : -EBADMSG;
	}
	bytes_free(&changes);
	bytes_free(&sides);
	record_free(&record);
	free(copy);
	return ret;
}

static void test_damaged_replies(void **state)
{
	size_t size, refused = 0;
	struct nlmsghdr *header;

	head = 3;
	header = make_reply(0);
	size = header->nlmsg_len;
	assert_int_equal(parse_all(message, size), 0);
	for (size_t i = 0; i < size; i++) {
		((uint8_t *)message)[i] ^= 0x7f;
		refused += parse_all(message, size) == -EBADMSG;
		((uint8_t *)message)[i] ^= 0x7f;
	}
	assert_true(refused > 50);
	while (size--) {
		header->nlmsg_len = size;
		assert_int_equal(parse_all(message, size), -EBADMSG);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(test_each_record_is_received_or_lost, setup),
		cmocka_unit_test_setup(test_times_of_a_gap, setup),
		cmocka_unit_test_setup(test_skipped_filters, setup),
		cmocka_unit_test_setup(test_missed_and_newer_records, setup),
		cmocka_unit_test_setup(test_lost_image_is_no_gap, setup),
		cmocka_unit_test_setup(test_fetches_only_what_is_wanted, setup),
		cmocka_unit_test_setup(test_damaged_replies, setup),
	};

	return run_unit_tests(tests);
}
