/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The folder of a rolling recorder has a folder for each load of the module, and each of those has
 * the parts of one history: DIR/load-000001/part-000001.ktext. Errors are as in store.h.
 */
#ifndef KTEXT_FORMAT_FOLDER_H
#define KTEXT_FORMAT_FOLDER_H

#include "base/span.h"

enum folder_level {
	FOLDER_LOAD,
	FOLDER_PART,
};

struct folder_entry {
	uint64_t number;
	char *path;
};

/* Free the result. */
char *folder_path(const char *dir, enum folder_level level, uint64_t number);

/* The loads or the parts in one folder. */
struct folder {
	/* Those of the right name and type, the oldest first. Links do not count. */
	struct folder_entry *entries;
	size_t nr;
	/* The numbers of anything whose name starts as theirs do, such as a compressed part. */
	struct span taken;
};

/* A @dir that does not exist is empty. */
int folder_list(const char *dir, enum folder_level level, struct folder *folder);

/* Call this after a failure too. */
void folder_free(struct folder *folder);

/* The latest history in a folder. Free @parts with folder_free(). */
struct folder_history {
	struct folder parts;
	bool has_earlier_load;
	bool lacks_later_load; /* a later load has a folder, but no part in it */
};

/* @dir is the folder of a recorder or of a load. Names the load before the latest, if any. */
int folder_latest(const char *dir, struct folder_history *history);

#endif
