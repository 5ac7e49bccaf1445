// SPDX-License-Identifier: GPL-2.0
/*
 * traced MONITOR
 *
 * Makes the same few system calls under each kind of changed code, and has QEMU log what it runs
 * meanwhile. MONITOR is a serial port that leads to QEMU's QMP. The first line of output is the
 * address of a function that is called before and after each case. Each further line has a case and
 * its time. The task takes the name of the case, which gives a running perf that time too.
 */
#include <bpf/bpf.h>
#include <err.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <termios.h>

#include "lib/kcore.h"
#include "lib/system.h"
#include "lib/workload.h"

/* getppid() calls it. */
#define FUNCTION "__task_pid_nr_ns"
#define OPTIMIZATION "/proc/sys/debug/kprobes-optimization"

static FILE *monitor;
static int pair[2], parameter = -1, key = -1;

static int must(int result, const char *what)
{
	if (result < 0)
		errx(1, "%s: %s", what, strerror(result == -1 ? errno : -result));
	return result;
}

static void put(const char *path, const char *text)
{
	must(file_write(path, text), path);
}

static void ask(const char *command)
{
	char line[1024];

	dprintf(fileno(monitor), "%s\n", command);
	do {
		if (!fgets(line, sizeof(line), monitor))
			errx(1, "QEMU does not answer");
	} while (!strstr(line, "\"return\""));
}

static void open_monitor(const char *path)
{
	int fd = must(open(path, O_RDWR | O_NOCTTY | O_CLOEXEC), path);
	struct termios mode;

	must(tcgetattr(fd, &mode), path);
	cfmakeraw(&mode);
	must(tcsetattr(fd, TCSAFLUSH, &mode), path);
	monitor = fdopen(fd, "r");
	/* The port has echoed some of the greeting. A control character resets QEMU's parser. */
	ask("\001{\"execute\": \"qmp_capabilities\"}");
}

#define LOG(what)                                                                                \
	"{\"execute\": \"human-monitor-command\", \"arguments\": {\"command-line\": \"log " what \
	"\"}}"

static __attribute__((noinline)) void mark(void)
{
	asm volatile("");
}

static void make_calls(void)
{
	char packet[16] = {};

	syscall(SYS_getppid);
	must(send(pair[0], packet, sizeof(packet), 0), "send");
	must(recv(pair[1], packet, sizeof(packet), 0), "recv");
	sched_yield();
	if (parameter >= 0)
		must(pread(parameter, packet, sizeof(packet), 0), "a module's parameter");
	if (key >= 0)
		must(write(key, "1", 1) < 0 ? -1 : write(key, "0", 1), "the fixture's key");
}

static void trace(const char *name)
{
	uint64_t ns;

	/* What the first time has to set up would only make the log longer. */
	make_calls();
	ask(LOG("exec,nochain,in_asm,int"));
	prctl(PR_SET_NAME, name);
	ns = now_ns();
	mark();
	make_calls();
	mark();
	/* A block that is not to be chained must never be translated with the log off. */
	ask(LOG("exec,in_asm"));
	ask(LOG("none"));
	printf("%s %llu\n", name, (unsigned long long)ns);
}

static bool is_jump(void)
{
	char *list = file_read("/sys/kernel/debug/kprobes/list");
	uint8_t opcode = 0;

	if (list)
		kcore_read(strtoull(list, NULL, 16), &opcode, 1);
	free(list);
	return opcode == 0xe9;
}

/* The kernel takes only the start of an instruction. The first bytes are ftrace's. */
static void trace_kprobe(void)
{
	char command[64];
	int offset = 10;

	put(OPTIMIZATION, "0");
	do
		snprintf(command, sizeof(command), "p:traced " FUNCTION "+%d", offset);
	while (file_append(TRACEFS "kprobe_events", command) && ++offset < 32);
	put(TRACEFS "events/kprobes/traced/enable", "1");
	trace("kprobe");
	put(OPTIMIZATION, "1");
	must(wait_for(is_jump()), "optimising the kprobe");
	trace("kprobe_jump");
	put(OPTIMIZATION, "0");
	put(TRACEFS "events/kprobes/traced/enable", "0");
}

static void trace_patches(void)
{
	must(workload_set("schedstats", true), "schedstats");
	trace("static_key");
	put(TRACEFS "events/kmem/kmem_cache_alloc/enable", "1");
	trace("tracepoint");
	put(TRACEFS "events/kmem/kmem_cache_alloc/enable", "0");
	trace_kprobe();
	put(TRACEFS "set_ftrace_filter", FUNCTION);
	put(TRACEFS "current_tracer", "function");
	trace("ftrace");
	put(TRACEFS "current_tracer", "nop");
}

static struct sock_fprog *filter(uint32_t verdict)
{
	static struct sock_filter code[4];
	static struct sock_fprog program = { 4, code };

	/* A seccomp filter that reads an argument cannot be cached. For a packet, this is a length. */
	code[0] = (struct sock_filter)BPF_STMT(verdict == SECCOMP_RET_ALLOW ?
						       BPF_LD | BPF_W | BPF_ABS :
						       BPF_LD | BPF_W | BPF_LEN,
					       offsetof(struct seccomp_data, args));
	code[1] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0x6b747874, 0, 1);
	code[2] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, 0);
	code[3] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, verdict);
	return &program;
}

static void trace_bpf(void)
{
	struct bpf_insn code[] = { { BPF_ALU64 | BPF_MOV | BPF_K, .imm = 100 },
				   { BPF_JMP | BPF_EXIT } };
	int fd;

	must(setsockopt(pair[1], SOL_SOCKET, SO_ATTACH_FILTER, filter(100),
			sizeof(struct sock_fprog)),
	     "a socket filter");
	trace("socket_filter");
	fd = must(bpf_prog_load(BPF_PROG_TYPE_SOCKET_FILTER, "traced", "GPL", code, 2, NULL),
		  "eBPF");
	must(setsockopt(pair[1], SOL_SOCKET, SO_ATTACH_BPF, &fd, sizeof(fd)), "attaching it");
	trace("ebpf");
	must(setsockopt(pair[1], SOL_SOCKET, SO_DETACH_BPF, &fd, sizeof(fd)), "detaching it");
	close(fd);
	fd = must(fentry_attach(FUNCTION), "fentry");
	trace("fentry");
	close(fd);
}

static void trace_module(const char *name, const char *module)
{
	char path[128];

	must(module_load(module, ""), module);
	snprintf(path, sizeof(path), "/sys/module/%s/parameters/spin", module);
	parameter = must(open(path, O_RDONLY | O_CLOEXEC), path);
	trace(name);
	close(parameter);
	parameter = -1;
	must(module_unload(module), module);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: traced MONITOR");
	open_monitor(argv[1]);
	must(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair), "socketpair");
	printf("%p\n", mark);
	trace("plain");
	/* This runs the fixture, ktext and its trampolines, which are all older than the trace. */
	key = must(open(FIXTURE_DIR "key", O_WRONLY | O_CLOEXEC), "the fixture's key");
	trace("older_code");
	close(key);
	key = -1;
	trace_patches();
	trace_bpf();
	trace_module("module", "ktext_busy_a");
	trace_module("next_module", "ktext_busy_b");
	must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, filter(SECCOMP_RET_ALLOW)), "seccomp");
	trace("seccomp");
	return 0;
}
