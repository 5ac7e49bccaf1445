/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Events to bytes and back, as Documentation/format.rst lays them out. Nothing
 * here prints. An unpack function sets its cursor's "bad" if the bytes are not
 * well formed, and what it fills in points into them.
 */
#ifndef KTEXT_FORMAT_PACK_H
#define KTEXT_FORMAT_PACK_H

#include "format/block.h"
#include "model/subject.h"
#include "source/packed_op.h"

/* Holds an unpacked item's arrays, which need alignment, until it is used again. */
struct arrays {
	struct bytes first, second, third;
	char subject_name[SUBJECT_NAME_MAX];
};

void arrays_free(struct arrays *arrays);

/* Says that the blocks before it make up the history as far as its end. */
struct commit {
	uint64_t number; /* in its part, from 1 */
	/* In its part so far, which shows any that is missing. */
	uint64_t nr_blocks[NR_BLOCK_KINDS];
};

/*
 * Each of these appends its object to @out or, if that is NULL, unpacks it from @in into one that
 * starts out zeroed. The first three take up the rest of a chunk.
 */
void code_entry(struct bytes *out, struct cursor *in, struct block *block);
void code_info(struct bytes *out, struct cursor *in, struct store_info *info,
	       struct arrays *arrays);
/* Of @info, this has the state, the end, and the unsaved steps, which are unpacked into @room. */
void code_commit(struct bytes *out, struct cursor *in, struct commit *commit,
		 struct store_info *info, struct bytes *room);
void code_region(struct bytes *out, struct cursor *in, struct region *region);
void code_attachment(struct bytes *out, struct cursor *in, struct attachment *attachment,
		     struct arrays *arrays);
void code_log_line(struct bytes *out, struct cursor *in, struct log_line *line);
void code_gap(struct bytes *out, struct cursor *in, struct gap *gap);

/* A list of CPUs, which goes into @room. */
const struct ktext_cpus *unpack_cpus(struct cursor *in, size_t *nr, struct bytes *room);

/* An operation's item, in a block of that @format. In each, its first field is the id. */
void pack_op(struct bytes *out, const struct packed_op *op);
void unpack_op(struct cursor *in, unsigned int format, struct op *op, struct arrays *arrays);

/* A batch whose changes are still packed, at @offset in its block. */
struct batch_head {
	uint64_t seq, time_ns, op;
	uint64_t spread_ns, base; /* as in struct batch and struct packed_batch */
	struct span addr;
	uint32_t offset, size;
	bool repeat; /* of an earlier batch's changes */
};

#define SEEN_BITS 11

/* What the batches so far in a block tell the next. All zeroes for an empty block. */
struct batch_packer {
	uint64_t seq, time_ns, op;
	struct {
		uint32_t offset, size;
	} seen[1 << SEEN_BITS];
};

/* Returns false if no ring record could hold it. */
bool pack_batch(struct bytes *out, struct batch_packer *packer, const struct packed_batch *batch);
/* @head holds the batch before, or zeroes. @block is where @in began. */
void unpack_batch_head(struct cursor *in, const uint8_t *block, unsigned int format,
		       struct batch_head *head);
/* Makes @arrays->first the struct changes that touch @addr. False if they are not well formed. */
bool unpack_changes(const uint8_t *block, const struct batch_head *head, struct span addr,
		    struct arrays *arrays);

/*
 * Packs those entries of @table that belong to table @which, from the one after *@last on. @table
 * must be sound. It stops early once @out has @limit bytes, and else leaves *@last NULL.
 */
void pack_table(struct bytes *out, const struct table *table, const void **last,
		enum ktext_table which, size_t limit);
/* Appends them to @out as struct ktext_entry again. */
void unpack_table(struct cursor *in, enum ktext_table which, struct bytes *out);

#endif
