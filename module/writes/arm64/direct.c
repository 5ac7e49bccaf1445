// SPDX-License-Identifier: GPL-2.0
/*
 * Stores that do not pass the patching code. They need a page of text to be made writable first,
 * and whatever may follow that counts as missed.
 *
 * One kind is known, and is recorded. Many kernels set the target of a BPF program's far jump like
 * this: make its page writable; store; make it read-only. That target follows the program's code.
 */

#include <linux/mm.h>
#include <linux/set_memory.h>

#include "cause/cause.h"
#include "track/change.h"

static_assert(KTEXT_DECLARED(set_memory_rw, int, unsigned long, int));

struct store {
	unsigned long addr; /* of the far target of the program that the task is patching */
	u64 old;
	bool is_open;
};

static struct ktext_notes coming_store = { sizeof(struct store) };
static struct ktext_mark in_poke = { { "bpf_arch_text_poke" },
				     "far jumps of BPF",
				     IS_ENABLED(CONFIG_BPF_JIT) };

/* bpf_arch_text_poke(ip, ...) */
static void program_patching(struct ftrace_regs *regs)
{
	const struct ktext_region *program = ktext_region_at(ktext_arg(regs, 0));
	struct store *store = ktext_task_notes(&coming_store);

	*store = (struct store){ .addr = program ? program->code.end : 0 };
}

static bool holds_text(struct ktext_range pages)
{
	const struct ktext_region *next = ktext_region_from(pages.start);

	return ktext_region_at(pages.start) || (next && next->extent.start < pages.end);
}

/* set_memory_rw(addr, numpages) */
static void making_writable(struct ftrace_regs *regs)
{
	unsigned long start = ktext_arg(regs, 0), size = (int)ktext_arg(regs, 1) * PAGE_SIZE;
	struct ktext_range pages = { start, start + size };
	struct store *store;

	if (!holds_text(pages))
		return;
	store = ktext_task_notes(&coming_store);
	if (ktext_range_has(pages, store->addr) &&
	    ktext_stack_has(ktext_stack_take(regs), &in_poke) &&
	    ktext_memory_read(&store->old, store->addr, sizeof(store->old))) {
		store->is_open = true;
		ktext_mappings_unsettle(true);
	} else {
		ktext_record_missed(1);
	}
}

/* set_memory_ro(addr, numpages). No two changes may overlap, so this holds off the others. */
static void making_read_only(struct ftrace_regs *regs)
{
	unsigned long held = ktext_arch_hold_writes();
	struct ktext_op_ref op = {};
	struct store store = {};
	u64 new;

	raw_spin_lock(&ktext_lock);
	if (ktext_region_at(ktext_arg(regs, 0)))
		swap(store, *(struct store *)ktext_task_notes(&coming_store));
	if (store.is_open) {
		ktext_mappings_unsettle(false);
		/* If this has not changed, then the store went elsewhere. */
		if (ktext_memory_read(&new, store.addr, sizeof(new)) && new != store.old)
			op = ktext_op_ref(
				ktext_cause_of_write_locked(store.addr, sizeof(new), regs));
		else
			ktext_record_missed(1);
	}
	raw_spin_unlock(&ktext_lock);
	if (op.op)
		ktext_change_made(op, (void *)store.addr, (u8 *)&store.old, (u8 *)&new, sizeof(new),
				  false);
	ktext_arch_release_writes(held);
}

#define JIT KTEXT_TAP_IF(IS_ENABLED(CONFIG_BPF_JIT))

static struct ktext_tap taps[] = {
	KTEXT_TAP("set_memory_rw", making_writable, "text that is made writable"),
	KTEXT_TAP("set_memory_ro", making_read_only, "far jumps of BPF", JIT | KTEXT_TAP_UNLOCKED),
	KTEXT_TAP("bpf_arch_text_poke", program_patching, "far jumps of BPF", JIT),
	{}
};

static struct ktext_mark *const marks[] = { &in_poke, NULL };

DEFINE_KTEXT_MECHANISM(arch_stores) = { .taps = taps, .marks = marks, .notes = &coming_store };
