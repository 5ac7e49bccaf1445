// SPDX-License-Identifier: GPL-2.0
/* What is predicted for the series of kernels that no guest of the suite runs. */
#include "arch/boot.h"
#include "base/alloc.h"
#include "unit.h"

#define BASE 0xffffffff81000000
#define SITE_SIZE 16
#define NOPS14 "\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90"
#define TRAPS12 "\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc"
#define ENDBR "\xf3\x0f\x1e\xfa"

struct __attribute__((packed)) file {
	uint8_t site[SITE_SIZE], endbr[4];
	struct __attribute__((packed)) {
		int32_t site, replacement;
		uint32_t feature;
		uint8_t len, size;
	} alternative;
	int32_t seal;
};

static uint64_t no_symbol(struct boot_kernel *kernel, const char *name)
{
	return 0;
}

static uint64_t no_feature(struct boot_kernel *kernel, const char *name, uint32_t index)
{
	return 0;
}

static void add_table(struct boot_object *object, const char *name, size_t offset, size_t size)
{
	*array_push(object->tables, object->nr_tables) = (struct boot_part){ BASE + offset, size,
									     NULL, xstrdup(name) };
}

/* Boots a file with a jump over NOPs and an ENDBR. Returns a bit for each that is only allowed. */
static size_t boot(const char *release, const char *predicted, const char *found)
{
	const int32_t table = offsetof(struct file, alternative),
		      seal = offsetof(struct file, seal);
	struct file file = {
		"\xeb\x0e" NOPS14, ENDBR, { -table, 0, 1, SITE_SIZE }, SITE_SIZE - seal
	};
	struct boot_object object = {};
	struct boot_kernel kernel = { release, &object, no_symbol, no_feature };
	uint8_t *bytes = xmemdup(&file, sizeof(file));
	size_t allowed = 0;

	object = (struct boot_object){ &kernel, .text = { BASE, table, bytes },
				       .found = (const uint8_t *)found, .by = xcalloc(table, 1) };
	*array_push(object.memory, object.nr_memory) = (struct boot_part){ BASE, sizeof(file),
									   bytes };
	add_table(&object, ".altinstructions", table, sizeof(file.alternative));
	add_table(&object, ".ibt_endbr_seal", seal, sizeof(file.seal));
	arch_named("x86_64")->boot->patch(&object);
	assert_memory_equal(bytes, predicted, table);
	for (size_t i = 0; i < object.nr_legal; i++)
		allowed |= object.legal[i].addr == BASE ? 1 : 2;
	boot_object_free(&object);
	return allowed;
}

/* What optimize_nops() and poison_endbr() write in each series. */
static const char in_6_6[] = "\xeb\x0e\xcc\xcc" TRAPS12 "\x66\x0f\x1f\x00";
static const char in_6_14[] = "\xeb\x0e\xeb\x0c" TRAPS12 "\x66\x0f\x1f\x00";
static const char in_6_18[] = "\xeb\x0e\xeb\x0c" TRAPS12 "\x0f\x1f\x40\xd6";

static void each_series_has_its_forms(void **state)
{
	assert_int_equal(boot("6.6.100", in_6_6, in_6_6), 0);
	assert_int_equal(boot("6.8.0-90-generic", in_6_6, in_6_6), 0);
	assert_int_equal(boot("6.14.0", in_6_14, in_6_14), 0);
	assert_int_equal(boot("6.18.3", in_6_18, in_6_18), 0);
}

static void a_backport_is_allowed_and_damage_is_not(void **state)
{
	assert_int_equal(boot("6.6.100", in_6_6, in_6_18), 3);
	assert_int_equal(boot("6.18.3", in_6_18, in_6_6), 3);
	assert_int_equal(boot("6.6.100", in_6_6, "\xeb\x0d\xcc\xcc" TRAPS12 "\x66\x0f\x1f\x00"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_series_has_its_forms),
		cmocka_unit_test(a_backport_is_allowed_and_damage_is_not),
	};

	return run_unit_tests(tests);
}
