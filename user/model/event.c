// SPDX-License-Identifier: GPL-2.0
/* Copying, testing and merging of the events that a history is made of. */
#include <string.h>

#include "base/alloc.h"
#include "base/bisect.h"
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
		if (cpus_isolated_hit(&op->cpus[i]))
			return true;
	}
	return false;
}

static void learn(uint64_t *value, uint64_t news)
{
	if (*value == UNKNOWN)
		*value = news;
}

/*
 * A list of regions may show a birth before its BIRTH record has been read. Any
 * other BIRTH of a known region only says that its mapping was rewritten.
 */
static bool is_first_birth(const struct region *region, const struct region *news,
			   uint64_t start_ns)
{
	if (region->born_seq != UNKNOWN)
		return false;
	if (region->born_ns == UNKNOWN)
		return !region->map_size;
	return news->born_ns == region->born_ns && news->born_ns >= start_ns;
}

void region_merge(struct region *region, const struct region *news, uint64_t start_ns)
{
	if (is_first_birth(region, news, start_ns)) {
		region->born_seq = news->born_seq;
		region->born_ns = news->born_ns;
		region->born_op = news->born_op;
	}
	if (news->kind != KTEXT_REGION_OTHER)
		region->kind = news->kind;
	region->flags |= news->flags;
	if (news->size) {
		region->addr = news->addr;
		region->size = news->size;
	}
	if (news->map_size) {
		region->map_addr = news->map_addr;
		region->map_size = news->map_size;
	}
	if (news->name)
		region->name = news->name;
	if (news->object)
		region->object = news->object;
	if (news->origin)
		region->origin = news->origin;
	learn(&region->died_seq, news->died_seq);
	learn(&region->died_ns, news->died_ns);
	learn(&region->died_op, news->died_op);
}

uint64_t region_birth(const struct region *region, const struct gap *gaps, size_t nr)
{
	if (region->born_seq != UNKNOWN || region->born_ns == UNKNOWN)
		return region->born_seq;
	nr = bisect(i, nr, gaps[i].since_ns == UNKNOWN || gaps[i].since_ns <= region->born_ns);
	return nr ? MIN(gap_end(&gaps[nr - 1]) - 1, region->died_seq) : UNKNOWN;
}
