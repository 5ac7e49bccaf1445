/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_KERNEL_IMPORTS_H
#define KTEXT_KERNEL_IMPORTS_H

#include <linux/task_work.h>

#include "kernel/compat.h"

struct jump_entry;
struct static_call_site;

/* What ktext uses of the kernel's own, none of it exported. Optional ones may be NULL. */
struct ktext_imports {
	struct mutex *text_mutex;
	struct mutex *module_mutex;
	struct mutex *jump_label_mutex;
	struct mutex *static_call_mutex;
	struct mutex *ftrace_lock;
	struct mutex *kprobe_mutex;
	struct mutex *klp_mutex; /* optional */

	struct list_head *modules;
	struct list_head *bpf_kallsyms; /* optional */
	struct hlist_head *kprobe_table;
	size_t kprobe_table_size;
	struct ftrace_ops __rcu **ftrace_ops_list;
	struct ftrace_ops *ftrace_list_end;
	struct ftrace_ops **removed_ops;
	u8 *ftrace_disabled; /* an int that is 0 or 1, which Clang may shrink to a byte */

	void *text, *etext;
	void *sinittext, *einittext;
	void *detour_template, *detour_template_end; /* optional */
	void *notes, *notes_end;
	void *ddebug, *ddebug_end; /* optional */
	struct jump_entry *jumps, *jumps_end;
	struct static_call_site *calls, *calls_end;

	/* Functions that are compared with or handed back, and never called. */
	void *text_poke_memset;
	void *ftrace_stub;
	void *aggr_pre_handler;
	void **return_thunk; /* optional */

	/* Whom the execmem cache serves. */
	bool caches_modules;
	bool caches_bpf;
};

extern struct ktext_imports ktext_kernel;

void ktext_imports_want(void);
int ktext_imports_init(void);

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
 * Between these no static key, static call or byte of text is being changed,
 * and no module comes or goes.
 */
void ktext_patching_lock(void);
void ktext_patching_unlock(void);

/* Every module, unformed ones too. Under RCU or module_mutex. */
#define ktext_for_each_module(mod) list_for_each_entry_rcu(mod, ktext_kernel.modules, list, true)

/* Under ftrace_lock. */
#define ktext_for_each_ftrace_ops(ops)                                 \
	for (ops = rcu_dereference_raw(*ktext_kernel.ftrace_ops_list); \
	     ops != ktext_kernel.ftrace_list_end; ops = rcu_dereference_raw(ops->next))

int ktext_task_work_add(struct callback_head *work);
bool ktext_task_work_cancel(struct task_struct *task, struct callback_head *work);

/* Out-of-line code; the old and new bytes are those at @addr. */
void ktext_perf_ksymbol(unsigned long addr, u32 len, bool unregister, const char *name);
void ktext_perf_text_poke(const void *addr, size_t old_len, size_t new_len);

/* Makes the trampoline of @ops call its func, even if ftrace is dead. Takes ftrace_lock. */
void ktext_ftrace_update_trampoline(struct ftrace_ops *ops);

#endif
