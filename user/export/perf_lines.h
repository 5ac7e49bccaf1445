/* SPDX-License-Identifier: GPL-2.0 */
/* Finds or makes the files from which perf gets source lines. Errors are as in message.h. */
#ifndef KTEXT_EXPORT_PERF_LINES_H
#define KTEXT_EXPORT_PERF_LINES_H

#include "export/export.h"
#include "symbols/finder.h"

struct perf_lines {
	char *path; /* to be freed; NULL if there is no debug info */
	/* The rest is for a module. */
	uint32_t crc; /* as .gnu_debuglink has it */
	uint64_t addr; /* where that file has the region */
};

/* For vmlinux the file is a whole kernel, and for a module it has only DWARF. Copies go to @dir. */
int perf_lines_find(const struct exporter *exporter, struct finder *finder, const char *dir,
		    const struct region *region, struct perf_lines *lines);

#endif
