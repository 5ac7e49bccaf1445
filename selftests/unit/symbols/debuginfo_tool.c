// SPDX-License-Identifier: GPL-2.0
/*
 * debuginfo_tool DIR RELEASE BUILD-ID MODULE|vmlinux SECTION OFFSET [FILE|FOLDER]...
 * prints the file address and the source line, and exits with 1 if no file is
 * found, or 2 if one is refused.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "symbols/debuginfo.h"

int main(int argc, char **argv)
{
	struct debuginfo info = {};
	struct file_location location;
	int found;

	if (argc < 7)
		return 2;
	location = (struct file_location){ argv[3],
					   strcmp(argv[4], "vmlinux") != 0 ? argv[4] : NULL,
					   argv[5], UNKNOWN, strtoull(argv[6], NULL, 0) };
	info.finder = finder_new(argv[2], argv[1], (const char **)argv + 7, argc - 7);
	found = info.finder ? debuginfo_find(&info, &location) : -1;
	if (found > 0)
		printf("%#" PRIx64 " %s:%u\n", location.addr, location.source ?: "??",
		       location.line);
	debuginfo_free(&info);
	return found < 0 ? 2 : !found;
}
