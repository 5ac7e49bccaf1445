/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A cursor in the module's ring, which turns records into calls of a sink.
 * Images and tables are fetched only for a sink that takes them. A BIRTH or a
 * DEATH gives region() and then image(). A table that was overwritten gives lost_table().
 */
#ifndef KTEXT_SOURCE_STREAM_H
#define KTEXT_SOURCE_STREAM_H

#include "source/decode.h"
#include "source/source.h"

/*
 * To start one, set the first four members and zero the rest. A @seq of 0 gives the whole
 * history, with a gap for what has been overwritten, and the ring's head only what is to come.
 */
struct stream {
	struct source *source;
	struct sink *sink;
	/* The next record. While the sink is called, the record at hand. */
	uint64_t seq;
	/* Of the latest record, or of the start. */
	uint64_t time_ns;

	/* If set, it is called after each record. A negative result ends the drain. */
	int (*step)(struct stream *stream);
	bool drops_filters; /* for now, their records are passed on as a gap */
	struct record record; /* for the owner to free */
};

/*
 * Delivers the records before position @until and no others; with UNKNOWN, at
 * least those that exist now. Never waits for records. Returns 0, an error of
 * the source, or the sink's negative value. A sink must not call it.
 */
int stream_drain(struct stream *stream, uint64_t until);

/* Delivers what is left before @final, where the ring ended, as a gap. */
int stream_abandon(struct stream *stream, uint64_t final);

#endif
