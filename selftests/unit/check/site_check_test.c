// SPDX-License-Identifier: GPL-2.0
/* The forms of a running kernel's sites, those that no emulated CPU calls for included. */
#include <string.h>

#include "base/alloc.h"
#include "check/site_check.h"
#include "check/site_table.h"
#include "unit.h"

/* Each site is at SITE, so a branch of 5 bytes to SITE + 0x105 holds 0x100. */
#define SITE 0xffffffff81000000
#define FUNCTION (SITE + 0x105)
#define RETURN0 (SITE + 0x205)
#define WARN_TRAP (SITE + 0x305)
#define UNLOCK (SITE + 0x405)
#define THUNK (SITE + 0x505)
#define NEAR (SITE + 0x12)

#define KEY KTEXT_ENTRY_JUMP
#define CALL KTEXT_ENTRY_CALL
#define TRAMPOLINE KTEXT_ENTRY_TRAMPOLINE
#define TAIL KTEXT_SITE_TAIL
#define ON KTEXT_SITE_ENABLED
#define LIKELY KTEXT_SITE_BRANCH

struct example {
	uint8_t type, flags;
	uint64_t target;
	const char *hex;
	const char *expected; /* for one that is wrong */
};

static const struct example legal[] = {
	{ KEY, 0, NEAR, "6690", NULL },
	{ KEY, ON, NEAR, "eb10", NULL },
	{ KEY, ON, NEAR, "e90d000000", NULL },
	{ KEY, 0, FUNCTION, "0f1f440000", NULL },
	{ KEY, LIKELY, FUNCTION, "e900010000", NULL },
	{ KEY, LIKELY | ON, FUNCTION, "0f1f440000", NULL },
	{ CALL, 0, FUNCTION, "e800010000", NULL },
	{ CALL, 0, FUNCTION, "e8f7000000", NULL }, /* to its call-depth thunk */
	{ CALL, 0, 0, "0f1f440000", NULL },
	{ CALL, 0, RETURN0, "2e2e2e31c0", NULL },
	{ CALL, 0, RETURN0, "e8f7010000", NULL },
	{ CALL, 0, WARN_TRAP, "67480fb93a", NULL },
	{ CALL, 0, UNLOCK, "3e3ec60700", NULL },
	{ CALL, TAIL, FUNCTION, "e900010000", NULL },
	{ CALL, TAIL, FUNCTION, "0f85ff000000", NULL },
	{ CALL, TAIL, RETURN0, "e900020000", NULL },
	{ CALL, TAIL, 0, "c3cccccccc", NULL },
	{ CALL, TAIL, 0, "e900050000", NULL },
	{ CALL, TAIL, 0, "e900150000", NULL }, /* 6.6 with call depth tracking */
	{ CALL, TAIL, 0, "0f84ff040000", NULL },
	{ TRAMPOLINE, 0, FUNCTION, "e9000100000fb9cc", NULL },
	{ TRAMPOLINE, 0, 0, "c3cc9090900fb9cc", NULL },
	{ TRAMPOLINE, 0, 0, "e9000500000fb9cc", NULL },
};

static const struct example wrong[] = {
	{ KEY, ON, NEAR, "6690", "jmp 0xffffffff81000012" },
	{ KEY, 0, NEAR, "eb10", "nop" },
	{ KEY, 0, FUNCTION, "6690", "nopl 0x0(%rax,%rax,1)" },
	{ KEY, LIKELY, FUNCTION, "0f1f440000", "jmp function" },
	{ CALL, 0, FUNCTION, "2e2e2e31c0", "call function" },
	{ CALL, 0, FUNCTION, "e900010000", "call function" },
	{ CALL, 0, 0, "e800010000", "nopl 0x0(%rax,%rax,1)" },
	{ CALL, TAIL, FUNCTION, "0f85ff040000", "jne function" },
	{ CALL, TAIL, 0, "e900010000", "ret; int3; int3; int3; int3" },
	{ CALL, TAIL, 0, "e900060000", "ret; int3; int3; int3; int3" },
	{ TRAMPOLINE, 0, FUNCTION, "e900010000909090", "jmp function; ud1 %esp,%ecx" },
};

static struct site_object vmlinux = { KTEXT_OBJECT_VMLINUX, NULL };
static struct site_table table = { .patched = true, .objects = &vmlinux, .nr_objects = 1 };
static char *reported;

static void add_symbol(const char *name, uint64_t addr)
{
	uint64_t buf[12] = {};
	struct ktext_name *entry = (struct ktext_name *)buf;

	entry->entry = (struct ktext_entry){ sizeof(buf), KTEXT_ENTRY_TEXT, 0 };
	entry->addr = addr;
	entry->len = 16;
	memcpy(entry->name, name, strlen(name));
	assert_int_equal(addrmap_add_table(table.map,
					   &(struct table){ vmlinux.id, 0, buf, sizeof(buf) }),
			 0);
}

static int note_mismatch(struct site_check *check, const struct mismatch *mismatch)
{
	free(reported);
	reported = xstrdup(mismatch->expected_insn);
	return 0;
}

static struct site site_of(const struct example *example)
{
	struct site site = { .addr = SITE, .object = &vmlinux, .len = 8 };

	site.type = example->type;
	site.flags = example->flags;
	site.target = example->target;
	for (size_t i = 0; example->hex[2 * i]; i++)
		site.bytes[i] = strtoul((char[]){ example->hex[2 * i], example->hex[2 * i + 1], 0 },
					NULL, 16);
	return site;
}

static struct site_check check(struct site site)
{
	struct site_check result = { .mismatch = note_mismatch };

	table.sites = &site;
	table.nr_sites = 1;
	assert_int_equal(site_check_table(&result, &table), 0);
	table.sites = NULL;
	return result;
}

static void legal_forms_pass(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(legal); i++) {
		struct site_check result = check(site_of(&legal[i]));

		if (result.mismatches || result.sites != 1)
			fail_msg("%s was not accepted", legal[i].hex);
	}
}

static void every_byte_of_them_counts(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(legal); i++) {
		for (size_t at = 0; at < strlen(legal[i].hex) / 2; at++) {
			struct site site = site_of(&legal[i]);

			site.bytes[at] ^= 0x20;
			if (check(site).mismatches != 1)
				fail_msg("byte %zu of %s was not looked at", at, legal[i].hex);
		}
	}
}

static void a_form_for_another_state_fails(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++) {
		assert_int_equal(check(site_of(&wrong[i])).mismatches, 1);
		assert_string_equal(reported, wrong[i].expected);
	}
}

static void what_cannot_be_seen_is_no_alarm(void **state)
{
	struct region slot = { .id = 1,
			       .kind = KTEXT_REGION_KPROBE,
			       .addr = SITE + 0x1000000,
			       .size = 16,
			       .born_seq = UNKNOWN,
			       .died_seq = UNKNOWN };
	struct site site = site_of(&(struct example){ CALL, 0, FUNCTION, "", NULL });
	struct site_check result;

	site.len = 0;
	result = check(site);
	assert_true(result.undecided == 1 && !result.mismatches);

	site.flags = KTEXT_SITE_INIT;
	result = check(site);
	assert_true(!result.undecided && !result.mismatches && !result.sites);

	site = site_of(&(struct example){ TRAMPOLINE, 0, FUNCTION, "cc000100000fb9cc", NULL });
	assert_int_equal(check(site).mismatches, 1);
	slot.origin = SITE;
	addrmap_add_region(table.map, &slot);
	result = check(site);
	assert_true(result.undecided == 1 && !result.mismatches);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(legal_forms_pass),
		cmocka_unit_test(every_byte_of_them_counts),
		cmocka_unit_test(a_form_for_another_state_fails),
		cmocka_unit_test(what_cannot_be_seen_is_no_alarm),
	};

	table.map = addrmap_new(arch_named(NULL), NULL, NULL);
	add_symbol("function", FUNCTION);
	add_symbol("__static_call_return0", RETURN0);
	add_symbol("__WARN_trap", WARN_TRAP);
	add_symbol("__raw_callee_save___native_queued_spin_unlock", UNLOCK);
	add_symbol("srso_return_thunk", THUNK);
	add_symbol("__x86_return_skl", THUNK + 0x1000);
	add_symbol("set_return_thunk", SITE + 0x605);
	add_symbol("callthunks_translate_call_dest", SITE + 0x705);
	return run_unit_tests(tests);
}
