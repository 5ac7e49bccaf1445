// SPDX-License-Identifier: GPL-2.0
/*
 * debuginfo_tool DIR RELEASE BUILD-ID MODULE|vmlinux SECTION OFFSET [ELF]...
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
	struct debuginfo *info;
	struct file_location location;
	int found = 0;

	if (argc < 7)
		return 2;
	location = (struct file_location){ argv[3],
					   strcmp(argv[4], "vmlinux") != 0 ? argv[4] : NULL,
					   argv[5], UNKNOWN, strtoull(argv[6], NULL, 0) };
	info = debuginfo_new(argv[1], argv[2]);
	for (int i = 7; i < argc && !found; i++)
		found = debuginfo_add(info, argv[i]);
	if (!found)
		found = debuginfo_find(info, &location);
	if (found > 0)
		printf("%#" PRIx64 " %s:%u\n", location.addr, location.source ?: "??",
		       location.line);
	debuginfo_free(info);
	return found < 0 ? 2 : !found;
}
