/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A recording is a run of chunks, each of which has a checksum of its own and is written once.
 * Documentation/format.rst lays them out. Nothing here prints.
 */
#ifndef KTEXT_FORMAT_CHUNK_H
#define KTEXT_FORMAT_CHUNK_H

#include "format/pack.h"

#define FORMAT_VERSION 3
/* A head's body starts with this, and then with the version. */
#define SIGNATURE "ktext"

/* These values are in recordings. */
enum chunk_type {
	CHUNK_HEAD = 'h',
	CHUNK_BLOCK = 'b', /* the block's zstd frame follows it */
	CHUNK_COMMIT = 'c',
	CHUNK_DROPPED = 'd', /* the next commit counts blocks of filters that are no longer there */
	CHUNK_SEQUEL = 's', /* another part goes on from this one */
};

/*
 * Sums start from the module's instance. So neither the remains of another recording, nor
 * constants that a user has put into BPF code, can pass for a chunk. A head's starts from 0.
 */
uint32_t chunk_sum(const void *data, size_t size, uint64_t instance);

/* Appends a chunk to @out. */
void chunk_put(struct bytes *out, enum chunk_type type, const struct bytes *body,
	       uint64_t instance);

/* Reads a file from start to end. Set the first two members, and free @buffer. */
struct scan {
	int fd;
	uint64_t size;
	uint64_t at; /* where the next chunk is looked for */
	int error; /* errno of a read that failed, which ends the scan */

	uint64_t found_at; /* where the last chunk began */
	struct bytes buffer;
	uint64_t buffer_at;
	uint64_t wasted; /* the bytes that were summed and found to be damaged */
};

/* Lends @size bytes at @scan->at until the next call, or gives NULL if the file has fewer. */
const uint8_t *scan_peek(struct scan *scan, size_t size);

/*
 * Finds the next whole chunk that starts before @limit, and moves past it. Returns its type, or 0
 * if there is none. @body is lent until the next call.
 */
int scan_chunk(struct scan *scan, uint64_t limit, uint64_t instance, struct cursor *body);

/*
 * Reads the @body of a block's chunk, and moves past its frame. Returns 1, or 0 if the frame is
 * damaged, or -EBADMSG if @body makes no sense.
 */
int scan_block(struct scan *scan, struct cursor body, uint64_t instance, struct block *block,
	       struct piece *piece);

/* What a CHUNK_DROPPED says. */
struct dropped {
	uint32_t filters; /* enum gap_filters; 0 while there is nothing */
	uint64_t nr_commits;
	uint64_t nr_blocks[NR_BLOCK_KINDS];
};

void put_dropped(struct bytes *body, const struct dropped *dropped);
/* Adds what @body says to @dropped, unless that makes no sense. */
bool get_dropped(struct cursor body, struct dropped *dropped);
void dropped_add(struct dropped *dropped, const struct dropped *more);

/* Whether the file starts as a recording does, and ends before its first chunk. */
bool scan_is_stump(struct scan *scan);

#endif
