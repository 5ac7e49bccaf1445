/* SPDX-License-Identifier: GPL-2.0 */
/* Children that run beside a test and die with it. Each start returns a pid, or -1. */
#ifndef SELFTESTS_PROCESS_H
#define SELFTESTS_PROCESS_H

#include <sys/types.h>

/* Like fork(). */
pid_t process_fork(void);
/* A program from $PATH, with its standard output in the file @output. */
pid_t process_start(const char *const argv[], const char *output);
/* Keeps @cpu busy in user space. It is spinning there by the time this returns. */
pid_t process_spin(int cpu);
/*
 * A client that reads from random places and sends random requests, with or
 * without the module. It ends, with status 1, only if a reply breaks the rules.
 */
pid_t process_pester(unsigned int seed);
/* Kills it, and returns its status as child_wait() does. */
int process_kill(pid_t pid);

#define KILLED (128 + SIGKILL)

#endif
