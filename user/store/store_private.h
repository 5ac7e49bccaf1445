/* SPDX-License-Identifier: GPL-2.0 */
/* What the files behind store.h share. */
#ifndef KTEXT_STORE_STORE_PRIVATE_H
#define KTEXT_STORE_STORE_PRIVATE_H

#include "format/file.h"
#include "format/pack.h"
#include "store/writer.h"

/* A birth, a death or a gap's end, which changes the text as a batch does. */
struct mark {
	uint64_t seq; /* the position after it */
	uint64_t since_ns; /* when a gap began; else UNKNOWN */
	uint64_t ns;
};

struct listings {
	uint64_t *seqs;
	size_t nr;
};

/* The gaps, and the regions that have been asked for, which are kept unpacked. */
struct lifetimes {
	size_t nr_read[NR_BLOCK_KINDS]; /* how many blocks of each kind have been taken in */
	int error;
	struct region_set regions;
	struct listings listings[NR_LISTINGS];
	struct gap *gaps;
	struct mark *marks;
	size_t nr_gaps, nr_marks;
	bool whole; /* all of the index has been read */
	bool asked; /* for some regions */
	struct window window; /* the one that was last asked for */
	const struct region **markers;
	size_t nr_markers;
	struct region **news;
	size_t nr_news;
	bool keeps_news;
	size_t nr_dead_objects; /* deaths that have freed no tables yet */
};

/* A table that the feed has fetched, as of one of the positions @seq. */
struct fetched {
	uint64_t object;
	enum ktext_table which;
	struct span seq;
};

/* The stamps around the time that was last asked for. */
struct log_clock {
	uint64_t end_seq; /* the history's at that time, plus 1 */
	struct clock_pair before, after;
};

struct store {
	struct store_info info;
	struct directory directory;
	struct lifetimes lifetimes;
	struct attachment_set attachments;
	struct attachment_set
		present; /* those that had no end after the last list, and newer ones */
	void *attachments_by_id; /* a tsearch() tree, which owns them */
	size_t attachment_blocks; /* how many have been taken in */

	/* Only a live history has these. */
	struct store_feed *feed;
	struct writer *writer;
	struct fetched *fetched;
	size_t nr_fetched;
	uint64_t forgotten; /* the position that store_forget() has reached */

	/* What store_op() has lent. */
	struct block *op_block;
	struct arrays op_arrays;
	struct log_clock log_clock;
};

/* As compare_u64_at(), but the number after the first breaks a tie. */
static inline int compare_pairs(const void *a, const void *b)
{
	const uint64_t *x = a, *y = b;

	return compare_u64(x[0], y[0]) ?: compare_u64(x[1], y[1]);
}

/* Loads @block->data and keeps it, and its index, until it is unpinned. Errors as in store.h. */
int block_pin(struct directory *directory, struct block *block);
void block_unpin(struct directory *directory, struct block *block);

/* Calls @read until it has taken all of the block's bytes. It fails @in if they are damaged. */
int block_read(struct directory *directory, struct block *block,
	       void (*read)(struct block *block, struct cursor *in, void *arg), void *arg);

/* Pins @block, and reads it with @make_index if it has no index. */
int block_pin_indexed(struct directory *directory, struct block *block,
		      void (*make_index)(struct block *block, struct cursor *in, void *arg));

/* Takes the new blocks of @kind, which is regions or gaps, into @store->lifetimes. */
int lifetimes_load(struct store *store, enum block_kind kind);
/* Brings the arrays back into order after they have been added to. */
void lifetimes_sort(struct lifetimes *all);

/* Frees those that had gone before @ns, and the blocks that have been taken in. */
void attachments_forget(struct store *store, uint64_t ns);
void attachments_free(struct store *store);

/*
 * The last batch whose time (or, unless @by_time, position) is at most @value.
 * Returns 1, or 0 if there is none.
 */
int batch_before(struct store *store, bool by_time, uint64_t value, struct batch_head *head);

#endif
