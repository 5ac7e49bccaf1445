/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A source is where the module's records, and the kernel's text and tables, are
 * read from. It also gives the time and describes the machine, which need not be
 * the one that ktextctl runs on. A source belongs to one load of the module.
 *
 * An operation that fails says why and returns a negative errno, except for the
 * errors that are called silent below. -ENODEV means that the module has been
 * unloaded. What an operation lends lasts until the next call of the same
 * operation, so a sink may call the others.
 */
#ifndef KTEXT_SOURCE_SOURCE_H
#define KTEXT_SOURCE_SOURCE_H

#include <errno.h>

#include "base/message.h"
#include "model/coverage.h"

struct records;

struct trampoline {
	const char *name;
	uint64_t addr;
	uint32_t size;
};

struct module_status {
	uint64_t instance;
	const char *arch;
	uint32_t page_size;
	uint64_t oldest; /* the first record still held, and so the number overwritten */
	uint64_t head; /* the position of the next record */
	uint64_t time_ns;
	uint64_t load_time_ns;
	uint64_t wall_ns, log_ns, load_wall_ns;
	uint64_t ring_size, ring_used;
	uint64_t filters_size, filters_used, filters_overwritten;
	uint64_t images_size, images_used;
	uint32_t regions_limit, regions_used, untracked;
	uint64_t missed;
	bool blind;
	const struct ktext_cpus *cpus;
	size_t nr_cpus;
	struct tap *taps;
	size_t nr_taps;
	struct trampoline *trampolines;
	size_t nr_trampolines;
};

/* What the module's notifications have said so far. Start with a zeroed one. */
struct news {
	uint64_t head;
	bool closing; /* the module is unloading, and @head is its last position */
};

/* A reader of the kernel's log. Set the first three members, with -1 for @fd, and zero the rest. */
struct log_tail {
	int (*fn)(struct log_tail *tail, const struct log_line *line);
	uint64_t since_ns; /* on the log's clock: messages that are lost from then on count */
	int fd; /* is readable when there is more. The reader closes it. */
	bool begun, lost;
};

struct source {
	const struct source_ops *ops;
	/* The machine, and an empty history at the moment when the source was opened. */
	struct store_info info;
	uint64_t load_time_ns; /* the time of position 0 */
	bool gone;
};

struct source_ops {
	/* The time on the clock that stamps the records. It works after the module has gone. */
	uint64_t (*now)(struct source *source);
	/* Lends some records from @seq on, for decode.h. Use it through stream.h. */
	int (*read)(struct source *source, uint64_t seq, struct records *records);
	/* Fills @buf with a record's whole image. Silent: -ESTALE if it has been overwritten. */
	int (*image)(struct source *source, uint64_t position, void *buf, size_t size);
	/*
	 * Hands every live region to sink->region, and sets *@head to the position
	 * at which the list began. The list may or may not show later records.
	 */
	int (*regions)(struct source *source, struct sink *sink, uint64_t *head);
	/* Hands every present attachment to sink->attachment. */
	int (*attachments)(struct source *source, struct sink *sink);
	/*
	 * Lends the start of the first executable stretch in the range, as a
	 * snapshot. If there is none, image->size is 0, but image->seq is still set.
	 * A dump may lack the stretch's bytes.
	 */
	int (*text)(struct source *source, uint64_t addr, uint32_t size, struct image *image);
	/*
	 * Hands a table to sink->table, in pieces. Silent: -ENOENT if the object is
	 * not loaded, or was unloaded before its table was complete.
	 */
	int (*table)(struct source *source, uint64_t object, enum ktext_table which,
		     struct sink *sink);
	/* Passes on what has come into the kernel's log since the last call with @tail. */
	int (*log)(struct source *source, struct log_tail *tail);
	void (*close)(struct source *source);

	/* The rest are called only on the source of the running kernel. */

	int (*status)(struct source *source, struct module_status *status);
	/* Returns a descriptor, owned by the source, that is readable when there is news. Call it once. */
	int (*wait_fd)(struct source *source);
	/* Adds the waiting notifications to @news, without blocking. */
	int (*news)(struct source *source, struct news *news);
	/* Has the module send the perf events of its trampolines again. */
	int (*announce)(struct source *source);
};

/* Opens the running kernel. Returns NULL if there is no module or no permission. */
struct source *source_open_kernel(void);

/*
 * Opens it once ktext has been loaded again, after the instance @gone. @wait sleeps until @fd is
 * readable. If it returns false instead, this returns NULL in silence.
 */
struct source *source_await_kernel(uint64_t gone, bool (*wait)(int fd));

/* Reports that the module has been unloaded, but only the first time. */
static inline int source_gone(struct source *source)
{
	if (!source->gone)
		msg_error("the ktext module was unloaded, and its history ends here");
	source->gone = true;
	return -ENODEV;
}

static inline int source_malformed(void)
{
	return msg_fail(-EBADMSG,
			"malformed reply from the module: use the ktextctl that came with it");
}

#endif
