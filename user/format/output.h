/* SPDX-License-Identifier: GPL-2.0 */
/* Where the chunks of one part of a recording are written to. Errors are as in store.h. */
#ifndef KTEXT_FORMAT_OUTPUT_H
#define KTEXT_FORMAT_OUTPUT_H

#include "format/pack.h"

struct output {
	/* If set, it is told of each write beforehand. */
	void (*make_room)(void *arg, size_t size);
	/* If set, it is asked to free some of a full disk, and returns whether it has. */
	bool (*free_disk)(void *arg);
	void *arg;
	unsigned int format; /* that the head names */
	uint64_t size; /* with what has not been written yet */
	uint64_t filter_size; /* how much of that is blocks of filters */
	bool disk_full; /* that is why a write has failed */

	int fd;
	char *path;
	bool named; /* it was created at @path, and is not standard output or in memory */
	bool temporary; /* it was created, and does not have that name yet */
	bool is_file;
	uint64_t instance;
	struct commit last;
	ZSTD_CCtx *compressor;
	struct bytes waiting, body, frame, code;
};

/* As in base/newfile.h, a new file gets its name only when it is published. "-" is stdout. */
struct output *output_create(const char *path, bool force);
/* Takes over @fd. @path is for messages. */
struct output *output_new(int fd, const char *path);
int output_publish(struct output *output);

/* Shows readers that @fd is being recorded, until it is closed. */
void output_lock(int fd);
/* Goes on at the end of @fd, which has taken the file's place with all that was committed. */
void output_move(struct output *output, int fd, uint64_t size, uint64_t filter_size);

enum output_place {
	OUTPUT_IN_PLACE,
	OUTPUT_MOVED, /* it is whole, but its path no longer leads to it */
	OUTPUT_LOST, /* it was removed, or another process has truncated or overwritten it */
};

enum output_place output_place(const struct output *output);

/* Whether the errno @error says that a disk is full, or that a quota is used up. */
bool is_disk_full(int error);

/* Notes that another part goes on from this one, so that a reader misses that part. */
int output_sequel(struct output *output);

int output_head(struct output *output, const struct store_info *info);
int output_block(struct output *output, const struct block *block, const void *data);
/* The same for a block that has been compressed already. */
int output_frame(struct output *output, const struct block *block, const void *frame, size_t size);

enum commit_kind {
	COMMIT_VISIBLE,
	COMMIT_DURABLE, /* it is on the disk too */
	COMMIT_LAST, /* and written twice, as no later one can stand in for it */
};

/* Writes out all that was put so far. It marks the steps of @info's wall clock as saved. */
int output_commit(struct output *output, struct store_info *info, enum commit_kind kind);

/* What was not committed is lost. */
void output_close(struct output *output);

#endif
