/* SPDX-License-Identifier: GPL-2.0 */
/* The ring of a module whose anchor has version 1, which is that of ktext 0.2. */
#ifndef KTEXT_SOURCE_DUMP_VERSION1_H
#define KTEXT_SOURCE_DUMP_VERSION1_H

#include "source/dump/state.h"

/* Appends the record at offset @at of the ring to @out, in the form that today's module gives it. */
bool version1_copy_record(const struct dump *dump, uint64_t at, struct bytes *out);

#endif
