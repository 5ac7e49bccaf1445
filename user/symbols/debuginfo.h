/* SPDX-License-Identifier: GPL-2.0 */
/* Source lines from the DWARF of a kernel and its modules, matched by build ID. */
#ifndef KTEXT_SYMBOLS_DEBUGINFO_H
#define KTEXT_SYMBOLS_DEBUGINFO_H

#include "symbols/location.h"

struct debuginfo;

/* Installed files are looked for in @dir, with the help of the kernel's @release if not NULL. */
struct debuginfo *debuginfo_new(const char *dir, const char *release);
void debuginfo_free(struct debuginfo *info);

/*
 * Adds a vmlinux or a module that the user named, compressed or not. Returns 0,
 * or prints why it cannot be used and returns -1.
 */
int debuginfo_add(struct debuginfo *info, const char *path);

/*
 * Gives @location its source line and its true address, from a file that was added or is
 * installed. Only one with the same build ID is used. Returns 1 if there is one, and 0
 * if not. If a file that was added is another build of the same object (vmlinux,
 * or a module of that name), prints both IDs and returns -1. What is found, or
 * not found, for a build ID is remembered.
 */
int debuginfo_find(struct debuginfo *info, struct file_location *location);

/* Warns of each added file that has no source lines, or is of no code that @map has. */
void debuginfo_warn_useless(const struct debuginfo *info, struct addrmap *map);

#endif
