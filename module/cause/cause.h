/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_CAUSE_H
#define KTEXT_CAUSE_H

/*
 * Why text changes. Each mechanism has a file, which follows its hooks, claims
 * its writes and regions, and names its operations.
 *
 * Unless it says otherwise, a function here needs ktext_lock, and a hook takes it.
 */

#include <linux/ktext.h>

#include "track/hooks.h"
#include "track/operation.h"

struct ktext_region;

/* The published operation that the current task's write is part of. Takes ktext_lock. */
struct ktext_op *ktext_cause_of_write(unsigned long addr, size_t len);

/* The operation that makes @region executable. Fills in what kind of region it is. */
struct ktext_op *ktext_cause_of_birth(struct ktext_region *region, const struct ktext_stack *stack);
struct ktext_op *ktext_cause_of_death(const struct ktext_region *region);

/* Cuts @prefix off the start of the subject, if it is there. */
bool ktext_subject_strip(struct ktext_op *op, const char *prefix);

/* Sets the subject to "@owner@symbol", or to the one of the two that is known. */
void ktext_subject_join(struct ktext_op *op, const char *owner, unsigned long function);

/*
 * In what follows, a _write(), _birth() or _death() returns NULL for what is not
 * its mechanism's, and a _discover() adds the regions that are older than ktext.
 */

void ktext_hook_jump_queue(struct ftrace_regs *regs);
/* The operation that queued the site at @addr, or NULL. Needs text_mutex alone. */
struct ktext_op *ktext_static_key_claim(unsigned long addr);
/*
 * "file:line" if @key belongs to dynamic debug; @mod, which is NULL for vmlinux,
 * holds it. With a @size of 0 it only tells. Needs no lock.
 */
bool ktext_static_key_label(char *buf, size_t size, unsigned long key, const struct module *mod);

void ktext_hook_call_update(struct ftrace_regs *regs);
void ktext_hook_call_transform(struct ftrace_regs *regs);
/* Takes ktext_lock. */
void ktext_static_call_retarget(const struct ktext_static_call_event *event);
/* For the second and later sites of an operation, or NULL. Needs text_mutex alone. */
struct ktext_op *ktext_static_call_claim(unsigned long addr);
struct ktext_op *ktext_static_call_write(void);

void ktext_hook_poke_finish(struct ftrace_regs *regs);
void ktext_hook_klp_object(struct ftrace_regs *regs);
struct ktext_op *ktext_ftrace_write(unsigned long addr, const struct ktext_stack *stack);
struct ktext_op *ktext_ftrace_birth(struct ktext_region *region, const struct ktext_stack *stack);
struct ktext_op *ktext_ftrace_death(void);
/* ftrace has announced @size bytes of code at @addr. Takes ktext_lock. */
void ktext_ftrace_trampoline_sized(unsigned long addr, size_t size);
void ktext_ftrace_discover(void);

void ktext_hook_kprobe_prepare(struct ftrace_regs *regs);
void ktext_hook_kprobe_optimize(struct ftrace_regs *regs);
void ktext_hook_kprobe_unoptimize(struct ftrace_regs *regs);
struct ktext_op *ktext_kprobe_write(unsigned long addr, size_t len,
				    const struct ktext_stack *stack);
struct ktext_op *ktext_kprobe_birth(struct ktext_region *region, const struct ktext_stack *stack);
/* Takes ktext_lock. */
void ktext_kprobe_slot_freed(unsigned long addr);
void ktext_kprobes_discover(void);

void ktext_hook_bpf_check(struct ftrace_regs *regs);
void ktext_hook_bpf_compile(struct ftrace_regs *regs);
void ktext_hook_bpf_link(struct ftrace_regs *regs);
void ktext_hook_bpf_ksym(struct ftrace_regs *regs);
void ktext_hook_bpf_copy(struct ftrace_regs *regs);
void ktext_hook_bpf_invalidate(struct ftrace_regs *regs);
void ktext_hook_bpf_put(struct ftrace_regs *regs);
void ktext_hook_bpf_free(struct ftrace_regs *regs);
void ktext_hook_filter_uncharge(struct ftrace_regs *regs);
struct ktext_op *ktext_bpf_expected_write(unsigned long addr);
struct ktext_op *ktext_bpf_write(unsigned long addr, const struct ktext_stack *stack);
struct ktext_op *ktext_bpf_birth(struct ktext_region *region, const struct ktext_stack *stack);
/* Makes @region a pack, or sets its code to what the JIT put into @bytes, its allocation. */
void ktext_bpf_describe_pack(struct ktext_region *region);
void ktext_bpf_describe_program(struct ktext_region *region, unsigned long bytes);
/* Gives a program, trampoline or dispatcher its symbol. */
void ktext_bpf_name(struct ktext_region *region, const struct bpf_ksym *ksym);
void ktext_bpf_discover(void);

/* The module that holds @addr, even an unformed one. It stays until ktext_lock is dropped. */
struct module *ktext_module_at(unsigned long addr);
/* The object of @mod's tables, or 0 if it has no text. */
u64 ktext_module_object(const struct module *mod);
struct ktext_op *ktext_module_write(unsigned long addr, const struct ktext_stack *stack);
struct ktext_op *ktext_module_birth(struct ktext_region *region, const struct ktext_stack *stack);
struct ktext_op *ktext_module_death(const struct ktext_region *region,
				    const struct ktext_stack *stack);
void ktext_modules_discover(void);

#endif
