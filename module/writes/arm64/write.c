// SPDX-License-Identifier: GPL-2.0
/*
 * Turns the writes of arm64's patching code into changes. None of that code can be tapped, but
 * every write goes like this:
 *
 *   lock patch_lock; map the page at FIX_TEXT_POKE0; store; unmap it; unlock.
 *
 * Mapping and unmapping are calls to __set_fixmap(). The first gives the place and the old bytes,
 * and decides whose write it is. By the second, memory holds the new ones.
 *
 * text_mutex guards none of this, and the writes of several tasks may take turns at every word.
 * So nothing here is free of locks, and no ordering is assumed of the CPU: patch_lock guards the
 * write under way, and an operation is changed only under ktext_lock, which nests inside it.
 *
 * Nearly all writes are sites of ftrace or of a static key, and come from the same operation as the
 * one before. Those take a shortcut.
 */

#include <linux/kgdb.h>
#include <linux/stop_machine.h>
#include <linux/timex.h>
#include <asm/fixmap.h>
#include <asm/insn.h>

#include "cause/bpf.h"
#include "cause/cause.h"
#include "cpu/arm64/arm64.h"
#include "track/change.h"
#include "writes/arm64/text_pages.h"
#include "writes/writes.h"

static_assert(KTEXT_DECLARED(__set_fixmap, void, enum fixed_addresses, phys_addr_t, pgprot_t));
static_assert(KTEXT_DECLARED(stop_machine_cpuslocked, int, cpu_stop_fn_t, void *,
			     const struct cpumask *));

static void *patch_text_cb __ro_after_init;
static unsigned long writers[2] __ro_after_init;

enum {
	WORD_WRITER,
	LITERAL_WRITER
};

static struct ktext_import imports[] = {
	[WORD_WRITER] = KTEXT_IMPORT_IF_THERE("__aarch64_insn_write", writers[WORD_WRITER]),
	[LITERAL_WRITER] = KTEXT_IMPORT_IF_THERE("aarch64_insn_write_literal_u64",
						 writers[LITERAL_WRITER]),
	KTEXT_IMPORT("patch_lock", ktext_patch_lock),
	KTEXT_IMPORT("aarch64_insn_patch_text_cb", patch_text_cb),
	KTEXT_IMPORT("swapper_pg_dir", ktext_swapper_pg_dir),
	{}
};

/* These fill memory that is to become executable, unless a module's own code has taken over. */
static struct ktext_mark in_filling = {
	{ "load_module", "bpf_prog_pack_alloc", "alloc_new_pack" },
	"writes to new code",
	true,
};
static struct ktext_mark in_init = { { "do_one_initcall" }, "writes by a new module", true };
static struct ktext_mark *const marks[] = { &in_filling, &in_init, NULL };

static struct {
	u8 *addr; /* NULL if none is under way, or if it is not to text */
	phys_addr_t phys;
	size_t len;
	bool is_bound; /* @len is only the most that it can be */
	struct ktext_op *site_op; /* set if it is a site, whose operation is busy */
	struct ktext_op_ref op;
	u8 old[PAGE_SIZE] __aligned(8);
} write;

/* For a crash: the sites that one operation has written since its last sync round. */
static struct {
	struct ktext_op_ref op;
	unsigned int sites;
	unsigned long first, last;
	phys_addr_t last_phys;
} run;

/* The site that a stopper thread is about to write for another task. ktext_lock guards it. */
static struct {
	unsigned long addr;
	struct ktext_op_ref op;
} stopped;

static __always_inline bool is_in(unsigned int writer, unsigned long addr, bool any_copy)
{
	const struct ktext_symbol *sym = &imports[writer].sym;

	return any_copy ? ktext_symbol_has(sym, addr) : ktext_range_has(*sym->copies, addr);
}

/* The length is no argument, but the caller or its caller tells it. 0 for any other writer. */
static __always_inline size_t length_by_caller(struct ftrace_regs *regs, bool any_copy)
{
	const unsigned long *frame = (void *)ktext_ftrace_regs(regs)->fp;
	unsigned long inner = ktext_ftrace_regs(regs)->lr;
	unsigned long outer = ptrauth_strip_kernel_insn_pac(frame[1]);

	if (is_in(WORD_WRITER, inner, any_copy) || is_in(WORD_WRITER, outer, any_copy))
		return AARCH64_INSN_SIZE;
	if (is_in(LITERAL_WRITER, inner, any_copy) || is_in(LITERAL_WRITER, outer, any_copy))
		return sizeof(u64);
	return 0;
}

/* @len is 4 or 8, and @addr a multiple of it. */
static __always_inline u64 word_at(unsigned long addr, size_t len)
{
	u64 word = READ_ONCE_NOCHECK(*(u64 *)(addr & ~7UL));

	return len == sizeof(u64) ? word : (u32)(word >> (addr & 4) * BITS_PER_BYTE);
}

/* The operation of the write to @addr, if a tap has seen it coming. Needs ktext_lock. */
static struct ktext_op *announced(unsigned long addr)
{
	struct ktext_op *op = NULL;

	if (addr == stopped.addr) {
		op = ktext_op_live(&stopped.op);
		stopped.addr = 0;
	}
	/* A key's site is written at once, by the task that has queued it. */
	if (!op && ktext_holds(ktext_kernel.jump_label_mutex))
		op = ktext_static_key_op_at(addr);
	return op;
}

static void find_operation(unsigned long addr, struct ftrace_regs *regs)
{
	unsigned long site = addr;
	struct ktext_op *op;

	/* ftrace keeps a pointer to its user just before each function, and writes that first. */
	if (write.len == sizeof(u64) && ktext_holds(ktext_kernel.ftrace_lock))
		site = ktext_arch_entry_site(addr + sizeof(u64));
	op = announced(addr) ?: ktext_cause_of_write_locked(site, write.len, regs);
	write.op = ktext_op_ref(op);
	write.site_op = NULL;
	if (ktext_range_has(op->expected, addr)) {
		write.len = min_t(size_t, write.len, op->expected.end - addr);
		write.is_bound = false;
	} else if (!write.is_bound && IS_ALIGNED(addr, write.len) && ktext_holds(op->lock) &&
		   (op->cause == KTEXT_CAUSE_FTRACE || op->cause == KTEXT_CAUSE_STATIC_KEY)) {
		write.site_op = op;
	} else {
		/* This keeps one that holds no lock from being ended before its change. */
		op->expected = (struct ktext_range){ addr, addr + write.len };
	}
}

/*
 * A page that ktext does not know may be not executable yet, and then its birth will have the bytes.
 * Some kernels allocate a page of kprobe slots executable. Any other write counts as missed.
 */
static unsigned long find_unknown_page(phys_addr_t phys, struct ftrace_regs *regs)
{
	/* This spares most walks of the stack. A page is not freed and reused within one tick. */
	static struct {
		const struct task_struct *task;
		unsigned long pfn, time;
	} dormant;
	const struct ktext_stack *stack;
	unsigned long page;

	if (dormant.task == current && dormant.pfn == PHYS_PFN(phys) &&
	    time_before_eq(jiffies, dormant.time))
		return 0;
	stack = ktext_stack_take(regs);
	page = PAGE_ALIGN_DOWN(ktext_kprobe_new_slot(stack));
	if (page && ktext_pfn_of(page) == PHYS_PFN(phys))
		return page;
	if (ktext_stack_has(stack, &in_filling) && !ktext_stack_has(stack, &in_init))
		dormant = (typeof(dormant)){ current, PHYS_PFN(phys), jiffies };
	else
		ktext_record_missed(1);
	return 0;
}

static noinline void mapping(phys_addr_t phys, struct ftrace_regs *regs)
{
	bool sure = true, is_new = false;
	unsigned long addr = ktext_text_page_address(phys, &sure);

	if (!addr) {
		if (!sure)
			ktext_record_missed(1);
		raw_spin_lock(&ktext_lock);
		addr = sure ? find_unknown_page(phys, regs) : 0;
		raw_spin_unlock(&ktext_lock);
		if (!addr)
			return;
		ktext_text_pages_add((struct ktext_range){ addr, addr + PAGE_SIZE });
		addr += offset_in_page(phys);
		is_new = true;
	}
	write.len = length_by_caller(regs, true);
	write.is_bound = !write.len;
	if (write.is_bound)
		write.len = PAGE_SIZE - offset_in_page(addr);

	raw_spin_lock(&ktext_lock);
	if (is_new || ktext_range_has(ktext_kernel.text, addr) || ktext_region_at(addr)) {
		write.addr = (u8 *)addr;
		write.phys = phys;
		find_operation(addr, regs);
	}
	raw_spin_unlock(&ktext_lock);
	if (write.addr)
		ktext_memory_read(write.old, addr, write.len);
}

/* Does the same without a lock or a search, or returns false. */
static __always_inline bool mapping_next_site(phys_addr_t phys, struct ftrace_regs *regs)
{
	struct ktext_op *op = ktext_op_mine(&run.op);
	size_t len = length_by_caller(regs, false);
	unsigned long addr = __phys_to_kimg(phys);

	if (!op || !len || (phys & (len - 1)) || !ktext_holds(op->lock))
		return false;
	if (!((phys ^ run.last_phys) & PAGE_MASK))
		addr = run.last + (phys - run.last_phys);
	else if (!ktext_range_has(ktext_kernel.text, addr))
		return false;
	if (op->cause == KTEXT_CAUSE_FTRACE && !ktext_ftrace_goes_on(op))
		return false;
	write.addr = (u8 *)addr;
	write.phys = phys;
	write.len = len;
	write.site_op = op;
	*(u64 *)write.old = word_at(addr, len);
	return true;
}

/* Of a write whose length is not known, all that follows the last changed word is left out. */
static void trim(void)
{
	struct ktext_op *op;

	while (write.len > AARCH64_INSN_SIZE &&
	       !memcmp(write.old + write.len - AARCH64_INSN_SIZE,
		       write.addr + write.len - AARCH64_INSN_SIZE, AARCH64_INSN_SIZE))
		write.len -= AARCH64_INSN_SIZE;
	raw_spin_lock(&ktext_lock);
	op = ktext_op_live(&write.op);
	if (op)
		op->expected.end = (unsigned long)write.addr + write.len;
	raw_spin_unlock(&ktext_lock);
}

static __always_inline void site_written(struct ktext_op *op)
{
	unsigned long addr = (unsigned long)write.addr;
	u64 old = write.len == sizeof(u64) ? *(u64 *)write.old : *(u32 *)write.old;
	u64 new = word_at(addr, write.len);

	write.addr = NULL;
	/* ftrace rewrites a call with the same call. */
	if (old == new)
		return;
	if (unlikely(run.op.id != op->id || !run.sites)) {
		run.op = ktext_op_ref(op);
		run.sites = 0;
		run.first = addr;
	}
	run.last = addr;
	run.last_phys = write.phys;
	run.sites++;
	ktext_site_changed(op, addr, old, new, write.len, get_cycles());
}

static noinline void other_written(void)
{
	size_t at;

	if (write.is_bound)
		trim();
	for (at = 0; at < write.len; at += KTEXT_CHANGE_MAX)
		ktext_change_made(write.op, write.addr + at, write.old + at, write.addr + at,
				  min_t(size_t, write.len - at, KTEXT_CHANGE_MAX), false);
	write.addr = NULL;
}

/* __set_fixmap(idx, phys, prot). Its other users may be in an NMI, so they must meet no lock. */
static __always_inline void fixmap_setting(struct ftrace_regs *regs)
{
	phys_addr_t phys = ktext_arg(regs, 1);
	bool maps = ktext_arg(regs, 2);

	if ((enum fixed_addresses)ktext_arg(regs, 0) != FIX_TEXT_POKE0)
		return;
	/* kgdb may have stopped a CPU that holds any lock. */
	if (unlikely(in_dbg_master())) {
		ktext_record_missed(maps);
	} else if (maps) {
		if (unlikely(!mapping_next_site(phys, regs)))
			mapping(phys, regs);
	} else if (write.addr && likely(write.site_op)) {
		site_written(write.site_op);
	} else if (write.addr) {
		other_written();
	}
}

/*
 * stop_machine_cpuslocked(fn, data, cpus), by which a kprobe is armed or disarmed. Its operation
 * begins here, in the task that asks, which holds text_mutex until the write is done.
 */
static void machine_stopping(struct ftrace_regs *regs)
{
	unsigned long flags, sites, addr;

	/* The data is private, but starts with a pointer to the addresses. */
	if ((void *)ktext_arg(regs, 0) != patch_text_cb ||
	    !ktext_memory_read(&sites, ktext_arg(regs, 1), sizeof(sites)) ||
	    !ktext_memory_read(&addr, sites, sizeof(addr)))
		return;
	raw_spin_lock_irqsave(&ktext_lock, flags);
	if (ktext_region_at(addr)) {
		stopped.op =
			ktext_op_ref(ktext_cause_of_write_locked(addr, AARCH64_INSN_SIZE, regs));
		stopped.addr = addr;
	}
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

/* kick_all_cpus_sync(), which follows the writes that it is for. */
static void cpus_kicking(struct ftrace_regs *regs)
{
	ktext_op_add_round();
	ktext_records_sync();
	/* This races with another task's write, which may cost a crash report some of its count. */
	if (ktext_op_mine(&run.op))
		WRITE_ONCE(run.sites, 0);
}

/* The writes themselves are made under a raw spinlock, where the rings cannot grow. */
static void expect_bulk(unsigned long start, size_t len, unsigned long bytes)
{
	unsigned long flags;

	ktext_ring_make_room(len);
	raw_spin_lock_irqsave(&ktext_lock, flags);
	ktext_bpf_expect_writes(start, len, bytes);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

/* bpf_arch_text_copy(dst, src, len) */
static void code_copying(struct ftrace_regs *regs)
{
	expect_bulk(ktext_arg(regs, 0), ktext_arg(regs, 2), ktext_arg(regs, 1));
}

/* bpf_arch_text_invalidate(dst, len) */
static void code_wiping(struct ftrace_regs *regs)
{
	expect_bulk(ktext_arg(regs, 0), ktext_arg(regs, 1), 0);
}

/* arch_prepare_bpf_trampoline(im, image, image_end, ...), which has the copy inlined. */
static void trampoline_preparing(struct ftrace_regs *regs)
{
	expect_bulk(ktext_arg(regs, 1), ktext_arg(regs, 2) - ktext_arg(regs, 1),
		    ktext_arg(regs, 1));
}

void ktext_arch_peek_batch(struct ktext_batch *batch)
{
	*batch = (struct ktext_batch){
		.sites = ktext_op_live(&run.op) ? READ_ONCE(run.sites) : 0,
		.first = run.first,
		.last = run.last,
		.step = "whole instructions",
		.op = run.op.id,
	};
}

void __init ktext_arch_describe(struct ktext_anchor *anchor)
{
	anchor->no_exec = PTE_PXN;
}

#define HOT (KTEXT_TAP_WRITES | KTEXT_TAP_PROVEN)
#define BULK (KTEXT_TAP_EARLY | KTEXT_TAP_UNLOCKED | KTEXT_TAP_IF(IS_ENABLED(CONFIG_BPF_JIT)))

static struct ktext_tap taps[] = {
	KTEXT_TAP("__set_fixmap", fixmap_setting, "writes to text", HOT | KTEXT_TAP_UNLOCKED),
	KTEXT_TAP("kick_all_cpus_sync", cpus_kicking, "cross-calls", HOT),
	KTEXT_TAP("stop_machine_cpuslocked", machine_stopping, "who arms a kprobe",
		  KTEXT_TAP_UNLOCKED),
	KTEXT_TAP("bpf_arch_text_copy", code_copying, "new BPF code", BULK),
	KTEXT_TAP("bpf_arch_text_invalidate", code_wiping, "freed BPF code", BULK),
	KTEXT_TAP("arch_prepare_bpf_trampoline", trampoline_preparing, "new BPF trampolines", BULK),
	{}
};

/* Each write passes the first tap twice, with interrupts off, so that goes without the engine. */
static void ktext_see_write(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			    struct ftrace_regs *regs)
{
	if (likely(ip == taps[0].fired && ktext_taps_running()))
		fixmap_setting(regs);
	else
		ktext_taps_dispatch(ip, parent_ip, ops, regs);
}

DEFINE_KTEXT_MECHANISM(arch_writes) = {
	.shortcut = ktext_see_write,
	.imports = imports,
	.taps = taps,
	.marks = marks,
	.executable = ktext_text_pages_add,
	.at_load[KTEXT_STAGE_MAPPINGS] = ktext_text_pages_discover,
};

/* Alternatives are applied at boot, and to a module before it is executable. */
DEFINE_KTEXT_MECHANISM(arch_alternatives) = {};

/* A TLB flush is broadcast by the hardware and interrupts nobody, so a count of 0 is right. */
static void __init count_no_flushes(void)
{
	raw_spin_lock_irq(&ktext_lock);
	ktext_ops_count_flushes();
	raw_spin_unlock_irq(&ktext_lock);
}

DEFINE_KTEXT_MECHANISM(arch_flushes) = { .at_load[KTEXT_STAGE_START] = count_no_flushes };
