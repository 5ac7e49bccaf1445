// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "base/alloc.h"
#include "model/event.h"

static void *append(char **end, const void *bytes, size_t size)
{
	void *start = *end;

	if (!size)
		return NULL;
	*end = mempcpy(start, bytes, size);
	return start;
}

struct op *op_dup(const struct op *op)
{
	struct op copy = *op, *dup;
	const char **strings[] = {
		&copy.subject,	   &copy.old_target, &copy.new_target, &copy.task.comm,
		&copy.parent.comm, &copy.cgroup,     &copy.work,       &copy.asker.comm,
	};
	size_t stack_size = op->nr_stack * sizeof(*op->stack);
	size_t cpus_size = op->nr_cpus * sizeof(*op->cpus);
	size_t size = sizeof(copy) + stack_size + cpus_size;
	char *end;

	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		size += *strings[i] ? strlen(*strings[i]) + 1 : 0;
	dup = xmalloc(size);
	end = (char *)(dup + 1);
	copy.stack = append(&end, op->stack, stack_size);
	copy.cpus = append(&end, op->cpus, cpus_size);
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++) {
		if (*strings[i])
			*strings[i] = append(&end, *strings[i], strlen(*strings[i]) + 1);
	}
	*dup = copy;
	return dup;
}

bool op_hit_isolated(const struct op *op)
{
	for (size_t i = 0; i < op->nr_cpus; i++) {
		if (op->cpus[i].hits && op->cpus[i].count && (op->cpus[i].flags & KTEXT_CPUS_QUIET))
			return true;
	}
	return false;
}
