// SPDX-License-Identifier: GPL-2.0
/*
 * Format 1 keeps its blocks in the rows of a database. Its recorder wrote pages in place, after it
 * had put a copy of them at the file's end: the redo record. Here the file is mapped privately,
 * that record is applied, and each row becomes a chunk.
 *
 * Its info, entries, operations and gaps end earlier than those of format 2. Each field that they
 * lack is unknown if it is 0, so zeroes are added to them. A reader skips any that are left over.
 */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/message.h"
#include "format/chunk.h"
#include "format/format1.h"
#include "format/format2.h"
#include "format/output.h"

#define SQLITE_MAGIC "SQLite format 3"
#define APPLICATION_ID 0x6b747874 /* "ktxt" */
#define DB_PAGE_SIZE 16384
#define DIRECTORY_TABLE "CREATE TABLE directory(id INTEGER PRIMARY KEY, data BLOB)"
#define REDO_MAGIC "ktextlog"
#define REDO_MAX (32U << 20)
/* At least as many as the fields that any item lacks. */
#define PADDING 8
/* Loading our schema takes few steps, but damaged pages that form a loop would never end. */
#define SCHEMA_STEPS 10000

/* Of an SQLite database. Numbers are big-endian. */
struct header {
	char magic[16];
	uint16_t page_size;
	uint8_t write_version, read_version;
	uint8_t unused1[4];
	uint32_t counter; /* of commits */
	uint32_t nr_pages;
	uint8_t unused2[28];
	uint32_t user_version;
	uint32_t unused3;
	uint32_t application_id;
};

struct redo_page {
	uint64_t offset;
	uint8_t data[DB_PAGE_SIZE];
};

struct redo_footer {
	uint64_t size;
	char magic[8];
};

struct conversion {
	const char *path;
	int fd;
	struct header header;
	uint64_t file_size;
	struct bytes redo, row, items, padded;
	sqlite3 *db;
	sqlite3_stmt *rows;
	struct output *output;
	const char *what; /* the part that is being read */
};

bool format1_recognizes(int fd)
{
	char magic[sizeof(SQLITE_MAGIC)];

	return pread(fd, magic, sizeof(magic), 0) == sizeof(magic) &&
	       !memcmp(magic, SQLITE_MAGIC, sizeof(magic));
}

/*
 * A redo record may have the header as it is, but never the whole of the first page, which is
 * mostly zeroes. So this looks at both ends of that page. Our first table is the last thing in it.
 */
static bool is_first_page(const uint8_t *page)
{
	return *page == *SQLITE_MAGIC && !memcmp(page, SQLITE_MAGIC, sizeof(SQLITE_MAGIC)) &&
	       !memcmp(page + DB_PAGE_SIZE - strlen(DIRECTORY_TABLE), DIRECTORY_TABLE,
		       strlen(DIRECTORY_TABLE));
}

bool format1_starts_within(int fd, uint64_t from, uint64_t to)
{
	struct scan scan = { fd, to, from };
	const uint8_t *page;

	while ((page = scan_peek(&scan, DB_PAGE_SIZE)) && !is_first_page(page))
		scan.at++;
	bytes_free(&scan.buffer);
	return page;
}

/* Whether another recording follows the pages, where only a redo record belongs. */
static bool is_followed(const struct conversion *c)
{
	uint64_t end = MIN((uint64_t)be32toh(c->header.nr_pages) * DB_PAGE_SIZE, c->file_size);
	struct scan scan = { c->fd, c->file_size, end };
	struct cursor body;
	bool found = scan_chunk(&scan, c->file_size, 0, &body);

	bytes_free(&scan.buffer);
	return found || format1_starts_within(c->fd, 1, c->file_size);
}

/* A record that is torn or is older than the file is the same as none. */
static void load_redo(struct conversion *c)
{
	uint64_t end = c->file_size - sizeof(struct redo_footer);
	const struct redo_page *pages;
	struct redo_footer footer;
	void *frame;

	if (pread(c->fd, &footer, sizeof(footer), (off_t)end) != sizeof(footer) ||
	    memcmp(footer.magic, REDO_MAGIC, sizeof(footer.magic)) != 0 ||
	    footer.size > MIN(REDO_MAX, end))
		return;
	frame = xmalloc(footer.size + 1);
	if (pread(c->fd, frame, footer.size, (off_t)(end - footer.size)) == (ssize_t)footer.size)
		decompress_frame(frame, footer.size, REDO_MAX, &c->redo);
	free(frame);

	pages = (const void *)c->redo.data;
	for (size_t i = 0; i < NR_ITEMS(c->redo, *pages); i++) {
		const struct header *header = (const void *)pages[i].data;

		if (!pages[i].offset && be32toh(header->counter) >= be32toh(c->header.counter)) {
			c->header = *header;
			return;
		}
	}
	c->redo.size = 0;
}

/* Checks the header before SQLite sees the file, which also gives better messages. */
static int read_header(struct conversion *c)
{
	const struct header *header = &c->header;
	ssize_t len = pread(c->fd, &c->header, sizeof(*header), 0);
	struct stat st;

	if (len < 0 || fstat(c->fd, &st))
		return msg_fail(-EIO, "cannot read %s: %m", c->path);
	c->file_size = st.st_size;
	if (len == sizeof(*header)) {
		if (be32toh(header->application_id) != APPLICATION_ID)
			return msg_fail(-EINVAL,
					"%s is not a ktext recording ('ktextctl record' makes one)",
					c->path);
		if (is_followed(c))
			return msg_fail(-EINVAL, JOINED_RECORDINGS, c->path);
		load_redo(c);
		if (be32toh(header->user_version) != 1 || !header->nr_pages ||
		    be16toh(header->page_size) != DB_PAGE_SIZE || header->read_version != 1)
			return -EBADMSG;
		if (c->file_size >= (uint64_t)be32toh(header->nr_pages) * DB_PAGE_SIZE)
			return 0;
	}
	return msg_fail(-EINVAL, "%s is truncated after %jd bytes: copy it again", c->path,
			(intmax_t)st.st_size);
}

static int interrupt(void *arg)
{
	return 1;
}

/* Anything but our two tables could hold expressions, so nothing else is accepted. */
static bool has_our_schema(sqlite3 *db)
{
	static const char *const schema[] = {
		DIRECTORY_TABLE,
		"CREATE TABLE blocks(id INTEGER PRIMARY KEY, data BLOB)",
	};
	sqlite3_stmt *statement;
	bool ours;

	sqlite3_progress_handler(db, SCHEMA_STEPS, interrupt, NULL);
	ours = !sqlite3_prepare_v2(db, "SELECT sql FROM sqlite_master", -1, &statement, NULL);
	for (size_t i = 0; ours && i < ARRAY_SIZE(schema); i++) {
		const char *sql = NULL;

		if (sqlite3_step(statement) == SQLITE_ROW)
			sql = (const char *)sqlite3_column_text(statement, 0);
		ours = sql && !strcmp(sql, schema[i]);
	}
	ours = ours && sqlite3_step(statement) == SQLITE_DONE;
	sqlite3_finalize(statement);
	sqlite3_progress_handler(db, 0, NULL, NULL);
	return ours;
}

static bool open_database(struct conversion *c, uint8_t *pages, sqlite3_int64 size)
{
	c->what = "its schema";
	if (sqlite3_open(":memory:", &c->db))
		return false;
	sqlite3_db_config(c->db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
	sqlite3_db_config(c->db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	sqlite3_db_config(c->db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	sqlite3_db_config(c->db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
	sqlite3_drop_modules(c->db, NULL);
	sqlite3_limit(c->db, SQLITE_LIMIT_LENGTH, ZSTD_COMPRESSBOUND(BLOCK_MAX));
	sqlite3_limit(c->db, SQLITE_LIMIT_SQL_LENGTH, 256);
	return !sqlite3_deserialize(c->db, "main", pages, size, size,
				    SQLITE_DESERIALIZE_READONLY) &&
	       !sqlite3_exec(c->db, "PRAGMA cell_size_check = ON", NULL, NULL, NULL) &&
	       has_our_schema(c->db) &&
	       !sqlite3_prepare_v2(
		       c->db,
		       "SELECT id, directory.data, blocks.data FROM directory LEFT JOIN blocks USING (id)",
		       -1, &c->rows, NULL);
}

static void put_padded(struct bytes *out, const void *data, size_t size)
{
	put_raw(out, data, size);
	memset(bytes_extend(out, PADDING), 0, PADDING);
}

/* A row ends in its 32-bit FNV-1a hash. Ids must be consecutive, which also ends any loop. */
static struct cursor next_row(struct conversion *c, uint64_t id)
{
	struct cursor bad = { .bad = true };
	uint32_t sum = 0x811c9dc5;
	const uint8_t *data;
	size_t size;

	if (sqlite3_step(c->rows) != SQLITE_ROW || (uint64_t)sqlite3_column_int64(c->rows, 0) != id)
		return bad;
	data = sqlite3_column_blob(c->rows, 1);
	size = sqlite3_column_bytes(c->rows, 1);
	if (size < sizeof(sum))
		return bad;
	size -= sizeof(sum);
	for (size_t i = 0; i < size; i++)
		sum = (sum ^ data[i]) * 0x01000193;
	if (memcmp(data + size, &sum, sizeof(sum)) != 0)
		return bad;
	c->row.size = 0;
	put_padded(&c->row, data, size);
	return CURSOR(c->row.data, c->row.size);
}

static int copy_block(struct conversion *c, struct block copy, const void *frame, size_t size)
{
	struct cursor in;

	copy.edits = copy.addr;
	if (copy.kind != BLOCK_OPS && copy.kind != BLOCK_GAPS)
		return output_frame(c->output, &copy, frame, size);
	decompress_frame(frame, size, BLOCK_MAX, &c->items);
	c->padded.size = 0;
	for (in = CURSOR(c->items.data, c->items.size); in.at < in.end;) {
		struct cursor item = get_item(&in);
		uint32_t padded_size = item.end - item.at + PADDING;

		put_raw(&c->padded, &padded_size, sizeof(padded_size));
		put_padded(&c->padded, item.at, item.end - item.at);
	}
	if (in.bad || !copy.size || c->items.size != copy.size) {
		c->what = "a block";
		return -EBADMSG;
	}
	copy.size = c->padded.size;
	return output_block(c->output, &copy, c->padded.data);
}

static int copy_rows(struct conversion *c)
{
	struct cursor in = next_row(c, 0);
	uint64_t nr_blocks = get_number(&in), copied = 0;
	struct store_info info = {};
	struct arrays arrays = {};
	int err;

	c->what = "its directory";
	code_info(NULL, &in, &info, &arrays);
	err = in.bad ? -EBADMSG : output_head(c->output, &info);
	arrays_free(&arrays);
	for (uint64_t id = 1; !err && id <= nr_blocks; id++) {
		struct block block = {};
		const void *frame;
		size_t size;

		in = next_row(c, id);
		code_entry(NULL, &in, &block);
		if (in.bad)
			return -EBADMSG;
		frame = sqlite3_column_blob(c->rows, 2);
		size = sqlite3_column_bytes(c->rows, 2);
		/* Damaged rows may share their pages, and so add up to more than the file. */
		copied += size;
		if (copied > c->file_size)
			return -EBADMSG;
		if (block.kind < BLOCK_LIVES)
			err = copy_block(c, block, frame ?: "", size);
	}
	return err ? err : output_commit(c->output, &info, COMMIT_VISIBLE);
}

static int convert(struct conversion *c)
{
	size_t size = (size_t)be32toh(c->header.nr_pages) * DB_PAGE_SIZE;
	uint8_t *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, c->fd, 0);
	const struct redo_page *redo = (const void *)c->redo.data;
	int err;

	if (pages == MAP_FAILED)
		return msg_fail(-EIO, "cannot read %s: %m", c->path);
	for (size_t i = 0; i < NR_ITEMS(c->redo, *redo); i++)
		if (redo[i].offset <= size - DB_PAGE_SIZE)
			memcpy(pages + redo[i].offset, redo[i].data, DB_PAGE_SIZE);
	err = open_database(c, pages, (sqlite3_int64)size) ? copy_rows(c) : -EBADMSG;
	sqlite3_finalize(c->rows);
	sqlite3_close(c->db);
	munmap(pages, size);
	return err;
}

int format1_convert(int from, int to, const char *path)
{
	struct conversion c = { path, from, .what = "its header" };
	int err = read_header(&c);

	c.output = output_new(fcntl(to, F_DUPFD_CLOEXEC, 0), "a copy in memory");
	c.output->format = FORMAT2;
	if (!err)
		err = convert(&c);
	output_close(c.output);
	bytes_free(&c.redo);
	bytes_free(&c.row);
	bytes_free(&c.items);
	bytes_free(&c.padded);
	if (err == -EBADMSG)
		msg_error("%s is damaged (in %s): copy or record it again", path, c.what);
	return err;
}
