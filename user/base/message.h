/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Messages and exit statuses. The function that knows why something failed
 * says so, once, and returns a negative errno or NULL. Its callers pass that on
 * in silence, and the command turns it into STATUS_TROUBLE.
 */
#ifndef KTEXT_BASE_MESSAGE_H
#define KTEXT_BASE_MESSAGE_H

#include <stdbool.h>

#include "base/status.h"

/* Returns the status to exit with when both apply. From the worst down: 2, 1, 4, 3, 0. */
enum status status_worse(enum status a, enum status b);

/*
 * Each writes one line to standard error, after "ktextctl: ". The line is made
 * safe for a terminal, so names need no care. %m works, and errno is kept.
 */
void msg_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
void msg_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));
void msg_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Calls msg_error() and gives @err, as in: return msg_fail(-EINVAL, "..."); */
#define msg_fail(err, ...) (msg_error(__VA_ARGS__), (err))

/* Flushes standard output, and reports and returns the first write to it that failed. */
int stdout_finish(void);

/* Tests and fuzzers stop the printing, and read the latest message instead. */
void msg_set_quiet(bool quiet);
const char *msg_last(void);

#endif
