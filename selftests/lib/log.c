// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <wchar.h>

#include "log.h"
#include "system.h"
#include "unpack.h"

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
#define BYTES(member, name) nla_memcpy(op->member, attrs[KTEXT_A_OP_##name], sizeof(op->member))
#define STRING(member, name) \
	nla_memcpy(op->member, attrs[KTEXT_A_OP_##name], sizeof(op->member) - 1)
	struct ktext_op_info info = {};

	nla_memcpy(&info, attrs[KTEXT_A_OP_INFO], sizeof(info));
	*op = (struct op){
		.id = op->id,
		.began = op->began,
		.changes = op->changes,
		.request = info.request,
		.time = info.time,
		.duration = info.duration,
		.key = info.key,
		.cross_calls = info.cross_calls,
		.cause = info.cause,
		.action = info.action,
		.via = info.via,
		.pid = info.pid,
		.tid = info.tid,
		.cpu = info.cpu,
		.parent_pid = info.parent_pid,
		.asker_pid = info.asker_pid,
		.sites = info.sites,
		.sync_rounds = info.sync_rounds,
	};
	STRING(subject, SUBJECT);
	STRING(old_target, OLD_TARGET);
	STRING(new_target, NEW_TARGET);
	STRING(detail, DETAIL);
	STRING(work, WORK);
	STRING(cgroup, CGROUP);
	STRING(comm, COMM);
	STRING(parent_comm, PARENT_COMM);
	STRING(asker_comm, ASKER_COMM);
	op->depth = BYTES(stack, STACK) / sizeof(op->stack[0]);
	op->cpu_ranges = BYTES(cpus, CPUS) / sizeof(op->cpus[0]);
}

static struct ktext_record_info info_of(struct nlattr **record)
{
	struct ktext_record_info info = {};

	nla_memcpy(&info, record[KTEXT_A_RECORD_INFO], sizeof(info));
	return info;
}

static int take_op(struct log *log, struct nlattr **record, bool end)
{
	struct nlattr *nest = record[KTEXT_A_RECORD_OP], *attrs[KTEXT_A_OP_MAX + 1];
	struct op *op = find_or_add_op(log, info_of(record).op);

	if (!op->id || !nest || nla_parse_nested(attrs, KTEXT_A_OP_MAX, nest, NULL))
		return broken(log, "malformed operation");
	if (op->ended || (!end && (op->began || op->changes)))
		return broken(log, "an operation's records are out of order");
	parse_op(op, attrs);
	op->began |= !end;
	op->ended = end;
	return 0;
}

static uint8_t *copy_of(const uint8_t *bytes, size_t len)
{
	return memcpy(must(malloc(len)), bytes, len);
}

static int take_changes(struct log *log, struct nlattr **record, uint64_t earliest)
{
	struct op *op = find_or_add_op(log, info_of(record).op);
	struct nlattr *attr = record[KTEXT_A_RECORD_CHANGES];
	struct ktext_span span = {}, found = { .first = UINT64_MAX };
	struct unpacked change;
	int ret;

	if (!op->id || op->ended || !attr)
		return broken(log, "changes outside an operation");
	unpack_start(&change, nla_data(attr), nla_len(attr));
	while ((ret = unpack_next(&change)) > 0) {
		add_edit(log, (struct edit){ KTEXT_RECORD_CHANGES, op->id, change.addr, change.len,
					     change.flags, copy_of(change.side[0], change.len),
					     copy_of(change.side[1], change.len) });
		found.first = MIN(found.first, change.addr);
		found.last = MAX(found.last, change.addr + change.len - 1);
		found.count++;
	}
	op->changes += found.count;
	nla_memcpy(&span, record[KTEXT_A_RECORD_SPAN], sizeof(span));
	if (ret)
		return broken(log, "malformed change");
	if (span.first != found.first || span.last != found.last || span.count != found.count)
		return broken(log, "SPAN is not that of the changes");
	if (span.since < earliest || span.since > log->time)
		return broken(log, "a run began before the last record, or after its own end");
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
	edit->op = info_of(record).op;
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
	uint64_t before = log->time;
	enum ktext_record_type type;

	if (nla_parse_nested(record, KTEXT_A_RECORD_MAX, nest, NULL))
		return broken(log, "malformed record");
	if (info_of(record).time < log->time)
		return broken(log, "time runs backwards");
	log->time = info_of(record).time;
	type = info_of(record).type;
	switch (type) {
	case KTEXT_RECORD_BEGIN:
	case KTEXT_RECORD_END:
		return take_op(log, record, type == KTEXT_RECORD_END);
	case KTEXT_RECORD_CHANGES:
		return take_changes(log, record, before);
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
