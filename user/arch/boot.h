/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Redoes on a file what the kernel does to its code at boot, or as it loads a module. An
 * architecture gives the rules, and these are the tools that they work with.
 *
 * A rule predicts a site's bytes with boot_put(). It may also name other forms that the kernel could
 * rightly have written there, with boot_allow(), and give up on a site with boot_give_up(). Nothing
 * in a file is trusted: an address that is not in it reads as NULL, and cannot be written.
 */
#ifndef KTEXT_ARCH_BOOT_H
#define KTEXT_ARCH_BOOT_H

#include "arch/arch.h"

/* No site is longer. */
#define BOOT_SITE_MAX 255

/* What has made a byte differ from the file. */
enum patcher {
	BY_NOTHING,
	BY_KASLR,
	BY_RELOCATION,
	BY_PLT,
	BY_FTRACE_SITE,
	BY_PARAVIRT,
	BY_RETPOLINE,
	BY_ITS_THUNK,
	BY_RETURN_THUNK,
	BY_ALTERNATIVE,
	BY_CALL_DEPTH,
	BY_ENDBR,
	BY_LOCK_PREFIX,
	BY_RUNTIME_CONSTANT,
	BY_STATIC_KEY,
	BY_STATIC_CALL,
	/* The rest come only after the boot. */
	BY_FTRACE,
	BY_KPROBE,
	BY_BPF,
	BY_LIVEPATCH,
	NR_PATCHERS,
};

const char *patcher_name(enum patcher by);

/* What rules may ask about the running kernel. */
struct boot_kernel {
	const char *release;
	const struct boot_object *vmlinux;
	/* The address of a symbol of vmlinux, or 0. */
	uint64_t (*symbol)(struct boot_kernel *kernel, const char *name);
	/* Word @index of what the module has said of @name, or UNKNOWN. */
	uint64_t (*fact)(struct boot_kernel *kernel, const char *name, uint32_t index);
	/* The bytes in memory, in any text, or NULL. Unknown ones leave all of @reader in doubt. */
	const uint8_t *(*memory)(struct boot_kernel *kernel, struct boot_object *reader,
				 uint64_t addr, size_t size);
	bool (*starts_function)(struct boot_kernel *kernel, uint64_t addr);
	/* Whether ftrace may send the site at @addr to @target, which is 0 to ask for any. */
	enum patcher (*traces)(struct boot_kernel *kernel, uint64_t addr, uint64_t target);
};

/* A section, or for a kernel without sections, what lies between two symbols. */
struct boot_part {
	uint64_t addr, size;
	uint8_t *bytes; /* NULL for one that only names a range */
	char *name;
};

struct boot_form {
	uint64_t addr;
	uint8_t len, by;
};

/* vmlinux or a module, at its real addresses. */
struct boot_object {
	struct boot_kernel *kernel;
	bool is_module;
	/* The memory that the file fills, by address and with the text in it, and the file's tables. */
	struct boot_part *memory, *tables;
	size_t nr_memory, nr_tables;
	/* The text that stays. Its bytes are the prediction, and @found what is really there. */
	struct boot_part text;
	const uint8_t *found;
	/* The sites of static keys and calls, with what each should do. Their bytes are not set. */
	struct site_code *sites;
	size_t nr_sites;

	uint8_t *by; /* an enum patcher for each byte of the text */
	uint64_t nr_patched[NR_PATCHERS]; /* sites */
	struct boot_form *legal; /* places where memory holds a form that was allowed */
	size_t nr_legal;
	struct span_set unsure;
	const char *why_unsure; /* the first reason */
};

struct boot_rules {
	/* Moves vmlinux by @offset, given what follows its ELF file. False if it cannot. */
	bool (*move)(struct boot_object *vmlinux, uint64_t offset, const uint8_t *trailer,
		     size_t size);
	/* Does that for one of the relocations that the linker has kept. May be NULL. */
	void (*move_one)(struct boot_object *vmlinux, uint64_t offset, uint32_t type, uint64_t addr,
			 bool target_moves);
	/* Applies a module's relocation. @value is UNKNOWN if the symbol's address is not known. */
	void (*relocate)(struct boot_object *module, uint32_t type, uint64_t addr, uint64_t value);
	/* Does all the rest. */
	void (*patch)(struct boot_object *object);
	/* What a kprobe writes. */
	struct site_form breakpoint;
};

static inline bool boot_is_text(const struct boot_object *object, uint64_t addr, size_t size)
{
	return addr - object->text.addr < object->text.size &&
	       size <= object->text.size - (addr - object->text.addr);
}

/* The prediction so far, or NULL. */
uint8_t *boot_at(const struct boot_object *object, uint64_t addr, size_t size);
/* The address that the 32-bit distance at @addr leads to from there, or 0. */
uint64_t boot_follow(const struct boot_object *object, uint64_t addr);
/* What memory holds there, if that is in the text and is not what is predicted so far. Else NULL. */
const uint8_t *boot_differs(const struct boot_object *object, uint64_t addr, size_t size);

/* Returns what boot_differs() then gives for the site. */
const uint8_t *boot_put(struct boot_object *object, uint64_t addr, const void *bytes, size_t size,
			enum patcher by);
/* Adds @offset to the number of @size bytes at @addr, as KASLR does. */
void boot_move(struct boot_object *object, uint64_t addr, size_t size, uint64_t offset);
/* @bytes may be what memory holds, if the rule has judged that itself. */
void boot_allow(struct boot_object *object, uint64_t addr, const void *bytes, size_t size,
		enum patcher by);
void boot_give_up(struct boot_object *object, uint64_t addr, size_t size, const char *why);

/* The table that is called @name, or that lies between two symbols of vmlinux. It may be empty. */
struct boot_part boot_table(const struct boot_object *object, const char *name, const char *start,
			    const char *end);

#define for_each_entry(at, table, entry_size)                                                \
	for (uint64_t at = (table).addr; (at) - (table).addr + (entry_size) <= (table).size; \
	     (at) += (entry_size))

/*
 * Patches each runtime constant. @encode writes @value into a copy of a site, and returns the site's
 * size, or 0 for a @kind that it does not know.
 */
typedef size_t (*constant_encoder)(const char *kind, uint64_t value, uint8_t *site);
void boot_patch_constants(struct boot_object *object, constant_encoder encode);

/* Gives up on @reach bytes at each site of a table "*_sites" that @is_known, if any, denies. */
void boot_doubt_tables(struct boot_object *object, bool (*is_known)(const char *name),
		       size_t reach);

void boot_object_free(struct boot_object *object);

#endif
