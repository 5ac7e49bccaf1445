/* SPDX-License-Identifier: GPL-2.0 */
/* What the rest of the module needs to know of the CPU. Kbuild links the folder that defines it. */
#ifndef KTEXT_CPU_ARCH_H
#define KTEXT_CPU_ARCH_H

#include <linux/types.h>

/* The addresses from @start up to, but not including, @end. */
struct ktext_range {
	unsigned long start;
	unsigned long end;
};

static inline bool ktext_range_has(struct ktext_range range, unsigned long addr)
{
	return addr >= range.start && addr < range.end;
}

static inline bool ktext_range_is_empty(struct ktext_range range)
{
	return range.start == range.end;
}

/* Each site is one aligned word of four or eight bytes. */
#define KTEXT_PATCHES_WORDS IS_ENABLED(CONFIG_ARM64)
/* ktext_arch_unseen_writes() can rise. */
#define KTEXT_AUDITS_WRITES IS_ENABLED(CONFIG_X86)

struct ftrace_regs;
struct kprobe;

/**
 * struct ktext_arch - the constants of an architecture
 * @name: as STATUS gives it
 * @filler: the word that fills executable memory which holds no code
 * @insn_align: every instruction starts at a multiple of this
 * @ftrace_offset: how far into a function its call to ftrace may be
 * @landing_size: so much of that is a mark for indirect branches, which a function may lack
 * @boot_variables: those whose values go into the code at boot; NULL ends the list
 * @slot_max: the longest slot of a kprobe; a longer one is a detour
 * @slot_size: that of every slot, if one is written in pieces; else 0
 * @sees_flush: its taps call ktext_ftrace_flushing()
 * @memory_end: no text and no object of the kernel lies beyond this address
 */
struct ktext_arch {
	const char *name;
	u32 filler;
	unsigned int insn_align;
	unsigned int ftrace_offset;
	unsigned int landing_size;
	const char *const *boot_variables;
	unsigned int slot_max;
	unsigned int slot_size;
	bool sees_flush;
	unsigned long memory_end;
};

extern const struct ktext_arch ktext_arch;

/* Returns -EOPNOTSUPP, and logs why, if ktext cannot work on this CPU. */
int ktext_arch_check(void);

/*
 * Between these no text is written, if the caller holds text_mutex too. The first may disable
 * interrupts, and ktext_lock nests inside.
 */
unsigned long ktext_arch_hold_writes(void);
void ktext_arch_release_writes(unsigned long flags);

/* This number rises by one for each write that gets past the taps. It dips during any other. */
s64 ktext_arch_unseen_writes(void);

/* A counter that rises evenly and is the same on all CPUs. It is cheaper to read than a clock. */
u64 ktext_arch_ticks(void);

/* Where modules and all generated code are mapped. vmlinux may lie in their midst. */
struct ktext_range ktext_arch_module_area(void);

/* Where else there is executable memory outside vmlinux, and what it is called. */
struct ktext_range ktext_arch_other_area(const char **name);

/* The order matters: an executable page is a mapped one too. */
enum ktext_page {
	KTEXT_PAGE_ABSENT,
	KTEXT_PAGE_MAPPED,
	KTEXT_PAGE_EXECUTABLE,
};

/* What the page tables say of @addr. The same holds for all addresses up to *@next. */
enum ktext_page ktext_arch_page(unsigned long addr, unsigned long *next);

/* Whether ftrace has patched the entry of @function to call it. */
bool ktext_arch_calls_ftrace(unsigned long function);

/*
 * Saves up to @max return addresses, and returns their number. They start at the tapped function's
 * call to ftrace, or for NULL @regs, in the caller. The result is 0 if this kernel cannot start to
 * unwind at @regs. If the unwinder may have to search ftrace's list of users to get past a frame,
 * it first asks whether it @may_pass. Calls must not overlap.
 */
unsigned int ktext_arch_unwind(struct ftrace_regs *regs, unsigned long *frames, unsigned int max,
			       bool (*may_pass)(unsigned long ip));

/* Where the call or jump is that diverts the entry of @function. It must have been patched in. */
unsigned long ktext_arch_entry_site(unsigned long function);

/* The function that a static call's trampoline leads to, or NULL if it only returns. */
void *ktext_arch_trampoline_target(void *tramp);

/* The size of any kprobe's slot, and the detour of one that may be optimised, which may be empty. */
size_t ktext_arch_slot_size(const struct kprobe *probe);
struct ktext_range ktext_arch_kprobe_detour(const struct kprobe *probe);

/* Calls @fn with each word of what decides how this CPU's code is patched at boot. */
typedef void (*ktext_fact_fn)(void *data, const char *name, u32 index, u64 value);
void ktext_arch_each_fact(ktext_fact_fn fn, void *data);

#endif
