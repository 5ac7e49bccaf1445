// SPDX-License-Identifier: GPL-2.0
/* Lists the fields of each kind of object, and writes fields as JSON. */
#include "model/event.h"
#include "model/fields.h"
#include "model/subject.h"

/* The number of a FIELD_CPUS is one of these, or else a flag that the CPUs must have. */
#define CPUS_CALLED 0x10000
#define CPUS_FLUSHED 0x20000

static void add(struct fields *fields, const char *name, enum field_type type, uint64_t number,
		const void *data)
{
	fields->items[fields->nr++] = (struct field){ name, type, number, data };
}

static void add_number(struct fields *fields, const char *name, uint64_t value)
{
	add(fields, name, FIELD_NUMBER, value, NULL);
}

static void add_text(struct fields *fields, const char *name, const char *text)
{
	add(fields, name, FIELD_TEXT, 0, text);
}

void op_fields(struct fields *fields, const struct op *op)
{
	const struct op *ended = op->ended ? op : NULL;

	fields->nr = 0;
	add_number(fields, "id", op->id);
	add_number(fields, "request", op->request);
	add_number(fields, "time_ns", op->time_ns);
	add_number(fields, "duration_ns", ended ? op->duration_ns : UNKNOWN);
	add_text(fields, "cause", cause_name(op->cause));
	add_text(fields, "subject", op->subject);
	add_text(fields, "action", action_name(op->action));
	add_text(fields, "via", via_name(op->via));
	add_number(fields, "pid", op->task.comm ? op->task.pid : UNKNOWN);
	add_number(fields, "tid", op->task.comm ? op->tid : UNKNOWN);
	add_text(fields, "comm", op->task.comm);
	add_number(fields, "cpu", op->cpu);
	add_text(fields, "work", op->work);
	add(fields, "asker", FIELD_TASK, op->asker.pid, op->asker.comm);
	add_number(fields, "sites", ended ? op->sites : UNKNOWN);
	add_number(fields, "sync_rounds", ended ? op->sync_rounds : UNKNOWN);
	add_number(fields, "cross_calls", ended ? op->cross_calls : UNKNOWN);
	add_text(fields, "old_target", op->old_target);
	add_text(fields, "new_target", op->new_target);
	add_number(fields, "ppid", op->parent.comm ? op->parent.pid : UNKNOWN);
	add_text(fields, "parent_comm", op->parent.comm);
	add_text(fields, "cgroup", op->cgroup);
	add(fields, "cpus", FIELD_CPUS, CPUS_CALLED, ended);
	add(fields, "isolated_cpus", FIELD_CPUS, KTEXT_CPUS_ISOLATED, ended);
	add(fields, "nohz_full_cpus", FIELD_CPUS, KTEXT_CPUS_NOHZ_FULL, ended);
	add_text(fields, "detail", op->detail);
	add_text(fields, "owner", op->owner);
	add_number(fields, "tlb_flushes", op->counts_flushes ? op->tlb_flushes : UNKNOWN);
	add(fields, "flushed_cpus", FIELD_CPUS, CPUS_FLUSHED, op->counts_flushes ? op : NULL);
	add_number(fields, "wall_ns", op->wall_ns ?: UNKNOWN);
	add_number(fields, "log_ns", op->log_ns ?: UNKNOWN);
	add_text(fields, "subject_kind", subject_kind_name(op->subject_kind));
	add_text(fields, "subject_name", op_name(op));
	add_text(fields, "function", op->function);
}

void change_fields(struct fields *fields, uint64_t op, uint64_t time_ns,
		   const struct change *change, const char *symbol, const char *module)
{
	fields->nr = 0;
	add_number(fields, "op", op);
	add_number(fields, "time_ns", time_ns);
	add(fields, "addr", FIELD_ADDR, change->addr, NULL);
	add_text(fields, "symbol", symbol);
	add_text(fields, "module", module);
	add(fields, "old", FIELD_HEX, change->len, change->old);
	add(fields, "new", FIELD_HEX, change->len, change->new);
}

void region_fields(struct fields *fields, const struct region *region, bool died_in_gap)
{
	fields->nr = 0;
	add_number(fields, "id", region->id);
	add(fields, "addr", FIELD_ADDR, region->addr, NULL);
	add_number(fields, "size", region->size);
	add_text(fields, "kind", kind_name(region->kind));
	add_text(fields, "name", region->name);
	add(fields, "container", FIELD_BOOLEAN, !!(region->flags & KTEXT_REGION_CONTAINER), NULL);
	add(fields, "init", FIELD_BOOLEAN, !!(region->flags & KTEXT_REGION_INIT), NULL);
	add(fields, "origin", FIELD_ADDR, region->origin ?: UNKNOWN, NULL);
	add_number(fields, "born_ns", region->born_ns);
	add_number(fields, "born_op", region->born_op ?: UNKNOWN);
	add_number(fields, "died_ns", region->died_ns);
	add_number(fields, "died_op", region->died_op ?: UNKNOWN);
	add(fields, "died_in_gap", FIELD_BOOLEAN, died_in_gap, NULL);
	add(fields, "untracked", FIELD_BOOLEAN, !!(region->flags & KTEXT_REGION_UNTRACKED), NULL);
}

void attachment_fields(struct fields *fields, const struct attachment *attachment, uint64_t ns)
{
	bool everywhere = attachment->flags & KTEXT_ATTACHED_EVERYWHERE;
	bool single = !everywhere && attachment->count == 1 && attachment->nr_addrs;

	fields->nr = 0;
	add_number(fields, "id", attachment->id);
	add_text(fields, "kind", attachment_kind_name(attachment->kind));
	add_text(fields, "target", attachment->target);
	add(fields, "addr", FIELD_ADDR, single ? attachment->addrs[0] : UNKNOWN, NULL);
	add_text(fields, "handler", attachment->handler);
	add_text(fields, "module", attachment->module);
	add_number(fields, "since_ns", attachment->since_ns);
	add_number(fields, "until_ns", attachment->until_ns);
	add_number(fields, "op", attachment->op);
	add_number(fields, "pid", attachment->task.comm ? attachment->task.pid : UNKNOWN);
	add_text(fields, "comm", attachment->task.comm);
	add_number(fields, "sites", everywhere ? UNKNOWN : attachment->count);
	add(fields, "own", FIELD_BOOLEAN, !!(attachment->flags & KTEXT_ATTACHED_OWN), NULL);
	add(fields, "came_unseen", FIELD_BOOLEAN,
	    !!(attachment->flags & KTEXT_ATTACHED_CAME_UNSEEN), NULL);
	add(fields, "went_unseen", FIELD_BOOLEAN,
	    !!(attachment->flags & KTEXT_ATTACHED_WENT_UNSEEN), NULL);
	add_text(fields, "state", attachment_state_name(attachment_state(attachment, ns)));
	add_number(fields, "program", attachment->program ?: UNKNOWN);
}

void gap_fields(struct fields *fields, const struct gap *gap)
{
	fields->nr = 0;
	add_number(fields, "lost", gap->lost);
	add_number(fields, "first_seq", gap->first_seq);
	add_number(fields, "since_ns", gap->since_ns);
	add_number(fields, "until_ns", gap->until_ns);
	add(fields, "missed", FIELD_BOOLEAN, gap->missed, NULL);
	add_text(fields, "kind", gap_kind_name(gap));
}

bool field_is_null(const struct field *field)
{
	return field->type < FIELD_TEXT ? field->number == UNKNOWN : !field->data;
}

static void cpus_json(struct json *json, const char *key, const struct op *op, unsigned int which)
{
	unsigned int flags = which & CPUS_LEFT_ALONE;
	struct op part = { .cpus = op->cpus, .flushed_cpus = op->flushed_cpus };

	part.nr_cpus = which == CPUS_FLUSHED ? 0 : op->nr_cpus;
	part.nr_flushed_cpus = which == CPUS_CALLED ? 0 : op->nr_flushed_cpus;
	json_array_begin(json, key);
	for (uint64_t cpu = 0; (cpu = op_next_cpu(&part, cpu, flags)) != UNKNOWN; cpu++)
		json_uint(json, NULL, cpu);
	json_array_end(json);
}

void field_json(struct json *json, const char *key, const struct field *field)
{
	if (field_is_null(field)) {
		json_null(json, key);
		return;
	}
	switch (field->type) {
	case FIELD_NUMBER:
		json_uint(json, key, field->number);
		break;
	case FIELD_BOOLEAN:
		json_bool(json, key, field->number);
		break;
	case FIELD_ADDR:
		json_addr(json, key, field->number);
		break;
	case FIELD_TEXT:
		json_string(json, key, field->data);
		break;
	case FIELD_HEX:
		json_hex(json, key, field->data, field->number);
		break;
	case FIELD_TASK:
		json_object_begin(json, key);
		json_uint(json, "pid", field->number);
		json_string(json, "comm", field->data);
		json_object_end(json);
		break;
	case FIELD_CPUS:
		cpus_json(json, key, field->data, field->number);
		break;
	}
}

void fields_json(struct json *json, const struct fields *fields)
{
	for (size_t i = 0; i < fields->nr; i++)
		field_json(json, fields->items[i].name, &fields->items[i]);
}
