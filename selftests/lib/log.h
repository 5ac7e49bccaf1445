/* SPDX-License-Identifier: GPL-2.0 */
/* What one reader has had from the ring, decoded. Errors are negative errno values. */
#ifndef SELFTESTS_LOG_H
#define SELFTESTS_LOG_H

#include <stdbool.h>

#include "client.h"

/* An absent attribute reads as 0 or "". */
struct op {
	uint64_t id;
	bool began, ended;
	size_t changes; /* received so far */
	uint64_t request, time, duration, key, cross_calls;
	uint32_t cause, action, via, pid, tid, cpu, parent_pid, asker_pid, sites, sync_rounds;
	char subject[256], old_target[128], new_target[128], work[128], cgroup[256];
	char detail[32], comm[32], parent_comm[32], asker_comm[32];
	uint64_t stack[64];
	size_t depth;
	struct ktext_cpus cpus[16];
	size_t cpu_ranges;
};

/* A change, or the birth or death of a mapping. */
struct edit {
	enum ktext_record_type type;
	uint64_t op;
	uint64_t addr;
	uint32_t size;
	uint32_t flags; /* of the change or the region */
	/* A change has both, a birth only @new, a death only @old; NULL if they are lost. */
	uint8_t *old, *new;
};

struct log {
	struct client client;
	uint64_t cursor, received, lost, skipped, missed;
	uint64_t time; /* of the last record */
	bool images; /* set it to fetch the bytes of births and deaths */
	struct op *ops;
	size_t op_count;
	struct edit *edits;
	size_t edit_count;
};

/* The log starts with the next record. Set its cursor to start elsewhere. */
int log_open(struct log *log);
void log_close(struct log *log);
/* Reads up to the head. -EPROTO, with a message, if the stream breaks a rule of the protocol. */
int log_update(struct log *log);
/* Reads up to the head, and forgets all that came before. */
int log_skip(struct log *log);
/* Reads until every operation that has begun has ended, and checks their site counts. */
int log_complete(struct log *log);
/* Likewise, and then until nothing has come for longer than the kernel defers any patch. */
int log_rest(struct log *log);

/* Pointers into a log last until it is next read. */
#define log_for_each_op(op, log) \
	for (struct op *op = (log)->ops; op < (log)->ops + (log)->op_count; op++)
#define log_for_each_edit(edit, log) \
	for (struct edit *edit = (log)->edits; edit < (log)->edits + (log)->edit_count; edit++)

struct op *log_op(const struct log *log, uint64_t id);
/* Whether @op has ended, with that cause and a subject that matches the glob. */
bool op_is(const struct op *op, enum ktext_cause cause, const char *subject);
/* The first such operation, or NULL. */
struct op *log_find(const struct log *log, enum ktext_cause cause, const char *subject);
size_t log_count(const struct log *log, enum ktext_cause cause, const char *subject);
/* Prints those that lack a cause or a subject, and returns their number. */
size_t log_unknown(const struct log *log);

/* The cross-calls that @cpu took, and its KTEXT_CPUS_* in @flags. */
uint32_t op_hits(const struct op *op, unsigned int cpu, unsigned int *flags);
/* As a KTAP diagnostic. */
void op_print(const struct op *op);

#endif
