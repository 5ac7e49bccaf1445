/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The folder of a rolling recorder has a folder for each load of the module, and each of those has
 * the parts of one history: DIR/load-000001/part-000001.ktext. Errors are as in store.h.
 */
#ifndef KTEXT_STORE_FOLDER_H
#define KTEXT_STORE_FOLDER_H

#include <stddef.h>
#include <stdint.h>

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

/*
 * What in @dir has the name and the type of a load or a part, the oldest first. Links do not count.
 * *@highest, unless that is NULL, is raised to the last number that anything there has taken.
 */
int folder_list(const char *dir, enum folder_level level, struct folder_entry **entries, size_t *nr,
		uint64_t *highest);

/* The parts of the latest history in @dir, or in the load @dir. Warns if there are earlier ones. */
int folder_latest(const char *dir, struct folder_entry **parts, size_t *nr);

/* Call this after a failure too. */
void folder_free(struct folder_entry *entries, size_t nr);

#endif
