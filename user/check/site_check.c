// SPDX-License-Identifier: GPL-2.0
/*
 * The forms that a site may take are those that the kernel writes in
 * arch/x86/kernel/jump_label.c and static_call.c. Which of them it picks may
 * depend on the CPU and its mitigations, so all that mean the same are accepted.
 */
#include <string.h>

#include "arch/x86/insn.h"
#include "base/alloc.h"
#include "check/site_check.h"
#include "check/site_key.h"
#include "store/store.h"

#define CALL32 0xe8
#define JMP32 0xe9
#define JMP8 0xeb
#define INT3 0xcc

/* Call depth tracking puts "sarq $5, %gs:depth(%rip)" before a function, and calls that. */
#define CALL_THUNK_SIZE 9

#define RETURNS_MAX 16

struct form {
	uint8_t len;
	uint8_t bytes[8];
};

static const struct form nop2 = { 2, { 0x66, 0x90 } };
static const struct form nop5 = { 5, { 0x0f, 0x1f, 0x44, 0x00, 0x00 } };
static const struct form ret_patched = { 5, { 0xc3, INT3, INT3, INT3, INT3 } };
static const struct form ret_built = { 5, { 0xc3, INT3, 0x90, 0x90, 0x90 } };
static const uint8_t trampoline_end[] = { 0x0f, 0xb9, 0xcc }; /* ud1 %esp,%ecx */

/* Functions whose call the kernel replaces with an instruction that does the same. */
static const struct {
	const char *function;
	struct form form;
} inlined[] = {
	{ "__static_call_return0", { 5, { 0x2e, 0x2e, 0x2e, 0x31, 0xc0 } } },
	{ "__WARN_trap", { 5, { 0x67, 0x48, 0x0f, 0xb9, 0x3a } } },
	{ "__raw_callee_save___native_queued_spin_unlock",
	  { 5, { 0x3e, 0x3e, 0xc6, 0x07, 0x00 } } },
};

struct checker {
	struct site_check *check;
	struct site_table *table;
	uint64_t inlined[ARRAY_SIZE(inlined)];
	uint64_t returns[RETURNS_MAX]; /* code that only returns */
	size_t nr_returns;
	uint64_t thunk_size; /* 0 if the kernel has no call thunks */
};

static bool ends_with(const char *string, const char *end)
{
	size_t len = strlen(string), end_len = strlen(end);

	return len >= end_len && !strcmp(string + len - end_len, end);
}

static bool is_return(const char *name)
{
	/* set_return_thunk() chooses one, and a function's padding is no way in. */
	if (!strcmp(name, "set_return_thunk") || !strncmp(name, "__pfx_", strlen("__pfx_")) ||
	    !strncmp(name, "__cfi_", strlen("__cfi_")))
		return false;
	/* Call depth tracking has a thunk of its own, which 6.6 calls __x86_return_skl. */
	return ends_with(name, "_return_thunk") || !strcmp(name, "__x86_return_skl") ||
	       !strcmp(name, "__static_call_return");
}

static int find_landmarks(struct checker *c)
{
	struct site_table *table = c->table;
	struct symtab *tab = addrmap_symtab(table->map, table->objects->id, KTEXT_TABLE_SYMBOLS);
	uint64_t thunk_start = 0, thunk_end = 0;
	const struct symbol *sym;
	size_t nr;

	if (!tab || addrmap_error(table->map))
		return -1;
	for (sym = symtab_symbols(tab, &nr); nr--; sym++) {
		if (is_return(sym->name) && (sym->text || !table->patched) &&
		    c->nr_returns < RETURNS_MAX)
			c->returns[c->nr_returns++] = sym->addr;
		for (size_t i = 0; i < ARRAY_SIZE(inlined); i++) {
			if (!strcmp(sym->name, inlined[i].function))
				c->inlined[i] = sym->addr;
		}
		if (!strcmp(sym->name, "callthunks_translate_call_dest"))
			c->thunk_size = CALL_THUNK_SIZE;
		else if (!strcmp(sym->name, "skl_call_thunk_template"))
			thunk_start = sym->addr;
		else if (!strcmp(sym->name, "skl_call_thunk_tail"))
			thunk_end = sym->addr;
	}
	/* CONFIG_CALL_THUNKS_DEBUG makes them longer. */
	if (thunk_start && thunk_end)
		c->thunk_size = thunk_end - thunk_start;
	return 0;
}

/* The comparisons below leave in @expected the first form that they were given. */
static bool holds(const struct site *site, struct form form, struct form *expected)
{
	if (!expected->len)
		*expected = form;
	return site->len >= form.len && !memcmp(site->bytes, form.bytes, form.len);
}

static bool is_conditional(const struct site *site)
{
	return site->len >= 6 && site->bytes[0] == 0x0f && (site->bytes[1] & 0xf0) == 0x80;
}

/* A tail call that is conditional stays so, with its condition. */
static bool branches(const struct site *site, uint8_t opcode, uint64_t to, struct form *expected)
{
	struct form form = { 5, { opcode } };
	int64_t distance;
	int32_t rel;

	if (opcode == JMP32 && site->type == KTEXT_ENTRY_CALL && is_conditional(site))
		form = (struct form){ 6, { site->bytes[0], site->bytes[1] } };
	distance = (int64_t)(to - site->addr - form.len);
	rel = (int32_t)distance;
	memcpy(form.bytes + form.len - sizeof(rel), &rel, sizeof(rel));
	return holds(site, form, expected) && rel == distance;
}

static bool jump_is_right(const struct site *site, struct form *expected)
{
	bool taken = !(site->flags & KTEXT_SITE_ENABLED) != !(site->flags & KTEXT_SITE_BRANCH);
	bool either = site->flags & SITE_FOREIGN;
	int64_t distance = (int64_t)(site->target - site->addr - 2);
	bool two_bytes = distance == (int8_t)distance &&
			 (site->bytes[0] == JMP8 || site->bytes[0] == nop2.bytes[0]);

	if ((!taken || either) && holds(site, two_bytes ? nop2 : nop5, expected))
		return true;
	if (!taken && !either)
		return false;
	if (two_bytes)
		return holds(site, (struct form){ 2, { JMP8, (uint8_t)distance } }, expected);
	return branches(site, JMP32, site->target, expected);
}

static bool returns(const struct checker *c, const struct site *site, struct form *expected)
{
	if (!is_conditional(site) &&
	    (holds(site, ret_patched, expected) ||
	     (site->type == KTEXT_ENTRY_TRAMPOLINE && holds(site, ret_built, expected))))
		return true;
	for (size_t i = 0; i < c->nr_returns; i++) {
		if (branches(site, JMP32, c->returns[i], expected))
			return true;
	}
	return false;
}

static bool call_is_right(const struct checker *c, const struct site *site, struct form *expected)
{
	if (site->type == KTEXT_ENTRY_TRAMPOLINE || site->flags & KTEXT_SITE_TAIL)
		return site->target ? branches(site, JMP32, site->target, expected) :
				      returns(c, site, expected);
	if (!site->target)
		return holds(site, nop5, expected);

	for (size_t i = 0; i < ARRAY_SIZE(inlined); i++) {
		if (site->target == c->inlined[i] && holds(site, inlined[i].form, expected))
			return true;
	}
	return branches(site, CALL32, site->target, expected) ||
	       (c->thunk_size && branches(site, CALL32, site->target - c->thunk_size, expected));
}

static bool trampoline_is_right(const struct checker *c, const struct site *site,
				struct form *expected)
{
	bool right = call_is_right(c, site, expected);

	if (site->len < 8 || !memcmp(site->bytes + 5, trampoline_end, sizeof(trampoline_end)))
		return right;
	if (right)
		memcpy(expected->bytes, site->bytes, 5);
	memcpy(expected->bytes + 5, trampoline_end, sizeof(trampoline_end));
	expected->len = 8;
	return false;
}

/* The kernel keeps kprobes off sites, but not off trampolines. */
static bool under_kprobe(const struct checker *c, const struct site *site)
{
	const struct region *const *regions;
	size_t nr;

	regions = addrmap_regions(c->table->map, &nr);
	while (site->type == KTEXT_ENTRY_TRAMPOLINE && nr--) {
		if (regions[nr]->origin - site->addr < sizeof(site->bytes) &&
		    region_lives_at(regions[nr], site->seq))
			return true;
	}
	return false;
}

static int report(struct checker *c, const struct site *site, const struct form *expected)
{
	char expected_insn[INSN_TEXT_SIZE], found_insn[INSN_TEXT_SIZE] = "(no code)";
	struct site_table *table = c->table;
	char *subject = site_key_name(table, site);
	char symbol[LOCATION_TEXT_MAX];
	struct location location;
	struct site_mismatch mismatch = {
		.addr = site_table_addr(table, site->addr),
		.module = site->object->module,
		.cause = site->type == KTEXT_ENTRY_JUMP ? "static_key" : "static_call",
		.subject = subject,
		.expected = expected->bytes,
		.expected_len = expected->len,
		.found = site->bytes,
		.expected_insn = expected_insn,
		.found_insn = found_insn,
	};
	int err;

	/* Whole instructions, as far as it takes to cover what was expected. */
	while (mismatch.found_len < expected->len && mismatch.found_len < site->len)
		mismatch.found_len += insn_decode(0, site->bytes + mismatch.found_len,
						  site->len - mismatch.found_len)
					      .len;
	if (mismatch.found_len)
		insn_format_all(found_insn, site->addr, site->bytes, mismatch.found_len,
				site_table_namer, table);
	insn_format_all(expected_insn, site->addr, expected->bytes, expected->len, site_table_namer,
			table);
	site_table_location(table, site->addr, site->object, NULL, &location);
	mismatch.symbol = location_text(&location, symbol);

	c->check->mismatches++;
	err = c->check->mismatch(c->check, &mismatch);
	free(subject);
	return err < 0 ? -1 : 0;
}

/* @first is the first of the sites with this key: a call's trampoline, if it is known. */
static int check_site(struct checker *c, const struct site *site, const struct site *first)
{
	struct site_check *check = c->check;
	bool in_file = !c->table->patched;
	struct form expected = {};
	bool right;

	if (in_file ? site->type == KTEXT_ENTRY_TRAMPOLINE && site->flags & SITE_FOREIGN :
		      site->flags & KTEXT_SITE_INIT)
		return 0;

	if (site->type == KTEXT_ENTRY_JUMP)
		right = jump_is_right(site, &expected);
	else if (site->type == KTEXT_ENTRY_TRAMPOLINE)
		right = trampoline_is_right(c, site, &expected);
	else if (in_file) /* until the kernel patches it, a site goes through the trampoline */
		right = branches(site, site->flags & KTEXT_SITE_TAIL ? JMP32 : CALL32, first->addr,
				 &expected);
	else
		right = call_is_right(c, site, &expected);

	if (!right && !in_file && (!site->len || under_kprobe(c, site))) {
		check->undecided++;
		return 0;
	}
	++*(site->type == KTEXT_ENTRY_JUMP ? &check->key_sites : &check->call_sites);
	return right ? 0 : report(c, site, &expected);
}

int site_check_table(struct site_check *check, struct site_table *table)
{
	struct checker c = { .check = check, .table = table };

	if (find_landmarks(&c))
		return -1;
	for (size_t first = 0, end; first < table->nr_sites; first = end) {
		end = first + site_table_run(table, first);
		for (size_t i = first; i < end; i++) {
			if (check_site(&c, &table->sites[i], &table->sites[first]))
				return -1;
		}
	}
	return addrmap_error(table->map) ? -1 : 0;
}

int site_check_live(struct site_check *check, struct store *store)
{
	struct site_table *table = site_table_from_store(store);
	int err = table ? site_check_table(check, table) : -1;

	site_table_free(table);
	return err;
}

int site_check_elf(struct site_check *check, const char *path)
{
	struct elf_file *file = elf_file_open(path);
	struct site_table *table = file ? site_table_from_elf(file) : NULL;
	int err = table ? site_check_table(check, table) : -1;

	site_table_free(table);
	elf_file_close(file);
	return err;
}
