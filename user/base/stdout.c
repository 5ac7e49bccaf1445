// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/message.h"
#include "base/stdout.h"

static int failure;

/* Unlike SIG_IGN, a handler is not passed on to CMD. */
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

	/* A recording must not get the number of a closed stream, and our messages with it. */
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

		/* stdio keeps no errno, and other calls may have come since. */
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

int stdout_finish(void)
{
	int err = stdout_flush();

	if (err == -EPIPE)
		msg_error("output cut short: the pipe was closed by its reader");
	else if (err)
		msg_error("cannot write to standard output: %s", strerror(-err));
	return err;
}
