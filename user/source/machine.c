// SPDX-License-Identifier: GPL-2.0
/* Describes a machine from its names and its module's status, and reads /proc/interrupts. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/message.h"
#include "source/machine.h"

void source_describe(struct source *source, const struct module_status *status,
		     const struct utsname *names)
{
	source->load_time_ns = status->load_time_ns;
	source->info = (struct store_info){
		.instance = status->instance,
		.release = names->release,
		.version = names->version,
		.host = names->nodename,
		.arch = status->arch,
		.page_size = status->page_size,
		.holds = STORE_ALL | STORE_ATTACHMENTS,
		.start_seq = status->head,
		.start_ns = status->time_ns,
		.end_seq = status->head,
		.end_ns = status->time_ns,
		.wall.offset_ns = (int64_t)(status->wall_ns - status->time_ns),
		.stamp = { status->time_ns, status->log_ns },
		.taps = status->taps,
		.nr_taps = status->nr_taps,
		.blind = status->blind,
		.sighted_ns = status->blind ? 0 : status->time_ns,
		.cpus = status->cpus,
		.nr_cpus = status->nr_cpus,
	};
}

/* By tzfile(5), the rule for today and all later times is the file's last line. */
const char *zone_read(char buf[ZONE_MAX])
{
	FILE *file = fopen("/etc/localtime", "re");
	size_t size;
	char *rule;

	if (!file)
		return errno == ENOENT ? "UTC0" : NULL;
	fseek(file, -ZONE_MAX, SEEK_END);
	size = fread(buf, 1, ZONE_MAX, file);
	fclose(file);
	if (!size || buf[size - 1] != '\n')
		return NULL;
	buf[size - 1] = '\0';
	rule = memrchr(buf, '\n', size);
	return rule && rule[1] ? rule + 1 : NULL;
}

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
		while (interrupts->nr < cpu)
			*array_push(interrupts->counts, interrupts->nr) = UNKNOWN;
		*array_push(interrupts->counts, interrupts->nr) = count;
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

			/* Each architecture has a label of its own for it. */
			if (strchr(row, ':') && (!strncmp(row, "CAL:", 4) ||
						 strstr(row, "  Function call interrupts"))) {
				err = parse_row(headings, strchr(row, ':') + 1, interrupts);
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
