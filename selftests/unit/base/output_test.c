// SPDX-License-Identifier: GPL-2.0
/* Names stay text whatever their bytes, and numbers keep all their digits. */
#include <iconv.h>
#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/message.h"
#include "base/text.h"
#include "model/event.h"
#include "unit.h"

static char printed[16384];

static FILE *capture(void)
{
	return xcheck(fmemopen(printed, sizeof(printed), "w"));
}

static void expect(FILE *out, const char *text)
{
	fclose(out);
	assert_string_equal(printed, text);
}

static bool libc_decodes(iconv_t decoder, char *bytes, size_t len)
{
	uint32_t character;
	char *out = (char *)&character;
	size_t room = sizeof(character);

	return iconv(decoder, &bytes, &len, &out, &room) == 0 && !room;
}

static void test_utf8_agrees_with_iconv(void **state)
{
	static const unsigned char tails[] = { 0x41, 0x80, 0xbf, 0xc0 };
	iconv_t decoder = iconv_open("UTF-32LE", "UTF-8");

	for (int head = 0x0100; head <= 0xffff; head++) {
		for (int tail = 0; tail < 16; tail++) {
			char bytes[5] = { head >> 8, head, tails[tail / 4], tails[tail % 4] };
			int len = 4;

			while (len && !libc_decodes(decoder, bytes, len))
				len--;
			assert_int_equal(text_utf8_len(bytes), len);
		}
	}
	iconv_close(decoder);
}

static void test_terminal_text(void **state)
{
	char *copy = text_utf8("a\n\xc3\xa9\xff\xe2\x82");
	FILE *out = capture();

	assert_string_equal(copy, "a\n\xc3\xa9\\xff\\xe2\\x82");
	free(copy);
	/* An escape, a C1 control, a right-to-left override, and a valid letter. */
	assert_int_equal(text_put(out, "\033[2J\xc2\x9b\xe2\x80\xae\xc3\xa9"), 28);
	expect(out, "\\x1b[2J\\xc2\\x9b\\xe2\\x80\\xae\xc3\xa9");
	out = capture();
	text_pad(out, "\xc3\xa9", 3);
	text_printf(out, "%s|\n", "a\nb");
	expect(out, "\xc3\xa9  a\\x0ab|\n");
}

static void test_json(void **state)
{
	struct json json = { .out = capture() };

	json_key(&json, "s\"");
	json_string(&json, NULL, "\\\n\x7f\xc2\x9b\xc3\xa9\xed\xa0\x80");
	json_flush(&json);
	expect(json.out, "\"s\\\"\":\"\\\\\\u000a\\u007f\\u009b\xc3\xa9\\\\xed\\\\xa0\\\\x80\"");

	json = (struct json){ .out = capture() };
	json_array_begin(&json, NULL);
	json_uint(&json, NULL, 0);
	json_uint(&json, NULL, UINT64_MAX - 1);
	json_uint(&json, NULL, UNKNOWN);
	json_int(&json, NULL, INT64_MIN);
	json_double(&json, NULL, __builtin_inf(), 2);
	json_array_end(&json);
	json_flush(&json);
	expect(json.out, "[0,18446744073709551614,null,-9223372036854775808,null]");

	json = (struct json){ .out = capture() };
	json_object_begin(&json, NULL);
	json_object_begin(&json, "o");
	json_object_end(&json);
	json_addr(&json, "p", 0xffffffff8100000a);
	json_hex(&json, "h", "\x0f\xe9", 2);
	json_object_end(&json);
	json_flush(&json);
	expect(json.out, "{\"o\":{},\"p\":\"0xffffffff8100000a\",\"h\":\"0fe9\"}");
}

/* Each kind of long value, with an escape at every distance from the end of the buffer. */
static void test_json_beyond_its_buffer(void **state)
{
	char plain[3 * sizeof(((struct json *)0)->buf)] = "", hex[2 * sizeof(plain)] = "";

	for (size_t len = 1; len < sizeof(plain); len++) {
		struct json json = { .out = capture() };
		char *value, *expected;

		plain[len - 1] = '3';
		memset(hex, '3', 2 * len);
		value = xasprintf("%s\xff\"", plain);
		json_string(&json, "s", value);
		json_raw(&json, "r", plain);
		json_hex(&json, "h", plain, len);
		json_int(&json, "i", INT64_MIN);
		json_flush(&json);
		expected = xasprintf("\"s\":\"%s\\\\xff\\\"\",\"r\":%s,\"h\":\"%s\",\"i\":%s",
				     plain, plain, hex, "-9223372036854775808");
		expect(json.out, expected);
		free(expected);
		free(value);
	}
}

static void test_quantities(void **state)
{
	char buf[TEXT_NUMBER_MAX];

	assert_string_equal(text_time(buf, 812004112999), "812.004112");
	assert_string_equal(text_duration(buf, 999), "999ns");
	assert_string_equal(text_duration(buf, 410000), "410us");
	assert_string_equal(text_duration(buf, 999600), "1.0ms");
	assert_string_equal(text_duration(buf, 9960000), "10ms");
	assert_string_equal(text_duration(buf, UNKNOWN), "?");
	assert_string_equal(text_size(buf, 131), "131 B");
	assert_string_equal(text_size(buf, 8 << 20), "8.0 MiB");
}

static void test_status_precedence(void **state)
{
	static const int order[] = { 2, 1, 4, 3, 0 };

	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(order); j++)
			assert_int_equal(status_worse(order[i], order[j]), order[i < j ? i : j]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_utf8_agrees_with_iconv),
		cmocka_unit_test(test_terminal_text),
		cmocka_unit_test(test_json),
		cmocka_unit_test(test_json_beyond_its_buffer),
		cmocka_unit_test(test_quantities),
		cmocka_unit_test(test_status_precedence),
	};

	return run_unit_tests(tests);
}
