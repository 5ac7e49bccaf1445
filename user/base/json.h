/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A JSON writer. It gathers its text in memory, because a profiler asks for millions of
 * lines, and stdio would spend more on each than resolving does.
 *
 * @key is one of the program's own words, and is not escaped. It is NULL for an element of
 * an array, for a value that stands alone, and after json_key().
 */
#ifndef KTEXT_BASE_JSON_H
#define KTEXT_BASE_JSON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* Room for any number, any one escaped character, or some punctuation. */
#define JSON_TOKEN_MAX 32

/* For a document other than a line of -j, start with { .out = file }. */
struct json {
	FILE *out;
	bool comma;
	size_t len;
	char buf[1024];
};

/* Passes the text on to the FILE, whose owner checks it for errors. */
void json_flush(struct json *json);

/* One line of -j on standard output. json_end() flushes, and returns stdout_check(). */
void json_begin(struct json *json, const char *type);
int json_end(struct json *json);

void json_object_begin(struct json *json, const char *key);
void json_object_end(struct json *json);
void json_array_begin(struct json *json, const char *key);
void json_array_end(struct json *json);

/* Writes a key that may hold any bytes. */
void json_key(struct json *json, const char *key);

#define json_null(json, key) json_put_null(json_member(json, key))
#define json_bool(json, key, value) json_put_bool(json_member(json, key), value)
/* NULL gives null. Each byte of invalid UTF-8 becomes the four characters \xNN. */
#define json_string(json, key, value) json_put_string(json_member(json, key), value)
/* UNKNOWN gives null. */
#define json_uint(json, key, value) json_put_uint(json_member(json, key), value)
#define json_int(json, key, value) json_put_int(json_member(json, key), value)
/* "0x" and 16 digits. UNKNOWN gives null. */
#define json_addr(json, key, addr) json_put_addr(json_member(json, key), addr)
/* A string of hex digits. NULL gives null. */
void json_hex(struct json *json, const char *key, const void *bytes, size_t len);
/* With @decimals digits after the point. What is not finite gives null. */
void json_double(struct json *json, const char *key, double value, int decimals);
/* @text is valid JSON already. */
void json_raw(struct json *json, const char *key, const char *text);

/*
 * The rest serves the macros above. json_member() writes what comes before a value, and
 * leaves room for a token. It is inline so that a constant key costs only a few stores.
 */
static inline struct json *json_member(struct json *json, const char *key)
{
	size_t len = key ? strlen(key) : 0;
	char *at;

	if (json->len + len + sizeof(",\"\":") + JSON_TOKEN_MAX > sizeof(json->buf))
		json_flush(json);
	at = json->buf + json->len;
	if (json->comma)
		*at++ = ',';
	if (key) {
		*at++ = '"';
		at = mempcpy(mempcpy(at, key, len), "\":", 2);
	}
	json->len = at - json->buf;
	return json;
}

void json_put_null(struct json *json);
void json_put_bool(struct json *json, bool value);
void json_put_string(struct json *json, const char *value);
void json_put_uint(struct json *json, uint64_t value);
void json_put_int(struct json *json, int64_t value);
void json_put_addr(struct json *json, uint64_t addr);

#endif
