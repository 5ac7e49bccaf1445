// SPDX-License-Identifier: GPL-2.0
/*
 * Kernel stacks, and what they prove. A hook sees a function start but never
 * end, and ftrace's own code cannot be hooked at all: a frame on the stack is
 * how ktext knows that a task is still inside.
 */

#include <linux/stacktrace.h>

#include "kernel/kallsyms.h"
#include "log/ring.h"
#include "track/hooks.h"
#include "track/stack.h"

/* Those of ktext and ftrace, which lie above the hooked function's. */
#define OWN_FRAMES 16

#define MARK(symbol, what)                        \
	{                                         \
		.sym.name = symbol, .marks = what \
	}

/* Any of these may be missing or inlined, so most marks have several. */
static struct marker {
	struct ktext_symbol sym;
	u32 marks;
} markers[] = {
	MARK("text_poke_bp_batch", KTEXT_IN_BATCH),
	MARK("smp_text_poke_batch_finish", KTEXT_IN_BATCH),
	MARK("ftrace_arch_code_modify_post_process", KTEXT_IN_FTRACE_FINISH),
	MARK("ftrace_update_ftrace_func", KTEXT_IN_FTRACE_ITSELF),
	MARK("arch_ftrace_update_trampoline", KTEXT_IN_FTRACE_ITSELF),
	MARK("arch_prepare_kprobe", KTEXT_IN_KPROBE_PREPARE),
	MARK("arch_prepare_optimized_kprobe", KTEXT_IN_KPROBE_PREPARE),
	MARK("arch_arm_kprobe", KTEXT_IN_KPROBE_ARM),
	MARK("arch_disarm_kprobe", KTEXT_IN_KPROBE_DISARM),
	MARK("arch_optimize_kprobes", KTEXT_IN_KPROBE_JUMP),
	MARK("arch_unoptimize_kprobe", KTEXT_IN_KPROBE_JUMP),
	MARK("arch_unoptimize_kprobes", KTEXT_IN_KPROBE_JUMP),
	MARK("kprobe_optimizer", KTEXT_IN_KPROBE_OPTIMIZER),
	MARK("kprobe_optimizer_thread", KTEXT_IN_KPROBE_OPTIMIZER),
	MARK("__sys_bpf", KTEXT_IN_BPF),
	MARK("bpf_link_free", KTEXT_IN_BPF),
	MARK("bpf_dispatcher_change_prog", KTEXT_IN_BPF),
	MARK("bpf_trampoline_update", KTEXT_IN_BPF),
	MARK("bpf_int_jit_compile", KTEXT_IN_BPF | KTEXT_IN_BPF_COMPILE),
	MARK("bpf_trampoline_link_prog", KTEXT_IN_BPF | KTEXT_IN_BPF_LINK),
	MARK("bpf_trampoline_unlink_prog", KTEXT_IN_BPF | KTEXT_IN_BPF_LINK),
	MARK("bpf_prog_pack_alloc", KTEXT_IN_BPF | KTEXT_IN_BPF_PACK),
	MARK("alloc_new_pack", KTEXT_IN_BPF | KTEXT_IN_BPF_PACK),
	MARK("bpf_arch_text_poke", KTEXT_IN_BPF | KTEXT_IN_BPF_POKE),
	MARK("__bpf_arch_text_poke", KTEXT_IN_BPF | KTEXT_IN_BPF_POKE),
	MARK("bpf_prog_pack_free", KTEXT_IN_BPF),
	MARK("bpf_arch_text_copy", KTEXT_IN_BPF),
	MARK("bpf_arch_text_invalidate", KTEXT_IN_BPF),
	MARK("arch_prepare_bpf_trampoline", KTEXT_IN_BPF),
	MARK("text_poke_copy", KTEXT_IN_BULK_WRITE),
	MARK("text_poke_set", KTEXT_IN_BULK_WRITE),
	MARK("sk_attach_filter", KTEXT_IN_SOCKET_FILTER),
	MARK("sk_reuseport_attach_filter", KTEXT_IN_SOCKET_FILTER),
	MARK("do_seccomp", KTEXT_IN_SECCOMP),
	MARK("load_module", KTEXT_IN_MODULE),
	MARK("do_init_module", KTEXT_IN_MODULE),
	MARK("do_free_init", KTEXT_IN_MODULE),
	MARK("free_module", KTEXT_IN_MODULE),
	MARK("__do_sys_delete_module", KTEXT_IN_MODULE),
	MARK("__x64_sys_delete_module", KTEXT_IN_MODULE),
	MARK("apply_relocate_add", KTEXT_IN_RELOCATION),
	MARK("clear_relocate_add", KTEXT_IN_RELOCATION),
	MARK("write_relocate_add", KTEXT_IN_RELOCATION),
	MARK("__write_relocate_add", KTEXT_IN_RELOCATION),
	MARK("alternatives_enable_smp", KTEXT_IN_LOCK_PREFIXES),
	MARK("alternatives_smp_module_add", KTEXT_IN_LOCK_PREFIXES),
	MARK("callthunks_patch_module_calls", KTEXT_IN_CALL_THUNKS),
	MARK("callthunks_translate_call_dest", KTEXT_IN_CALL_THUNKS),
	MARK("apply_retpolines", KTEXT_IN_ITS_THUNKS),
	MARK("its_allocate_thunk", KTEXT_IN_ITS_THUNKS),
	MARK("its_pages_protect", KTEXT_IN_ITS_THUNKS),
	MARK("its_fini_mod", KTEXT_IN_ITS_THUNKS),
	MARK("its_free_mod", KTEXT_IN_ITS_THUNKS),
	MARK("execmem_alloc", KTEXT_IN_EXECMEM),
	MARK("execmem_alloc_rw", KTEXT_IN_EXECMEM),
	MARK("execmem_cache_alloc", KTEXT_IN_EXECMEM),
	MARK("execmem_cache_populate", KTEXT_IN_EXECMEM),
	MARK("execmem_cache_populate_alloc", KTEXT_IN_EXECMEM),
	MARK("execmem_free", KTEXT_IN_EXECMEM),
	MARK("execmem_cache_free_slow", KTEXT_IN_EXECMEM),
};

/*
 * Few return addresses ever lead to a patch, so remembering their marks saves
 * nearly all searches. ktext_lock guards this and the buffers below.
 */
static struct known {
	unsigned long addr;
	u32 marks;
} known[256];

static unsigned long frames[OWN_FRAMES + KTEXT_STACK_DEPTH];
static struct ktext_stack stack;

void __init ktext_stack_want(void)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(markers); i++)
		ktext_kallsyms_want(&markers[i].sym);
}

static u32 marks_of(unsigned long addr)
{
	struct known *entry = &known[hash_long(addr, ilog2(ARRAY_SIZE(known)))];
	size_t i;

	lockdep_assert_held(&ktext_lock);
	if (entry->addr == addr)
		return entry->marks;

	*entry = (struct known){ .addr = addr };
	for (i = 0; i < ARRAY_SIZE(markers); i++)
		if (ktext_symbol_has(&markers[i].sym, addr - 1))
			entry->marks |= markers[i].marks;
	return entry->marks;
}

const struct ktext_stack *ktext_stack_take(void)
{
	unsigned int nr = stack_trace_save(frames, ARRAY_SIZE(frames), 0);
	unsigned int first = 0, i;

	for (i = 0; i < min_t(unsigned int, nr, OWN_FRAMES); i++) {
		if (ktext_hooks_called_from(frames[i])) {
			first = i;
			break;
		}
	}

	stack.nr = min_t(unsigned int, nr - first, KTEXT_STACK_DEPTH);
	memcpy(stack.entries, frames + first, stack.nr * sizeof(*frames));
	stack.marks = 0;
	for (i = 0; i < stack.nr; i++)
		stack.marks |= marks_of(stack.entries[i]);
	return &stack;
}
