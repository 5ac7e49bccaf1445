/* SPDX-License-Identifier: GPL-2.0 */
/* What the headers of a dump's file say, and libkdumpfile does not: whether all of it is there. */
#ifndef KTEXT_SOURCE_DUMP_LAYOUT_H
#define KTEXT_SOURCE_DUMP_LAYOUT_H

#include "base/span.h"

#define SMALLEST_PAGE 4096

enum dump_format {
	DUMP_NONE,
	DUMP_ELF,
	DUMP_KDUMP,
	DUMP_FLAT,
};

/* Start with a zeroed one, and free unwritten.items. */
struct dump_layout {
	uint32_t block_size; /* 0 for an ELF file */
	bool incomplete; /* makedumpfile has marked it so, as it ran out of room */
	struct span_set unwritten; /* physical addresses whose bytes would lie beyond the end */
};

enum dump_format dump_format_of(int fd);

/* Refuses a file that is cut short, or is no whole dump of a kernel for a CPU that we know. */
int dump_layout_read(struct dump_layout *layout, int fd, const char *path);

/* Says that the dump at @path is cut short, and returns an error. */
int dump_cut_short(const char *path);

#endif
