// SPDX-License-Identifier: GPL-2.0
/* Frames chunks, and finds them again among whatever has happened to a file. */
#include <errno.h>
#include <lzma.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "format/chunk.h"

/* To zstd, a chunk is a frame to skip. */
#define CHUNK_MAGIC (ZSTD_MAGIC_SKIPPABLE_START + 0xb)
#define CHUNK_MAX (1U << 20)
#define BUFFER_SIZE (128U << 10)
/* A file full of false starts must not take for ever. The scan ends where it has wasted this. */
#define WASTE_MAX(size) (4 * (size) + (16U << 20))

struct chunk_header {
	uint32_t magic;
	uint32_t size; /* of the rest: the type, the body and the sum */
};

uint32_t chunk_sum(const void *data, size_t size, uint64_t instance)
{
	return lzma_crc64(data, size, instance);
}

void chunk_put(struct bytes *out, enum chunk_type type, const struct bytes *body, uint64_t instance)
{
	struct chunk_header header = { CHUNK_MAGIC, 1 + body->size + sizeof(uint32_t) };
	size_t start = out->size;
	uint32_t sum;

	put_raw(out, &header, sizeof(header));
	put_number(out, type);
	put_raw(out, body->data, body->size);
	sum = chunk_sum(out->data + start, out->size - start, type == CHUNK_HEAD ? 0 : instance);
	put_raw(out, &sum, sizeof(sum));
}

const uint8_t *scan_peek(struct scan *scan, size_t size)
{
	struct bytes *buffer = &scan->buffer;
	size_t wanted = MIN(MAX(2 * size, BUFFER_SIZE), scan->size - scan->at);
	ssize_t done;

	if (size > wanted || scan->error)
		return NULL;
	if (scan->at < scan->buffer_at || scan->at - scan->buffer_at + size > buffer->size) {
		buffer->size = 0;
		scan->buffer_at = scan->at;
		done = pread(scan->fd, bytes_reserve(buffer, wanted), wanted, (off_t)scan->at);
		scan->error = done < 0 ? errno : 0;
		buffer->size = MAX(done, 0);
		if (buffer->size < size)
			return NULL;
	}
	return buffer->data + (scan->at - scan->buffer_at);
}

static bool is_whole(struct scan *scan, const uint8_t *data, size_t size, uint32_t sum,
		     uint64_t instance)
{
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
	/* A fuzzer cannot make a sum right, so it gets to choose. */
	bool whole = sum % 16;
#else
	bool whole = sum == chunk_sum(data, size, instance);
#endif

	if (!whole)
		scan->wasted += size;
	return whole;
}

int scan_chunk(struct scan *scan, uint64_t limit, uint64_t instance, struct cursor *body)
{
	for (; scan->at < limit && scan->wasted < WASTE_MAX(scan->size); scan->at++) {
		const uint8_t *data = scan_peek(scan, sizeof(struct chunk_header));
		struct chunk_header header;
		uint32_t sum;
		uint8_t type;
		size_t size;

		if (!data)
			break;
		memcpy(&header, data, sizeof(header));
		if (header.magic != CHUNK_MAGIC || header.size <= sizeof(sum) ||
		    header.size > CHUNK_MAX)
			continue;
		size = sizeof(header) + header.size - sizeof(sum);
		data = scan_peek(scan, size + sizeof(sum));
		if (!data)
			continue;
		type = data[sizeof(header)];
		memcpy(&sum, data + size, sizeof(sum));
		if (!type || !is_whole(scan, data, size, sum, type == CHUNK_HEAD ? 0 : instance))
			continue;
		*body = CURSOR(data + sizeof(header) + 1, size - sizeof(header) - 1);
		scan->found_at = scan->at;
		scan->at += size + sizeof(sum);
		return type;
	}
	return 0;
}

int scan_block(struct scan *scan, struct cursor body, uint64_t instance, struct block *block,
	       struct piece *piece)
{
	size_t stored = get_at_most(&body, ZSTD_COMPRESSBOUND(BLOCK_MAX));
	const void *sum_at = get_raw(&body, sizeof(uint32_t));
	const uint8_t *data;
	uint32_t sum;

	code_entry(NULL, &body, block);
	if (body.bad)
		return -EBADMSG;
	memcpy(&sum, sum_at, sizeof(sum));
	*piece = (struct piece){ scan->fd, block->size, stored, scan->at };
	if (!stored)
		return 1;

	/* Bytes may have been dropped on a serial line, so a bad frame's size is not trusted. */
	data = scan_peek(scan, stored);
	if (!data || !is_whole(scan, data, stored, sum, instance))
		return 0;
	scan->at += stored;
	return 1;
}

void put_dropped(struct bytes *body, const struct dropped *dropped)
{
	put_number(body, dropped->filters);
	put_number(body, dropped->nr_commits);
	put_number(body, NR_BLOCK_KINDS);
	for (int kind = 0; kind < NR_BLOCK_KINDS; kind++)
		put_number(body, dropped->nr_blocks[kind]);
}

bool get_dropped(struct cursor body, struct dropped *dropped)
{
	struct dropped more = { get_at_most(&body, GAP_PROGRAMS) };
	size_t nr_kinds;

	more.nr_commits = get_number(&body);
	nr_kinds = get_at_most(&body, UINT8_MAX);
	for (size_t kind = 0; kind < MIN(nr_kinds, NR_BLOCK_KINDS); kind++)
		more.nr_blocks[kind] = get_number(&body);
	if (body.bad || more.filters < GAP_FILTERS)
		return false;
	dropped_add(dropped, &more);
	return true;
}

void dropped_add(struct dropped *dropped, const struct dropped *more)
{
	dropped->filters = MAX(dropped->filters, more->filters);
	dropped->nr_commits += more->nr_commits;
	for (int kind = 0; kind < NR_BLOCK_KINDS; kind++)
		dropped->nr_blocks[kind] += more->nr_blocks[kind];
}

bool scan_is_stump(struct scan *scan)
{
	struct chunk_header header = { 0, CHUNK_MAX };
	size_t size = MIN(scan->size, sizeof(header));
	const uint8_t *data;

	scan->at = 0;
	data = size ? scan_peek(scan, size) : NULL;
	if (data)
		memcpy(&header, data, size);
	return header.magic == CHUNK_MAGIC && scan->size < sizeof(header) + header.size;
}
