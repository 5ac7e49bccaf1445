// SPDX-License-Identifier: GPL-2.0
/*
 * race OBJECT
 * Ten processes attach and detach the one program of a BPF object, all at once and three times
 * each. For each attachment it prints the process and the times before and after, as JSON.
 */
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <bpf/libbpf.h>

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static int attach_thrice(const struct bpf_program *program)
{
	for (int i = 0; i < 3; i++) {
		long long before = now_ns();
		struct bpf_link *link = bpf_program__attach(program);

		if (!link)
			return 1;
		dprintf(STDOUT_FILENO, "{\"pid\": %d, \"before\": %lld, \"after\": %lld}\n",
			getpid(), before, now_ns());
		bpf_link__destroy(link);
	}
	return 0;
}

int main(int argc, char **argv)
{
	struct bpf_object *object = argc == 2 ? bpf_object__open(argv[1]) : NULL;
	int status, failed = 0;

	if (!object || bpf_object__load(object))
		return 2;
	for (int i = 0; i < 10; i++)
		if (!fork())
			return attach_thrice(bpf_object__next_program(object, NULL));
	while (wait(&status) > 0)
		failed |= !!status;
	return failed;
}
