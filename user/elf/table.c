// SPDX-License-Identifier: GPL-2.0
/*
 * Reads the tables of jump labels, static calls and dynamic debug from an ELF image, and
 * writes them out as the entries that the module would serve for the same code.
 */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <linux/ktext.h>

#include "base/alloc.h"
#include "base/span.h"
#include "elf/image.h"
#include "elf/table.h"

/* The kernel's structures, as they are on 64-bit machines from 6.1 to 7.3. */
struct jump_entry {
	int32_t code; /* each member is relative to its own address */
	int32_t target;
	int64_t key;
};

struct static_call_site {
	int32_t addr;
	int32_t key;
};

struct static_key {
	int32_t enabled;
	uint64_t type;
};

struct ddebug {
	uint64_t modname, function, filename, format;
	uint32_t lineno : 18;
	struct static_key key;
};

/* The low bits of a key's address. Bit 0 says "branch" of a jump, and "tail" of a call. */
#define KEY_FLAGS 3ULL

/* Before this, a jump entry was three addresses. */
#define RELATIVE_JUMPS_RELEASE "4.20"

#define KEY_PREFIX "__SCK__"
#define TRAMPOLINE_PREFIX "__SCT__"
#define PREFIX_LEN (sizeof(KEY_PREFIX) - 1)

struct range {
	uint64_t addr, size;
	bool present;
};

struct call {
	uint64_t key, trampoline, target;
	bool foreign;
};

struct reader {
	const struct elf_file *file;
	const struct elf_image *image;
	struct range ddebug;
	struct call *calls; /* by key */
	size_t nr_calls;
	struct bytes *entries;
};

static void *add_entry(struct reader *r, uint8_t type, uint8_t flags, size_t size)
{
	struct ktext_entry *entry;

	size = (size + 7) & ~7UL;
	entry = memset(bytes_extend(r->entries, size), 0, size);
	*entry = (struct ktext_entry){ size, type, flags };
	return entry;
}

static void add_name(struct reader *r, uint8_t type, uint64_t addr, uint64_t len, const char *name)
{
	size_t n = strnlen(name, NAME_LEN_MAX);
	struct ktext_name *entry = add_entry(r, type, 0, sizeof(*entry) + n + 1);

	entry->addr = addr;
	entry->len = len <= UINT32_MAX ? len : 0;
	memcpy(entry->name, name, n);
}

static void add_site(struct reader *r, uint8_t type, uint8_t flags, uint64_t addr, uint64_t key,
		     uint64_t target)
{
	const struct elf_section *section = elf_image_section_at(r->image, addr);
	struct ktext_site *site = add_entry(r, type, flags, sizeof(*site));

	site->addr = addr;
	site->key = key;
	site->target = target;
	if (!section || !section->code)
		return;

	site->len = MIN(section->size - (addr - section->addr), sizeof(site->bytes));
	elf_image_read(r->image, addr, site->bytes, site->len);
	/* A module keeps its exit text; vmlinux frees it along with its init text. */
	if (!strncmp(section->name, ".init", strlen(".init")) ||
	    (!r->file->relocatable && !strcmp(section->name, ".exit.text")))
		site->entry.flags |= KTEXT_SITE_INIT;
}

static void add_names(struct reader *r)
{
	const struct elf_image *image = r->image;

	if (r->file->build_id[0])
		add_name(r, KTEXT_ENTRY_BUILD_ID, 0, 0, r->file->build_id);
	for (size_t i = 0; i < image->nr_sections; i++)
		add_name(r, KTEXT_ENTRY_SECTION, image->sections[i].addr, image->sections[i].size,
			 image->sections[i].name);

	/* The best name comes first, and one with a size is better than a linker's label. */
	for (int sized = 1; sized >= 0; sized--) {
		for (size_t i = 0; i < image->nr_symbols; i++) {
			const struct elf_symbol *sym = &image->symbols[i];

			if (sym->name[0] && !!sym->size == sized)
				add_name(r, sym->code ? KTEXT_ENTRY_TEXT : KTEXT_ENTRY_DATA,
					 sym->addr, sym->size, sym->name);
		}
	}
}

/* A table is a section of a module, and lies between two symbols in vmlinux. */
static int find_table(const struct reader *r, const char *name, const char *suffix,
		      size_t entry_size, struct range *range)
{
	const struct elf_section *section = elf_image_section(r->image, name);
	const struct elf_symbol *start, *stop;
	char symbol[64];

	snprintf(symbol, sizeof(symbol), "__start_%s", suffix);
	start = elf_image_symbol(r->image, symbol);
	snprintf(symbol, sizeof(symbol), "__stop_%s", suffix);
	stop = elf_image_symbol(r->image, symbol);

	*range = (struct range){};
	if (!r->file->relocatable && (start || stop)) {
		if (!start || !stop || stop->addr < start->addr)
			return elf_damaged(r->file, "the table %s has no proper end", name);
		*range = (struct range){ start->addr, stop->addr - start->addr, true };
		section = elf_image_section_at(r->image, range->addr);
	} else if (section) {
		*range = (struct range){ section->addr, section->size, true };
	}

	if (range->size && (!section || !section->bytes ||
			    range->size > section->size - (range->addr - section->addr)))
		return elf_damaged(r->file, "the table %s lies outside its data", name);
	if (range->size % entry_size)
		return elf_damaged(r->file,
				   "the table %s has %" PRIu64 " bytes, not a multiple of %zu",
				   name, range->size, entry_size);
	return 0;
}

static void add_ddebug_label(struct reader *r, uint64_t key)
{
	uint64_t addr = key - offsetof(struct ddebug, key);
	const struct elf_section *section;
	char label[NAME_LEN_MAX + 1];
	struct ddebug ddebug;
	uint64_t offset;

	if (addr - r->ddebug.addr >= r->ddebug.size || (addr - r->ddebug.addr) % sizeof(ddebug) ||
	    !elf_image_read(r->image, addr, &ddebug, sizeof(ddebug)))
		return;
	section = elf_image_section_at(r->image, ddebug.filename);
	if (!section || !section->bytes)
		return;

	offset = ddebug.filename - section->addr;
	snprintf(label, sizeof(label), "%.*s:%u", (int)MIN(section->size - offset, 500),
		 (const char *)section->bytes + offset, ddebug.lineno);
	add_name(r, KTEXT_ENTRY_LABEL, key, 0, label);
}

static bool in_code(const struct reader *r, uint64_t addr)
{
	const struct elf_section *section = elf_image_section_at(r->image, addr);

	return section && section->code;
}

static int add_jumps(struct reader *r, const struct range *table)
{
	for (uint64_t i = 0; i < table->size / sizeof(struct jump_entry); i++) {
		uint64_t at = table->addr + i * sizeof(struct jump_entry), key, target;
		struct jump_entry entry = {};
		struct static_key state;
		uint8_t flags;

		elf_image_read(r->image, at, &entry, sizeof(entry));
		target = at + offsetof(struct jump_entry, target) + entry.target;
		key = at + offsetof(struct jump_entry, key) + entry.key;
		flags = key & 1 ? KTEXT_SITE_BRANCH : 0;
		key &= ~KEY_FLAGS;

		/* A branch that cannot be reached may lead to the very end of its section. */
		if (!in_code(r, target) && !in_code(r, target - 1))
			return elf_damaged(r->file,
					   "entry %" PRIu64 " of the jump table leads to no code",
					   i);
		if (elf_image_foreign(r->image, key))
			flags |= SITE_FOREIGN;
		else if (in_code(r, key) || key - table->addr < table->size ||
			 !elf_image_read(r->image, key, &state, sizeof(state)))
			return elf_damaged(r->file,
					   "entry %" PRIu64 " of the jump table has no key", i);
		else if (state.enabled)
			flags |= KTEXT_SITE_ENABLED | KTEXT_SITE_DEFAULT;

		add_site(r, KTEXT_ENTRY_JUMP, flags, at + entry.code, key, target);
		add_ddebug_label(r, key);
	}
	return 0;
}

static int compare_call_names(const void *a, const void *b)
{
	const struct elf_symbol *x = a, *y = b;

	return strcmp(x->name + PREFIX_LEN, y->name + PREFIX_LEN);
}

/*
 * Pairs each trampoline with its key. If a key is not exported, a module's sites name the
 * trampoline in its place.
 */
static void find_calls(struct reader *r)
{
	const struct elf_image *image = r->image;
	struct elf_symbol *keys = xcalloc(image->nr_symbols, sizeof(*keys));
	size_t nr_keys = 0;

	for (size_t i = 0; i < image->nr_symbols; i++) {
		if (!strncmp(image->symbols[i].name, KEY_PREFIX, PREFIX_LEN))
			keys[nr_keys++] = image->symbols[i];
	}
	qsort(keys, nr_keys, sizeof(*keys), compare_call_names);

	r->calls = xcalloc(image->nr_symbols, sizeof(*r->calls));
	for (size_t i = 0; i < image->nr_symbols; i++) {
		const struct elf_symbol *trampoline = &image->symbols[i], *key;
		struct call *call;

		if (strncmp(trampoline->name, TRAMPOLINE_PREFIX, PREFIX_LEN) != 0)
			continue;
		key = bsearch(trampoline, keys, nr_keys, sizeof(*keys), compare_call_names);
		call = &r->calls[r->nr_calls++];
		call->trampoline = trampoline->addr;
		call->key = key ? key->addr : trampoline->addr;
		call->foreign = !key ||
				!elf_image_read(image, key->addr, &call->target, sizeof(uint64_t));
	}
	qsort(r->calls, r->nr_calls, sizeof(*r->calls), compare_u64_at);
	free(keys);
}

static int add_calls(struct reader *r, const struct range *table)
{
	find_calls(r);
	for (size_t i = 0; i < r->nr_calls; i++)
		add_site(r, KTEXT_ENTRY_TRAMPOLINE, r->calls[i].foreign ? SITE_FOREIGN : 0,
			 r->calls[i].trampoline, r->calls[i].key, r->calls[i].target);

	for (uint64_t i = 0; i < table->size / sizeof(struct static_call_site); i++) {
		uint64_t at = table->addr + i * sizeof(struct static_call_site), key;
		struct static_call_site entry = {};
		const struct call *call;

		elf_image_read(r->image, at, &entry, sizeof(entry));
		key = at + offsetof(struct static_call_site, key) + entry.key;
		call = bsearch(&(struct call){ .key = key & ~KEY_FLAGS }, r->calls, r->nr_calls,
			       sizeof(*call), compare_u64_at);
		if (!call)
			return elf_damaged(r->file,
					   "entry %" PRIu64 " of the static-call table has no key",
					   i);
		add_site(r, KTEXT_ENTRY_CALL,
			 (key & 1 ? KTEXT_SITE_TAIL : 0) | (call->foreign ? SITE_FOREIGN : 0),
			 at + entry.addr, call->key, call->target);
	}
	return 0;
}

/* A file that does not say which kernel it is for passes. */
static int check_release(const struct reader *r)
{
	const struct elf_symbol *banner = elf_image_symbol(r->image, "linux_banner");
	char release[64] = "";
	size_t len;
	const char *magic = elf_modinfo(r->file, "vermagic=", &len);

	if (magic)
		memcpy(release, magic, MIN(len, sizeof(release) - 1));
	else if (banner)
		elf_image_read(r->image, banner->addr + strlen("Linux version "), release,
			       sizeof(release) - 1);
	release[isdigit((unsigned char)*release) ? strcspn(release, " ") : 0] = '\0';
	if (!*release || strverscmp(release, RELATIVE_JUMPS_RELEASE) >= 0)
		return 0;
	return msg_fail(
		-1,
		"%s is for Linux %s, whose tables have an older form: ktextctl reads those of " RELATIVE_JUMPS_RELEASE
		" and later",
		r->file->path, release);
}

static int read_tables(struct reader *r)
{
	struct range jumps, calls;

	if (check_release(r) ||
	    find_table(r, "__jump_table", "__jump_table", sizeof(struct jump_entry), &jumps) ||
	    find_table(r, ".static_call_sites", "static_call_sites",
		       sizeof(struct static_call_site), &calls) ||
	    find_table(r, "__dyndbg", "__dyndbg", 1, &r->ddebug))
		return -1;
	if (!jumps.present && !calls.present && !elf_image_symbol(r->image, "linux_banner") &&
	    !elf_image_section(r->image, ".modinfo"))
		return msg_fail(-1, "%s is neither a vmlinux nor a module", r->file->path);

	add_names(r);
	return add_jumps(r, &jumps) || add_calls(r, &calls) ? -1 : 0;
}

int elf_table_read(const struct elf_file *file, struct bytes *entries)
{
	struct elf_image *image = elf_image_unrelocated(file);
	struct reader r = { .file = file, .image = image, .entries = entries };
	int err = image && !elf_image_relocate(image) ? read_tables(&r) : -1;

	free(r.calls);
	elf_image_free(image);
	if (err)
		bytes_free(entries);
	return err;
}
