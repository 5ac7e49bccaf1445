/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the files of a kernel and its modules, among those that -k names and those that are
 * installed. A file counts only if it has the build ID that is asked for.
 */
#ifndef KTEXT_SYMBOLS_FINDER_H
#define KTEXT_SYMBOLS_FINDER_H

#include "elf/file.h"
#include "symbols/location.h"

struct finder;

struct file_search {
	const char *module; /* NULL for the kernel */
	const char *build_id;
	struct addrmap *map; /* has the symbols by which a kernel with no sections is matched */

	/* The result is a file for the caller to close, or else a phrase that says why not. */
	struct elf_file *file;
	bool is_named; /* the user has named it, or its folder */
	const char *why_not;
	const char *problem; /* a whole message about a file that was passed over, or NULL */
	bool is_installed; /* that file is in none of the folders that the user has named */
};

/*
 * Each of @paths is a file or a folder. With a @debug_dir, the files are wanted for their debug
 * info, and without one for their code. Returns NULL after saying why.
 */
struct finder *finder_new(const char *release, const char *debug_dir, const char *const *paths,
			  size_t nr);
void finder_free(struct finder *finder);

/* Takes over @path, where a file of the kernel or of @module may be, to try with installed ones. */
void finder_suggest(struct finder *finder, char *path, const char *module);

/*
 * Fails, and says why, only if the user has named a file of that object, and all such files are of
 * other builds. @search->problem lasts until the next call.
 */
int finder_search(struct finder *finder, struct file_search *search);

/* Warns of each named file that is of no code in @map, or lacks the debug info that is wanted. */
void finder_warn_unused(const struct finder *finder, struct addrmap *map);

/*
 * Opens a file that is to be looked at by itself. A folder stands for its topmost vmlinux, or else
 * for its only module. Returns NULL after saying why.
 */
struct elf_file *finder_open_one(const char *path);

#endif
