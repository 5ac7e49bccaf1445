// SPDX-License-Identifier: GPL-2.0
/* Writes JSON into a buffer, which goes to the FILE when it is full or the line ends. */
#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/span.h"
#include "base/stdout.h"
#include "base/text.h"

/* Room for any number, any one escaped character, or some punctuation. */
#define TOKEN_MAX 32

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

/* Writes what comes before a value, and returns a place with room for a token. */
static inline char *begin_value(struct json *json, const char *key)
{
	size_t len = key ? strlen(key) : 0;
	char *at = make_room(json, json->buf + json->len, len + sizeof(",\"\":") + TOKEN_MAX);

	if (json->comma)
		*at++ = ',';
	if (!key)
		return at;
	*at++ = '"';
	return mempcpy(mempcpy(at, key, len), "\":", 2);
}

static void end_value(struct json *json, const char *end)
{
	json->len = end - json->buf;
	json->comma = true;
}

static void put_char(struct json *json, char c, bool ends_value)
{
	char *at = make_room(json, json->buf + json->len, 1);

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
	char *at = begin_value(json, key);

	for (; *text; text++) {
		at = make_room(json, at, 1);
		*at++ = *text;
	}
	end_value(json, at);
}

void json_null(struct json *json, const char *key)
{
	end_value(json, stpcpy(begin_value(json, key), "null"));
}

void json_bool(struct json *json, const char *key, bool value)
{
	end_value(json, stpcpy(begin_value(json, key), value ? "true" : "false"));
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

void json_string(struct json *json, const char *key, const char *value)
{
	static const bool plain[256] = { [' ' ... '!'] = 1, ['#' ... '['] = 1, [']' ... '~'] = 1 };
	char *at;

	if (!value) {
		json_null(json, key);
		return;
	}
	at = begin_value(json, key);
	*at++ = '"';
	while (*value) {
		size_t len = 0;

		while (plain[(unsigned char)value[len]])
			len++;
		len = MIN(len, sizeof(json->buf) - TOKEN_MAX);
		at = mempcpy(make_room(json, at, len + TOKEN_MAX), value, len);
		value += len;
		if (*value)
			at = put_escaped(at, &value);
	}
	*at++ = '"';
	end_value(json, at);
}

void json_uint(struct json *json, const char *key, uint64_t value)
{
	if (value == UNKNOWN)
		json_null(json, key);
	else
		end_value(json, text_digits(begin_value(json, key), value, 1));
}

void json_int(struct json *json, const char *key, int64_t value)
{
	char *at = begin_value(json, key);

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

void json_addr(struct json *json, const char *key, uint64_t addr)
{
	char *at;

	if (addr == UNKNOWN) {
		json_null(json, key);
		return;
	}
	at = text_hex_digits(stpcpy(begin_value(json, key), "\"0x"), addr, 16);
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
	at = begin_value(json, key);
	*at++ = '"';
	for (size_t i = 0; i < len; i++)
		at = text_hex_digits(make_room(json, at, TOKEN_MAX), ((const uint8_t *)bytes)[i],
				     2);
	*at++ = '"';
	end_value(json, at);
}
