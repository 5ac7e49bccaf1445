/* SPDX-License-Identifier: GPL-2.0 */
/* Trace events and interrupt counts as witnesses. Errors are negative errno values. */
#ifndef SELFTESTS_TRACE_H
#define SELFTESTS_TRACE_H

#include <stddef.h>

/* Enables "system/event" until settings_restore(). That patches text; what follows does not. */
int trace_enable(const char *event);
/* Starts an empty trace. */
int trace_start(void);
/* Stops it and counts the lines that match the glob, or fails with -EOVERFLOW if any are lost. */
long trace_count(const char *glob);

/* The function-call interrupts that @cpu has taken, from /proc/interrupts. */
long call_interrupts(int cpu);
/* The first CPU that isolcpus names, or -ENOENT. */
int isolated_cpu(void);

#endif
