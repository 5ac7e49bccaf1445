// SPDX-License-Identifier: GPL-2.0
/* What the rules of all architectures share. */
#include "arch/boot.h"
#include "base/alloc.h"

#define CONSTANT_PREFIX "runtime_"
#define CONSTANT_SIZE_MAX 16

const char *patcher_name(enum patcher by)
{
	static const char *const names[NR_PATCHERS] = {
		[BY_KASLR] = "kaslr",
		[BY_RELOCATION] = "relocation",
		[BY_PLT] = "plt",
		[BY_FTRACE_SITE] = "ftrace_site",
		[BY_PARAVIRT] = "paravirt",
		[BY_RETPOLINE] = "retpoline",
		[BY_ITS_THUNK] = "its_thunk",
		[BY_RETURN_THUNK] = "return_thunk",
		[BY_ALTERNATIVE] = "alternative",
		[BY_CALL_DEPTH] = "call_depth",
		[BY_ENDBR] = "endbr",
		[BY_LOCK_PREFIX] = "lock_prefix",
		[BY_RUNTIME_CONSTANT] = "runtime_constant",
		[BY_STATIC_KEY] = "static_key",
		[BY_STATIC_CALL] = "static_call",
		[BY_FTRACE] = "ftrace",
		[BY_KPROBE] = "kprobe",
		[BY_BPF] = "bpf",
		[BY_LIVEPATCH] = "livepatch",
	};

	return names[by];
}

uint8_t *boot_at(const struct boot_object *object, uint64_t addr, size_t size)
{
	size_t next = bisect(i, object->nr_memory, object->memory[i].addr <= addr);
	const struct boot_part *part = next ? &object->memory[next - 1] : NULL;

	if (!part || addr - part->addr > part->size || size > part->size - (addr - part->addr))
		return NULL;
	return part->bytes + (addr - part->addr);
}

uint64_t boot_follow(const struct boot_object *object, uint64_t addr)
{
	const uint8_t *distance = boot_at(object, addr, sizeof(int32_t));

	return distance ? addr + (int32_t)load32(distance) : 0;
}

const uint8_t *boot_differs(const struct boot_object *object, uint64_t addr, size_t size)
{
	size_t at = addr - object->text.addr;

	if (!boot_is_text(object, addr, size) ||
	    !memcmp(object->text.bytes + at, object->found + at, size))
		return NULL;
	return object->found + at;
}

const uint8_t *boot_put(struct boot_object *object, uint64_t addr, const void *bytes, size_t size,
			enum patcher by)
{
	/* The history may change these again, and is believed only for bytes that are marked so. */
	bool marks_all = by == BY_STATIC_KEY || by == BY_STATIC_CALL;
	uint8_t *to = boot_at(object, addr, size);

	if (!to)
		return NULL;
	if (boot_is_text(object, addr, size)) {
		object->nr_patched[by]++;
		for (size_t i = 0; i < size; i++)
			if (marks_all || to[i] != ((const uint8_t *)bytes)[i])
				object->by[addr - object->text.addr + i] = by;
	}
	memmove(to, bytes, size);
	return boot_differs(object, addr, size);
}

void boot_move(struct boot_object *object, uint64_t addr, size_t size, uint64_t offset)
{
	const uint8_t *old = boot_at(object, addr, size);
	uint64_t value = 0;

	if (!old)
		return;
	memcpy(&value, old, size);
	value += offset;
	boot_put(object, addr, &value, size, BY_KASLR);
}

void boot_allow(struct boot_object *object, uint64_t addr, const void *bytes, size_t size,
		enum patcher by)
{
	const uint8_t *found = boot_differs(object, addr, size);

	if (found && !memcmp(found, bytes, size))
		*array_push(object->legal, object->nr_legal) = (struct boot_form){ addr, size, by };
}

void boot_give_up(struct boot_object *object, uint64_t addr, size_t size, const char *why)
{
	struct span span = SPAN_ALL;

	if (!span_clip(&span, addr, size) ||
	    !span_clip(&span, object->text.addr, object->text.size))
		return;
	span_set_add(&object->unsure, span);
	object->why_unsure = object->why_unsure ?: why;
}

struct boot_part boot_table(const struct boot_object *object, const char *name, const char *start,
			    const char *end)
{
	struct boot_kernel *kernel = object->kernel;
	struct boot_part table = {};

	if (start && !object->is_module) {
		table.addr = kernel->symbol(kernel, start);
		table.size = kernel->symbol(kernel, end) - table.addr;
	}
	for (size_t i = 0; !table.addr && i < object->nr_tables; i++)
		if (!strcmp(object->tables[i].name, name))
			table = object->tables[i];
	table.bytes = boot_at(object, table.addr, table.size);
	return table.bytes ? table : (struct boot_part){};
}

static size_t encode_site(const struct boot_object *object, uint64_t addr, constant_encoder encode,
			  const char *kind, uint64_t value, uint8_t site[CONSTANT_SIZE_MAX])
{
	const uint8_t *old = boot_at(object, addr, CONSTANT_SIZE_MAX);

	return old ? encode(kind, value, memcpy(site, old, CONSTANT_SIZE_MAX)) : 0;
}

/* The bits in which memory differs from a site with 0 in it, if all of them are the value's. */
static bool value_bits(const struct boot_object *object, uint64_t addr, constant_encoder encode,
		       const char *kind, uint8_t bits[CONSTANT_SIZE_MAX])
{
	uint8_t none[CONSTANT_SIZE_MAX], all[CONSTANT_SIZE_MAX] = {};
	size_t size = encode_site(object, addr, encode, kind, 0, none);

	if (!size || !boot_is_text(object, addr, size))
		return false;
	encode_site(object, addr, encode, kind, UINT64_MAX, all);
	memset(bits, 0, CONSTANT_SIZE_MAX);
	for (size_t i = 0; i < size; i++) {
		bits[i] = object->found[addr - object->text.addr + i] ^ none[i];
		if (bits[i] & ~(none[i] ^ all[i]))
			return false;
	}
	return true;
}

/* The compiler may have dropped the variable. The sites must then hold what most of them do. */
static void allow_agreeing(struct boot_object *object, struct boot_part table,
			   constant_encoder encode, const char *kind)
{
	uint8_t usual[CONSTANT_SIZE_MAX] = {}, bits[CONSTANT_SIZE_MAX];
	size_t lead = 0;

	for_each_entry(at, table, sizeof(int32_t)) {
		if (!value_bits(object, boot_follow(object, at), encode, kind, bits))
			continue;
		if (!lead)
			memcpy(usual, bits, sizeof(bits));
		lead += memcmp(usual, bits, sizeof(bits)) ? -1 : 1;
	}
	for_each_entry(at, table, sizeof(int32_t)) {
		uint64_t addr = boot_follow(object, at);
		uint8_t site[CONSTANT_SIZE_MAX];
		size_t size = encode_site(object, addr, encode, kind, 0, site);

		if (!value_bits(object, addr, encode, kind, bits))
			continue;
		for (size_t i = 0; i < size; i++)
			site[i] ^= usual[i];
		if (lead)
			boot_allow(object, addr, site, size, BY_RUNTIME_CONSTANT);
		/* So that a report has the likely bytes, and not the file's stand-ins. */
		if (memcmp(usual, bits, sizeof(bits)) != 0)
			boot_put(object, addr, site, size, BY_RUNTIME_CONSTANT);
	}
}

/* The table is called "runtime_", a kind, "_" and the variable. */
static void patch_constant(struct boot_object *object, struct boot_part table,
			   constant_encoder encode)
{
	char *kind = xstrdup(table.name + strlen(CONSTANT_PREFIX)),
	     *variable = strchrnul(kind, '_');
	uint64_t value = object->kernel->fact(object->kernel, variable + !!*variable, 0);
	uint8_t site[CONSTANT_SIZE_MAX];

	*variable = '\0';
	for_each_entry(at, table, sizeof(int32_t)) {
		uint64_t addr = boot_follow(object, at);
		size_t size = encode_site(object, addr, encode, kind, value, site);

		if (!size)
			boot_give_up(object, addr, sizeof(site),
				     "a runtime constant is of a kind that ktext does not know");
		else if (value != UNKNOWN)
			boot_put(object, addr, site, size, BY_RUNTIME_CONSTANT);
	}
	if (value == UNKNOWN)
		allow_agreeing(object, table, encode, kind);
	free(kind);
}

void boot_patch_constants(struct boot_object *object, constant_encoder encode)
{
	for (const struct boot_part *table = object->tables;
	     table && table < object->tables + object->nr_tables; table++)
		if (!strncmp(table->name, CONSTANT_PREFIX, strlen(CONSTANT_PREFIX)) &&
		    boot_at(object, table->addr, table->size))
			patch_constant(object, *table, encode);
}

void boot_doubt_tables(struct boot_object *object, bool (*is_known)(const char *name), size_t reach)
{
	for (const struct boot_part *table = object->tables;
	     table && table < object->tables + object->nr_tables; table++) {
		const char *end = strrchr(table->name, '_');

		if (!end || strcmp(end, "_sites") != 0 || (is_known && is_known(table->name)) ||
		    !boot_at(object, table->addr, table->size))
			continue;
		for_each_entry(at, *table, sizeof(int32_t))
			boot_give_up(object, boot_follow(object, at), reach,
				     "the file has a table of sites that ktext does not know");
	}
}

void boot_object_free(struct boot_object *object)
{
	for (size_t i = 0; i < object->nr_memory; i++)
		free(object->memory[i].bytes);
	for (size_t i = 0; i < object->nr_tables; i++)
		free(object->tables[i].name);
	free(object->memory);
	free(object->tables);
	free(object->sites);
	free(object->by);
	free(object->legal);
	free(object->unsure.items);
}
