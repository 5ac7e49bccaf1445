// SPDX-License-Identifier: GPL-2.0
/* Sets up standard output, and remembers the first write to it that failed. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/stdout.h"

static int failure;

/* Unlike SIG_IGN, a handler is not inherited by a command that we run. */
static void ignore(int signo)
{
}

static void survive(int signo)
{
	struct sigaction action = { .sa_handler = ignore, .sa_flags = SA_RESTART };

	sigaction(signo, &action, NULL);
}

void stdout_init(void)
{
	static char buffer[65536];
	int fd;

	/*
	 * If a standard stream is closed, fill its place. Otherwise a recording could be
	 * opened under that descriptor, and our messages would be written into it.
	 */
	do {
		fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	} while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);

	survive(SIGPIPE);
	survive(SIGXFSZ);
	setvbuf(stdout, buffer, isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF, sizeof(buffer));
	setvbuf(stderr, NULL, _IOLBF, 0);
}

int stdout_check(void)
{
	if (!failure && ferror_unlocked(stdout)) {
		struct pollfd out = { .fd = STDOUT_FILENO };

		/* stdio does not keep its errno, and later calls may have changed it. */
		failure = errno ? -errno : -EIO;
		if (poll(&out, 1, 0) > 0 && (out.revents & POLLERR))
			failure = -EPIPE;
	}
	return failure;
}

int stdout_flush(void)
{
	fflush(stdout);
	return stdout_check();
}

void stdout_hung_up(void)
{
	failure = failure ?: -EPIPE;
}
