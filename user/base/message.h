/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Messages and exit statuses. The function that knows why something failed
 * says so, once, and returns a negative errno or NULL. Its callers pass that on
 * in silence, and the command turns it into STATUS_TROUBLE.
 */
#ifndef KTEXT_BASE_MESSAGE_H
#define KTEXT_BASE_MESSAGE_H

#include <stdbool.h>

enum status {
	STATUS_OK = 0,
	STATUS_CHECK_FAILED = 1,
	STATUS_TROUBLE = 2,
	STATUS_GAP = 3, /* cannot tell, because a gap touches the answer */
	STATUS_CMD_FAILED = 4,
};

/* The one to exit with when both apply: 2, 1, 4, 3, 0. */
enum status status_worse(enum status a, enum status b);

/*
 * Each writes one line to standard error, after "ktextctl: ". The line is made
 * safe for a terminal, so names need no care. %m works, and errno is kept.
 */
void msg_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
void msg_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));
void msg_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* msg_error(), which then returns @err: return msg_fail(-EINVAL, "..."); */
#define msg_fail(err, ...) (msg_error(__VA_ARGS__), (err))

/* For tests and fuzzers: stops the printing, and gives the latest message. */
void msg_set_quiet(bool quiet);
const char *msg_last(void);

#endif
