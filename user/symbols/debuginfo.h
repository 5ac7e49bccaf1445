/* SPDX-License-Identifier: GPL-2.0 */
/* Source lines from the DWARF of a kernel and its modules, matched by build ID. */
#ifndef KTEXT_SYMBOLS_DEBUGINFO_H
#define KTEXT_SYMBOLS_DEBUGINFO_H

#include <elfutils/libdwfl.h>

#include "symbols/finder.h"

#define DEBUG_DIR "/usr/lib/debug"

/* Start with a zeroed one, and give it a finder of debug info, which it then owns. */
struct debuginfo {
	struct finder *finder;
	struct debug_file *files;
	size_t nr_files;
};

void debuginfo_free(struct debuginfo *info);

/*
 * Gives @location its source line and its true address. Returns 1 if its file was found, 0 if
 * not, and -1 if finder_search() has failed. The outcome for each build ID is remembered.
 */
int debuginfo_find(struct debuginfo *info, struct file_location *location);

/* libdwfl's own search would follow links in the file, and ask debuginfod servers. */
int debuginfo_no_other_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			    const char *file, const char *link, GElf_Word crc, char **found);

#endif
