/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_PRINT_CHANGE_H
#define KTEXT_PRINT_CHANGE_H

#include "select/selection.h"

/* Prints a line for @change, which is one of @batch's. Errors are as in store.h. */
int change_print(const struct selection *selection, const struct batch *batch,
		 const struct change *change, bool json);

#endif
