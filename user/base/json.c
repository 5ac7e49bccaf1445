// SPDX-License-Identifier: GPL-2.0
/* Writes JSON into a buffer, which goes to the FILE when it is full or the line ends. */
#include <math.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/message.h"
#include "base/span.h"
#include "base/text.h"

void json_flush(struct json *json)
{
	fwrite_unlocked(json->buf, 1, json->len, json->out);
	json->len = 0;
}

/* Takes the end of the text so far, and returns it, after a flush if @size bytes would not fit. */
static char *make_room(struct json *json, char *at, size_t size)
{
	if (size <= (size_t)(json->buf + sizeof(json->buf) - at))
		return at;
	json->len = at - json->buf;
	json_flush(json);
	return json->buf;
}

static char *end_of(struct json *json)
{
	return json->buf + json->len;
}

static void end_value(struct json *json, const char *end)
{
	json->len = end - json->buf;
	json->comma = true;
}

static void put_char(struct json *json, char c, bool ends_value)
{
	char *at = make_room(json, end_of(json), 1);

	*at = c;
	end_value(json, at + 1);
	json->comma = ends_value;
}

void json_begin(struct json *json, const char *type)
{
	json->out = stdout;
	json->len = 0;
	put_char(json, '{', false);
	json_string(json, "type", type);
}

int json_end(struct json *json)
{
	json_object_end(json);
	put_char(json, '\n', false);
	json_flush(json);
	return stdout_check();
}

void json_object_begin(struct json *json, const char *key)
{
	json_raw(json, key, "{");
	json->comma = false;
}

void json_object_end(struct json *json)
{
	put_char(json, '}', true);
}

void json_array_begin(struct json *json, const char *key)
{
	json_raw(json, key, "[");
	json->comma = false;
}

void json_array_end(struct json *json)
{
	put_char(json, ']', true);
}

void json_key(struct json *json, const char *key)
{
	json_string(json, NULL, key);
	put_char(json, ':', false);
}

void json_raw(struct json *json, const char *key, const char *text)
{
	char *at = end_of(json_member(json, key));

	for (; *text; text++) {
		at = make_room(json, at, 1);
		*at++ = *text;
	}
	end_value(json, at);
}

void json_put_null(struct json *json)
{
	end_value(json, stpcpy(end_of(json), "null"));
}

void json_put_bool(struct json *json, bool value)
{
	end_value(json, stpcpy(end_of(json), value ? "true" : "false"));
}

/* Writes the character at *@string, escaped if it needs that, and moves past it. */
static char *put_escaped(char *at, const char **string)
{
	const unsigned char *s = (const unsigned char *)*string;
	int len = text_utf8_len(*string);

	*string += len ?: 1;
	if (!len)
		return text_hex_digits(stpcpy(at, "\\\\x"), s[0], 2);
	/* JSON allows a C1 control, which is 0xc2 and its code, but a terminal would obey it. */
	if (s[0] < 0x20 || s[0] == 0x7f || (s[0] == 0xc2 && s[1] < 0xa0))
		return text_hex_digits(stpcpy(at, "\\u"), s[len - 1], 4);
	if (s[0] == '"' || s[0] == '\\')
		*at++ = '\\';
	return mempcpy(at, s, len);
}

void json_put_string(struct json *json, const char *value)
{
	static const bool plain[256] = { [' ' ... '!'] = 1, ['#' ... '['] = 1, [']' ... '~'] = 1 };
	char *at;

	if (!value) {
		json_put_null(json);
		return;
	}
	at = end_of(json);
	*at++ = '"';
	while (*value) {
		size_t len = 0;

		while (plain[(unsigned char)value[len]])
			len++;
		len = MIN(len, sizeof(json->buf) - JSON_TOKEN_MAX);
		at = mempcpy(make_room(json, at, len + JSON_TOKEN_MAX), value, len);
		value += len;
		if (*value)
			at = put_escaped(at, &value);
	}
	*at++ = '"';
	end_value(json, at);
}

void json_put_uint(struct json *json, uint64_t value)
{
	if (value == UNKNOWN)
		json_put_null(json);
	else
		end_value(json, text_digits(end_of(json), value, 1));
}

void json_put_int(struct json *json, int64_t value)
{
	char *at = end_of(json);

	if (value < 0)
		*at++ = '-';
	end_value(json, text_digits(at, value < 0 ? -(uint64_t)value : (uint64_t)value, 1));
}

void json_double(struct json *json, const char *key, double value, int decimals)
{
	char *text = xasprintf("%.*f", decimals, value);

	json_raw(json, key, isfinite(value) ? text : "null");
	free(text);
}

void json_put_addr(struct json *json, uint64_t addr)
{
	char *at;

	if (addr == UNKNOWN) {
		json_put_null(json);
		return;
	}
	at = text_hex_digits(stpcpy(end_of(json), "\"0x"), addr, 16);
	*at++ = '"';
	end_value(json, at);
}

void json_hex(struct json *json, const char *key, const void *bytes, size_t len)
{
	char *at;

	if (!bytes) {
		json_null(json, key);
		return;
	}
	at = end_of(json_member(json, key));
	*at++ = '"';
	for (size_t i = 0; i < len; i++)
		at = text_hex_digits(make_room(json, at, JSON_TOKEN_MAX),
				     ((const uint8_t *)bytes)[i], 2);
	*at++ = '"';
	end_value(json, at);
}
