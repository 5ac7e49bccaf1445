/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Feeds a writer from the module: its records, and the regions, text and tables
 * that stand now. Whatever is read at some position is handed over after the
 * records before it, so the ring is drained all along. Errors are as in store.h,
 * but for the silent -ECANCELED of a full writer.
 */
#ifndef KTEXT_CAPTURE_CAPTURE_H
#define KTEXT_CAPTURE_CAPTURE_H

#include "source/stream.h"
#include "store/codec.h"
#include "store/writer.h"

struct capture {
	struct stream stream;
	/* There has been a gap since the regions were last listed. */
	bool stale;

	struct sink sink;
	struct writer *writer;
	struct gap last_gap;
	struct bytes alive; /* regions, by id */
	struct bytes saved; /* the objects whose symbols a snapshot has taken */
};

/*
 * Starts at position @seq and time @ns; see stream_init(). Of the records, it
 * passes on what is in @needs.
 */
void capture_init(struct capture *capture, struct client *client, struct writer *writer,
		  unsigned int needs, uint64_t seq, uint64_t ns);
void capture_exit(struct capture *capture);

/* Takes note of a region that the writer already knows. */
void capture_know(struct capture *capture, const struct region *region);

/* Like stream_drain(), and moves the writer's end along. */
int capture_drain(struct capture *capture, uint64_t until);

/* Lists the regions, and gives those that vanished in a gap their death. */
int capture_regions(struct capture *capture);

/* A region that lives, as far as the records and lists so far say. */
struct alive {
	uint64_t id;
	uint64_t map_addr;
	uint32_t map_size;
	uint64_t object;
	bool seen; /* since the listing began */
};

#endif
