// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <inttypes.h>
#include <math.h>

#include "base/json.h"
#include "base/stdout.h"
#include "base/text.h"
#include "base/span.h"

static void put_string(FILE *out, const char *string)
{
	putc_unlocked('"', out);
	while (*string) {
		unsigned char c = *string;
		int len = c < 0x80 ? 1 : text_utf8_len(string);

		if (!len) {
			fprintf(out, "\\\\x%02x", c);
		} else if (c < 0x20 || c == 0x7f) {
			fprintf(out, "\\u%04x", c);
		} else if (c == 0xc2 && (unsigned char)string[1] < 0xa0) {
			/* JSON allows a C1 control, but a terminal would obey it. */
			fprintf(out, "\\u%04x", (unsigned char)string[1]);
		} else {
			if (c == '"' || c == '\\')
				putc_unlocked('\\', out);
			for (int i = 0; i < len; i++)
				putc_unlocked(string[i], out);
		}
		string += len ?: 1;
	}
	putc_unlocked('"', out);
}

static void put_key(struct json *json, const char *key)
{
	if (json->comma)
		putc_unlocked(',', json->out);
	json->comma = true;
	if (key) {
		put_string(json->out, key);
		putc_unlocked(':', json->out);
	}
}

void json_begin(struct json *json, const char *type)
{
	*json = (struct json){ .out = stdout };
	json_object_begin(json, NULL);
	json_string(json, "type", type);
}

int json_end(struct json *json)
{
	json_object_end(json);
	putc_unlocked('\n', json->out);
	return stdout_check();
}

void json_object_begin(struct json *json, const char *key)
{
	json_raw(json, key, "{");
	json->comma = false;
}

void json_object_end(struct json *json)
{
	putc_unlocked('}', json->out);
	json->comma = true;
}

void json_array_begin(struct json *json, const char *key)
{
	json_raw(json, key, "[");
	json->comma = false;
}

void json_array_end(struct json *json)
{
	putc_unlocked(']', json->out);
	json->comma = true;
}

void json_raw(struct json *json, const char *key, const char *text)
{
	put_key(json, key);
	for (; *text; text++)
		putc_unlocked(*text, json->out);
}

void json_null(struct json *json, const char *key)
{
	json_raw(json, key, "null");
}

void json_bool(struct json *json, const char *key, bool value)
{
	json_raw(json, key, value ? "true" : "false");
}

void json_string(struct json *json, const char *key, const char *value)
{
	if (!value) {
		json_null(json, key);
		return;
	}
	put_key(json, key);
	put_string(json->out, value);
}

void json_uint(struct json *json, const char *key, uint64_t value)
{
	char number[TEXT_NUMBER_MAX];

	if (value == UNKNOWN)
		json_null(json, key);
	else
		json_raw(json, key, text_number(number, value));
}

void json_int(struct json *json, const char *key, int64_t value)
{
	if (value >= 0) {
		json_uint(json, key, value);
		return;
	}
	put_key(json, key);
	fprintf(json->out, "%" PRId64, value);
}

void json_double(struct json *json, const char *key, double value, int decimals)
{
	if (!isfinite(value)) {
		json_null(json, key);
		return;
	}
	put_key(json, key);
	fprintf(json->out, "%.*f", decimals, value);
}

void json_addr(struct json *json, const char *key, uint64_t addr)
{
	uint64_t bytes = htobe64(addr);

	if (addr == UNKNOWN) {
		json_null(json, key);
		return;
	}
	json_raw(json, key, "\"0x");
	text_hex(json->out, &bytes, sizeof(bytes));
	putc_unlocked('"', json->out);
}

void json_hex(struct json *json, const char *key, const void *bytes, size_t len)
{
	if (!bytes) {
		json_null(json, key);
		return;
	}
	json_raw(json, key, "\"");
	text_hex(json->out, bytes, len);
	putc_unlocked('"', json->out);
}
