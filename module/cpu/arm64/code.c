// SPDX-License-Identifier: GPL-2.0
/* The forms that the kernel gives to the code that it patches or generates on arm64. */

#include <linux/kprobes.h>
#include <linux/stacktrace.h>
#include <linux/timex.h>
#include <asm/debug-monitors.h>
#include <asm/fixmap.h>
#include <asm/insn.h>

#include "cpu/arm64/arm64.h"
#include "cpu/peek.h"

#define BTI_SIZE (IS_ENABLED(CONFIG_ARM64_BTI_KERNEL) ? AARCH64_INSN_SIZE : 0)
/* The displaced instruction, and a breakpoint to come back by. */
#define SLOT_SIZE (2 * AARCH64_INSN_SIZE)

static const char *const boot_variables[] = { "system_cpucaps", NULL };

const struct ktext_arch ktext_arch = {
	.name = "arm64",
	.filler = AARCH64_BREAK_FAULT,
	.insn_align = AARCH64_INSN_SIZE,
	/* "mov x9, x30" comes first. */
	.ftrace_offset = BTI_SIZE + AARCH64_INSN_SIZE,
	.landing_size = BTI_SIZE,
	.boot_variables = boot_variables,
	.slot_max = SLOT_SIZE,
	.slot_size = SLOT_SIZE,
	.memory_end = FIXADDR_TOP,
};

raw_spinlock_t *ktext_patch_lock __ro_after_init;

/* The kernel keeps no count of its writes. */
s64 ktext_arch_unseen_writes(void)
{
	return 0;
}

u64 ktext_arch_ticks(void)
{
	return get_cycles();
}

unsigned long ktext_arch_hold_writes(void)
{
	unsigned long flags;

	raw_spin_lock_irqsave(ktext_patch_lock, flags);
	return flags;
}

void ktext_arch_release_writes(unsigned long flags)
{
	raw_spin_unlock_irqrestore(ktext_patch_lock, flags);
}

static u32 insn_at(unsigned long addr)
{
	return ktext_memory_value((void *)addr, AARCH64_INSN_SIZE);
}

unsigned long ktext_arch_entry_site(unsigned long function)
{
	return function + (aarch64_insn_is_bti(insn_at(function)) + 1) * AARCH64_INSN_SIZE;
}

bool __init ktext_arch_calls_ftrace(unsigned long function)
{
	return aarch64_insn_is_bl(insn_at(ktext_arch_entry_site(function)));
}

/* Frame records are cheap to follow, so nothing is gained by starting at the tapped function. */
unsigned int ktext_arch_unwind(struct ftrace_regs *regs, unsigned long *frames, unsigned int max,
			       bool (*may_pass)(unsigned long ip))
{
	return regs ? 0 : stack_trace_save(frames, max, 0);
}

size_t ktext_arch_slot_size(const struct kprobe *probe)
{
	return SLOT_SIZE;
}

struct ktext_range ktext_arch_kprobe_detour(const struct kprobe *probe)
{
	return (struct ktext_range){};
}

void ktext_arch_each_fact(ktext_fact_fn fn, void *data)
{
	/* An Image does not say either. */
	fn(data, "link_address", 0, KIMAGE_VADDR);
	fn(data, "call_ops", 0, IS_ENABLED(CONFIG_DYNAMIC_FTRACE_WITH_CALL_OPS));
}
