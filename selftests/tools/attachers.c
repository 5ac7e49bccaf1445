// SPDX-License-Identifier: GPL-2.0
/*
 * What attaching costs, and what not attaching does, in a guest whose clock counts instructions.
 *
 *   attachers hold N FUNCTIONS   holds N kprobes on that many functions, and prints "held"
 *   attachers measure            prints each workload, and the instructions that it takes once
 */
#include <bpf/bpf.h>
#include <err.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "lib/system.h"

#define ROUNDS 3
#define FUNCTION "vfs_mknod"

static int probe_program, raw_program;

static int must(int result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

static int open_event(struct perf_event_attr attr)
{
	attr.size = sizeof(attr);
	return syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
}

static int open_kprobe(const char *function)
{
	static long type;

	type = type ?: file_number("/sys/bus/event_source/devices/kprobe/type");
	return open_event((struct perf_event_attr){ .type = type, .config1 = (uintptr_t)function });
}

static int open_counter(bool inherit)
{
	static long id;

	id = id ?: file_number(TRACEFS "events/task/task_rename/id");
	return must(open_event((struct perf_event_attr){ PERF_TYPE_TRACEPOINT, .config = id,
							 .inherit = inherit }),
		    "opening a counter");
}

static int load_program(enum bpf_prog_type type)
{
	const struct bpf_insn code[] = { { BPF_ALU64 | BPF_MOV | BPF_K }, { BPF_JMP | BPF_EXIT } };

	return must(bpf_prog_load(type, "attacher", "GPL", code, 2, NULL), "loading a program");
}

static void fork_once(void)
{
	pid_t child = must(fork(), "fork");

	if (!child)
		_exit(0);
	child_wait(child);
}

static void count(void)
{
	close(open_counter(false));
}

static void probe(void)
{
	int fd = must(open_kprobe(FUNCTION), "opening a kprobe");

	must(ioctl(fd, PERF_EVENT_IOC_SET_BPF, probe_program), "giving a kprobe its program");
	close(fd);
}

static int attach_raw(void)
{
	return must(bpf_raw_tracepoint_open("task_rename", raw_program), "attaching a program");
}

static void trace(void)
{
	close(attach_raw());
}

static void load_module(void)
{
	if (module_load("ktext_small", "") || module_unload("ktext_small"))
		errx(1, "cannot load and unload ktext_small");
}

/* The least of a few rounds, since timers and workers of the kernel add to some. */
static void measure(const char *name, void (*work)(void), unsigned int times)
{
	uint64_t least = UINT64_MAX;

	for (int round = 0; round < ROUNDS; round++) {
		uint64_t taken = -cpu_busy_ns();

		for (unsigned int i = 0; i < times; i++)
			work();
		sleep(1);
		taken += cpu_busy_ns();
		if (taken < least)
			least = taken;
	}
	printf("%s %ju\n", name, (uintmax_t)(least / times));
}

/* The function and the tracepoint have a user throughout, so that few workloads patch them. */
static void measure_all(void)
{
	probe_program = load_program(BPF_PROG_TYPE_KPROBE);
	raw_program = load_program(BPF_PROG_TYPE_RAW_TRACEPOINT);
	open_counter(true);
	measure("fork", fork_once, 200);
	measure("counter", count, 500);
	must(open_kprobe(FUNCTION), "opening a kprobe");
	measure("kprobe", probe, 10);
	measure("tracepoint", trace, 10);
	measure("module", load_module, 2);
}

/* System calls are many, and most are never made. */
static void hold(long nr, long functions)
{
	char *list = file_read(TRACEFS "available_filter_functions"), *name;
	long held = 0;

	must(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ nr + 64, nr + 64 }), "setrlimit");
	while (functions && (name = strsep(&list, "\n"))) {
		long share = (nr - held) / functions;

		if ((!strstr(name, "_sys_") && !strstr(name, "_show")) || open_kprobe(name) < 0)
			continue;
		for (long i = 1; i < share; i++)
			must(open_kprobe(name), name);
		held += share;
		functions--;
	}
	if (held < nr)
		errx(1, "there are functions for only %ld kprobes", held);
	puts("held");
	fflush(stdout);
	pause();
}

int main(int argc, char **argv)
{
	if (argc == 4 && !strcmp(argv[1], "hold"))
		hold(strtol(argv[2], NULL, 10), strtol(argv[3], NULL, 10));
	else if (argc == 2 && !strcmp(argv[1], "measure"))
		measure_all();
	else
		errx(2, "usage: attachers hold N FUNCTIONS | measure");
	return 0;
}
