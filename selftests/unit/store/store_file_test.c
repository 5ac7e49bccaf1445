// SPDX-License-Identifier: GPL-2.0
/* Recordings that are interrupted, read as they grow, damaged or hostile. */
#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../../lib/recording.h"
#include "base/alloc.h"
#include "base/message.h"
#include "unit.h"

#define TEXT 0xffffffff81000000ULL
#define PER_COMMIT 40
#define CHANGE_LEN 700

static char path[4096], copy[4096];

/* Called before each of the writer's writes and syncs. False makes a write fail half done. */
static bool (*before_write)(bool sync);
static void (*before_read)(void);

ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
	if (!before_write || before_write(false))
		return syscall(SYS_pwrite64, fd, buf, n, offset);
	syscall(SYS_pwrite64, fd, buf, n / 2, offset);
	errno = ENOSPC;
	return -1;
}

ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset)
{
	if (before_read)
		before_read();
	return syscall(SYS_pread64, fd, buf, nbytes, offset);
}

int fdatasync(int fildes)
{
	if (before_write)
		before_write(true);
	return 0;
}

static uint8_t *slurp(const char *name, size_t *size)
{
	int fd = open(name, O_RDONLY);
	struct stat st;
	uint8_t *data;

	assert_int_equal(fstat(fd, &st), 0);
	*size = st.st_size;
	data = xmalloc(*size + 1);
	assert_int_equal(read(fd, data, *size), *size);
	close(fd);
	return data;
}

static void spill(const void *data, size_t size)
{
	int fd;

	unlink(copy);
	fd = open(copy, O_WRONLY | O_CREAT, 0600);
	assert_int_equal(write(fd, data, size), size);
	close(fd);
}

/* Batch @seq is the same whenever it is made, and does not compress. */
static void fill(uint8_t *bytes, unsigned int seq)
{
	for (size_t i = 0; i < 2UL * CHANGE_LEN; i++)
		bytes[i] = rand_r(&seq) >> 8;
}

static int add_round(struct writer *writer, uint64_t *seq)
{
	uint8_t bytes[2 * CHANGE_LEN];
	struct change change = { TEXT, CHANGE_LEN, 0, bytes, bytes + CHANGE_LEN };
	struct sink *sink = writer_sink(writer);
	int ret = 0;

	for (uint64_t next = *seq; !ret && next < *seq + PER_COMMIT; next++) {
		fill(bytes, next);
		ret = sink->batch(sink, &(struct batch){ next, next, 1, &change, 1 });
	}
	if (!ret)
		ret = writer_commit(writer);
	if (!ret)
		*seq += PER_COMMIT;
	return ret;
}

static int count_batch(const struct batch *batch, void *arg)
{
	uint8_t bytes[2 * CHANGE_LEN];
	uint64_t *count = arg;

	fill(bytes, *count);
	assert_int_equal(batch->seq, (*count)++);
	assert_int_equal(memcmp(batch->changes->old, bytes, CHANGE_LEN), 0);
	return 0;
}

/* The number of batches, all of them right, or -1. */
static int64_t read_all(struct store *store)
{
	uint64_t count = 0;
	int ret;

	if (!store)
		return -1;
	ret = store_batches(store, &STORE_FILTER_ALL, count_batch, &count);
	if (!ret)
		assert_int_equal(count, store_info(store)->end_seq);
	store_close(store);
	return ret ? -1 : (int64_t)count;
}

static struct writer *create(void)
{
	struct writer *writer = writer_create(path, true, &(struct store_info){});

	assert_non_null(writer);
	return writer;
}

static void make_file(int rounds)
{
	struct writer *writer = create();
	uint64_t seq = 0;

	while (rounds--)
		assert_int_equal(add_round(writer, &seq), 0);
	assert_int_equal(writer_close(writer, STORE_COMPLETE), 0);
}

static uint64_t committed;
static uint8_t *synced;
static size_t synced_size;
static unsigned int seed, countdown;

static void check_copy(void)
{
	int64_t count = read_all(store_open_file(copy));

	assert_non_null(strstr(msg_last(), "was cut short"));
	assert_true(count == (int64_t)committed || count == (int64_t)committed + PER_COMMIT);
}

/* A kill leaves all that was written; a power cut, any of the sectors since the last sync. */
static bool crash_here(bool sync)
{
	size_t size;
	uint8_t *now = slurp(path, &size);

	spill(now, size);
	check_copy();
	for (size_t at = 0; at < size; at += 512) {
		for (size_t i = at, lost = rand_r(&seed) & 256; lost && i < at + 512 && i < size;
		     i++)
			now[i] = i < synced_size ? synced[i] : 0;
	}
	spill(now, size);
	check_copy();
	free(now);
	if (sync) {
		free(synced);
		synced = slurp(path, &synced_size);
	}
	return true;
}

static void test_crash_at_each_write(void **state)
{
	struct writer *writer = create();

	committed = 0;
	synced = slurp(path, &synced_size);
	before_write = crash_here;
	for (int round = 0; round < 6; round++)
		assert_int_equal(add_round(writer, &committed), 0);
	before_write = NULL;
	writer_close(writer, STORE_COMPLETE);
	free(synced);
}

static bool fill_up(bool sync)
{
	return sync || (countdown && countdown--);
}

static void test_full_disk_at_each_write(void **state)
{
	for (unsigned int writes = 0; writes < 60; writes++) {
		struct writer *writer = create();

		committed = 0;
		countdown = writes;
		before_write = fill_up;
		while (!add_round(writer, &committed))
			;
		assert_non_null(strstr(msg_last(), "No space left"));
		assert_true(writer_close(writer, STORE_COMPLETE) < 0);
		before_write = NULL;
		assert_int_equal(rename(path, copy), 0);
		check_copy();
	}
}

static struct writer *rival;

static void commit_now_and_then(void)
{
	if (countdown--)
		return;
	before_read = NULL;
	assert_int_equal(add_round(rival, &committed), 0);
}

static void test_commit_at_each_read(void **state)
{
	for (unsigned int reads = 0; reads < 40; reads++) {
		struct store *store;

		rival = create();
		committed = 0;
		for (unsigned int i = 0; i < 4; i++)
			assert_int_equal(add_round(rival, &committed), 0);
		countdown = reads;
		before_read = commit_now_and_then;
		store = store_open_file(path);
		assert_non_null(store);
		assert_int_equal(store_info(store)->state, STORE_RECORDING);
		assert_true(read_all(store) >= 4L * PER_COMMIT);
		before_read = NULL;
		writer_close(rival, STORE_COMPLETE);
	}
}

static void test_size_limit(void **state)
{
	struct writer *writer = create();
	uint64_t seq = 0;
	struct stat st;
	int ret;

	writer_limit(writer, 4U << 20);
	do {
		ret = add_round(writer, &seq);
	} while (!ret);
	assert_int_equal(ret, -ECANCELED);
	assert_int_equal(writer_close(writer, STORE_SIZE_LIMIT), 0);
	assert_int_equal(stat(path, &st), 0);
	assert_in_range(st.st_size, 2U << 20, 4U << 20);
	assert_true(read_all(store_open_file(path)) >= (int64_t)seq);
	assert_non_null(strstr(msg_last(), "size limit"));
}

static void refused(const char *name, const char *why)
{
	assert_null(store_open_file(name));
	if (!strstr(msg_last(), why))
		fail_msg("'%s' does not say '%s'", msg_last(), why);
}

static void test_foreign_and_truncated(void **state)
{
	uint8_t *data;
	size_t size;

	refused(getenv("TMPDIR"), "not a regular file");
	spill("", 0);
	refused(copy, "is empty");
	spill("PERFILE2 and so on, for more than sixteen bytes", 47);
	refused(copy, "not a ktext recording");
	unlink(copy);
	refused(copy, "No such file");
	assert_int_equal(mkfifo(copy, 0600), 0);
	refused(copy, "not a regular file");

	make_file(2);
	data = slurp(path, &size);
	for (size_t cut = 20; cut < size; cut += 4001) {
		spill(data, cut);
		refused(copy, "truncated");
	}
	free(data);
}

/* Stock SQLite takes a recording for a sound database, and may be used to alter it. */
static void tamper(const char *sql, const char *why)
{
	sqlite3_stmt *check;
	sqlite3 *db;

	make_file(4);
	assert_int_equal(sqlite3_open(path, &db), 0);
	assert_int_equal(sqlite3_prepare_v2(db, "PRAGMA integrity_check", -1, &check, NULL), 0);
	assert_int_equal(sqlite3_step(check), SQLITE_ROW);
	assert_string_equal(sqlite3_column_text(check, 0), "ok");
	sqlite3_finalize(check);
	assert_int_equal(sqlite3_exec(db, sql, NULL, NULL, NULL), 0);
	sqlite3_close(db);
	assert_int_equal(read_all(store_open_file(path)), -1);
	if (!strstr(msg_last(), why))
		fail_msg("'%s' does not say '%s'", msg_last(), why);
}

#define ENDLESS "WITH r(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM r) SELECT max(n), 0 FROM r"

static void test_tampered(void **state)
{
	tamper("PRAGMA user_version = 2", "upgrade ktextctl");
	tamper("PRAGMA application_id = 0", "not a ktext recording");
	tamper("DROP TABLE directory; CREATE VIEW directory(id, data) AS " ENDLESS, "its schema");
	tamper("ALTER TABLE blocks ADD bomb AS (zeroblob(1e9))", "its schema");
	tamper("CREATE TRIGGER t AFTER INSERT ON blocks BEGIN SELECT 1; END", "its schema");
	tamper("DELETE FROM directory WHERE id = 2", "its directory");
	tamper("DELETE FROM blocks WHERE id = 2", "block 2");
	/* A zstd frame that claims to hold a terabyte. */
	tamper("UPDATE blocks SET data = x'28b52ffde00000000000010000'", "block 1");
}

static void test_flipped_bits(void **state)
{
	int noticed = 0;
	uint8_t *data;
	size_t size;

	make_file(3);
	data = slurp(path, &size);
	for (size_t at = 0; at < size; at += 1 + rand_r(&seed) % 400) {
		int64_t count;

		data[at] ^= 1 << at % 8;
		spill(data, size);
		data[at] ^= 1 << at % 8;
		count = read_all(store_open_file(copy));
		assert_true(count == -1 || count == 3L * PER_COMMIT);
		noticed += count < 0;
	}
	assert_true(noticed > 100);
	free(data);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_crash_at_each_write),
		cmocka_unit_test(test_full_disk_at_each_write),
		cmocka_unit_test(test_commit_at_each_read),
		cmocka_unit_test(test_size_limit),
		cmocka_unit_test(test_foreign_and_truncated),
		cmocka_unit_test(test_tampered),
		cmocka_unit_test(test_flipped_bits),
	};

	snprintf(path, sizeof(path), "%s/made.ktext", getenv("TMPDIR"));
	snprintf(copy, sizeof(copy), "%s/copy.ktext", getenv("TMPDIR"));
	msg_set_quiet(true);
	return run_unit_tests(tests);
}
