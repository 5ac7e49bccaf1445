/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Feeds a writer from a source: its records, and the regions, text and tables
 * that stand now. Whatever is read at some position is handed over after the
 * records before it, so the ring is drained all along. Errors are as in store.h,
 * but for the silent -ECANCELED of a full writer.
 */
#ifndef KTEXT_CAPTURE_CAPTURE_H
#define KTEXT_CAPTURE_CAPTURE_H

#include "source/log/reports.h"
#include "source/stream.h"
#include "store/writer.h"

struct capture {
	struct stream stream;
	/* There has been a gap since the regions were last listed. */
	bool stale;
	bool filters_stale; /* likewise a gap of filters */
	bool dated; /* a status has given the date of the start */

	struct sink sink;
	struct writer *writer;
	struct gap last_gap; /* that hides changes */
	struct gap last_shortfall; /* of any kind but filters */
	struct span *skipped; /* the positions of the gaps of filters since those were listed */
	size_t nr_skipped;
	uint64_t *saved; /* the objects whose symbols a snapshot has taken */
	size_t nr_saved;
	bool repairs; /* its owner calls snapshot_repair() */
	/* If so, the regions whose bytes, and the objects whose tables, were lost. */
	struct span_set lost_text, lost_tables;
	uint64_t copy_ns; /* text that is copied now is of this time or later */

	struct log_tail log;
	struct splitter reports;
	bool skips_old_log; /* its owner wants no report from before the history */
	bool has_new_log; /* for its owner to clear */
};

/* Starts at the end of @writer's history. Of the records, it passes on what is in @needs. */
void capture_init(struct capture *capture, struct source *source, struct writer *writer,
		  unsigned int needs);
void capture_exit(struct capture *capture);

/* Takes over the live regions and the last gap of @store, whose history this one continues. */
int capture_resume(struct capture *capture, struct store *store);

/* Like stream_drain(), and moves the writer's end along. */
int capture_drain(struct capture *capture, uint64_t until);

/* Takes the reports that have come into the kernel's log, if STORE_LOG was needed. */
int capture_log(struct capture *capture);

/* Ends the history because the module has gone. The unread records before @final are a gap. */
int capture_abandon(struct capture *capture, uint64_t final);

/* Has the module record the attachments that came or went without passing a tap, and drains. */
int capture_unseen(struct capture *capture);

/* Lists the regions and the attachments, or only some, and ends what has vanished in a gap. */
int capture_regions(struct capture *capture);
int capture_filters(struct capture *capture);
int capture_attachments(struct capture *capture);

/* Copies what is executable in [@addr, @addr + @size). */
int snapshot_text(struct capture *capture, uint64_t addr, uint64_t size);

/* Copies one table. Silent: -ENOENT if the object is not loaded, or is unloaded meanwhile. */
int snapshot_table(struct capture *capture, uint64_t object, enum ktext_table which);

/*
 * Copies the regions, their text and their tables, except for the mappings that hold only filters,
 * and the symbols and layouts that an earlier snapshot took. Between parts it calls @step, which
 * may commit. A gap on the way leaves @capture stale.
 */
int snapshot_all(struct capture *capture, int (*step)(void *arg), void *arg);

/* Copies the text of the mappings that hold only filters. */
int snapshot_filter_mappings(struct capture *capture, int (*step)(void *arg), void *arg);

/* Copies all text, and no tables. */
int snapshot_mappings(struct capture *capture, int (*step)(void *arg), void *arg);

/* After a gap of filters, lists them and copies the mappings that filters may lie in. */
int snapshot_filters(struct capture *capture, int (*step)(void *arg), void *arg);

/* Copies again what the module's buffer of images has lost, as far as it is still there. */
int snapshot_repair(struct capture *capture);

/* Notes in the history the date, and whether the module can still see, as of @status. */
void capture_status(struct capture *capture, const struct module_status *status);

#endif
