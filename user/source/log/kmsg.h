/* SPDX-License-Identifier: GPL-2.0 */
/* The messages of the kernel's log, as lines. */
#ifndef KTEXT_SOURCE_LOG_KMSG_H
#define KTEXT_SOURCE_LOG_KMSG_H

#include "source/source.h"

/* The operation "log" of the running kernel. */
int kmsg_read(struct source *source, struct log_tail *tail);

/*
 * Passes on each line of @text, which this writes to, if the kernel itself has printed it.
 * @message has the number of the whole message.
 */
int kmsg_pass(struct log_tail *tail, struct log_line message, unsigned int facility, char *text);

/* Reads a caller such as "T161" or "C2", and returns its end, or NULL. */
const char *kmsg_take_caller(const char *text, uint32_t *caller);

#endif
