/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps kernel addresses from other users when standard output or standard error is a file that
 * the shell has made. Such a file loses the permissions of its group and of others before the
 * first address goes into it. If its mode cannot be changed, the write fails, with a message.
 */
#ifndef KTEXT_BASE_PRIVATE_H
#define KTEXT_BASE_PRIVATE_H

/* From now on, each looks for addresses in all that is printed to that stream. */
void private_guard_stdout(void);
void private_guard_stderr(void);

/*
 * Makes standard output private at once, for output that bypasses stdio or may spell addresses in
 * any way. Returns 0, or a negative errno after a message.
 */
int private_stdout(void);

#endif
