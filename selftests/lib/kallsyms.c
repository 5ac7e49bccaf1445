// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kallsyms.h"

/* A line is "ffffffff81000000 T name", then maybe a tab and "[module]". */
#define NAME_COLUMN 19

size_t kallsyms_lookup(const char *const names[], uint64_t addrs[], size_t count)
{
	FILE *file = fopen("/proc/kallsyms", "re");
	size_t missing = count;
	char line[1024];

	memset(addrs, 0, count * sizeof(addrs[0]));
	if (!file)
		return missing;
	while (missing && fgets(line, sizeof(line), file)) {
		line[strcspn(line, "\t\n")] = '\0';
		for (size_t i = 0; i < count; i++) {
			if (addrs[i] || strcmp(line + NAME_COLUMN, names[i]))
				continue;
			addrs[i] = strtoull(line, NULL, 16);
			missing -= !!addrs[i];
		}
	}
	fclose(file);
	return missing;
}

uint64_t kallsyms_address(const char *name)
{
	uint64_t addr;

	kallsyms_lookup(&name, &addr, 1);
	return addr;
}
