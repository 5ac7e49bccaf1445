/* SPDX-License-Identifier: GPL-2.0 */
/* Source lines from the DWARF of a kernel and its modules, matched by build ID. */
#ifndef KTEXT_SYMBOLS_DEBUGINFO_H
#define KTEXT_SYMBOLS_DEBUGINFO_H

#include <stdbool.h>
#include <stdint.h>

/* An address with KASLR and the module's base taken out. */
struct code_location {
	const char *build_id; /* in hex; NULL if it is not known */
	const char *module; /* NULL for vmlinux */
	const char *section; /* vmlinux has only ".text", which is at _text */
	uint64_t offset; /* from the start of that section */
};

struct source_line {
	uint64_t file_addr; /* as addr2line takes it: within its section for a module */
	const char *file; /* NULL without DWARF; lasts until debuginfo_free() */
	unsigned int line;
};

struct debuginfo;

/*
 * @release is the "uname -r" of the kernel in question, or NULL. It only helps
 * to find installed files.
 */
struct debuginfo *debuginfo_new(const char *release);
void debuginfo_free(struct debuginfo *info);

/* Looks for installed files in @dir, which must outlast @info, and not in /usr/lib/debug. */
void debuginfo_set_dir(struct debuginfo *info, const char *dir);

/*
 * Adds a vmlinux or a module that the user named, compressed or not. Returns 0,
 * or prints why it cannot be used and returns -1.
 */
int debuginfo_add(struct debuginfo *info, const char *path);

/*
 * Looks @location up in the files that were added, then under /usr/lib/debug. Only
 * a file with the same build ID is ever used. Returns 1 if there is one, and 0
 * if not. If a file that was added is another build of the same object (vmlinux,
 * or a module of that name), prints both IDs and returns -1. What is found, or
 * not found, for a build ID is remembered.
 */
int debuginfo_find(struct debuginfo *info, const struct code_location *location,
		   struct source_line *line);

#endif
