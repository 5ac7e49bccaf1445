// SPDX-License-Identifier: GPL-2.0
/*
 * From the kernel's writes to changes.
 *
 * Most writes are one change each. Code that may be running is patched in
 * steps, for a batch of sites at once:
 *
 *   1. an int3 goes to the first byte of every site, then a sync round;
 *   2. each site gets its tail and is reported, whole, to perf; a sync round;
 *   3. each site gets its first byte, unless that is an int3; a sync round.
 *
 * Step 1 decides whose site it is and the report in step 2 is the change. The
 * other writes are checked against the batch and dropped.
 */

#include <linux/kgdb.h>
#include <linux/perf_event.h>
#include <linux/string.h>
#include <asm/text-patching.h>

#include "arch/x86/poke.h"
#include "cause/cause.h"
#include "cause/mapping.h"
#include "kernel/imports.h"
#include "kernel/memory.h"
#include "log/record.h"
#include "serve/text.h"
#include "track/change.h"
#include "track/operation.h"

/* Twice what the kernel batches. */
#define MAX_TRAPS 512

struct trap {
	u8 *addr;
	struct ktext_op *op;
	u8 first; /* the byte that step 3 will write */
};

/* text_mutex guards all of this. The operations stay open while it is held. */
static struct trap traps[MAX_TRAPS];
static unsigned int nr_trapped, nr_reported, nr_finished;
static struct ktext_op *batch_op; /* the flushing task's own, once it has a site */
static struct ktext_op_ref sync_op; /* that of the last write, which a round is sent for */
static u8 old_bytes[KTEXT_POKE_MAX], fill_bytes[KTEXT_POKE_MAX];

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

static void notify(struct ktext_op *op, void *addr, const u8 *old, const u8 *new, size_t len,
		   unsigned long flags)
{
	struct ktext_text_poke_event event = {
		.op = op->id,
		.addr = addr,
		.len = len,
		.old = old,
		.new = new,
		.flags = flags,
	};

	op->sites++;
	ktext_notify_text_poke(&event);
}

static void plain_write(struct ktext_op *op, u8 *addr, const u8 *new, size_t len)
{
	sync_op = ktext_op_ref(op);
	if (ktext_memory_read(old_bytes, (unsigned long)addr, len))
		notify(op, addr, old_bytes, new, len,
		       ktext_text_is_executable((unsigned long)addr) ? 0 : KTEXT_POKE_DORMANT);
	else
		ktext_record_missed(1);
	ktext_op_wrote(op, (unsigned long)addr + len);
}

static void add_trap(struct ktext_op *op, u8 *addr)
{
	sync_op = ktext_op_ref(op);
	traps[nr_trapped++] = (struct trap){ .addr = addr, .op = op };
}

/* Step 1, or the lone int3 of a kprobe. */
static noinline void write_int3(u8 *addr, const u8 *src)
{
	struct ktext_op *op;

	if (unlikely(nr_reported || nr_trapped == MAX_TRAPS))
		abandon_batch();
	op = ktext_static_key_claim((unsigned long)addr) ?: batch_op;
	op = op ?: ktext_static_call_claim((unsigned long)addr);
	if (op) {
		add_trap(op, addr);
		return;
	}

	op = ktext_cause_of_write((unsigned long)addr, INT3_INSN_SIZE);
	if (op->stepped) {
		batch_op = op;
		add_trap(op, addr);
	} else {
		plain_write(op, addr, src, INT3_INSN_SIZE);
	}
}

static noinline void write_bytes(u8 *addr, const u8 *src, size_t len, bool fill)
{
	if (unlikely(len > KTEXT_POKE_MAX)) {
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
	plain_write(ktext_cause_of_write((unsigned long)addr, len), addr, src, len);
}

bool ktext_poke_is_plausible(struct ftrace_regs *regs)
{
	void *func = (void *)ktext_arg(regs, 0);
	unsigned long len = ktext_arg(regs, 3);
	u8 byte;

	return func >= ktext_kernel.text && func < ktext_kernel.etext &&
	       ktext_arg(regs, 1) >= __START_KERNEL_map &&
	       ktext_memory_read(&byte, ktext_arg(regs, 2), 1) && len && len <= KTEXT_POKE_MAX;
}

/* __text_poke(func, addr, src, len), before it writes. */
void ktext_hook_text_poke(struct ftrace_regs *regs)
{
	bool fill = (void *)ktext_arg(regs, 0) == ktext_kernel.text_poke_memset;
	const u8 *src = (const u8 *)ktext_arg(regs, 2);
	u8 *addr = (u8 *)ktext_arg(regs, 1);
	size_t len = ktext_arg(regs, 3);

	/* kgdb writes without text_mutex, and may have stopped a CPU that holds any lock. */
	if (unlikely(in_dbg_master()))
		ktext_record_missed(1);
	else if (!fill && nr_trapped && is_later_step(addr, src, len))
		return;
	else if (!fill && len == INT3_INSN_SIZE && *src == INT3_INSN_OPCODE)
		write_int3(addr, src);
	else
		write_bytes(addr, src, len, fill);
}

static_assert(KTEXT_DECLARED(perf_event_text_poke, void, const void *, const void *, size_t,
			     const void *, size_t));

/* perf_event_text_poke(addr, old, old_len, new, new_len), with or without a listener. */
void ktext_hook_perf_text_poke(struct ftrace_regs *regs)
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
		ktext_kprobe_slot_freed((unsigned long)addr);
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
	notify(trap->op, addr, old, new, len, nr_reported < nr_trapped ? KTEXT_POKE_MORE : 0);
	if (nr_reported == nr_trapped)
		skip_finished();
}

/* do_sync_core() runs on every CPU. Only the sender's own call counts the round. */
void ktext_hook_sync_core(struct ftrace_regs *regs)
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

void ktext_poke_peek(struct ktext_batch *batch)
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
