// SPDX-License-Identifier: GPL-2.0
/* Recordings that are cut short, damaged, read as they grow, or written to a disk that fails. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../../lib/recording.h"
#include "base/alloc.h"
#include "base/message.h"
#include "replay/replay.h"
#include "format/chunk.h"
#include "unit.h"

/*
 * Round N is one operation, which has the records from 4 * N on and starts after N + 1 seconds.
 * It sets the kernel's first byte to N + 1, and loads or unloads a module.
 */
#define TEXT 0xffffffff81000000ULL
#define MODULE 0xffffffffc0000000ULL
#define ROUNDS 6
#define ROUND_NS NSEC_PER_SEC
#define SIZE 8

static char path[4096], copy[4096];
/* How many more bytes the disk takes. */
static size_t room = SIZE_MAX;

ssize_t write(int fd, const void *buf, size_t n)
{
	if (!room) {
		errno = ENOSPC;
		return -1;
	}
	n = MIN(n, room);
	room -= room == SIZE_MAX ? 0 : n;
	return syscall(SYS_write, fd, buf, n);
}

int fdatasync(int fildes)
{
	return 0;
}

static struct bytes slurp(const char *name)
{
	int fd = open(name, O_RDONLY);
	struct bytes bytes = {};
	struct stat st;

	assert_int_equal(fstat(fd, &st), 0);
	bytes.size = read(fd, bytes_reserve(&bytes, st.st_size), st.st_size);
	assert_int_equal(bytes.size, st.st_size);
	close(fd);
	return bytes;
}

static void spill(const void *data, size_t size)
{
	int fd;

	unlink(copy);
	fd = open(copy, O_WRONLY | O_CREAT, 0600);
	assert_int_equal(write(fd, data, size), size);
	close(fd);
}

static struct region mapping(uint64_t id, uint64_t addr)
{
	struct region region = REGION_WITH_ID(id);

	region.kind = addr == TEXT ? KTEXT_REGION_VMLINUX : KTEXT_REGION_MODULE;
	region.addr = region.map_addr = addr;
	region.size = region.map_size = SIZE;
	return region;
}

static void add_snapshot(struct writer *writer, uint64_t round)
{
	struct region kernel = mapping(1, TEXT);
	struct sink *sink = writer_sink(writer);
	const uint8_t text[SIZE] = { round };

	sink->region(sink, &kernel);
	writer_listed(writer, 4 * round);
	sink->image(sink, &(struct image){ IMAGE_SNAPSHOT, 4 * round, 0, TEXT, SIZE, text });
	writer_commit(writer);
}

static int add_round(struct writer *writer, uint64_t round)
{
	const uint8_t old = round, new[SIZE] = { round + 1 };
	uint64_t seq = 4 * round, ns = ROUND_NS * (round + 1);
	struct op op = { round + 1, .time_ns = ns, .first_seq = seq, .last_seq = seq + 3,
			 .ended = true };
	struct region module = mapping(2 + round / 2, MODULE);
	struct sink *sink = writer_sink(writer);

	sink->batch(sink, &(struct batch){ seq + 1, ns, op.id,
					   &(struct change){ TEXT, 1, 0, &old, new }, 1 });
	*(round % 2 ? &module.died_seq : &module.born_seq) = seq + 2;
	*(round % 2 ? &module.died_ns : &module.born_ns) = ns;
	sink->region(sink, &module);
	if (!(round % 2))
		sink->image(sink,
			    &(struct image){ IMAGE_BIRTH, seq + 3, module.id, MODULE, SIZE, new });
	sink->op(sink, &op);
	writer_advance(writer, seq + 4, ns + ROUND_NS * 6 / 10);
	return writer_commit(writer);
}

static struct writer *create(uint64_t instance)
{
	struct store_info info = { instance, .holds = STORE_ALL | STORE_UNLISTED };
	struct writer *writer = writer_create(path, true, &info);

	assert_non_null(writer);
	add_snapshot(writer, 0);
	return writer;
}

static struct bytes make_file(uint64_t instance)
{
	struct writer *writer = create(instance);

	for (int round = 0; round < ROUNDS; round++)
		assert_int_equal(add_round(writer, round), 0);
	assert_int_equal(writer_close(writer, STORE_COMPLETE), 0);
	return slurp(path);
}

/* Whether the byte at @addr is known. If so, it is @value, or for 0, absent. */
static bool check_byte(struct replay *replay, uint64_t seq, uint64_t addr, uint8_t value)
{
	struct excerpt text;
	uint8_t state;

	excerpt_init(&text, addr, 1, false);
	assert_int_equal(replay_text(replay, seq, &text), 0);
	state = *text.state;
	if (state != BYTE_UNKNOWN) {
		assert_int_equal(state, value ? BYTE_KNOWN : BYTE_ABSENT);
		assert_int_equal(*text.bytes, value);
	}
	excerpt_free(&text);
	return state != BYTE_UNKNOWN;
}

static bool check_round(struct replay *replay, uint64_t round)
{
	struct when when = { WHEN_MONOTONIC, ROUND_NS * (round + 1) + ROUND_NS / 2 };
	struct question question = {
		{ when.value - ROUND_NS * 7 / 10, when.value }, SPAN_ALL, SPAN_ALL, ASKS_OPS
	};
	struct moment moment;
	bool certain;
	struct op op;

	assert_int_equal(moment_find(replay, &when, &moment), 0);
	if (moment.doubt)
		return false;
	certain = !store_coverage(replay->store, question).incomplete;
	if (certain)
		assert_int_equal(store_op(replay->store, round + 1, &op), 1);
	certain &= check_byte(replay, moment.seq, TEXT, round + 1);
	return check_byte(replay, moment.seq, MODULE, round % 2 ? 0 : round + 1) && certain;
}

struct verdict {
	int certain; /* rounds, about none of which it is wrong */
	bool says_whole;
};

static struct verdict check(const char *name)
{
	struct replay *replay = replay_open(store_open_file(name), WINDOW_ALL);
	struct verdict verdict = {};

	if (!replay)
		fail_msg("%s", msg_last());
	for (int round = 0; round < ROUNDS; round++)
		verdict.certain += check_round(replay, round);
	verdict.says_whole = !store_coverage(replay->store, QUESTION_ALL).incomplete;
	replay_close(replay);
	return verdict;
}

static struct verdict check_bytes(const void *data, size_t size)
{
	struct verdict verdict;

	spill(data, size);
	verdict = check(copy);
	if (verdict.says_whole)
		assert_int_equal(verdict.certain, ROUNDS);
	return verdict;
}

static void test_every_prefix(void **state)
{
	struct bytes file = make_file(7);
	struct verdict last = {};

	for (size_t size = 4; size <= file.size; size++) {
		struct verdict verdict = check_bytes(file.data, size);

		assert_in_range(verdict.certain, last.certain, last.certain + 1);
		last = verdict;
	}
	assert_true(last.says_whole);
	bytes_free(&file);
}

static void test_every_byte_changed(void **state)
{
	struct bytes file = make_file(7);
	size_t noticed = 0, kept = 0;

	for (size_t at = 0; at < file.size; at++) {
		for (int bit = 0; bit < 8; bit += 7) {
			struct verdict verdict;

			file.data[at] ^= 1 << bit;
			verdict = check_bytes(file.data, file.size);
			file.data[at] ^= 1 << bit;
			noticed += !verdict.says_whole;
			kept += verdict.certain;
		}
	}
	assert_in_range(noticed, file.size, 2 * file.size - 1);
	assert_true(kept > file.size * ROUNDS);
	bytes_free(&file);
}

/* A serial line adds noise before the start, and drops bytes. */
static void test_noise_and_dropped_bytes(void **state)
{
	struct bytes file = make_file(7), line = {};

	put_raw(&line, "login: \r\n", 9);
	put_raw(&line, file.data, file.size);
	assert_true(check_bytes(line.data, line.size).says_whole);
	for (size_t at = 200; at + 3 < file.size; at += 7) {
		line.size = 0;
		put_raw(&line, file.data, at);
		put_raw(&line, file.data + at + 1 + at % 3, file.size - at - 1 - at % 3);
		check_bytes(line.data, line.size);
	}
	bytes_free(&line);
	bytes_free(&file);
}

/* After a power cut, a sector may have zeroes, or what another file left there. */
static void test_lost_sectors(void **state)
{
	struct bytes other = make_file(8), file = make_file(7);

	for (size_t at = 256; at + 128 <= file.size; at += 16) {
		uint8_t *data = xmemdup(file.data, file.size);

		memset(data + at, 0, 128);
		check_bytes(data, file.size);
		memcpy(data + at, other.data + other.size - at, 128);
		check_bytes(data, file.size);
		free(data);
	}
	bytes_free(&other);
	bytes_free(&file);
}

static void test_full_disk_at_each_byte(void **state)
{
	int round = 0;

	for (size_t bytes = 0; round < ROUNDS; bytes += 3) {
		struct writer *writer = create(7);

		room = bytes;
		for (round = 0; round < ROUNDS && !add_round(writer, round);)
			round++;
		room = SIZE_MAX;
		if (round < ROUNDS)
			assert_non_null(strstr(msg_last(), "No space left"));
		assert_int_equal(writer_close(writer, STORE_COMPLETE) < 0, round < ROUNDS);
		assert_int_equal(check(path).certain, round);
	}
}

static void test_read_while_it_grows(void **state)
{
	struct writer *writer = create(7);

	for (int round = 0; round < ROUNDS; round++) {
		struct replay *replay;

		assert_int_equal(add_round(writer, round), 0);
		replay = replay_open(store_open_file(path), WINDOW_ALL);
		assert_int_equal(store_info(replay->store)->state, STORE_RECORDING);
		assert_true(check_round(replay, round));
		replay_close(replay);
	}
	writer_close(writer, STORE_COMPLETE);
}

static void test_size_limit(void **state)
{
	static uint8_t bytes[4096];
	struct change change = { TEXT, sizeof(bytes) / 2, 0, bytes, bytes + sizeof(bytes) / 2 };
	struct writer *writer = create(7);
	struct sink *sink = writer_sink(writer);
	unsigned int seed = 1;
	struct stat st;
	int ret = 0;

	writer_limit(writer, 4U << 20);
	for (uint64_t seq = 0; !ret; seq++) {
		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = rand_r(&seed) >> 8;
		ret = sink->batch(sink, &(struct batch){ seq, seq, 1, &change, 1 });
	}
	assert_int_equal(ret, -ECANCELED);
	assert_int_equal(writer_close(writer, STORE_SIZE_LIMIT), 0);
	assert_int_equal(stat(path, &st), 0);
	assert_in_range(st.st_size, 2U << 20, 4U << 20);
	store_close(store_open(path, STORE_ALL));
	assert_non_null(strstr(msg_last(), "size limit"));
}

static void refused(const char *name, const char *why)
{
	assert_null(store_open_file(name));
	if (!strstr(msg_last(), why))
		fail_msg("'%s' does not say '%s'", msg_last(), why);
}

static void test_refusals(void **state)
{
	struct bytes both = make_file(7), other = make_file(8), newer = {}, body = {};

	refused(getenv("TMPDIR"), "no recording in it");
	refused("/dev/null", "not a regular file");
	spill("", 0);
	refused(copy, "is empty");
	spill("PERFILE2 and so on, for more than sixteen bytes", 47);
	refused(copy, "not a ktext recording");
	unlink(copy);
	refused(copy, "No such file");

	put_raw(&body, SIGNATURE "\4", sizeof(SIGNATURE));
	chunk_put(&newer, CHUNK_HEAD, &body, 0);
	spill(newer.data, newer.size);
	refused(copy, "upgrade ktextctl");

	put_raw(&both, other.data, other.size);
	spill(both.data, both.size);
	refused(copy, "two loads");
	memcpy(both.data, other.data, other.size);
	spill(both.data, both.size);
	refused(copy, "overlap");
	bytes_free(&both);
	bytes_free(&other);
	bytes_free(&newer);
	bytes_free(&body);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_prefix),
		cmocka_unit_test(test_every_byte_changed),
		cmocka_unit_test(test_noise_and_dropped_bytes),
		cmocka_unit_test(test_lost_sectors),
		cmocka_unit_test(test_full_disk_at_each_byte),
		cmocka_unit_test(test_read_while_it_grows),
		cmocka_unit_test(test_size_limit),
		cmocka_unit_test(test_refusals),
	};

	snprintf(path, sizeof(path), "%s/made.ktext", getenv("TMPDIR"));
	snprintf(copy, sizeof(copy), "%s/copy.ktext", getenv("TMPDIR"));
	discard_messages();
	return run_unit_tests(tests);
}
