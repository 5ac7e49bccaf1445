/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_PRINT_CHANGE_H
#define KTEXT_PRINT_CHANGE_H

#include "select/selection.h"

/* A longer change is a body of code. Only its size is printed, and dis shows the rest. */
#define CHANGE_SITE_MAX 32

/*
 * Finds the place of @change. Unless it is a body of code, this returns 1 and writes its
 * instructions to @old and @new, which have INSN_TEXT_SIZE bytes.
 */
int change_format(const struct selection *selection, const struct batch *batch,
		  const struct change *change, struct location *location, char *old, char *new);

/* Prints a line for @change, which is one of @batch's. Errors are as in store.h. */
int change_print(const struct selection *selection, const struct batch *batch,
		 const struct change *change, bool json);

#endif
