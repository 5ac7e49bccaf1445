// SPDX-License-Identifier: GPL-2.0
/*
 * Works out from the tables what each site should do, and asks the architecture whether
 * the code at the site does that.
 */
#include "base/alloc.h"
#include "check/site_check.h"
#include "check/site_key.h"

struct checker {
	struct site_check *check;
	struct site_table *table;
	const struct arch *arch;
	void *landmarks;
};

/* The kernel allows no kprobe on a site, but one may stand on a trampoline. */
static bool under_kprobe(const struct checker *c, const struct site *site)
{
	const struct region *region;

	for_each_region(region, &c->table->map->regions)
		if (region->origin - site->addr < sizeof(site->bytes) &&
		    region_lives_at(region, site->seq))
			return site->type == KTEXT_ENTRY_TRAMPOLINE;
	return false;
}

static bool name_target(void *table, uint64_t addr, char *buf, size_t size)
{
	struct location location;

	site_table_location(table, addr, NULL, NULL, &location);
	return location_name(&location, buf, size);
}

static int report(struct checker *c, const struct site *site, const struct site_form *expected)
{
	char expected_insn[INSN_TEXT_SIZE], found_insn[INSN_TEXT_SIZE] = "(no code)";
	struct site_table *table = c->table;
	char *subject = site_key_name(table, site);
	char symbol[LOCATION_TEXT_MAX];
	struct location location;
	struct mismatch mismatch = {
		.certain = true,
		.seen_in = "table",
		.time_ns = UNKNOWN,
		.op = UNKNOWN,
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
	size_t len = 0;
	int err;

	/* Show as many whole instructions as it takes to cover what was expected. */
	while (len < expected->len && len < site->len)
		len += c->arch->decode(site->addr + len, site->bytes + len, site->len - len).len;
	mismatch.found_len = len;
	if (len)
		arch_format_all(c->arch, found_insn, site->addr, site->bytes, len, name_target,
				table);
	arch_format_all(c->arch, expected_insn, site->addr, expected->bytes, expected->len,
			name_target, table);
	site_table_location(table, site->addr, site->object, NULL, &location);
	mismatch.symbol = location_text(&location, symbol);

	c->check->mismatches++;
	err = c->check->mismatch(c->check, &mismatch);
	free(subject);
	return err < 0 ? -1 : 0;
}

static bool is_right(const struct checker *c, const struct site *site, const struct site *first,
		     struct site_form *expected)
{
	struct site_code code = {
		.role = site_role(site->type, site->flags),
		.addr = site->addr,
		.target = site->target,
		.taken = !(site->flags & KTEXT_SITE_ENABLED) != !(site->flags & KTEXT_SITE_BRANCH),
		.bytes = site->bytes,
		.len = site->len,
	};

	/* Until the kernel patches it, a call goes through its trampoline. */
	if (site->type == KTEXT_ENTRY_CALL && !c->table->patched) {
		code.as_built = true;
		code.target = first->addr;
	}
	/* The state of another object's key is not known, so either state is right. */
	if (code.role == SITE_BRANCH && (site->flags & SITE_FOREIGN)) {
		code.taken = false;
		if (c->arch->site_is_right(c->landmarks, &code, expected))
			return true;
		code.taken = true;
	}
	return c->arch->site_is_right(c->landmarks, &code, expected);
}

/* @first is the first of the sites with this key: a call's trampoline, if it is known. */
static int check_site(struct checker *c, const struct site *site, const struct site *first)
{
	struct site_check *check = c->check;
	bool in_file = !c->table->patched;
	struct site_form expected = {};
	bool right;

	if (in_file ? site->type == KTEXT_ENTRY_TRAMPOLINE && site->flags & SITE_FOREIGN :
		      site->flags & KTEXT_SITE_INIT)
		return 0;

	right = is_right(c, site, first, &expected);
	if (!right && !in_file && (!site->len || under_kprobe(c, site))) {
		check->undecided++;
		return 0;
	}
	check->sites++;
	return right ? 0 : report(c, site, &expected);
}

int site_check_table(struct site_check *check, struct site_table *table)
{
	/* In a module's file, a symbol that it imports may be code without being marked so. */
	struct checker c = { check, table, table->map->arch,
			     addrmap_landmarks(table->map, table->objects->id, !table->patched) };
	int err = table->map->error;

	for (size_t first = 0, end; !err && first < table->nr_sites; first = end) {
		end = first + site_table_run(table, first);
		for (size_t i = first; !err && i < end; i++)
			err = check_site(&c, &table->sites[i], &table->sites[first]);
	}
	free(c.landmarks);
	return err || table->map->error ? -1 : 0;
}
