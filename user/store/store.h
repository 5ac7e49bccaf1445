/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reading a history, whether it is a recording or the running kernel's.
 *
 * A function that fails has printed why, and returns NULL or a negative number:
 * the caller only has to exit with "trouble".
 *
 * The walks call @fn for each item. A return other than 0 ends the walk and is
 * its result. @fn may call any function here, and a walk does not show what is
 * fetched while it runs. Items are lent until @fn returns, unless said otherwise.
 */
#ifndef KTEXT_STORE_STORE_H
#define KTEXT_STORE_STORE_H

#include "base/when.h"
#include "model/coverage.h"
#include "store/lives.h"

struct store;

/* Opens a recording as it is at this moment. The second takes over @fd, which is that file. */
struct store *store_open_file(const char *path);
struct store *store_open_fd(int fd, const char *path);
/* Makes an empty history in memory. What @info points to must last as long as the store. */
struct store *store_new(const struct store_info *info);
void store_close(struct store *store);

/* Valid until store_close(). A live history's end moves on with each fetch. */
const struct store_info *store_info(const struct store *store);

/* The code that keeps a live history filled. capture/live.h has the one for a source. */
struct store_feed {
	/* Adds a table as it is now. Silent: -ENOENT if the object is not loaded. */
	int (*fetch_table)(struct store_feed *feed, uint64_t object, enum ktext_table which);
	void (*close)(struct store_feed *feed);
};

/* Makes @store live. Returns the writer that adds to it in memory, which the store owns. */
struct writer *store_attach(struct store *store, struct store_feed *feed);
/* NULL unless the history is live. */
struct store_feed *store_feed(const struct store *store);

/* An operation whose end has not been seen, and the first and last of its records so far. */
struct open_op {
	uint64_t id;
	struct span seq;
	bool moves_body; /* it copies in, or wipes, the code of a BPF program */
};

/* The operations that may still be under way in a live history. Valid until the next fetch. */
size_t store_open_ops(const struct store *store, const struct open_op **ops);

/*
 * Frees what only the positions before @seq need, in a live history that has no
 * file. They become one gap, like records that the module has overwritten. An
 * operation that had not ended by then keeps its changes and regions. All that
 * the store has lent becomes invalid, so do not call this during a walk. Among many
 * regions, the dead are freed only once they are a good part of all.
 */
int store_forget(struct store *store, uint64_t seq);

/* Start from STORE_FILTER_ALL. Each walk says which members it heeds. */
struct store_filter {
	struct span seq;
	struct span time;
	struct span addr;
	struct span op;
	bool backwards;
	/* If set, store_ops() asks it, with the walk's argument, before it unpacks one. */
	bool (*wants_op)(uint64_t id, void *arg);
	/*
	 * If set, @addr lies within this inner region. store_batches() then passes over the comings
	 * and goings of its neighbours without reading them.
	 */
	const struct region *within;
};

#define STORE_FILTER_ALL ((struct store_filter){ SPAN_ALL, SPAN_ALL, SPAN_ALL, SPAN_ALL })

typedef int (*store_op_fn)(const struct op *op, void *arg);
typedef int (*store_batch_fn)(const struct batch *batch, void *arg);
typedef int (*store_table_fn)(const struct table *table, void *arg);

/* Each operation once, by id. Heeds op, time (of its start) and backwards. */
int store_ops(struct store *store, const struct store_filter *filter, store_op_fn fn, void *arg);

/*
 * Returns 1 and fills in @op, whose pointers last until the next store_op(), or
 * 0 if the history does not hold it. Cheap for ids that are near each other.
 */
int store_op(struct store *store, uint64_t id, struct op *op);

/*
 * Batches by position. Heeds all of @filter. A batch comes with only those of
 * its changes that touch addr (whole, and always in the order in which they
 * were made), and not at all if there are none. A narrow addr is much faster.
 */
int store_batches(struct store *store, const struct store_filter *filter, store_batch_fn fn,
		  void *arg);

/*
 * The sites of a run share the time of the last. If time @ns, whose position is @seq, lies within
 * one, then some of them had been changed and others had not. This calls @fn for that run.
 */
int store_run_at(struct store *store, uint64_t seq, uint64_t ns, store_batch_fn fn, void *arg);

/*
 * Every region once, by id, with all that is known of it. born_seq is UNKNOWN if
 * the BIRTH is older than the history or in a gap, and died_seq if it lives. One
 * that vanished in a gap has that gap's last position and until_ns as its death.
 * A region stays valid until the store is closed or forgets, but a fetch may change it.
 */
const struct region_set *store_regions(struct store *store);

/*
 * The same, but of the inner regions it may have only those in @window and in earlier windows.
 * store_seq_at() and store_time_at() know only of the births and deaths of what has been asked for.
 */
const struct region_set *store_some_regions(struct store *store, struct window window);

/*
 * The regions that the last two have added or changed since the last call of this, valid until
 * the store is next used. Returns false at first, and after regions have been freed: all are news.
 */
bool store_region_news(struct store *store, struct region *const **news, size_t *nr);

enum listing_kind {
	LISTED_APART, /* perhaps but for filters */
	LISTED_ALL,
	NR_LISTINGS,
};

/*
 * The positions, rising, at which all regions were listed: once at the start, and
 * again after gaps. From such a position on, earlier gaps no longer leave it in
 * doubt which regions live. They are as of the last store_regions().
 */
const uint64_t *store_listings(const struct store *store, enum listing_kind kind, size_t *nr);

/* Every gap, by position. The array is valid until the next fetch. */
const struct gap *store_gaps(struct store *store, size_t *nr);

/* How the history falls short for @question. */
struct coverage store_coverage(struct store *store, struct question question);

/* Attachments by id, each of which stays where it is until the store is closed or forgets. */
struct attachment_set {
	struct attachment **items;
	size_t nr;
};

/*
 * Every attachment once, with all that is known of it. One that vanished in a gap has gone
 * unseen at that gap's end.
 */
const struct attachment_set *store_attachments(struct store *store);

/* How far a walk of the log has got. Start with a zeroed one. */
struct log_place {
	size_t block;
	uint64_t number;
};

typedef int (*store_log_fn)(const struct log_line *line, void *arg);

/* The lines of the kernel's reports from @place on, each once and in order. */
int store_log(struct store *store, struct log_place *place, store_log_fn fn, void *arg);

/* An image, or a piece of a large one, whose bytes have not been read. */
struct store_image {
	struct image image; /* bytes is NULL */
	uint64_t ns; /* when a snapshot was taken, or UNKNOWN */
	bool lost;
	uint64_t same_as; /* the position of an earlier image with these bytes, or UNKNOWN */
	size_t handle; /* rises as images are added, and lasts until the store forgets */
};

typedef int (*store_image_fn)(const struct store_image *image, void *arg);

/* The images that touch addr, by position. Heeds seq and addr. Reads no bytes. */
int store_images(struct store *store, const struct store_filter *filter, store_image_fn fn,
		 void *arg);

/* How many bytes of a recording its snapshots and tables take up. */
uint64_t store_snapshot_size(const struct store *store);

/* Likewise the blocks that hold only filters, which a rolling recorder may drop. */
uint64_t store_filter_size(const struct store *store);

/* Copies [@addr, @addr + @size), which must lie within an image that is not lost. */
int store_image_read(struct store *store, size_t handle, uint64_t addr, size_t size, void *bytes);

/*
 * The entries of one table of @object, in pieces, oldest first; none if they are
 * not known. A live history fetches them on the first call, and then gives only
 * the sites that it fetched if the object is still loaded. Entries are well
 * formed: aligned, of a known type, names terminated, a site's len at most 8.
 * One may come again in a later piece, which then has its later state. A NULL @fn only fetches.
 */
int store_tables(struct store *store, uint64_t object, enum ktext_table which, store_table_fn fn,
		 void *arg);

/*
 * The position whose text is that of time @ns: after every change, birth and
 * death up to and including @ns, and within start_seq to end_seq. Returns 1 if
 * @ns is in a gap, so that *@seq (the gap's end) is only a bound, and else 0.
 */
int store_seq_at(struct store *store, uint64_t ns, uint64_t *seq);

/*
 * Makes @when one that when_time() takes. A time on the clock of the kernel's log is placed by the
 * stamps of the operations around it, and its blur says how well.
 */
int store_place(struct store *store, struct when *when);

/* The time of the last change, birth, death or gap before position @seq, or start_ns. */
int store_time_at(struct store *store, uint64_t seq, uint64_t *ns);

#endif
