/* SPDX-License-Identifier: GPL-2.0 */
/* Files, settings, modules and waiting. Errors are negative errno values. */
#ifndef SELFTESTS_SYSTEM_H
#define SELFTESTS_SYSTEM_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <unistd.h>

#define TRACEFS "/sys/kernel/tracing/"
#define FIXTURE_DIR "/sys/kernel/debug/ktext_fixture/"
#define SYSCTL "/proc/sys/kernel/"

#define NSEC_PER_SEC 1000000000ULL

/* Nanoseconds on CLOCK_MONOTONIC. */
uint64_t now_ns(void);

/* Polls @condition, and yields 0 or -ETIMEDOUT. The limit only turns a hang into a failure. */
#define wait_for(condition)                                           \
	({                                                            \
		uint64_t deadline_ = now_ns() + 120 * NSEC_PER_SEC;   \
		bool met_;                                            \
		while (!(met_ = (condition)) && now_ns() < deadline_) \
			usleep(10000);                                \
		met_ ? 0 : -ETIMEDOUT;                                \
	})

bool file_exists(const char *path);
/* The whole file as a string to free(), or NULL with errno set. */
char *file_read(const char *path);
/* The number that the file starts with, or an error. */
long file_number(const char *path);
int file_write(const char *path, const char *text);
int file_append(const char *path, const char *text);

/* Like file_write(), but settings_restore() undoes it. */
int setting_change(const char *path, const char *value);
void settings_restore(void);

/* Loads from $KTEXT_MODULES, or else with modprobe. */
int module_load(const char *name, const char *parameters);
bool module_exists(const char *name);
/* A module that is not loaded is no error. */
int module_unload(const char *name);
bool module_loaded(const char *name);

/* Runs a program from $PATH. Returns its exit status, or 128 plus its fatal signal. */
int program_run(const char *const argv[]);
/* Likewise for a child that is already running. */
int child_wait(pid_t pid);

int cpu_pin(int cpu);
/* For how long any task has run on CPU 0. Unlike the clock, that stands still while it is idle. */
uint64_t cpu_busy_ns(void);
/* Whether what sysfs says of the vulnerability @flaw holds the words @how. */
bool cpu_mitigates(const char *flaw, const char *how);

#endif
