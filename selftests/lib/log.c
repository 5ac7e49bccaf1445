// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#include "log.h"
#include "system.h"

/* perf_sched_events goes off a second after its last user. */
#define DEFERRAL_US 1500000

static int broken(const struct log *log, const char *rule)
{
	fprintf(stderr, "# record %lu: %s\n", log->cursor, rule);
	return -EPROTO;
}

static void *must(void *allocation)
{
	if (!allocation)
		abort();
	return allocation;
}

/* Doubles @array whenever @count reaches a power of two. */
static void *make_room(void *array, size_t count, size_t size)
{
	return count & (count - 1) ? array : must(reallocarray(array, 2 * count + 1, size));
}

static struct edit *add_edit(struct log *log, struct edit edit)
{
	log->edits = make_room(log->edits, log->edit_count, sizeof(edit));
	log->edits[log->edit_count] = edit;
	return &log->edits[log->edit_count++];
}

struct op *log_op(const struct log *log, uint64_t id)
{
	for (size_t i = log->op_count; i--;)
		if (log->ops[i].id == id)
			return &log->ops[i];
	return NULL;
}

static struct op *find_or_add_op(struct log *log, uint64_t id)
{
	struct op *op = log_op(log, id);

	if (op)
		return op;
	log->ops = make_room(log->ops, log->op_count, sizeof(*op));
	log->ops[log->op_count] = (struct op){ .id = id };
	return &log->ops[log->op_count++];
}

static void parse_op(struct op *op, struct nlattr **attrs)
{
#define NUMBER(member, name) (op->member = attr_value(attrs[KTEXT_A_OP_##name]))
#define BYTES(member, name) nla_memcpy(op->member, attrs[KTEXT_A_OP_##name], sizeof(op->member))
#define STRING(member, name) \
	nla_memcpy(op->member, attrs[KTEXT_A_OP_##name], sizeof(op->member) - 1)
	*op = (struct op){ .id = op->id, .began = op->began, .changes = op->changes };
	NUMBER(request, REQUEST);
	NUMBER(time, TIME);
	NUMBER(duration, DURATION);
	NUMBER(key, KEY);
	NUMBER(cross_calls, CROSS_CALLS);
	NUMBER(cause, CAUSE);
	NUMBER(action, ACTION);
	NUMBER(via, VIA);
	NUMBER(pid, PID);
	NUMBER(tid, TID);
	NUMBER(cpu, CPU);
	NUMBER(parent_pid, PARENT_PID);
	NUMBER(asker_pid, ASKER_PID);
	NUMBER(sites, SITES);
	NUMBER(sync_rounds, SYNC_ROUNDS);
	STRING(subject, SUBJECT);
	STRING(old_target, OLD_TARGET);
	STRING(new_target, NEW_TARGET);
	STRING(work, WORK);
	STRING(cgroup, CGROUP);
	STRING(comm, COMM);
	STRING(parent_comm, PARENT_COMM);
	STRING(asker_comm, ASKER_COMM);
	op->depth = BYTES(stack, STACK) / sizeof(op->stack[0]);
	op->cpu_ranges = BYTES(cpus, CPUS) / sizeof(op->cpus[0]);
}

static int take_op(struct log *log, struct nlattr **record, bool end)
{
	struct nlattr *nest = record[KTEXT_A_RECORD_OP], *attrs[KTEXT_A_OP_MAX + 1];
	struct op *op = find_or_add_op(log, attr_value(record[KTEXT_A_RECORD_OP_ID]));

	if (!op->id || !nest || nla_parse_nested(attrs, KTEXT_A_OP_MAX, nest, NULL))
		return broken(log, "malformed operation");
	if (op->ended || (!end && (op->began || op->changes)))
		return broken(log, "an operation's records are out of order");
	parse_op(op, attrs);
	op->began |= !end;
	op->ended = end;
	return 0;
}

#define FILLER_FLAGS (KTEXT_CHANGE_OLD_FILLER | KTEXT_CHANGE_NEW_FILLER)

/* @flag says that this side is filler, and @offset is where it lies if neither side is. */
static uint8_t *copy_side(const struct ktext_change *change, uint16_t flag, size_t offset)
{
	uint8_t *bytes = must(malloc(change->len));

	if (change->flags & FILLER_FLAGS)
		offset = 4;
	for (size_t i = 0; i < change->len; i++)
		bytes[i] = change->bytes[change->flags & flag ? i % 4 : offset + i];
	return bytes;
}

static int take_changes(struct log *log, struct nlattr **record)
{
	struct op *op = find_or_add_op(log, attr_value(record[KTEXT_A_RECORD_OP_ID]));
	struct nlattr *attr = record[KTEXT_A_RECORD_CHANGES];

	if (!op->id || op->ended || !attr)
		return broken(log, "changes outside an operation");
	for (size_t at = 0, size = nla_len(attr); at < size; op->changes++) {
		const struct ktext_change *change = nla_data(attr) + at;
		struct edit edit = { .type = KTEXT_RECORD_CHANGES, .op = op->id };

		if (size - at < sizeof(*change) || size - at < KTEXT_CHANGE_STRIDE(change) ||
		    !change->len)
			return broken(log, "malformed change");
		edit.addr = change->addr;
		edit.size = change->len;
		edit.flags = change->flags & ~FILLER_FLAGS;
		edit.old = copy_side(change, KTEXT_CHANGE_OLD_FILLER, 0);
		edit.new = copy_side(change, KTEXT_CHANGE_NEW_FILLER, change->len);
		add_edit(log, edit);
		at += KTEXT_CHANGE_STRIDE(change);
	}
	return 0;
}

static int fetch_image(struct nlattr **record, size_t size, uint8_t **bytes)
{
	/* The log's own client holds the reply that is being parsed. */
	struct client client;
	int err = client_open(&client);

	*bytes = must(malloc(size));
	err = err ?: client_image(&client, attr_value(record[KTEXT_A_RECORD_IMAGE]), *bytes, size);
	client_close(&client);
	if (err) {
		free(*bytes);
		*bytes = NULL;
	}
	return err == -ESTALE ? 0 : err;
}

static int take_mapping(struct log *log, struct nlattr **record, enum ktext_record_type type)
{
	struct nlattr *nest = record[KTEXT_A_RECORD_REGION], *attrs[KTEXT_A_REGION_MAX + 1];
	struct edit *edit;
	uint8_t **bytes;

	if (!nest || nla_parse_nested(attrs, KTEXT_A_REGION_MAX, nest, NULL))
		return broken(log, "malformed region");
	if (!attrs[KTEXT_A_REGION_MAP_ADDR])
		return 0;
	edit = add_edit(log, (struct edit){ .type = type });
	edit->op = attr_value(record[KTEXT_A_RECORD_OP_ID]);
	edit->addr = attr_value(attrs[KTEXT_A_REGION_MAP_ADDR]);
	edit->size = attr_value(attrs[KTEXT_A_REGION_MAP_SIZE]);
	edit->flags = attr_value(attrs[KTEXT_A_REGION_FLAGS]);
	bytes = type == KTEXT_RECORD_BIRTH ? &edit->new : &edit->old;
	if (!log->images)
		return 0;
	if (record[KTEXT_A_RECORD_FILL_WORD])
		*bytes = (void *)wmemset(must(malloc(edit->size)),
					 attr_value(record[KTEXT_A_RECORD_FILL_WORD]),
					 edit->size / sizeof(wchar_t));
	if (!record[KTEXT_A_RECORD_IMAGE])
		return 0;
	if (attr_value(record[KTEXT_A_RECORD_IMAGE_SIZE]) != edit->size)
		return broken(log, "an image is not the size of its mapping");
	return fetch_image(record, edit->size, bytes);
}

static int take_record(struct log *log, struct nlattr *nest)
{
	struct nlattr *record[KTEXT_A_RECORD_MAX + 1];
	enum ktext_record_type type;

	if (nla_parse_nested(record, KTEXT_A_RECORD_MAX, nest, NULL))
		return broken(log, "malformed record");
	if (attr_value(record[KTEXT_A_RECORD_TIME]) < log->time)
		return broken(log, "time runs backwards");
	log->time = attr_value(record[KTEXT_A_RECORD_TIME]);
	type = attr_value(record[KTEXT_A_RECORD_TYPE]);
	switch (type) {
	case KTEXT_RECORD_BEGIN:
	case KTEXT_RECORD_END:
		return take_op(log, record, type == KTEXT_RECORD_END);
	case KTEXT_RECORD_CHANGES:
		return take_changes(log, record);
	case KTEXT_RECORD_BIRTH:
	case KTEXT_RECORD_DEATH:
		return take_mapping(log, record, type);
	case KTEXT_RECORD_MISSED:
		log->missed += attr_value(record[KTEXT_A_RECORD_COUNT]);
		return 0;
	default:
		return 0;
	}
}

static int take_reply(struct log *log)
{
	struct nlattr **attrs = log->client.attrs, *attr;
	int rest, err;

	log->lost += attr_value(attrs[KTEXT_A_LOST]);
	log->cursor += attr_value(attrs[KTEXT_A_LOST]);
	if (attr_value(attrs[KTEXT_A_SEQ]) != log->cursor)
		return broken(log, "SEQ is not what was asked for plus LOST");
	client_for_each(attr, &log->client, rest) {
		if (nla_type(attr) == KTEXT_A_SKIPPED ||
		    nla_type(attr) == KTEXT_A_SKIPPED_PROGRAMS) {
			log->skipped += attr_value(attr);
			log->cursor += attr_value(attr);
		}
		if (nla_type(attr) != KTEXT_A_RECORD)
			continue;
		err = take_record(log, attr);
		if (err)
			return err;
		log->cursor++;
		log->received++;
	}
	if (attr_value(attrs[KTEXT_A_CURSOR]) != log->cursor)
		return broken(log, "CURSOR is not SEQ plus the records sent and skipped");
	return 0;
}

int log_update(struct log *log)
{
	uint64_t head = UINT64_MAX;
	int err;

	/* The first head is the goal, or a busy kernel would keep this going. */
	do {
		uint64_t before = log->cursor;

		err = client_read(&log->client, log->cursor) ?: take_reply(log);
		if (!err && head == UINT64_MAX)
			head = attr_value(log->client.attrs[KTEXT_A_HEAD]);
		if (!err && log->cursor == before && before < head)
			err = broken(log, "an empty reply before the head");
	} while (!err && log->cursor < head);
	return err;
}

static bool all_ended(const struct log *log)
{
	log_for_each_op(op, log)
		if (op->began && !op->ended)
			return false;
	return true;
}

int log_complete(struct log *log)
{
	int err, timeout = wait_for((err = log_update(log)) || all_ended(log));

	if (timeout)
		return broken(log, "an operation never ends");
	log_for_each_op(op, log) {
		if (!err && op->began && !log->lost && op->sites != op->changes) {
			op_print(op);
			err = broken(log, "SITES is not the number of changes");
		}
	}
	return err;
}

int log_rest(struct log *log)
{
	uint64_t cursor;
	int err = log_complete(log);

	do {
		cursor = log->cursor;
		usleep(DEFERRAL_US);
		err = err ?: log_complete(log);
	} while (!err && log->cursor != cursor);
	return err;
}

static void forget(struct log *log)
{
	log_for_each_edit(edit, log) {
		free(edit->old);
		free(edit->new);
	}
	log->edit_count = 0;
	log->op_count = 0;
}

int log_skip(struct log *log)
{
	int err = log_update(log);

	forget(log);
	return err;
}

int log_open(struct log *log)
{
	int err;

	*log = (struct log){};
	err = client_open(&log->client) ?: client_status(&log->client);
	log->cursor = attr_value(log->client.attrs[KTEXT_A_HEAD]);
	return err;
}

void log_close(struct log *log)
{
	forget(log);
	free(log->ops);
	free(log->edits);
	client_close(&log->client);
	*log = (struct log){};
}

bool op_is(const struct op *op, enum ktext_cause cause, const char *subject)
{
	return op->ended && op->cause == cause && !fnmatch(subject, op->subject, 0);
}

struct op *log_find(const struct log *log, enum ktext_cause cause, const char *subject)
{
	log_for_each_op(op, log)
		if (op_is(op, cause, subject))
			return op;
	return NULL;
}

size_t log_count(const struct log *log, enum ktext_cause cause, const char *subject)
{
	size_t count = 0;

	log_for_each_op(op, log)
		count += op_is(op, cause, subject);
	return count;
}

size_t log_unknown(const struct log *log)
{
	size_t count = 0;

	log_for_each_op(op, log) {
		if (op->ended && (op->cause == KTEXT_CAUSE_UNKNOWN || !*op->subject)) {
			op_print(op);
			count++;
		}
	}
	return count;
}

uint32_t op_hits(const struct op *op, unsigned int cpu, unsigned int *flags)
{
	for (size_t i = 0; i < op->cpu_ranges; i++) {
		if (cpu - op->cpus[i].first < op->cpus[i].count) {
			*flags = op->cpus[i].flags;
			return op->cpus[i].hits;
		}
	}
	*flags = 0;
	return 0;
}

void op_print(const struct op *op)
{
	fprintf(stderr,
		"# op %lu request %lu: cause %u action %u via %u \"%s\" by %s[%u] work \"%s\" asker %u, %u sites (%zu seen), %u rounds%s\n",
		op->id, op->request, op->cause, op->action, op->via, op->subject, op->comm, op->pid,
		op->work, op->asker_pid, op->sites, op->changes, op->sync_rounds,
		op->ended ? "" : ", not ended");
}
