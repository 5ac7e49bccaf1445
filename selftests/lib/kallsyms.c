// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kallsyms.h"

/* A line is "ffffffff81000000 T name", then maybe a tab and "[module]". */
#define NAME_COLUMN 19

uint64_t kallsyms_address(const char *name)
{
	FILE *file = fopen("/proc/kallsyms", "re");
	size_t len = strlen(name);
	uint64_t addr = 0;
	char line[1024];

	if (!file)
		return 0;
	while (!addr && fgets(line, sizeof(line), file))
		if (!strncmp(line + NAME_COLUMN, name, len) &&
		    strchr("\t\n", line[NAME_COLUMN + len]))
			addr = strtoull(line, NULL, 16);
	fclose(file);
	return addr;
}
