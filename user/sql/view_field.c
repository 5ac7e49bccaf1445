// SPDX-License-Identifier: GPL-2.0
/* A field as an SQL value. */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"
#include "print/op.h"
#include "sql/view.h"

const char *field_declaration(const struct field *field)
{
	switch (field->type) {
	case FIELD_NUMBER:
		return "INTEGER";
	case FIELD_BOOLEAN:
		return TYPE_BOOLEAN;
	case FIELD_TASK:
	case FIELD_CPUS:
		return TYPE_JSON;
	default:
		return "TEXT";
	}
}

/* Returns text to be freed, or NULL without memory. */
static char *print_field(const struct field *field)
{
	struct json json = {};
	size_t size;
	char *text;

	json.out = open_memstream(&text, &size);
	if (!json.out)
		return NULL;
	if (field->type == FIELD_CPUS) {
		op_cpus_json(&json, NULL, field->data, field->number);
	} else {
		json_object_begin(&json, NULL);
		json_uint(&json, "pid", field->number);
		json_string(&json, "comm", field->data);
		json_object_end(&json);
	}
	return fclose(json.out) ? NULL : text;
}

static char *hex_field(const uint8_t *bytes, size_t len)
{
	static const char digits[] = "0123456789abcdef";
	char *text = xcalloc(2 * len + 1, 1);

	for (size_t i = 0; i < len; i++) {
		text[2 * i] = digits[bytes[i] >> 4];
		text[2 * i + 1] = digits[bytes[i] & 0xf];
	}
	return text;
}

void field_give(const struct field *field, sqlite3_context *result)
{
	char *text;

	if (field->type <= FIELD_ADDR ? field->number == UNKNOWN : !field->data)
		return;
	switch (field->type) {
	case FIELD_NUMBER:
	case FIELD_BOOLEAN:
		sqlite3_result_int64(result, (sqlite3_int64)field->number);
		return;
	case FIELD_ADDR:
		/* SQLite's integers are signed; text of one length sorts as addresses do. */
		text = xasprintf("0x%016" PRIx64, field->number);
		break;
	case FIELD_TEXT:
		text = text_utf8(field->data);
		break;
	case FIELD_HEX:
		text = hex_field(field->data, field->number);
		break;
	default:
		text = print_field(field);
	}
	if (text)
		sqlite3_result_text(result, text, -1, free);
	else
		sqlite3_result_error_nomem(result);
}
