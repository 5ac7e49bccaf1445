// SPDX-License-Identifier: GPL-2.0
/* Reads /dev/kmsg, which Documentation/ABI/testing/dev-kmsg in the kernel's tree describes. */
#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "source/log/kmsg.h"

#define RECORD_MAX 8192
/* No message is as long as this, and so none has as many lines. */
#define LINES_MAX 2048
#define CALLER_IS_CPU 0x80000000

int kmsg_pass(struct log_tail *tail, struct log_line message, unsigned int facility, char *text)
{
	int err = 0;

	if (!tail->begun && message.number && message.ns > tail->since_ns)
		tail->lost = true;
	tail->begun = true;
	message.number = message.number % (INT64_MAX / LINES_MAX) * LINES_MAX;
	/* What user space writes there never gets facility 0. */
	for (; !err && !facility && text; message.number++) {
		message.text = strsep(&text, "\n");
		err = tail->fn(tail, &message);
	}
	return err;
}

const char *kmsg_take_caller(const char *text, uint32_t *caller)
{
	char *end;

	if ((*text != 'T' && *text != 'C') || !isdigit((unsigned char)text[1]))
		return NULL;
	*caller = strtoul(text + 1, &end, 10) | (*text == 'C' ? CALLER_IS_CPU : 0);
	return end;
}

static void unescape(char *text)
{
	char *to = text;

	while (*text) {
		if (text[0] == '\\' && text[1] == 'x' && isxdigit((unsigned char)text[2]) &&
		    isxdigit((unsigned char)text[3])) {
			*to++ = (char)strtoul((char[]){ text[2], text[3], '\0' }, NULL, 16);
			text += 4;
		} else {
			*to++ = *text++;
		}
	}
	*to = '\0';
}

/* "PRIORITY,NUMBER,MICROSECONDS,FLAG[,caller=T1];TEXT", and then lines about the device. */
static int take_record(struct log_tail *tail, char *record)
{
	char *text = strchr(record, ';'), *at = record;
	struct log_line message = {};
	unsigned int priority;

	if (!text)
		return 0;
	*text++ = '\0';
	priority = strtoul(at, &at, 10);
	message.number = strtoull(at + !!*at, &at, 10);
	message.ns = strtoull(at + !!*at, &at, 10) * 1000;
	at = strstr(at, "caller=");
	if (at)
		kmsg_take_caller(at + strlen("caller="), &message.caller);
	*strchrnul(text, '\n') = '\0';
	unescape(text);
	return kmsg_pass(tail, message, priority >> 3, text);
}

int kmsg_read(struct source *source, struct log_tail *tail)
{
	char record[RECORD_MAX + 1];
	int err = 0;

	if (tail->fd < 0 && !tail->lost)
		tail->fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	while (!err) {
		ssize_t size = read(tail->fd, record, RECORD_MAX);

		if (size > 0) {
			record[size] = '\0';
			err = take_record(tail, record);
		} else if (size < 0 && errno == EAGAIN) {
			break;
		} else if (size < 0 && errno == EPIPE) {
			tail->lost |= tail->begun;
		} else {
			/* A container has no such file, or /dev/null in its place. */
			close(tail->fd);
			tail->fd = -1;
			tail->lost = true;
			break;
		}
	}
	return err;
}
