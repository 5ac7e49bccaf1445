/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_KERNEL_IMPORTS_H
#define KTEXT_KERNEL_IMPORTS_H

#include <linux/task_work.h>

#include "kernel/kallsyms.h"
#include "kernel/memory.h"
#include "kernel/walk.h"

struct jump_entry;
struct static_call_site;

/* One row of a table that ends with {}: the symbol's address is to go into *@variable. */
struct ktext_import {
	struct ktext_symbol sym;
	void *variable;
	bool optional;
	unsigned int *nr_buckets; /* for a hash table, where its size is to go */
};

#define KTEXT_IMPORT(symbol, var)                      \
	{                                              \
		.sym.name = symbol, .variable = &(var) \
	}
#define KTEXT_IMPORT_TABLE(symbol, var, nr, ...)                                         \
	{                                                                                \
		.sym.name = symbol, .variable = &(var), .nr_buckets = &(nr), __VA_ARGS__ \
	}
#define KTEXT_IMPORT_IF_THERE(symbol, var)                               \
	{                                                                \
		.sym.name = symbol, .variable = &(var), .optional = true \
	}

/*
 * A table, which may be NULL, is wanted before ktext_imports_init() and filled after it.
 * Filling logs each symbol that is missing or ambiguous, and then returns -EOPNOTSUPP.
 */
void ktext_imports_want(struct ktext_import *table);
int ktext_imports_fill(const struct ktext_import *table);

/* Finds every symbol that has been wanted, and fills in ktext_kernel. */
int ktext_imports_init(void);

/* What several parts of ktext use of the kernel's own. */
struct ktext_kernel {
	struct mutex *text_mutex;
	struct mutex *module_mutex;
	struct mutex *jump_label_mutex;
	struct mutex *static_call_mutex;
	struct mutex *ftrace_lock;
	struct mutex *kprobe_mutex;
	struct mutex *event_mutex;
	/* These are NULL in a kernel that is built without their users. */
	struct mutex *klp_mutex;
	struct mutex *direct_mutex;
	struct mutex *fprobe_mutex;
	struct mutex *bpf_event_mutex;

	struct ftrace_ops __rcu **ftrace_ops_list;
	struct ftrace_ops *ftrace_list_end;

	struct list_head *modules;
	u8 *ftrace_disabled; /* an int that is 0 or 1, which Clang may shrink to a byte */
	void *ftrace_stub;

	struct ktext_range image, text, init, init_text, ddebug; /* @image is all of vmlinux */
	void *notes, *notes_end;
	struct jump_entry *jumps, *jumps_end;
	struct static_call_site *calls, *calls_end;

	/* Whom the execmem cache serves. */
	bool caches_modules;
	bool caches_bpf;
};

extern struct ktext_kernel ktext_kernel;

/*
 * These retarget static calls, and so sleep and patch text. The first must come before
 * any ktext_perf_*(), and the second before ktext_task_work_cancel().
 */
void ktext_imports_link_perf(void);
void ktext_imports_link_cancel(void);

static inline bool ktext_holds(struct mutex *lock)
{
	return ktext_mutex_owner(lock) == current;
}

/*
 * Between these no static key or static call is being changed, and no module comes or goes.
 * Other text stands still only after ktext_arch_hold_writes() too.
 */
void ktext_patching_lock(void);
void ktext_patching_unlock(void);

/* Walks every module, unformed ones too. It needs RCU or module_mutex. */
#define ktext_for_each_module(mod) \
	ktext_walk_list_rcu(mod, KTEXT_LIST_MODULES, ktext_kernel.modules, list)

/* Walks the registered users of ftrace, the newest first. It needs ftrace_lock or RCU. */
#define ktext_for_each_ftrace_ops(ops)                                                       \
	ktext_walk(ops, .list = KTEXT_LIST_FTRACE,                                           \
		   .next = (unsigned long)rcu_access_pointer(*ktext_kernel.ftrace_ops_list), \
		   .end = (unsigned long)ktext_kernel.ftrace_list_end,                       \
		   .link_offset = offsetof(struct ftrace_ops, next))

/* Whether the kernel's own code can get to the end of that list, as it blindly tries to. */
bool ktext_ftrace_list_is_whole(void);

/*
 * The module that holds @addr, even an unformed one. A module leaves the list a grace
 * period before it is freed, so the result lasts under RCU or with preemption off.
 */
struct module *ktext_module_at(unsigned long addr);

/*
 * Whether the static key @key, which lies in @mod or else in vmlinux, belongs to dynamic
 * debug. If so, and unless @size is 0, writes its "file:line" to @buf.
 */
bool ktext_ddebug_label(char *buf, size_t size, unsigned long key, const struct module *mod);

/* The name that BTF gives to the type @id, or NULL. */
const char *ktext_btf_name(const struct btf *btf, u32 id);

int ktext_task_work_add(struct callback_head *work);
bool ktext_task_work_cancel(struct task_struct *task, struct callback_head *work);

/* These tell perf of out-of-line code. Its old and new bytes are those at @addr. */
void ktext_perf_ksymbol(unsigned long addr, u32 len, const char *name);
void ktext_perf_text_poke(const void *addr, size_t len);

/* Makes the trampoline of @ops call its func, even if ftrace is dead. Takes ftrace_lock. */
void ktext_ftrace_update_trampoline(struct ftrace_ops *ops);

#endif
