// SPDX-License-Identifier: GPL-2.0
/* Packed changes, against bytes that were worked out from the description of the format. */
#include <stdlib.h>
#include <string.h>

#include "model/event.h"
#include "unit.h"

#define BYTES(text) ((const uint8_t *)(text))
#define NOP BYTES("\x0f\x1f\x44\x00\x00")

static struct bytes room, array, sides;

/* Two calls to 0x1005, a short jump, code over filler, and its wiping. */
static const struct change known[] = {
	{ 0x40, 5, 0, NOP, BYTES("\xe8\xc0\x0f\x00\x00") },
	{ 0x50, 5, 0, NOP, BYTES("\xe8\xb0\x0f\x00\x00") },
	{ 0x4e, 2, 0, BYTES("\x66\x90"), BYTES("\xeb\x07") },
	{ 0x60, 9, KTEXT_CHANGE_DORMANT, BYTES("abcdabcda"), BYTES("a program") },
	{ 0x60, 9, 0, BYTES("a program"), BYTES("wxyzwxyzw") },
};
static const uint8_t known_packed[] = "\x80\x01\x0a\x0f\x1f\x44\x00\x00\xe8\x00\x10\x00\x00"
				      "\x20\x00"
				      "\x03\x04\x66\x90\xeb\x07"
				      "\x24\x13\003abcda program" /* octal, as hex would run on */
				      "\x00\x13\x04wxyza program";

static void expect_changes(const struct packed_batch *packed, const struct change *wanted,
			   size_t nr)
{
	const struct change *found;

	assert_true(batch_unpack(packed, SPAN_ALL, &array, &sides));
	assert_int_equal(NR_ITEMS(array, *found), nr);
	for (found = (const void *)array.data; nr--; found++, wanted++) {
		assert_int_equal(found->addr, wanted->addr);
		assert_int_equal(found->len, wanted->len);
		assert_int_equal(found->flags, wanted->flags);
		assert_memory_equal(found->old, wanted->old, wanted->len);
		assert_memory_equal(found->new, wanted->new, wanted->len);
	}
}

static void test_known_bytes(void **state)
{
	struct packed_batch packed;

	assert_true(batch_pack(&(struct batch){ .changes = known, .nr = 5 }, &packed, &room));
	assert_int_equal(packed.size, sizeof(known_packed) - 1);
	assert_memory_equal(packed.changes, known_packed, packed.size);
	assert_true(packed.span.first == 0x40 && packed.span.last == 0x68);
	expect_changes(&packed, known, 5);
}

static void test_what_is_cut_or_outside_its_span_is_refused(void **state)
{
	struct packed_batch packed = { .span = { 0, 0x40, 0x68 }, .changes = known_packed };

	for (packed.size = 1; packed.size < sizeof(known_packed); packed.size++)
		assert_int_equal(batch_unpack(&packed, SPAN_ALL, &array, &sides),
				 !!memchr("\x0d\x0f\x15\x25\x35", (int)packed.size, 5));
	packed.size--;
	packed.span.last--;
	assert_false(batch_unpack(&packed, SPAN_ALL, &array, &sides));
}

/* The module's shortcut must take exactly the near repeats, and give the same changes. */
static void test_shortcut_for_repeats(void **state)
{
	enum {
		NR = 2000
	};
	static uint8_t bytes[NR * KTEXT_PACKED_MAX(5)];
	struct ktext_packer packer = KTEXT_PACKER(bytes);
	uint64_t addr = 0xffffffff81000000, target = 0;
	static struct change changes[NR];
	static uint64_t both[NR][2];
	unsigned int seed = 1;

	for (size_t i = 0; i < NR; i++) {
		uint64_t distance = rand_r(&seed) % 9000, before = target, *side = both[i];

		addr += distance;
		target = rand_r(&seed) % 8 && i ? target : (uint64_t)rand_r(&seed);
		side[0] = 0x441f0f | (uint64_t)rand_r(&seed) << 40;
		side[1] = 0xe8 | (target - addr) << 8;
		changes[i] = (struct change){ addr, 5, 0, (uint8_t *)side, (uint8_t *)(side + 1) };
		if (ktext_pack_repeat(&packer, addr, side[0], side[1]))
			continue;
		assert_true(target != before || distance >= 8192);
		ktext_pack_site(&packer, addr, 5, 0, side[0], side[1]);
	}
	expect_changes(&(struct packed_batch){ .span = { 0, changes->addr, addr + 4 },
					       .changes = bytes,
					       .size = packer.at - bytes },
		       changes, NR);
}

/* Two functions' pointers and their calls to 0x1000, as ftrace patches them on arm64. */
static void test_repeated_words(void **state)
{
	static const uint64_t both[][2] = {
		{ 7, 8 }, { 0xd503201f, 0x940003bc }, { 7, 8 }, { 0xd503201f, 0x97fffbfc }
	};
	static const uint8_t expected[] = "\x80\x04\x10\7\0\0\0\0\0\0\0\10\0\0\0\0\0\0\0"
					  "\x20\x08\x1f\x20\x03\xd5\xbc\x03\x00\x94"
					  "\xe0\x7b\x11\x08"
					  "\x20\x09\x08";
	const uint64_t addrs[] = { 0x100, 0x110, 0x2000, 0x2010 };
	uint8_t bytes[4 * KTEXT_PACKED_MAX(8)];
	struct ktext_packer packer = KTEXT_PACKER(bytes);
	struct ktext_last_word last[2] = {};
	struct change changes[4];

	for (size_t i = 0; i < 4; i++) {
		changes[i] = (struct change){ addrs[i], i % 2 ? 4 : 8, 0, (const uint8_t *)both[i],
					      (const uint8_t *)&both[i][1] };
		ktext_pack_word(&packer, &last[i % 2], addrs[i], changes[i].len, both[i][0],
				both[i][1]);
	}
	assert_int_equal(packer.at - bytes, sizeof(expected) - 1);
	assert_memory_equal(bytes, expected, sizeof(expected) - 1);
	expect_changes(&(struct packed_batch){ .span = { 0, 0x100, 0x2013 },
					       .changes = bytes,
					       .size = packer.at - bytes },
		       changes, 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_known_bytes),
		cmocka_unit_test(test_what_is_cut_or_outside_its_span_is_refused),
		cmocka_unit_test(test_shortcut_for_repeats),
		cmocka_unit_test(test_repeated_words),
	};

	return run_unit_tests(tests);
}
