/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The fields of operations, changes, regions, attachments and gaps. The JSON objects and the SQL
 * views are both made from these lists, so a field that is added here appears in both.
 * Names and order are released interfaces: add fields only at the end.
 */
#ifndef KTEXT_MODEL_FIELDS_H
#define KTEXT_MODEL_FIELDS_H

#include "base/json.h"
#include "model/event.h"

#define FIELDS_MAX 34

enum field_type {
	/* These are null if @number is UNKNOWN. */
	FIELD_NUMBER,
	FIELD_BOOLEAN,
	FIELD_ADDR,
	/* These are null if @data is NULL. */
	FIELD_TEXT,
	FIELD_HEX, /* @number bytes at @data */
	FIELD_TASK, /* the pid is @number, and the comm is @data */
	FIELD_CPUS, /* those CPUs, chosen by @number, that the struct op at @data has hit */
};

struct field {
	const char *name;
	enum field_type type;
	uint64_t number;
	const void *data;
};

/* The fields point into the object that they were taken from, and last as long as it does. */
struct fields {
	size_t nr;
	struct field items[FIELDS_MAX];
};

/* What the object itself cannot tell, such as the name of an address, is passed in. */
void op_fields(struct fields *fields, const struct op *op);
void change_fields(struct fields *fields, uint64_t op, uint64_t time_ns,
		   const struct change *change, const char *symbol, const char *module);
void region_fields(struct fields *fields, const struct region *region, bool died_in_gap);
/* Its state is that of time @ns, or for UNKNOWN, its last. */
void attachment_fields(struct fields *fields, const struct attachment *attachment, uint64_t ns);
void gap_fields(struct fields *fields, const struct gap *gap);

bool field_is_null(const struct field *field);
void field_json(struct json *json, const char *key, const struct field *field);
/* Adds them all to the object that the caller has begun. */
void fields_json(struct json *json, const struct fields *fields);

#endif
