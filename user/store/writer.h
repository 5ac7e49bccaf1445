/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writing a recording. Errors are as in store.h. After one, every call fails
 * without a word, and the file keeps what was last committed.
 */
#ifndef KTEXT_STORE_WRITER_H
#define KTEXT_STORE_WRITER_H

#include "format/output.h"
#include "store/store.h"

struct writer;

/*
 * Takes over @output, which is NULL if creating it has failed. Of @info, state and the end are
 * ignored, strings may be NULL, and 0 holds STORE_ALL. What it points to must outlast the writer.
 */
struct writer *writer_new(struct output *output, const struct store_info *info);
int writer_publish(struct writer *writer);

/* Ends the part at hand, and goes on in @next, likewise. That has no snapshot yet. */
int writer_roll(struct writer *writer, struct output *next);
/* The same for a part that is to have none, and whose images may refer to those before it. */
int writer_split(struct writer *writer, struct output *next);

/* For a live history: a writer whose commits add to @directory, and move @info's end. */
struct writer *writer_in_memory(struct directory *directory, struct store_info *info);

/*
 * Takes the events. Batches must come by position, with times that never fall;
 * the rest may come in any order. The history's end follows the latest event.
 */
struct sink *writer_sink(struct writer *writer);

/* As the sink takes an image, for one that is known to have been copied at time @ns. */
int writer_image(struct writer *writer, const struct image *image, uint64_t ns);

int writer_log(struct writer *writer, const struct log_line *line);

/*
 * The regions that live, and some that have died. The sink marks each that it is told of, and may
 * free the dead whenever it takes a region.
 */
struct region_set *writer_regions(struct writer *writer);

/* Notes that the sink has been told of every region that lives at position @seq. */
int writer_listed(struct writer *writer, uint64_t seq);
/* The same in two halves: all but filters, and then, with no other gap in between, the filters. */
int writer_listed_apart(struct writer *writer, uint64_t seq);
int writer_listed_filters(struct writer *writer, uint64_t seq);

/*
 * Keeps the file within @size bytes. Once it is full, images are kept as lost,
 * tables are left out, and the sink refuses the rest with a silent -ECANCELED.
 */
void writer_limit(struct writer *writer, uint64_t size);
bool writer_full(const struct writer *writer);

/* From now on, what is of filters goes into blocks of its own, for format/thin.h. */
void writer_sort_filters(struct writer *writer);

struct writer_totals {
	uint64_t ops, changes, gaps;
	uint64_t filter_gaps; /* they count among @gaps too */
	uint64_t size; /* of all that has been written */
	bool dirty; /* something has not been committed */
};

struct writer_totals writer_totals(const struct writer *writer);

/* Moves the history's end on to at least position @seq and time @ns. */
void writer_advance(struct writer *writer, uint64_t seq, uint64_t ns);

/* As store_open_ops(), the oldest first. */
size_t writer_open_ops(const struct writer *writer, const struct open_op **ops);

/* The part at hand, or NULL for a writer in memory. */
struct output *writer_output(const struct writer *writer);

/* The info that commits record. Its state, @blind and @sighted_ns may be changed. */
struct store_info *writer_info(struct writer *writer);

/* Writes out all that was taken so far, which then counts in the sizes of the output. */
int writer_flush(struct writer *writer);

/* Makes all that was taken so far durable, and visible to readers. */
int writer_commit(struct writer *writer);

/*
 * Commits without waiting for the disk, if much has been written since the last commit. That is
 * the most that a cut or some damage can take. Every event before the end must have been taken.
 */
int writer_checkpoint(struct writer *writer);

/* Commits with @state, which is normally STORE_COMPLETE, and frees @writer in any case. */
int writer_close(struct writer *writer, enum store_state state);
/* Frees @writer after a failure elsewhere, which leaves what was last committed. */
void writer_abandon(struct writer *writer);

#endif
