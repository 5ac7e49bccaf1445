/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Messages. The function that knows why something failed
 * says so, once, and returns a negative errno or NULL. Its callers pass that on
 * in silence, and the command turns it into STATUS_TROUBLE.
 */
#ifndef KTEXT_BASE_MESSAGE_H
#define KTEXT_BASE_MESSAGE_H

#include <stdbool.h>

#include "base/status.h"

/*
 * Each writes one line to standard error, after "ktextctl: ". The line is made
 * safe for a terminal, so names need no care. %m works, and errno is kept.
 */
void msg_print(const char *prefix, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define msg_error(...) msg_print("", __VA_ARGS__)
#define msg_warn(...) msg_print("warning: ", __VA_ARGS__)
#define msg_note(...) msg_print("", __VA_ARGS__)

/* Calls msg_error() and gives @err, as in: return msg_fail(-EINVAL, "..."); */
#define msg_fail(err, ...) (msg_error(__VA_ARGS__), (err))

const char *msg_last(void);

/*
 * Commands write standard output with stdio, and SIGPIPE does not kill them. One that prints
 * a lot stops once stdout_check() fails, and main() gives the message and the exit status.
 */
void stdout_init(void);

/* Each returns 0, or the negative errno of the first failed write, in silence. */
int stdout_check(void);
int stdout_flush(void);
/* Flushes standard output, and reports and returns the first write to it that failed. */
int stdout_finish(void);

/* Notes that the reader has gone, for a caller that learnt it from poll(). */
void stdout_hung_up(void);

#endif
