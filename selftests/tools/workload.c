// SPDX-License-Identifier: GPL-2.0
/* The workloads of lib/workload.h as a program. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "lib/system.h"
#include "lib/workload.h"

enum {
	EXIT_USAGE = 2,
	EXIT_SKIP = 4
};

static struct mix mix = { .seed = 1, .jobs = 2 };

static int print_help(void)
{
	fputs("usage: workload list\n"
	      "       workload [-n TIMES] on|off|cycle KIND|all...\n"
	      "       workload [-s SEED] [-j JOBS] [-n STEPS] [-t SECONDS] mix [KIND|all]...\n",
	      stderr);
	return EXIT_USAGE;
}

/*
 * A workload that ends with its process is held by one that stays behind, until
 * somebody connects to its socket.
 */
static int holder_socket(const char *name, bool listening)
{
	struct sockaddr_un addr = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	int err;

	if (fd < 0)
		return -errno;
	snprintf(addr.sun_path + 1, sizeof(addr.sun_path) - 1, "ktext-workload-%s", name);
	if (listening)
		err = bind(fd, (struct sockaddr *)&addr, sizeof(addr)) || listen(fd, 1);
	else
		err = connect(fd, (struct sockaddr *)&addr, sizeof(addr));
	if (!err)
		return fd;
	err = -errno;
	close(fd);
	return err;
}

static int send_result(int fd, int err)
{
	return write(fd, &err, sizeof(err)) == sizeof(err) ? err : -EIO;
}

static int receive_result(int fd)
{
	int err;

	if (read(fd, &err, sizeof(err)) != sizeof(err))
		err = -EIO;
	close(fd);
	return err;
}

static int hold(const char *name, int ready)
{
	int listener = holder_socket(name, true);
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	int peer, err;

	if (listener < 0)
		return send_result(ready, listener == -EADDRINUSE ? 0 : listener);
	err = workload_set(name, true);
	/* Whoever reads the caller's output must not wait for this process. */
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	if (send_result(ready, err))
		return err;
	peer = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	err = workload_set(name, false);
	close(listener);
	return send_result(peer, err);
}

static int set(const struct workload *workload, bool on)
{
	int ready[2];

	if (!(workload->flags & WORKLOAD_HELD))
		return workload_set(workload->name, on);
	if (!on) {
		int fd = holder_socket(workload->name, false);

		if (fd < 0)
			return fd == -ECONNREFUSED ? 0 : fd;
		return receive_result(fd);
	}
	if (pipe2(ready, O_CLOEXEC))
		return -errno;
	if (!fork())
		_exit(!!hold(workload->name, ready[1]));
	close(ready[1]);
	return receive_result(ready[0]);
}

static int apply(const char *verb, const struct workload *workload)
{
	if (!strcmp(verb, "cycle"))
		return workload_cycle(workload->name);
	return set(workload, !strcmp(verb, "on"));
}

/* "all" means all that this kernel has. */
static int apply_named(const char *verb, const char *name)
{
	if (strcmp(name, "all"))
		return apply(verb, workload_find(name));
	for (uint64_t left = workload_all(); left; left &= left - 1) {
		int err = apply(verb, &workloads[__builtin_ctzll(left)]);

		if (err && err != -EOPNOTSUPP)
			return err;
	}
	return 0;
}

static void stop_mix(int signal)
{
	mix_stop(&mix);
}

static int run_mix(void)
{
	int err;

	mix.workloads = mix.workloads ?: workload_all();
	signal(SIGTERM, stop_mix);
	signal(SIGINT, stop_mix);
	err = mix_start(&mix);
	if (err) {
		fprintf(stderr, "workload: cannot start %u jobs: %s\n", mix.jobs, strerror(-err));
		mix_stop(&mix);
	} else {
		puts("started");
		fflush(stdout);
	}
	return mix_wait(&mix) || err;
}

int main(int argc, char **argv)
{
	const char *verb;
	int option, err = 0;

	while ((option = getopt(argc, argv, "s:j:n:t:")) != -1) {
		if (option == 's')
			mix.seed = atoi(optarg);
		else if (option == 'j')
			mix.jobs = atoi(optarg);
		else if (option == 'n')
			mix.steps = atoi(optarg);
		else if (option == 't')
			mix.seconds = atoi(optarg);
		else
			return print_help();
	}
	if (optind == argc)
		return print_help();
	verb = argv[optind++];
	for (int i = optind; i < argc; i++) {
		uint64_t named = strcmp(argv[i], "all") ? workload_bit(argv[i]) : workload_all();

		if (!named) {
			fprintf(stderr, "workload: no kind \"%s\"; see \"workload list\"\n",
				argv[i]);
			return EXIT_USAGE;
		}
		mix.workloads |= named;
	}
	if (!strcmp(verb, "list")) {
		for (const struct workload *workload = workloads; workload->name; workload++)
			printf("%-14s %s\n", workload->name, workload->summary);
		return 0;
	}
	if (!strcmp(verb, "mix"))
		return run_mix();
	if (optind == argc || (strcmp(verb, "on") && strcmp(verb, "off") && strcmp(verb, "cycle")))
		return print_help();
	for (unsigned long round = 0; !err && round < (mix.steps ?: 1); round++)
		for (int i = optind; !err && i < argc; i++)
			err = apply_named(verb, argv[i]);
	return err == -EOPNOTSUPP ? EXIT_SKIP : !!err;
}
