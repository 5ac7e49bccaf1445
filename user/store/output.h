/* SPDX-License-Identifier: GPL-2.0 */
/* Where the chunks of one part of a recording are written to. Errors are as in store.h. */
#ifndef KTEXT_STORE_OUTPUT_H
#define KTEXT_STORE_OUTPUT_H

#include "store/pack.h"

struct output {
	/* If set, it is told of each write beforehand. */
	void (*make_room)(void *arg, size_t size);
	void *arg;
	uint64_t size; /* with what has not been written yet */

	int fd;
	char *path;
	bool temporary; /* it was created, and does not have that name yet */
	bool is_file;
	uint64_t instance;
	struct commit last;
	ZSTD_CCtx *compressor;
	struct bytes waiting, body, frame, code;
};

/* Whether a recorder is writing to the file @fd, as far as this machine's locks show. */
bool output_is_open(int fd);

/* As in base/newfile.h, a new file gets its name only when it is published. "-" is stdout. */
struct output *output_create(const char *path, bool force);
/* Takes over @fd. @path is for messages. */
struct output *output_new(int fd, const char *path);
int output_publish(struct output *output);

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
