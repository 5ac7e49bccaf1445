// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kallsyms.h"

/* A line is "ffffffff81000000 T name", then maybe a tab and "[module]". */
#define TYPE_COLUMN 17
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

int kallsyms_module_text(const char *module, uint64_t *first, uint64_t *last)
{
	FILE *file = fopen("/proc/kallsyms", "re");
	char line[1024], tag[80];

	if (!file)
		return -ENOENT;
	snprintf(tag, sizeof(tag), "\t[%s]", module);
	*first = UINT64_MAX;
	*last = 0;
	while (fgets(line, sizeof(line), file)) {
		uint64_t addr;

		if (tolower(line[TYPE_COLUMN]) != 't' || !strstr(line, tag))
			continue;
		addr = strtoull(line, NULL, 16);
		*first = addr < *first ? addr : *first;
		*last = addr > *last ? addr : *last;
	}
	fclose(file);
	return *last ? 0 : -ENOENT;
}

int kallsyms_function(const char *name, uint64_t *start, uint64_t *end)
{
	FILE *file = fopen("/proc/kallsyms", "re");
	char line[1024];

	if (!file)
		return -ENOENT;
	*start = 0;
	*end = 0;
	while (*end <= *start && fgets(line, sizeof(line), file)) {
		line[strcspn(line, "\t\n")] = '\0';
		if (*start)
			*end = strtoull(line, NULL, 16);
		else if (!strcmp(line + NAME_COLUMN, name))
			*start = strtoull(line, NULL, 16);
	}
	fclose(file);
	return *end > *start ? 0 : -ENOENT;
}
