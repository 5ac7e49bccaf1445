/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_FUZZ_H
#define KTEXT_FUZZ_H

#include <assert.h>
#include <string.h>

#include "base/alloc.h"
#include "base/message.h"
#include "model/event.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Reads every byte, so that the sanitizer sees a range that is not all there. */
static inline void touch(const void *data, size_t size)
{
	if (size)
		free(xmemdup(data, size));
}

static inline void touch_string(const char *string)
{
	free(xstrdup(string));
}

static inline void touch_op(const struct op *op)
{
	const char *const strings[] = { op->subject,   op->old_target,	op->new_target,
					op->task.comm, op->parent.comm, op->asker.comm,
					op->cgroup,    op->work,	op->name,
					op->function,  op->detail,	op->owner };

	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		touch_string(strings[i]);
	touch(op->stack, op->nr_stack * sizeof(*op->stack));
	touch(op->cpus, op->nr_cpus * sizeof(*op->cpus));
}

static inline void touch_attachment(const struct attachment *attachment)
{
	touch_string(attachment->target);
	touch_string(attachment->handler);
	touch_string(attachment->module);
	touch_string(attachment->task.comm);
	touch(attachment->addrs, attachment->nr_addrs * sizeof(*attachment->addrs));
}

static inline void touch_batch(const struct batch *batch)
{
	for (size_t i = 0; i < batch->nr; i++) {
		touch(batch->changes[i].old, batch->changes[i].len);
		touch(batch->changes[i].new, batch->changes[i].len);
	}
}

/* To be freed. */
static inline char *input_string(const uint8_t *data, size_t size)
{
	return memcpy(xcalloc(size + 1, 1), data, size);
}

#endif
