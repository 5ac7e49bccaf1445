// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the CPU in one kind of generated code for a while, under that name as its own.
 *
 *   busy seccomp|socket|fentry|hooks MILLISECONDS
 *
 * With fentry, it prints the lines of /proc/kallsyms for BPF while its program is attached.
 */
#include <err.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>

#include "lib/system.h"
#include "lib/workload.h"

#define LENGTH 900

static int pair[2];

/* Reading an argument keeps the kernel from caching the verdict. */
static struct sock_fprog *long_filter(uint32_t verdict)
{
	static struct sock_filter code[LENGTH];
	static struct sock_fprog program = { LENGTH, code };

	code[0] = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
					       offsetof(struct seccomp_data, args));
	for (unsigned int i = 1; i < LENGTH - 1; i++)
		code[i] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, i << 12, i % 2,
						       0);
	code[LENGTH - 2] = code[LENGTH - 1] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K,
									   verdict);
	return &program;
}

static void print_bpf_symbols(void)
{
	FILE *kallsyms = fopen("/proc/kallsyms", "re");
	char line[1024];

	if (!kallsyms)
		err(1, "/proc/kallsyms");
	while (fgets(line, sizeof(line), kallsyms))
		if (strstr(line, "[bpf]"))
			fputs(line, stdout);
	fclose(kallsyms);
}

static void prepare(const char *kind)
{
	if (!strcmp(kind, "seccomp") &&
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, long_filter(SECCOMP_RET_ALLOW)))
		err(1, "seccomp");
	if (!strcmp(kind, "socket") && (socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) ||
					setsockopt(pair[1], SOL_SOCKET, SO_ATTACH_FILTER,
						   long_filter(0), sizeof(struct sock_fprog))))
		err(1, "socket filter");
	if (strcmp(kind, "fentry"))
		return;
	if (fentry_attach("__task_pid_nr_ns") < 0)
		errx(1, "cannot attach a BPF program");
	print_bpf_symbols();
}

static long milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int main(int argc, char **argv)
{
	static const char packet[64];
	bool on = false;

	if (argc != 3)
		errx(2, "usage: busy seccomp|socket|fentry|hooks MILLISECONDS");
	prctl(PR_SET_NAME, argv[1]);
	prepare(argv[1]);
	for (long end = milliseconds() + atoi(argv[2]); milliseconds() < end || on;) {
		if (!strcmp(argv[1], "hooks")) {
			on = !on;
			workload_set("schedstats", on);
			continue;
		}
		for (int i = 0; i < 100; i++)
			syscall(pair[0] ? SYS_write : SYS_getppid, pair[0], packet, sizeof(packet));
	}
	return 0;
}
