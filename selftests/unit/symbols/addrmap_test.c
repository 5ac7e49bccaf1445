// SPDX-License-Identifier: GPL-2.0
/* The address map as a follower of the stream uses it, and its index against a plain search. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "symbols/addr_spec.h"
#include "unit.h"

#define BASE 0xffffffffc0000000ULL

static struct region region(uint64_t id, uint64_t addr, uint32_t size, uint64_t born, uint64_t died)
{
	return (struct region){
		.id = id,
		.kind = KTEXT_REGION_MODULE,
		.addr = addr,
		.size = size,
		.name = "mod",
		.object = id,
		.born_seq = born,
		.born_ns = born,
		.died_seq = died,
		.died_ns = died,
	};
}

static void add(struct addrmap *map, struct region news)
{
	addrmap_add_region(map, &news);
}

static int add_entry(struct addrmap *map, uint64_t object, uint16_t size, const char *name)
{
	struct ktext_name *entry = xcalloc(1, 24);
	int err;

	*entry = (struct ktext_name){ { size, KTEXT_ENTRY_TEXT, 0 }, 0, BASE };
	memcpy(entry->name, name, strnlen(name, 8));
	err = addrmap_add_table(map, &(struct table){ object, 0, entry, 24 });
	free(entry);
	return err;
}

static int load(void *calls, struct addrmap *map, uint64_t object, enum ktext_table table)
{
	++*(int *)calls;
	return object == 9 ? -EIO : add_entry(map, object, 24, "func");
}

static void tables_load_once_and_go_with_their_regions(void **state)
{
	int calls = 0;
	struct addrmap *map = addrmap_new(arch_named(NULL), load, &calls);
	char text[LOCATION_TEXT_MAX];
	struct location location;
	size_t nr;

	add(map, region(2, BASE, 64, 10, UNKNOWN));
	assert_non_null(addrmap_owner(map, BASE, 11));
	assert_int_equal(calls, 0);
	assert_true(location_find(map, BASE + 0x1f, 11, &location));
	assert_true(location_find(map, BASE + 0x1f, 12, &location));
	assert_string_equal(location_text(&location, text), "func+0x1f");
	assert_int_equal(calls, 1);

	add(map, region(2, BASE, 64, UNKNOWN, 20));
	addrmap_forget(map, 20);
	assert_null(addrmap_owner(map, BASE, 10));
	assert_non_null(addrmap_owner(map, BASE, 20));
	assert_null(addrmap_owner(map, BASE, 21));
	addrmap_forget(map, 21);
	nr = map->regions.nr;
	assert_int_equal(nr, 0);
	addrmap_symtab(map, 2, KTEXT_TABLE_SYMBOLS);
	assert_int_equal(calls, 2);

	add(map, region(9, BASE, 64, 30, UNKNOWN));
	assert_int_equal(map->error, 0);
	assert_true(location_find(map, BASE, 31, &location));
	assert_null(location.symbol);
	assert_int_equal(map->error, -EIO);
	addrmap_free(map);
}

static void damaged_entries_are_refused_and_repeats_merged(void **state)
{
	struct addrmap *map = addrmap_new(arch_named(NULL), NULL, NULL);
	size_t nr;

	assert_int_equal(add_entry(map, 1, 0, "a"), -EBADMSG);
	assert_int_equal(add_entry(map, 1, 20, "a"), -EBADMSG);
	assert_int_equal(add_entry(map, 1, 32, "a"), -EBADMSG);
	assert_int_equal(add_entry(map, 1, 24, "no_ending"), -EBADMSG);
	for (int i = 0; i < 4; i++)
		assert_int_equal(add_entry(map, 1, 24, i % 2 ? "alias" : "best"), 0);
	assert_string_equal(symtab_symbols(addrmap_symtab(map, 1, 0), &nr)->name, "best");
	assert_int_equal(nr, 2);

	/* Enough searches to bring in the hash. */
	for (int i = 0; i < 8; i++) {
		assert_non_null(symtab_named(addrmap_symtab(map, 1, 0), "alias", NULL));
		assert_null(symtab_named(addrmap_symtab(map, 1, 0), "alia", NULL));
	}
	addrmap_free(map);
}

static void add_section(struct addrmap *map, const char *name, uint64_t addr)
{
	struct ktext_name *entry = xcalloc(1, 24);

	*entry = (struct ktext_name){ { 24, KTEXT_ENTRY_SECTION, 0 }, 0, addr };
	memcpy(entry->name, name, strnlen(name, 7));
	assert_int_equal(addrmap_add_table(map, &(struct table){ 1, 0, entry, 24 }), 0);
	free(entry);
}

static void stubs_are_named_after_their_section(void **state)
{
	struct addrmap *map = addrmap_new(arch_named("arm64"), NULL, NULL);
	char text[LOCATION_TEXT_MAX];
	struct location location;
	struct addr_spec spec;

	add(map, region(1, BASE, 0x100, 10, UNKNOWN));
	assert_int_equal(add_entry(map, 1, 24, "func"), 0);
	add_section(map, ".text", BASE);
	add_section(map, ".other", BASE + 0x80);
	add_section(map, ".plt", BASE + 0x40);
	location_find(map, BASE + 0x4c, 11, &location);
	assert_string_equal(location_text(&location, text), ".plt+0xc");
	assert_int_equal(location.size, 0x40);
	location_find(map, BASE + 0x3c, 11, &location);
	assert_string_equal(location_text(&location, text), "func+0x3c");

	/* The size that an oops gives a module's last function takes in the stubs. */
	location_find(map, BASE, 11, &location);
	location.size = 0x40;
	assert_null(addr_parse("func+0x4/0x100 [mod]", &spec));
	assert_true(addr_fits(map, &spec, &location));
	assert_null(addr_parse("func+0x4/0x48 [mod]", &spec));
	assert_false(addr_fits(map, &spec, &location));
	addrmap_free(map);
}

static void a_prefix_belongs_to_the_function_after_it(void **state)
{
	struct addrmap *map = addrmap_new(arch_named("arm64"), NULL, NULL);
	char text[LOCATION_TEXT_MAX];
	struct location location;

	add(map, region(1, BASE - 0x40, 0x100, 10, UNKNOWN));
	assert_int_equal(add_entry(map, 1, 24, "func"), 0);
	location_of_change(map, BASE - 8, 8, 11, &location);
	assert_string_equal(location_text(&location, text), "func-0x8");
	location_of_change(map, BASE - 4, 4, 11, &location);
	assert_null(location.symbol);
	location_of_change(map, BASE + 8, 8, 11, &location);
	assert_string_equal(location_text(&location, text), "func+0x8");
	addrmap_free(map);
}

static void the_index_agrees_with_a_plain_search(void **state)
{
	struct addrmap *map = addrmap_new(arch_named(NULL), NULL, NULL);
	unsigned short seed[3] = { 1 };
	struct region all[400];

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		uint64_t addr = BASE + 16 * (nrand48(seed) % 32), born = nrand48(seed) % 1000;
		uint32_t size = 16 << nrand48(seed) % 4;

		all[i] = region(i + 1, addr, size, born, born + nrand48(seed) % 60);
		add(map, all[i]);
	}
	for (int round = 0; round < 20000; round++) {
		uint64_t addr = BASE - 8 + nrand48(seed) % 700, seq = nrand48(seed) % 1100;
		const struct region *best = NULL, *found = addrmap_owner(map, addr, seq);

		for (const struct region *r = all; r < all + ARRAY_SIZE(all); r++)
			if (addr - r->addr < r->size && r->born_seq < seq && seq <= r->died_seq &&
			    (!best || r->size <= best->size))
				best = r;
		assert_int_equal(found ? found->id : 0, best ? best->id : 0);
	}
	addrmap_free(map);
}

static void a_region_inside_vmlinux_is_not_passed_over(void **state)
{
	struct addrmap *map = addrmap_new(arch_named(NULL), NULL, NULL);
	struct region kernel = region(1, BASE, 4096, UNKNOWN, UNKNOWN);

	kernel.kind = KTEXT_REGION_VMLINUX;
	add(map, kernel);
	assert_int_equal(addrmap_owner(map, BASE + 64, 15)->id, 1);
	add(map, region(2, BASE + 64, 16, 10, 20));
	assert_int_equal(addrmap_owner(map, BASE, 15)->id, 1);
	assert_int_equal(addrmap_owner(map, BASE + 64, 15)->id, 2);
	addrmap_free(map);
}

static void addresses_are_parsed_strictly(void **state)
{
	static const char *const bad[] = {
		"",
		"0x",
		"0x1g",
		"0x11111111111111111",
		"81000000",
		"f+",
		"f+0x1/",
		"f [",
		"f []",
		"f g",
		"+5",
		"[<ffffffff81000000",
		"f+99999999999999999999",
	};
	char name[ADDR_NAME_MAX + 1] = "";
	struct addr_spec spec;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		if (!addr_parse(bad[i], &spec))
			fail_msg("'%s' was taken", bad[i]);

	assert_null(addr_parse("deadbeef", &spec));
	assert_string_equal(spec.name, "deadbeef");
	assert_null(addr_parse("[<0>] f.cold+0X5C/0x90 [m]", &spec));
	assert_string_equal(spec.name, "f.cold");
	assert_string_equal(spec.module, "m");
	assert_true(spec.offset == 0x5c && spec.size == 0x90);

	assert_null(addr_parse(memset(name, 'x', ADDR_NAME_MAX - 1), &spec));
	assert_non_null(addr_parse(memset(name, 'x', ADDR_NAME_MAX), &spec));
}

static void globs_see_through_suffixes(void **state)
{
	assert_true(symbol_matches("tcp_*", "tcp_sendmsg"));
	assert_true(symbol_matches("*_rcv", "ip_rcv.constprop.0"));
	assert_false(symbol_matches("ip_rcv", "ip_rcv_core"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tables_load_once_and_go_with_their_regions),
		cmocka_unit_test(damaged_entries_are_refused_and_repeats_merged),
		cmocka_unit_test(stubs_are_named_after_their_section),
		cmocka_unit_test(a_prefix_belongs_to_the_function_after_it),
		cmocka_unit_test(the_index_agrees_with_a_plain_search),
		cmocka_unit_test(a_region_inside_vmlinux_is_not_passed_over),
		cmocka_unit_test(addresses_are_parsed_strictly),
		cmocka_unit_test(globs_see_through_suffixes),
	};

	return run_unit_tests(tests);
}
