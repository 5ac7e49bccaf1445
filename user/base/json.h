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
void json_null(struct json *json, const char *key);
void json_bool(struct json *json, const char *key, bool value);
/* NULL gives null. Each byte of invalid UTF-8 becomes the four characters \xNN. */
void json_string(struct json *json, const char *key, const char *value);
/* UNKNOWN gives null. */
void json_uint(struct json *json, const char *key, uint64_t value);
void json_int(struct json *json, const char *key, int64_t value);
/* With @decimals digits after the point. What is not finite gives null. */
void json_double(struct json *json, const char *key, double value, int decimals);
/* "0x" and 16 digits. UNKNOWN gives null. */
void json_addr(struct json *json, const char *key, uint64_t addr);
/* A string of hex digits. NULL gives null. */
void json_hex(struct json *json, const char *key, const void *bytes, size_t len);
/* @text is valid JSON already. */
void json_raw(struct json *json, const char *key, const char *text);

#endif
