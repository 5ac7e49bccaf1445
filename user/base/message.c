// SPDX-License-Identifier: GPL-2.0
/* Prints messages to standard error, escaped and in order with standard output. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/message.h"
#include "base/stdout.h"
#include "base/text.h"

/* The latest message. */
static char last[16384];
static bool silenced;

enum status status_worse(enum status a, enum status b)
{
	static const int rank[] = {
		[STATUS_GAP] = 1,
		[STATUS_CMD_FAILED] = 2,
		[STATUS_CHECK_FAILED] = 3,
		[STATUS_TROUBLE] = 4,
	};

	return rank[a] > rank[b] ? a : b;
}

void msg_print(const char *prefix, const char *format, ...)
{
	int saved_errno = errno;
	va_list args;

	va_start(args, format);
	if (vsnprintf(last, sizeof(last), format, args) >= (int)sizeof(last))
		memcpy(last + sizeof(last) - 4, "...", 4);
	va_end(args);
	if (!silenced) {
		/*
		 * If both streams go to one place, the message should follow the output
		 * before it.
		 */
		stdout_flush();
		fprintf(stderr, "ktextctl: %s", prefix);
		text_put(stderr, last);
		fputc('\n', stderr);
	}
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

void msg_set_quiet(bool quiet)
{
	silenced = quiet;
}

const char *msg_last(void)
{
	return last;
}
