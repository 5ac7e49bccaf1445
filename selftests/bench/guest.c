// SPDX-License-Identifier: GPL-2.0
/*
 * The benchmarks' side in a guest of one CPU whose clock counts instructions.
 *
 *   guest launch SETUP COMMAND...   prints a mark, and runs a recorder
 *   guest patch SETUP [FILE]        the patching workloads; FILE is the recorder's
 *   guest idle SETUP                the workloads that patch nothing
 *   guest run SETUP COMMAND...      any command, as a workload
 *   guest once SETUP COMMAND...     one that cannot be repeated
 *
 * A mark is a line: SETUP WORKLOAD begin|end CLOCK BUSY FILE-SIZE.
 */
#include <err.h>
#include <inttypes.h>
#include <linux/filter.h>
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "lib/arch.h"
#include "lib/system.h"
#include "lib/workload.h"

#define ROUNDS 3
#define FLIPS 500
#define FILTERS 2000
#define EVENTS 20000

static const char *setup, *recording;

static void print_mark(const char *workload, const char *edge, uint64_t busy)
{
	struct stat st = {};

	if (recording && stat(recording, &st))
		err(1, "%s", recording);
	printf("%s %s %s %" PRIu64 " %" PRIu64 " %jd\n", setup, workload, edge, now_ns(), busy,
	       (intmax_t)st.st_size);
	fflush(stdout);
}

/* The pause lets a recorder finish its work, and costs no instructions. */
static void measure(const char *name, void (*work)(void))
{
	for (int i = 0; i < ROUNDS; i++) {
		print_mark(name, "begin", cpu_busy_ns());
		work();
		sleep(1);
		print_mark(name, "end", cpu_busy_ns());
	}
}

static void cycle(const char *name, int times)
{
	while (times--) {
		if (workload_cycle(name))
			exit(1);
	}
}

static void storm(void)
{
	cycle("storm", 1);
}

static void flips(void)
{
	cycle("schedstats", FLIPS / 2);
}

static void preempt(void)
{
	cycle("preempt", 1);
}

/* Each is made by this task, and freed by a worker. */
static void filters(void)
{
	struct sock_filter accept = BPF_STMT(BPF_RET | BPF_K, UINT32_MAX);
	struct sock_fprog program = { 1, &accept };

	for (int i = 0; i < FILTERS; i++) {
		int fd = socket(AF_INET, SOCK_DGRAM, 0);

		if (fd < 0 ||
		    setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program)))
			err(1, "attaching a filter");
		close(fd);
	}
}

static void syscalls(void)
{
	for (int i = 0; i < 10 * EVENTS; i++)
		getppid();
}

static void switches(void)
{
	pid_t child = fork();

	if (child < 0)
		err(1, "fork");
	for (int i = 0; i < EVENTS; i++)
		sched_yield();
	if (!child)
		_exit(0);
	child_wait(child);
}

static void packets(void)
{
	struct sockaddr_in addr = { .sin_family = AF_INET };
	int fd = socket(AF_INET, SOCK_DGRAM, 0);
	socklen_t size = sizeof(addr);
	char byte = 0;

	addr.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	if (fd < 0 || bind(fd, (struct sockaddr *)&addr, size) ||
	    getsockname(fd, (struct sockaddr *)&addr, &size) ||
	    connect(fd, (struct sockaddr *)&addr, size))
		err(1, "a socket on lo");
	for (int i = 0; i < EVENTS; i++) {
		if (send(fd, &byte, 1, 0) != 1 || recv(fd, &byte, 1, 0) != 1)
			err(1, "a packet on lo");
	}
	close(fd);
}

static char **command;

static void run_command(void)
{
	pid_t child = fork();

	if (!child) {
		execvp(command[0], command);
		err(1, "%s", command[0]);
	}
	if (child < 0 || child_wait(child))
		errx(1, "%s has failed", command[0]);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: guest launch|patch|idle|run|once SETUP ...");
	setup = argv[2];
	if (!strcmp(argv[1], "launch") && argc > 3) {
		print_mark("start", "begin", cpu_busy_ns());
		execvp(argv[3], argv + 3);
		err(1, "%s", argv[3]);
	}
	if (!strcmp(argv[1], "run") && argc > 3) {
		command = argv + 3;
		measure("command", run_command);
		return 0;
	}
	if (!strcmp(argv[1], "once") && argc > 3) {
		command = argv + 3;
		print_mark("command", "begin", cpu_busy_ns());
		run_command();
		print_mark("command", "end", cpu_busy_ns());
		return 0;
	}
	if (!strcmp(argv[1], "idle")) {
		measure("syscalls", syscalls);
		measure("switches", switches);
		measure("packets", packets);
		return 0;
	}
	recording = argv[3];
	if (recording)
		print_mark("start", "end", cpu_busy_ns());
	sleep(2);
	measure("storm", storm);
	measure("flips", flips);
	if (HAS_STATIC_CALLS)
		measure("preempt", preempt);
	measure("filters", filters);
	return 0;
}
