// SPDX-License-Identifier: GPL-2.0
/*
 * BPF code that is older than ktext. Classic filters are on no list, so programs
 * are found by their headers, and the list of symbols then names those it can.
 */

#include <linux/bpf.h>
#include <linux/filter.h>

#include "cause/cause.h"
#include "kernel/imports.h"
#include "kernel/memory.h"
#include "track/region.h"

/* The unit of allocation in a pack. */
#define CHUNK_SIZE 64

/*
 * What a pack looks like before anything is found in it. Where the execmem cache does not
 * serve BPF, a pack has been taken for a chunk of it, but one that holds nothing.
 */
static bool __init is_unclaimed(struct ktext_region *region)
{
	struct ktext_region *next = ktext_region_next(region);

	if (region->cache)
		return !ktext_kernel.caches_bpf && (!next || next->parent != region);
	return region->kind == KTEXT_REGION_OTHER && !*region->name;
}

static bool __init may_hold_programs(struct ktext_region *region)
{
	return (region->cache && ktext_kernel.caches_bpf) || is_unclaimed(region) ||
	       (region->kind == KTEXT_REGION_BPF && (region->flags & KTEXT_REGION_CONTAINER));
}

static struct ktext_region *__init add_to_pack(struct ktext_region *pack,
					       const struct ktext_region *region)
{
	if (is_unclaimed(pack))
		ktext_bpf_describe_pack(pack);
	return ktext_region_add(region, NULL, NULL);
}

/* Trampolines and dispatchers have no header. On 6.1 a trampoline has a page of its own. */
static void __init add_image(const struct bpf_ksym *ksym)
{
	const struct ktext_region new = { .extent = { ksym->start, ksym->end } };
	struct ktext_region *region = ktext_region_at(ksym->start);

	if (!region || !may_hold_programs(region))
		return;
	if (region->extent.end - region->extent.start > PAGE_SIZE)
		region = add_to_pack(region, &new);
	if (region)
		ktext_bpf_name(region, ksym);
}

/* A header is the allocation's size, then four bytes that keep their int3. */
static u32 __init program_size(unsigned long addr, unsigned long end)
{
	u32 header[2];

	if (!ktext_memory_read(header, addr, sizeof(header)) || header[1] != 0xcccccccc ||
	    header[0] % CHUNK_SIZE || header[0] > end - addr)
		return 0;
	return header[0];
}

static void __init search_space(struct ktext_region *pack, unsigned long addr, unsigned long end)
{
	u32 size;

	for (addr = ALIGN(addr, CHUNK_SIZE); addr < end; addr += size ?: CHUNK_SIZE) {
		struct ktext_region program;

		size = program_size(addr, end);
		if (!size)
			continue;
		program = (struct ktext_region){ .extent = { addr, addr + size } };
		ktext_bpf_describe_program(&program, addr);
		add_to_pack(pack, &program);
	}
}

/* Searches the spaces between the regions that are in @pack already. */
static void __init add_programs(struct ktext_region *pack)
{
	struct ktext_region *inner = ktext_region_next(pack);
	unsigned long addr = pack->extent.start;

	for (; inner && inner->parent == pack; inner = ktext_region_from(addr)) {
		search_space(pack, addr, inner->extent.start);
		addr = inner->extent.end;
	}
	search_space(pack, addr, pack->extent.end);
}

static void __init name_program(const struct bpf_ksym *ksym)
{
	struct ktext_region *region = ktext_region_at(ksym->start);
	const struct bpf_prog_aux *aux = container_of(ksym, struct bpf_prog_aux, ksym);

	if (!region || region->kind != KTEXT_REGION_BPF || region->mapped)
		return;
	ktext_bpf_name(region, ksym);
	if (!aux->prog->is_func)
		strscpy(region->program, aux->name, sizeof(region->program));
}

void __init ktext_bpf_discover(void)
{
	struct ktext_region *region;
	struct bpf_ksym *ksym;

	if (!ktext_kernel.bpf_kallsyms)
		return;

	rcu_read_lock();
	list_for_each_entry_rcu(ksym, ktext_kernel.bpf_kallsyms, lnode)
		if (!ksym->prog && !strstarts(ksym->name, "__cfi_"))
			add_image(ksym);
	ktext_for_each_region(region)
		if (may_hold_programs(region))
			add_programs(region);
	list_for_each_entry_rcu(ksym, ktext_kernel.bpf_kallsyms, lnode)
		if (ksym->prog)
			name_program(ksym);
	rcu_read_unlock();
}
