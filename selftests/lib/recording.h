/* SPDX-License-Identifier: GPL-2.0 */
/* For tests that write a recording of their own making. */
#ifndef SELFTESTS_RECORDING_H
#define SELFTESTS_RECORDING_H

#include "store/writer.h"

/* A writer whose file has its name at once. */
static inline struct writer *writer_create(const char *path, bool force,
					   const struct store_info *info)
{
	struct writer *writer = writer_new(output_create(path, force), info);

	if (!writer || !writer_publish(writer))
		return writer;
	writer_close(writer, STORE_CUT_SHORT);
	return NULL;
}

#endif
