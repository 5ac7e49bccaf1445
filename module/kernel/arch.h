/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the rest of the module needs to know of the CPU. Kbuild links one folder of
 * arch/, which defines all of this. That folder also brings the mechanism that sees
 * each write to text, and which calls down into track/ with the finished change.
 */
#ifndef KTEXT_KERNEL_ARCH_H
#define KTEXT_KERNEL_ARCH_H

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

struct ftrace_regs;
struct kprobe;
struct ktext_anchor;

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
 * @sees_flush: its hooks call ktext_ftrace_flushing()
 * @other_end: no text lies beyond this address, the module area and vmalloc space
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
	unsigned long other_end;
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
 * Saves up to @max return addresses, and returns their number. They start at the hooked function's
 * call to ftrace, or for NULL @regs, in the caller. The result is 0 if this kernel cannot start to
 * unwind at @regs.
 */
unsigned int ktext_arch_unwind(struct ftrace_regs *regs, unsigned long *frames, unsigned int max);

/* Where the call or jump is that diverts the entry of @function. It must have been patched in. */
unsigned long ktext_arch_entry_site(unsigned long function);

/* The function that a static call's trampoline leads to, or NULL if it only returns. */
void *ktext_arch_trampoline_target(void *tramp);

/* The out-of-line code of any kprobe, and of one that may be optimised. Either may be empty. */
struct ktext_range ktext_arch_kprobe_slot(const struct kprobe *probe);
struct ktext_range ktext_arch_kprobe_detour(const struct kprobe *probe);

/**
 * struct ktext_batch - the patch of live code that is under way
 * @sites: how many it has begun on; 0 if there is no such patch
 * @first: the address of the first
 * @last: the address of the last
 * @step: what is being written
 * @op: the operation of the last
 */
struct ktext_batch {
	unsigned int sites;
	unsigned long first;
	unsigned long last;
	const char *step;
	u64 op;
};

/* This is for a crash report, and so takes no lock. */
void ktext_arch_peek_batch(struct ktext_batch *batch);

/* Calls @fn with each word of what decides how this CPU's code is patched at boot. */
typedef void (*ktext_fact_fn)(void *data, const char *name, u32 index, u64 value);
void ktext_arch_each_fact(ktext_fact_fn fn, void *data);

/* Fills in its no_exec and, if a patch takes several steps, its batch. */
void ktext_arch_describe(struct ktext_anchor *anchor);

#endif
