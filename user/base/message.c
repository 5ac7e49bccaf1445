// SPDX-License-Identifier: GPL-2.0
/* Prints messages in order with standard output, and remembers a write to that which failed. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/message.h"
#include "base/text.h"

/* The latest message. */
static char last[16384];
static int failure;

void msg_print(const char *prefix, const char *format, ...)
{
	int saved_errno = errno;
	va_list args;

	va_start(args, format);
	if (vsnprintf(last, sizeof(last), format, args) >= (int)sizeof(last))
		memcpy(last + sizeof(last) - 4, "...", 4);
	va_end(args);
	/* If both streams go to one place, the message should follow the output before it. */
	stdout_flush();
	fprintf(stderr, "ktextctl: %s", prefix);
	text_put(stderr, last);
	fputc('\n', stderr);
	errno = saved_errno;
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

const char *msg_last(void)
{
	return last;
}

/* Unlike SIG_IGN, a handler is not inherited by a command that we run. */
static void ignore(int signo)
{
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

	signal(SIGPIPE, ignore);
	signal(SIGXFSZ, ignore); /* a write beyond the size limit then fails like any other */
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
