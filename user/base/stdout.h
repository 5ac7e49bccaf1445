/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Standard output, which commands write with stdio. SIGPIPE is ignored. A
 * command that prints a lot stops once stdout_check() fails; main() gives the
 * message and the exit status.
 */
#ifndef KTEXT_BASE_STDOUT_H
#define KTEXT_BASE_STDOUT_H

void stdout_init(void);

/* Each returns 0, or the negative errno of the first failed write, in silence. */
int stdout_check(void);
int stdout_flush(void);

/* Notes that the reader has gone, for a caller that learnt it from poll(). */
void stdout_hung_up(void);

#endif
