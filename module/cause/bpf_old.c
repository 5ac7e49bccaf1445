// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the BPF code that is older than ktext. Classic filters are on no list, so programs are
 * found by their headers, and the list of symbols then names those that it can. Writes are held
 * off while one is looked at, and the taps see to what is copied or wiped in between.
 */

#include <linux/bpf.h>
#include <linux/filter.h>

#include "cause/bpf.h"
#include "cause/cause.h"

/* The unit of allocation in a pack. */
#define PACK_UNIT 64

static struct list_head *bpf_kallsyms __initdata; /* NULL without a JIT */

/*
 * What a pack looks like before anything is found in it. Where the execmem cache does not
 * serve BPF, a pack has been taken for a chunk of it, but one that holds nothing.
 */
static bool __init is_ownerless(struct ktext_region *region)
{
	struct ktext_region *next = ktext_region_next(region);

	if (region->cache)
		return !ktext_kernel.caches_bpf && (!next || next->parent != region);
	return region->kind == KTEXT_REGION_OTHER && !*region->name;
}

static bool __init may_hold_programs(struct ktext_region *region)
{
	return (region->cache && ktext_kernel.caches_bpf) || is_ownerless(region) ||
	       (region->kind == KTEXT_REGION_BPF && (region->flags & KTEXT_REGION_CONTAINER));
}

static struct ktext_region *__init add_to_pack(struct ktext_region *pack,
					       const struct ktext_region *region)
{
	if (is_ownerless(pack))
		ktext_bpf_describe_pack(pack);
	return ktext_region_add(region, NULL, NULL);
}

/* An image has no header. On 6.1 a trampoline has a page of its own. */
static void __init add_image(const struct bpf_ksym *ksym)
{
	const struct ktext_region new = { .extent = { ksym->start, ksym->end } };
	struct ktext_region *region = ktext_region_at(ksym->start);

	if (!region || !may_hold_programs(region))
		return;
	if (region->extent.end - region->extent.start > PAGE_SIZE)
		region = add_to_pack(region, &new);
	if (region)
		ktext_bpf_give_symbol(region, ksym);
}

/* A header is the size of the allocation, and then four bytes that keep their filler. */
static u32 __init program_size(unsigned long addr, unsigned long end)
{
	u32 size;

	if (!ktext_memory_read(&size, addr, sizeof(size)) || size % PACK_UNIT ||
	    size > end - addr || !ktext_memory_is(addr + sizeof(size), 4, ktext_arch.filler))
		return 0;
	return size;
}

/* The size of the code at @addr that has no header. It ends where a unit is empty. */
static u32 __init bare_size(unsigned long addr, unsigned long end)
{
	unsigned long at = addr;

	while (at + PACK_UNIT <= end && !program_size(at, end) &&
	       !ktext_memory_is(at, PACK_UNIT, ktext_arch.filler))
		at += PACK_UNIT;
	return at - addr;
}

/* Returns the size of what starts at @addr and ends by @end, or 0 if there is nothing. */
static u32 __init describe_code(struct ktext_region *code, unsigned long addr, unsigned long end,
				bool in_pack)
{
	u32 size = program_size(addr, end);

	code->kind = KTEXT_REGION_BPF;
	code->extent = (struct ktext_range){ addr, addr + size };
	code->code = (struct ktext_range){};
	code->filter = size;
	code->flags = size ? KTEXT_REGION_FILTER : 0;
	code->subject_kind = size ? KTEXT_SUBJECT_SOME_FILTER : KTEXT_SUBJECT_CODE;
	if (size) {
		ktext_bpf_describe_program(code, addr);
		/* Any other program has a symbol, which will rename it. */
		strscpy(code->name, "classic_filter", sizeof(code->name));
	} else if (in_pack) {
		/* Bare code is the trampolines of a struct_ops map, which may have no symbols. */
		size = bare_size(addr, end);
		code->extent.end += size;
		strscpy(code->name, "bpf_image", sizeof(code->name));
	}
	return size;
}

/* Moves @space on to the next stretch of @pack that no region has. False if there is none. */
static bool __init next_space(struct ktext_range pack, struct ktext_range *space, bool *in_pack)
{
	const struct ktext_region *region, *next;

	raw_spin_lock_irq(&ktext_lock);
	space->start = ALIGN(space->start, PACK_UNIT);
	region = space->start < pack.end ? ktext_region_at(space->start) : NULL;
	if (region && region->parent) {
		space->start = region->extent.end;
		space->end = space->start;
	} else if (region) {
		next = ktext_region_from(space->start + 1);
		space->end = next ? min(next->extent.start, pack.end) : pack.end;
		*in_pack = region->kind == KTEXT_REGION_BPF;
	}
	raw_spin_unlock_irq(&ktext_lock);
	return region;
}

/* Returns the size of what it has found at the start of @space, or 0. */
static u32 __init add_code(struct ktext_range space, bool *in_pack)
{
	unsigned long held = ktext_arch_hold_writes(), flags;
	static struct ktext_region code __initdata;
	u32 size = describe_code(&code, space.start, space.end, *in_pack);
	struct ktext_region *pack;

	if (size) {
		raw_spin_lock_irqsave(&ktext_lock, flags);
		pack = ktext_region_at(space.start);
		if (pack && may_hold_programs(pack)) {
			add_to_pack(pack, &code);
			*in_pack = pack->kind == KTEXT_REGION_BPF;
		}
		raw_spin_unlock_irqrestore(&ktext_lock, flags);
	}
	ktext_arch_release_writes(held);
	return size;
}

static void __init add_programs(struct ktext_range extent)
{
	struct ktext_range space = { extent.start };
	bool in_pack = false;
	u32 size;

	ktext_regions_restock(0);
	while (next_space(extent, &space, &in_pack)) {
		for (; space.start < space.end; space.start += size ?: PACK_UNIT) {
			size = add_code(space, &in_pack);
			if (!size)
				continue;
			ktext_regions_restock(0);
			ktext_yield();
		}
	}
}

/* A program that needs privilege gets its region here if the filters have used up their limit. */
static void __init name_program(const struct bpf_ksym *ksym)
{
	const struct bpf_prog_aux *aux = container_of(ksym, struct bpf_prog_aux, ksym);
	struct ktext_region *region = ktext_region_at(ksym->start);
	char name[KTEXT_NAME_LEN] = "";

	if (region && region->untracked && ktext_bpf_needs_privilege(aux->prog)) {
		unsigned long header = ALIGN_DOWN(ksym->start - sizeof(u64), PACK_UNIT);
		struct ktext_region code = { .extent = { header, header } };

		code.extent.end += program_size(header, region->extent.end);
		if (ktext_range_is_empty(code.extent))
			return;
		ktext_region_untracked_dies(region, NULL);
		region = ktext_region_add(&code, NULL, NULL);
	} else if (region && region->kind != KTEXT_REGION_BPF) {
		return;
	}
	if (!region || region->mapped)
		return;
	ktext_bpf_give_symbol(region, ksym);
	if (!aux->prog->is_func)
		ktext_program_name(name, aux->prog, aux->name);
	ktext_region_set_subject(region, KTEXT_SUBJECT_PROGRAM, name, "");
}

/* Adds the images, or else names the @programs. */
static void __init take_symbols(bool programs)
{
	const struct bpf_ksym *ksym;
	unsigned int nr = 0;

	rcu_read_lock();
	ktext_walk_list_rcu(ksym, KTEXT_LIST_BPF_SYMBOLS, bpf_kallsyms, lnode)
		nr += !ksym->prog;
	rcu_read_unlock();
	ktext_regions_restock(nr);

	rcu_read_lock();
	ktext_walk_list_rcu(ksym, KTEXT_LIST_BPF_SYMBOLS, bpf_kallsyms, lnode) {
		if (ksym->prog != programs || strstarts(ksym->name, "__cfi_"))
			continue;
		raw_spin_lock_irq(&ktext_lock);
		if (programs)
			name_program(ksym);
		else
			add_image(ksym);
		raw_spin_unlock_irq(&ktext_lock);
	}
	rcu_read_unlock();
}

static bool __init is_worth_searching(unsigned long start)
{
	struct ktext_region *region;
	bool worth;

	raw_spin_lock_irq(&ktext_lock);
	region = ktext_region_from(start);
	worth = region && may_hold_programs(region);
	raw_spin_unlock_irq(&ktext_lock);
	return worth;
}

static void __init discover_code(void)
{
	struct ktext_region outer = {};

	if (!bpf_kallsyms)
		return;
	take_symbols(false);
	while (ktext_region_copy_next(&outer))
		if (is_worth_searching(outer.extent.start))
			add_programs(outer.extent);
	take_symbols(true);
}

static struct ktext_import imports[] __initdata = {
	KTEXT_IMPORT_IF_THERE("bpf_kallsyms", bpf_kallsyms), {}
};

DEFINE_KTEXT_MECHANISM(bpf_old) = { .imports = imports,
				    .at_load[KTEXT_STAGE_CONTENTS] = discover_code };
