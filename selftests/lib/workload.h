/* SPDX-License-Identifier: GPL-2.0 */
/* Every kind of patching, by name. Errors are negative errno values. */
#ifndef SELFTESTS_WORKLOAD_H
#define SELFTESTS_WORKLOAD_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* It stays on only while the process that switched it on lives. */
#define WORKLOAD_HELD 0x1
/* It needs the one current tracer. */
#define WORKLOAD_TRACER 0x2
/* It is slow or never comes to rest, so it is no part of "all". */
#define WORKLOAD_BY_NAME 0x4

struct workload {
	const char *name;
	/*
	 * On returns once the text is patched, and off may be repeated.
	 * -EOPNOTSUPP if this kernel or machine lacks the feature.
	 */
	int (*set)(bool on);
	unsigned int flags;
	const char *summary;
};

/* The last one has no name. */
extern const struct workload workloads[];

const struct workload *workload_find(const char *name);
/* Prints why it failed. */
int workload_set(const char *name, bool on);
/* Switches off all that this process left on. */
void workloads_off(void);
/* The names of those that this process asked for and the kernel lacks, or NULL. */
const char *workloads_lacking(void);
/* On, then off. */
int workload_cycle(const char *name);

/* A set of workloads has a bit for each index into the table. */
uint64_t workload_bit(const char *name);
uint64_t workload_all(void);

struct mix {
	uint64_t workloads;
	unsigned int seed;
	unsigned int jobs;
	unsigned long steps; /* of each job; 0 for no limit */
	unsigned int seconds; /* 0 for no limit */
	unsigned int pause_ms; /* between steps */
	pid_t pids[16];
};

/* Starts jobs that switch workloads at random. No two share a workload. */
int mix_start(struct mix *mix);
/* Asks the jobs to switch everything off and end. Safe in a signal handler. */
void mix_stop(const struct mix *mix);
/* -EIO if a job failed. */
int mix_wait(struct mix *mix);

/* The workloads that hold descriptors, for the table. */
int workload_filter(bool on);
int workload_seccomp(bool on);
int workload_fentry(bool on);
int workload_xdp(bool on);
int workload_tailcall(bool on);

/* Whether the kernel has the BTF that fentry_attach() needs. */
bool fentry_available(void);
/* Attaches a program that does nothing to @function. Returns a descriptor to close. */
int fentry_attach(const char *function);

#endif
