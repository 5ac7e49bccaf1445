// SPDX-License-Identifier: GPL-2.0
/*
 * Turns the writes of x86's patching code into changes. Every one of them passes
 * __text_poke(), and most are one change each. But code that may be running is patched in
 * three steps, for a batch of sites at once. After each step comes a sync round, in which
 * every CPU is made to run do_sync_core():
 *
 *   1. an int3 goes to the first byte of every site;
 *   2. each site gets its tail, and is reported to perf with all of its old and new bytes;
 *   3. each site gets its first byte, unless that is an int3.
 *
 * Step 1 decides whose site it is, and the report in step 2 is the change. The other
 * writes are checked against the batch and dropped.
 */

#include <linux/kgdb.h>
#include <linux/perf_event.h>
#include <asm/text-patching.h>
#include <asm/word-at-a-time.h>

#include "cause/bpf.h"
#include "cause/cause.h"
#include "cpu/x86/code.h"
#include "log/record.h"
#include "writes/writes.h"

static_assert(KTEXT_DECLARED(perf_event_text_poke, void, const void *, const void *, size_t,
			     const void *, size_t));
static_assert(KTEXT_DECLARED(text_poke_copy, void *, void *, const void *, size_t));
static_assert(KTEXT_DECLARED(text_poke_set, void *, void *, int, size_t));

static struct ktext_mark in_batch = { { "text_poke_bp_batch", "smp_text_poke_batch_finish" } };

/* This is twice as many sites as the kernel puts into a batch. */
#define MAX_TRAPS 512

struct trap {
	u8 *addr;
	unsigned long old; /* for a crash dump: with @addr, a struct ktext_anchor_site */
	struct ktext_op *op;
	u8 first; /* the byte that step 3 will write */
};

/* text_mutex guards all of this. The operations stay open while it is held. */
static struct trap traps[MAX_TRAPS];
static unsigned int nr_trapped, nr_reported, nr_finished;
static u64 batch_since; /* the ring's head at its first site */
static struct ktext_op *batch_op; /* the flushing task's own, once it has a site */
static struct ktext_op_ref sync_op; /* that of the last write, which a round is sent for */
static u8 old_bytes[KTEXT_CHANGE_MAX], fill_bytes[KTEXT_CHANGE_MAX];

static void end_batch(void)
{
	nr_trapped = 0;
	nr_reported = 0;
	nr_finished = 0;
	batch_op = NULL;
}

static __always_inline void skip_finished(void)
{
	while (nr_finished < nr_reported && traps[nr_finished].first == INT3_INSN_OPCODE)
		nr_finished++;
	if (nr_finished == nr_trapped)
		end_batch();
}

/* Whether this write is step 2 or 3 of the batch. */
static bool is_later_step(const u8 *addr, const u8 *src, size_t len)
{
	if (nr_reported < nr_trapped)
		return addr == traps[nr_reported].addr + INT3_INSN_SIZE;
	if (addr != traps[nr_finished].addr || len != 1 || *src != traps[nr_finished].first)
		return false;
	nr_finished++;
	skip_finished();
	return true;
}

/* The kernel left the steps above, so what it did to these sites is not known. */
static void abandon_batch(void)
{
	ktext_record_missed(nr_trapped - nr_finished);
	end_batch();
}

static void plain_write(struct ktext_op *op, u8 *addr, const u8 *new, size_t len)
{
	sync_op = ktext_op_ref(op);
	if (ktext_memory_read(old_bytes, (unsigned long)addr, len))
		ktext_change_made(op, addr, old_bytes, new, len,
				  ktext_memory_is_executable((unsigned long)addr) ?
					  0 :
					  KTEXT_POKE_DORMANT);
	else
		ktext_record_missed(1);
	ktext_op_wrote(op, (unsigned long)addr + len);
}

static void add_trap(struct ktext_op *op, u8 *addr)
{
	sync_op = ktext_op_ref(op);
	if (!nr_trapped)
		batch_since = ktext_ring_head();
	traps[nr_trapped] = (struct trap){ addr, load_unaligned_zeropad(addr), op };
	barrier();
	nr_trapped++;
}

/* Step 1, or the lone int3 of a kprobe. */
static noinline void write_int3(u8 *addr, const u8 *src, struct ftrace_regs *regs)
{
	struct ktext_op *op;

	if (unlikely(nr_reported || nr_trapped == MAX_TRAPS))
		abandon_batch();
	op = ktext_static_key_op_at((unsigned long)addr);
	if (!op)
		op = batch_op;
	if (!op)
		op = ktext_static_call_op_at((unsigned long)addr);
	if (op) {
		add_trap(op, addr);
		return;
	}

	op = ktext_cause_of_write((unsigned long)addr, INT3_INSN_SIZE, regs);
	if (op->stepped ||
	    (op->cause == KTEXT_CAUSE_UNKNOWN && ktext_stack_has(&op->stack, &in_batch))) {
		batch_op = op;
		add_trap(op, addr);
	} else {
		plain_write(op, addr, src, INT3_INSN_SIZE);
	}
}

static noinline void write_bytes(u8 *addr, const u8 *src, size_t len, bool fill,
				 struct ftrace_regs *regs)
{
	if (unlikely(len > KTEXT_CHANGE_MAX)) {
		ktext_record_missed(1);
		return;
	}
	if (unlikely(nr_trapped))
		abandon_batch();
	if (fill) {
		struct ktext_range range = { (unsigned long)addr, (unsigned long)addr + len };

		if (ktext_mapping_is_wiped_by(range, *(const int *)src))
			return;
		src = memset(fill_bytes, *(const int *)src, len);
	}
	plain_write(ktext_cause_of_write((unsigned long)addr, len, regs), addr, src, len);
}

/* No header declares __text_poke(), so the build cannot check its parameters. */
static bool poke_is_plausible(struct ftrace_regs *regs)
{
	unsigned long len = ktext_arg(regs, 3);
	u8 byte;

	return ktext_range_has(ktext_kernel.text, ktext_arg(regs, 0)) &&
	       ktext_arg(regs, 1) >= __START_KERNEL_map &&
	       ktext_memory_read(&byte, ktext_arg(regs, 2), 1) && len && len <= KTEXT_CHANGE_MAX;
}

/* __text_poke(func, addr, src, len), before it writes. */
static void text_poking(struct ftrace_regs *regs)
{
	bool fill = (void *)ktext_arg(regs, 0) == ktext_x86.text_poke_memset;
	const u8 *src = (const u8 *)ktext_arg(regs, 2);
	u8 *addr = (u8 *)ktext_arg(regs, 1);
	size_t len = ktext_arg(regs, 3);

	/* kgdb writes without text_mutex, and may have stopped a CPU that holds any lock. */
	if (unlikely(in_dbg_master()))
		ktext_record_missed(1);
	else if (!fill && nr_trapped && is_later_step(addr, src, len))
		return;
	else if (!fill && len == INT3_INSN_SIZE && *src == INT3_INSN_OPCODE)
		write_int3(addr, src, regs);
	else
		write_bytes(addr, src, len, fill, regs);
}

/* perf_event_text_poke(addr, old, old_len, new, new_len), with or without a listener. */
static void site_reported(struct ftrace_regs *regs)
{
	const u8 *old = (const u8 *)ktext_arg(regs, 1), *new = (const u8 *)ktext_arg(regs, 3);
	u8 *addr = (u8 *)ktext_arg(regs, 0);
	size_t len = ktext_arg(regs, 2), new_len = ktext_arg(regs, 4);
	struct trap *trap;

	/* The start or the end of out-of-line code, which comes without text_mutex. */
	if (!len) {
		ktext_ftrace_trampoline_sized((unsigned long)addr, new_len);
		return;
	}
	if (!new_len) {
		ktext_kprobe_slot_freed((unsigned long)addr, regs);
		return;
	}
	if (!ktext_holds(ktext_kernel.text_mutex) || nr_reported == nr_trapped)
		return;

	trap = &traps[nr_reported];
	if (unlikely(trap->addr != addr)) {
		abandon_batch();
		return;
	}
	trap->first = new[0];
	nr_reported++;
	ktext_change_made(trap->op, addr, old, new, len,
			  nr_reported < nr_trapped ? KTEXT_POKE_MORE : 0);
	if (nr_reported == nr_trapped)
		skip_finished();
}

/* do_sync_core() runs on every CPU. Only the sender's own call counts the round. */
static void core_syncing(struct ftrace_regs *regs)
{
	struct ktext_op *op;

	if (!in_task() || !ktext_holds(ktext_kernel.text_mutex))
		return;
	op = ktext_op_live(&sync_op);
	if (!op)
		return;
	ktext_op_count_round(op);
	/* Of a batch's rounds, only the last can end a duration. */
	if (!nr_trapped)
		ktext_op_lasted(op);
}

void ktext_arch_peek_batch(struct ktext_batch *batch)
{
	unsigned int reported = READ_ONCE(nr_reported);

	batch->sites = READ_ONCE(nr_trapped);
	if (!batch->sites)
		return;
	batch->first = (unsigned long)traps[0].addr;
	batch->last = (unsigned long)traps[batch->sites - 1].addr;
	batch->step = !reported ? "int3" : reported < batch->sites ? "tails" : "first bytes";
	batch->op = READ_ONCE(sync_op.id);
}

void __init ktext_arch_describe(struct ktext_anchor *anchor)
{
	anchor->no_exec = _PAGE_NX;
	anchor->batch = (struct ktext_anchor_batch){
		.sites = (unsigned long)traps,
		.stride = sizeof(*traps),
		.nr = (unsigned long)&nr_trapped,
		.op = (unsigned long)&sync_op.id,
		.since = (unsigned long)&batch_since,
	};
}

/* text_poke_finish(), which writes out the sites that have been queued. */
static void queue_flushing(struct ftrace_regs *regs)
{
	ktext_ftrace_flushing(regs);
}

static struct ktext_range bulk_range(struct ftrace_regs *regs)
{
	return (struct ktext_range){ ktext_arg(regs, 0), ktext_arg(regs, 0) + ktext_arg(regs, 2) };
}

/* text_poke_copy(addr, opcode, len). BPF's own wrappers of this and the next get inlined. */
static void bulk_copying(struct ftrace_regs *regs)
{
	ktext_bpf_expect_writes(bulk_range(regs), ktext_arg(regs, 1));
}

/* text_poke_set(addr, c, len) */
static void bulk_setting(struct ftrace_regs *regs)
{
	ktext_bpf_expect_writes(bulk_range(regs), 0);
}

static struct ktext_import imports[] __initdata = {
	KTEXT_IMPORT("text_poke_memset", ktext_x86.text_poke_memset),
	KTEXT_IMPORT_IF_THERE("x86_return_thunk", ktext_x86.return_thunk),
	KTEXT_IMPORT_IF_THERE("optprobe_template_entry", ktext_x86.template),
	KTEXT_IMPORT_IF_THERE("optprobe_template_end", ktext_x86.template_end),
	{}
};

#define HOT (KTEXT_TAP_WRITES | KTEXT_TAP_PROVEN | KTEXT_TAP_UNLOCKED)
#define BULK (KTEXT_TAP_EARLY | KTEXT_TAP_IF(IS_ENABLED(CONFIG_BPF_JIT)))

static struct ktext_tap taps[] = {
	KTEXT_TAP("__text_poke", text_poking, "writes to text", HOT | KTEXT_TAP_LOCAL,
		  poke_is_plausible),
	KTEXT_TAP("perf_event_text_poke", site_reported, "patched sites", HOT),
	KTEXT_TAP("do_sync_core", core_syncing, "cross-calls", HOT | KTEXT_TAP_LOCAL),
	KTEXT_TAP("text_poke_finish", queue_flushing, "the end of an ftrace update",
		  HOT | KTEXT_TAP_VARIANT),
	KTEXT_TAP("smp_text_poke_batch_finish", queue_flushing, "the end of an ftrace update",
		  HOT | KTEXT_TAP_VARIANT),
	KTEXT_TAP("text_poke_copy", bulk_copying, "new BPF code", BULK),
	KTEXT_TAP("text_poke_set", bulk_setting, "freed BPF code", BULK),
	{}
};

static struct ktext_mark *const marks[] = { &in_batch, NULL };

DEFINE_KTEXT_MECHANISM(arch_writes) = { .imports = imports, .taps = taps, .marks = marks };
