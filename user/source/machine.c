// SPDX-License-Identifier: GPL-2.0
/* Describes a machine from its names and its module's status, and reads its /proc and /sys. */
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/message.h"
#include "source/machine.h"

#define LINE_SIZE 64
#define BLOCKERS_MAX 8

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

/* The first line of the file whose name is those two strings, or "". */
static const char *first_line(char line[LINE_SIZE], const char *folder, const char *name)
{
	char *path = xasprintf("%s/%s", folder, name);
	FILE *file = fopen(path, "re");

	if (!file || !fgets(line, LINE_SIZE, file))
		*line = '\0';
	line[strcspn(line, "\n")] = '\0';
	if (file)
		fclose(file);
	free(path);
	return line;
}

/* A task's patch_state is -1 outside a transition, and becomes what the patch's "enabled" is. */
char *machine_patch_blockers(const char *module)
{
	char *patch = xasprintf("/sys/kernel/livepatch/%s", module), *names = NULL;
	char wanted[LINE_SIZE], line[LINE_SIZE];
	bool is_on = *first_line(wanted, patch, "enabled") == '1';
	size_t nr = 0;
	glob_t tasks;

	glob("/proc/[0-9]*/task/*", 0, NULL, &tasks);
	for (size_t i = 0; *wanted && i < tasks.gl_pathc && nr <= BLOCKERS_MAX; i++) {
		const char *task = tasks.gl_pathv[i];
		char *before = names;

		if (*first_line(line, task, "patch_state") != (is_on ? '0' : '1'))
			continue;
		names = nr++ == BLOCKERS_MAX ?
				xasprintf("%s and others", before) :
				xasprintf("%s%s%s[%s]", before ?: "", before ? ", " : "",
					  first_line(line, task, "comm"), strrchr(task, '/') + 1);
		free(before);
	}
	globfree(&tasks);
	free(patch);
	return names;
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
