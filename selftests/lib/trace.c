// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "arch.h"
#include "system.h"
#include "trace.h"

int trace_enable(const char *event)
{
	char path[256];

	snprintf(path, sizeof(path), TRACEFS "events/%s/enable", event);
	return setting_change(TRACEFS "tracing_on", "0") ?: setting_change(path, "1");
}

int trace_start(void)
{
	return file_write(TRACEFS "trace", "") ?: file_write(TRACEFS "tracing_on", "1");
}

long trace_count(const char *glob)
{
	int err = file_write(TRACEFS "tracing_on", "0");
	char *text = file_read(TRACEFS "trace"), *rest = text, *line;
	unsigned long held, written;
	long count = 0;

	if (!text)
		return -errno;
	while (!err && (line = strsep(&rest, "\n"))) {
		if (sscanf(line, "# entries-in-buffer/entries-written: %lu/%lu", &held, &written) ==
		    2)
			err = held == written ? 0 : -EOVERFLOW;
		count += !fnmatch(glob, line, 0);
	}
	free(text);
	return err ?: count;
}

long call_interrupts(int cpu)
{
	char *text = file_read("/proc/interrupts");
	char *at = text ? strstr(text, CALL_INTERRUPTS) : NULL;
	long count = -ENOENT;

	/* There is a column for each online CPU, and these tests take none offline. */
	if (at)
		at += strlen(CALL_INTERRUPTS);
	for (int column = 0; at && column <= cpu; column++)
		count = strtol(at, &at, 10);
	free(text);
	return count;
}

int isolated_cpu(void)
{
	char *list = file_read("/sys/devices/system/cpu/isolated");
	int cpu = list && isdigit(*list) ? atoi(list) : -ENOENT;

	free(list);
	return cpu;
}
