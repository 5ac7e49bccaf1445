/* SPDX-License-Identifier: GPL-2.0 */
/* Output for a person at a terminal. If standard output is none, all of this does nothing. */
#ifndef KTEXT_BASE_TERMINAL_H
#define KTEXT_BASE_TERMINAL_H

#include <stdbool.h>

/*
 * Call it before any output. With @fit, a line that is too wide ends in an ellipsis. With @page,
 * output that is longer than the screen goes to the pager, and quitting that ends the program.
 */
void terminal_start(bool fit, bool page);
/* Waits for the pager. Returns 0, or says that it could not be run and returns -EIO. */
int terminal_finish(void);

/* The columns that a row has to fit in, or INT_MAX. */
int terminal_width(void);

#endif
