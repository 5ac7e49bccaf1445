// SPDX-License-Identifier: GPL-2.0
/* Describes the running machine from uname(), sysfs, /proc/interrupts and the clocks. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/when.h"
#include "source/machine.h"

#define CPU_DIR "/sys/devices/system/cpu/"
#define CPU_ONLINE 0x80

/* Sets @flag for each CPU in a list such as "0-3,8". A missing file lists none. */
static void read_cpu_list(const char *path, uint8_t *cpus, uint8_t flag)
{
	FILE *file = fopen(path, "re");
	char *line = NULL, *at;
	size_t room = 0;

	if (!file)
		return;
	at = getline(&line, &room, file) > 0 ? line : NULL;
	while (at && *at >= '0' && *at <= '9') {
		unsigned long first = strtoul(at, &at, 10);
		unsigned long last = *at == '-' ? strtoul(at + 1, &at, 10) : first;

		for (; first <= last && first < KERNEL_CPUS_MAX; first++)
			cpus[first] |= flag;
		at += *at == ',';
	}
	free(line);
	fclose(file);
}

static void describe_cpus(struct machine *machine)
{
	uint8_t cpus[KERNEL_CPUS_MAX] = {};

	read_cpu_list(CPU_DIR "online", cpus, CPU_ONLINE);
	read_cpu_list(CPU_DIR "isolated", cpus, KTEXT_CPUS_ISOLATED);
	read_cpu_list(CPU_DIR "nohz_full", cpus, KTEXT_CPUS_NOHZ_FULL);
	for (uint32_t cpu = 0; cpu < KERNEL_CPUS_MAX;) {
		struct ktext_cpus run = { .first = cpu, .flags = cpus[cpu] & ~CPU_ONLINE };

		for (; cpu < KERNEL_CPUS_MAX && cpus[cpu] == cpus[run.first]; cpu++)
			run.count++;
		if (!(cpus[run.first] & CPU_ONLINE))
			continue;
		*array_push(machine->cpus, machine->nr_cpus) = run;
	}
}

void machine_describe(struct machine *machine, const struct module_status *status,
		      struct store_info *info)
{
	uname(&machine->names);
	/* sysfs does not tell of cpuset partitions, so it is only for an older module. */
	if (!status->nr_cpus)
		describe_cpus(machine);
	*info = (struct store_info){
		.instance = status->instance,
		.release = machine->names.release,
		.version = machine->names.version,
		.host = machine->names.nodename,
		.arch = status->arch,
		.page_size = status->page_size,
		.holds = STORE_ALL | (status->knows_attachments ? STORE_ATTACHMENTS : 0),
		.start_seq = status->head,
		.start_ns = status->time_ns,
		.end_seq = status->head,
		.end_ns = status->time_ns,
		.wall.offset_ns = wall_offset_ns(),
		.taps = status->taps,
		.nr_taps = status->nr_taps,
		.blind = status->blind,
		.sighted_ns = status->blind ? 0 : status->time_ns,
		.cpus = status->nr_cpus ? status->cpus : machine->cpus,
		.nr_cpus = status->nr_cpus ?: machine->nr_cpus,
	};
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

void interrupts_read(struct source *source, struct interrupts *interrupts)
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
