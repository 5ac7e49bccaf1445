// SPDX-License-Identifier: GPL-2.0
/*
 * Makes BPF filters, as nobody.
 *
 *   filters hold N            keeps N socket filters, says "held", and waits to be killed
 *   filters churn N LENGTH [PAUSE]
 *                             attaches N filters of LENGTH instructions in turn to one socket,
 *                             with PAUSE microseconds after each
 *   filters herd N            N threads each attach one, all at the same moment
 *   filters flood N KIND      makes and frees N large filters of random constants, which no
 *                             recording can compress. KIND is socket, seccomp or ebpf. With packs,
 *                             socket filters live until they fill some packs, and with hold as
 *                             above.
 */
#include <err.h>
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOBODY 65534
#define FLOOD_LENGTH 1000
#define PACKS_FULL 800

static pthread_barrier_t barrier;

static int new_socket(void)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM, 0);

	if (fd < 0)
		err(1, "socket");
	return fd;
}

/* Each load from the packet is compiled to some dozens of bytes. */
static void set_filter(int fd, unsigned short length)
{
	struct sock_fprog program = { length, calloc(length, sizeof(*program.filter)) };

	if (!program.filter)
		err(1, "calloc");
	for (unsigned int i = 0; i < length; i++)
		program.filter[i] = (struct sock_filter){
			i + 1 < length ? BPF_LD | BPF_B | BPF_ABS : BPF_RET | BPF_K, .k = i + 1
		};
	if (setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program)))
		err(1, "attaching a filter");
	free(program.filter);
}

static struct sock_fprog *random_filter(void)
{
	static struct sock_filter code[FLOOD_LENGTH];
	static struct sock_fprog program = { FLOOD_LENGTH, code };

	for (unsigned int i = 0; i < FLOOD_LENGTH - 1; i++)
		code[i] = (struct sock_filter){ BPF_ALU | BPF_XOR | BPF_K, .k = random() };
	code[FLOOD_LENGTH - 1] = (struct sock_filter){ BPF_RET | BPF_K, .k = SECCOMP_RET_ALLOW };
	return &program;
}

static int random_socket(void)
{
	int fd = new_socket();

	if (setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, random_filter(),
		       sizeof(struct sock_fprog)))
		err(1, "attaching a filter");
	return fd;
}

static void random_seccomp(void)
{
	const struct sock_fprog *program = random_filter();
	pid_t pid = fork();
	int status;

	if (!pid)
		_exit(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
		      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program));
	if (pid < 0 || waitpid(pid, &status, 0) < 0 || status)
		errx(1, "cannot install a seccomp filter");
}

static int random_program(void)
{
	static struct bpf_insn code[FLOOD_LENGTH] = { { BPF_ALU | BPF_MOV | BPF_K } };
	union bpf_attr attr = {
		.prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
		.insn_cnt = FLOOD_LENGTH,
		.insns = (unsigned long)code,
		.license = (unsigned long)"GPL",
		.prog_name = "flood",
	};
	int fd;

	for (unsigned int i = 1; i < FLOOD_LENGTH - 1; i++)
		code[i] = (struct bpf_insn){ BPF_ALU | BPF_XOR | BPF_K, .imm = (int)random() };
	code[FLOOD_LENGTH - 1] = (struct bpf_insn){ BPF_JMP | BPF_EXIT };
	fd = syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));
	if (fd < 0)
		err(1, "loading a program");
	return fd;
}

static void flood(unsigned int nr, const char *kind)
{
	unsigned int at_once = strcmp(kind, "packs") != 0 ? 1 : PACKS_FULL;
	int first = new_socket() + 1;

	if (!strcmp(kind, "hold"))
		at_once = nr + 1;
	srandom(getpid());
	for (unsigned int i = 1; i <= nr; i++) {
		if (!strcmp(kind, "seccomp"))
			random_seccomp();
		else if (!strcmp(kind, "ebpf"))
			random_program();
		else
			random_socket();
		if (!(i % at_once))
			syscall(SYS_close_range, first, ~0U, 0);
	}
}

static void *join_herd(void *unused)
{
	int fd = new_socket();

	pthread_barrier_wait(&barrier);
	set_filter(fd, 1);
	return NULL;
}

static void herd(unsigned int nr)
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 64 << 10);
	pthread_barrier_init(&barrier, NULL, nr);
	while (nr--)
		if (pthread_create(&thread, &attr, join_herd, NULL))
			errx(1, "cannot start another thread");
	pthread_exit(NULL);
}

static int hold(void)
{
	puts("held");
	fflush(stdout);
	return pause();
}

int main(int argc, char **argv)
{
	unsigned int nr = argc > 2 ? atoi(argv[2]) : 0;
	struct rlimit room = { nr + 64, nr + 64 };
	int fd = new_socket();

	if (!nr)
		errx(2, "usage: filters hold N | churn N LENGTH | herd N | flood N KIND");
	if (setrlimit(RLIMIT_NOFILE, &room) || setuid(NOBODY))
		err(1, "becoming nobody, with room for %u sockets", nr);
	if (!strcmp(argv[1], "herd"))
		herd(nr);
	if (!strcmp(argv[1], "flood") && argc > 3) {
		flood(nr, argv[3]);
		return strcmp(argv[3], "hold") != 0 ? 0 : hold();
	}
	if (!strcmp(argv[1], "churn")) {
		while (nr--) {
			set_filter(fd, argc > 3 ? atoi(argv[3]) : 1);
			usleep(argc > 4 ? atoi(argv[4]) : 0);
		}
		return 0;
	}
	while (nr--)
		set_filter(new_socket(), 1);
	return hold();
}
