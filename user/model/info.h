/* SPDX-License-Identifier: GPL-2.0 */
/* What a history says about itself: which machine and time it covers, and how it ended. */
#ifndef KTEXT_MODEL_INFO_H
#define KTEXT_MODEL_INFO_H

#include "model/event.h"

/* An older module or recording names neither its architecture nor its page size. */
#define DEFAULT_ARCH "x86_64"
#define DEFAULT_PAGE_SIZE 4096

/* These values are in recordings. */
enum store_state {
	STORE_RECORDING, /* its recorder is still at work */
	STORE_COMPLETE,
	STORE_CUT_SHORT, /* its recorder was killed, or could not write */
	STORE_SIZE_LIMIT, /* it was ended by --max-size */
	STORE_UNLOADED, /* it was ended by the module's unloading */
	STORE_LIVE,
};

/* What a history holds, or what a command needs of it. These are in recordings too. */
#define STORE_CHANGES 0x1 /* batches; operations, regions and gaps need no flag */
#define STORE_TEXT 0x2 /* images */
#define STORE_TABLES 0x4 /* tables, including those of modules that are gone */
#define STORE_ALL (STORE_CHANGES | STORE_TEXT | STORE_TABLES)

/* Strings are never NULL in what a store or a source returns. */
struct store_info {
	uint64_t instance;
	const char *release; /* uname -r */
	const char *version; /* uname -v */
	const char *host;
	const char *arch; /* a name for arch_named() */
	uint32_t page_size;
	enum store_state state;
	unsigned int holds;

	/* It has the records from start_seq to end_seq - 1, except for those in gaps. */
	uint64_t start_seq, start_ns;
	uint64_t end_seq, end_ns;
	int64_t wall_offset_ns; /* CLOCK_REALTIME minus CLOCK_MONOTONIC, at the start */

	const struct hook *hooks;
	size_t nr_hooks;
	bool blind; /* ftrace had shut itself down */
	/* The CPUs that were online at the start, with their flags. Their hits are 0. */
	const struct ktext_cpus *cpus;
	size_t nr_cpus;
};

#endif
