// SPDX-License-Identifier: GPL-2.0
/*
 * Makes classic BPF filters, as nobody.
 *
 *   filters hold N            keeps N socket filters, says "held", and waits to be killed
 *   filters churn N LENGTH [PAUSE]
 *                             attaches N filters of LENGTH instructions in turn to one socket,
 *                             with PAUSE microseconds after each
 *   filters herd N            N threads each attach one, all at the same moment
 */
#include <err.h>
#include <linux/filter.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#define NOBODY 65534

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

int main(int argc, char **argv)
{
	unsigned int nr = argc > 2 ? atoi(argv[2]) : 0;
	struct rlimit room = { nr + 64, nr + 64 };
	int fd = new_socket();

	if (!nr)
		errx(2, "usage: filters hold N | churn N LENGTH | herd N");
	if (setrlimit(RLIMIT_NOFILE, &room) || setuid(NOBODY))
		err(1, "becoming nobody, with room for %u sockets", nr);
	if (!strcmp(argv[1], "herd"))
		herd(nr);
	if (!strcmp(argv[1], "churn")) {
		while (nr--) {
			set_filter(fd, argc > 3 ? atoi(argv[3]) : 1);
			usleep(argc > 4 ? atoi(argv[4]) : 0);
		}
		return 0;
	}
	while (nr--)
		set_filter(new_socket(), 1);
	puts("held");
	fflush(stdout);
	return pause();
}
