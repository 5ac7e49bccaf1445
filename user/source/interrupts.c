// SPDX-License-Identifier: GPL-2.0
/* Parses /proc/interrupts. */
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/message.h"
#include "source/interrupts.h"

/* The headings name the online CPUs, and the row has a count for each. */
static int parse_row(char *headings, char *row, struct interrupts *interrupts)
{
	while ((headings = strstr(headings, "CPU"))) {
		unsigned long cpu = strtoul(headings + 3, &headings, 10);
		char *end;
		uint64_t count = strtoull(row, &end, 10);

		if (end == row || cpu >= KERNEL_CPUS_MAX || cpu < interrupts->nr)
			return -EBADMSG;
		row = end;
		interrupts->counts = xgrow(interrupts->counts, &interrupts->room, cpu + 1,
					   sizeof(count));
		while (interrupts->nr < cpu)
			interrupts->counts[interrupts->nr++] = UNKNOWN;
		interrupts->counts[interrupts->nr++] = count;
	}
	return interrupts->nr ? 0 : -EBADMSG;
}

int interrupts_parse(FILE *file, struct interrupts *interrupts)
{
	char *headings = NULL, *line = NULL;
	size_t headings_room = 0, line_room = 0;
	int err = -EBADMSG;

	interrupts->nr = 0;
	if (getline(&headings, &headings_room, file) > 0) {
		while (getline(&line, &line_room, file) > 0) {
			char *row = line + strspn(line, " ");

			if (!strncmp(row, "CAL:", 4)) {
				err = parse_row(headings, row + 4, interrupts);
				break;
			}
		}
	}
	if (err)
		interrupts->nr = 0;
	free(headings);
	free(line);
	return err;
}

void interrupts_read(struct interrupts *interrupts)
{
	FILE *file = fopen("/proc/interrupts", "re");

	interrupts->nr = 0;
	if (!file) {
		msg_warn("cannot read /proc/interrupts: %m");
		return;
	}
	if (interrupts_parse(file, interrupts))
		msg_warn("/proc/interrupts does not count call-function interrupts");
	fclose(file);
}

uint64_t interrupts_between(const struct interrupts *before, const struct interrupts *after,
			    size_t cpu)
{
	if (cpu >= before->nr || cpu >= after->nr || before->counts[cpu] == UNKNOWN ||
	    after->counts[cpu] == UNKNOWN)
		return UNKNOWN;
	/* The kernel's counters have 32 bits, and wrap. */
	return (uint32_t)(after->counts[cpu] - before->counts[cpu]);
}
