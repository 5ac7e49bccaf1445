// SPDX-License-Identifier: GPL-2.0
/* The forms that the kernel gives to the code that it patches or generates on x86-64. */

#include <linux/ftrace.h>
#include <linux/kprobes.h>
#include <asm/ibt.h>
#include <asm/text-patching.h>

#include "cpu/peek.h"
#include "cpu/x86/code.h"

static const char *const boot_variables[] = { "x86_return_thunk", "uniproc_patched", "pv_ops",
					      "pv_ops_lock", NULL };

const struct ktext_arch ktext_arch = {
	.name = "x86_64",
	.filler = INT3_INSN_OPCODE * 0x01010101U,
	.insn_align = 1,
	.ftrace_offset = ENDBR_INSN_SIZE,
	.landing_size = ENDBR_INSN_SIZE,
	.boot_variables = boot_variables,
	/* A slot has one instruction and a jump, while a detour saves every register. */
	.slot_max = MAX_INSN_SIZE,
	.sees_flush = true,
	.memory_end = MODULES_END,
};

struct ktext_x86_imports ktext_x86 __ro_after_init;
u64 ktext_writes_seen;

/* Each __text_poke() flushes the TLB of one address space, which nothing else uses. */
s64 ktext_arch_unseen_writes(void)
{
	/* A write is seen before it is counted, so in this order none passes for unseen. */
	s64 made = atomic64_read_acquire(&(*ktext_x86.poking_mm)->context.tlb_gen);

	return made - READ_ONCE(ktext_writes_seen);
}

u64 ktext_arch_ticks(void)
{
	return unlikely(check_tsc_unstable()) ? ktime_get_mono_fast_ns() : rdtsc();
}

/* text_mutex is all that it takes. */
unsigned long ktext_arch_hold_writes(void)
{
	return 0;
}

void ktext_arch_release_writes(unsigned long flags)
{
}

bool __init ktext_arch_calls_ftrace(unsigned long function)
{
	return ktext_memory_is(function, 1, CALL_INSN_OPCODE) ||
	       ktext_memory_is(function + ENDBR_INSN_SIZE, 1, CALL_INSN_OPCODE);
}

unsigned long ktext_arch_entry_site(unsigned long function)
{
	if (ktext_memory_is(function, 1, CALL_INSN_OPCODE) ||
	    ktext_memory_is(function, 1, JMP32_INSN_OPCODE))
		return function;
	return function + ENDBR_INSN_SIZE;
}

void *ktext_arch_trampoline_target(void *tramp)
{
	union text_poke_insn insn;
	void *target;

	ktext_memory_read(&insn, (unsigned long)tramp, JMP32_INSN_SIZE);
	if (insn.opcode != JMP32_INSN_OPCODE)
		return NULL;
	target = tramp + JMP32_INSN_SIZE + insn.disp;
	return ktext_x86.return_thunk && target == *ktext_x86.return_thunk ? NULL : target;
}

size_t ktext_arch_slot_size(const struct kprobe *probe)
{
	return ktext_peek(probe->ainsn.tp_len);
}

/* A detour is a copy of the template, the displaced instructions and a jump back. */
struct ktext_range ktext_arch_kprobe_detour(const struct kprobe *probe)
{
	struct ktext_range detour = {};
#ifdef CONFIG_OPTPROBES
	const struct optimized_kprobe *op = container_of(probe, struct optimized_kprobe, kp);

	detour.start = (unsigned long)ktext_peek(op->optinsn.insn);
	if (detour.start)
		detour.end = detour.start + (ktext_x86.template_end - ktext_x86.template) +
			     ktext_peek(op->optinsn.size) + JMP32_INSN_SIZE;
#endif
	return detour;
}

void ktext_arch_each_fact(ktext_fact_fn fn, void *data)
{
	/* The numbers of these features differ between kernels. */
	const struct {
		const char *name;
		u64 value;
	} facts[] = {
		{ "link_address", __START_KERNEL },
		{ "retpoline", boot_cpu_has(X86_FEATURE_RETPOLINE) },
		{ "retpoline_lfence", boot_cpu_has(X86_FEATURE_RETPOLINE_LFENCE) },
		{ "rethunk", boot_cpu_has(X86_FEATURE_RETHUNK) },
#ifdef X86_FEATURE_CALL_DEPTH
		{ "call_depth", boot_cpu_has(X86_FEATURE_CALL_DEPTH) },
#endif
#ifdef X86_FEATURE_INDIRECT_THUNK_ITS
		{ "its", boot_cpu_has(X86_FEATURE_INDIRECT_THUNK_ITS) },
#endif
	};
	unsigned int i;

	for (i = 0; i < NCAPINTS + NBUGINTS; i++)
		fn(data, "features", i, boot_cpu_data.x86_capability[i]);
	for (i = 0; i < ARRAY_SIZE(facts); i++)
		fn(data, facts[i].name, 0, facts[i].value);
}
