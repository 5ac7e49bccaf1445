/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A kernel crash dump as a source. Whatever it holds may be missing, torn or overwritten, so every
 * pointer and count is bounded. Errors are as in source.h.
 */
#ifndef KTEXT_SOURCE_DUMP_DUMP_H
#define KTEXT_SOURCE_DUMP_DUMP_H

#include <linux/ktext_anchor.h>

#include "source/source.h"

/* The dead kernel's memory, by virtual address. */
struct memory {
	/* False, in silence, unless all @size bytes are in the dump. */
	bool (*read)(struct memory *memory, uint64_t addr, void *to, size_t size);
	/* Fills in the last entry of the page tables for @addr, which is 0 if it is not mapped. */
	bool (*page_entry)(struct memory *memory, uint64_t addr, uint64_t *entry);
	const char *path;
	const char *vmcoreinfo;
	uint64_t limit; /* no one structure in it is larger */
	struct span module_area;
	const char *why_absent; /* a clause that says why the dump may lack a page */
};

/* Whether @path, which may be "-", is a regular file that starts as a crash dump does. */
bool dump_recognizes(const char *path);
struct memory *memory_open(const char *path);
void memory_close(struct memory *memory);

/* A copy to be freed, with a NUL after it, or NULL. */
void *memory_copy(struct memory *memory, uint64_t addr, uint64_t size);
/* A little-endian number of up to 8 bytes, or UNKNOWN. */
uint64_t memory_number(struct memory *memory, uint64_t addr, size_t size);

/* @memory must outlast the source. */
struct source *source_open_dump(struct memory *memory);

/* Passes on all of the kernel's log. */
int dump_log(struct memory *memory, struct log_tail *reader);

#endif
