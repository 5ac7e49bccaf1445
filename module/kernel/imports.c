// SPDX-License-Identifier: GPL-2.0
/* The kernel's unexported variables and functions, found by name. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/perf_event.h>
#include <linux/static_call.h>

#include "kernel/imports.h"
#include "kernel/kallsyms.h"

struct ktext_imports ktext_kernel __ro_after_init;

/*
 * With IBT the kernel seals the functions that it never calls indirectly, so a
 * call through a pointer would be a BUG. Each of these static calls has a single
 * site, as every site costs the other CPUs three interrupts at load.
 */
DEFINE_STATIC_CALL_RET0(ktext_work_add, task_work_add);
DEFINE_STATIC_CALL_RET0(ktext_work_cancel, task_work_cancel_match);
DEFINE_STATIC_CALL_NULL(ktext_ksymbol, perf_event_ksymbol);
DEFINE_STATIC_CALL_NULL(ktext_text_poke, perf_event_text_poke);
DEFINE_STATIC_CALL_NULL(ktext_update_trampoline, ktext_ftrace_update_trampoline);

static struct {
	void *work_add;
	void *ksymbol;
	void *text_poke;
	void *is_rox;
} calls __initdata;

/* These are hardly ever needed, so their static calls are not set at load. */
static void *work_cancel __ro_after_init;
static void *update_trampoline __ro_after_init;

struct import {
	struct ktext_symbol sym;
	void *slot;
	bool optional;
};

#define REQUIRED(symbol, pointer)                      \
	{                                              \
		.sym.name = symbol, .slot = &(pointer) \
	}
#define OPTIONAL(symbol, pointer)                                        \
	{                                                                \
		.sym.name = symbol, .slot = &(pointer), .optional = true \
	}

static struct import imports[] __initdata = {
	REQUIRED("text_mutex", ktext_kernel.text_mutex),
	REQUIRED("module_mutex", ktext_kernel.module_mutex),
	REQUIRED("jump_label_mutex", ktext_kernel.jump_label_mutex),
	REQUIRED("static_call_mutex", ktext_kernel.static_call_mutex),
	REQUIRED("ftrace_lock", ktext_kernel.ftrace_lock),
	REQUIRED("kprobe_mutex", ktext_kernel.kprobe_mutex),
	OPTIONAL("klp_mutex", ktext_kernel.klp_mutex),
	OPTIONAL("bpf_kallsyms", ktext_kernel.bpf_kallsyms),
	REQUIRED("kprobe_table", ktext_kernel.kprobe_table),
	REQUIRED("ftrace_ops_list", ktext_kernel.ftrace_ops_list),
	REQUIRED("ftrace_list_end", ktext_kernel.ftrace_list_end),
	REQUIRED("removed_ops", ktext_kernel.removed_ops),
	REQUIRED("ftrace_disabled", ktext_kernel.ftrace_disabled),
	REQUIRED("_text", ktext_kernel.text),
	REQUIRED("_etext", ktext_kernel.etext),
	REQUIRED("_sinittext", ktext_kernel.sinittext),
	REQUIRED("_einittext", ktext_kernel.einittext),
	OPTIONAL("optprobe_template_entry", ktext_kernel.detour_template),
	OPTIONAL("optprobe_template_end", ktext_kernel.detour_template_end),
	REQUIRED("__start_notes", ktext_kernel.notes),
	REQUIRED("__stop_notes", ktext_kernel.notes_end),
	OPTIONAL("__start___dyndbg", ktext_kernel.ddebug),
	OPTIONAL("__stop___dyndbg", ktext_kernel.ddebug_end),
	REQUIRED("__start___jump_table", ktext_kernel.jumps),
	REQUIRED("__stop___jump_table", ktext_kernel.jumps_end),
	REQUIRED("__start_static_call_sites", ktext_kernel.calls),
	REQUIRED("__stop_static_call_sites", ktext_kernel.calls_end),
	REQUIRED("text_poke_memset", ktext_kernel.text_poke_memset),
	REQUIRED("ftrace_stub", ktext_kernel.ftrace_stub),
	REQUIRED("aggr_pre_handler", ktext_kernel.aggr_pre_handler),
	OPTIONAL("x86_return_thunk", ktext_kernel.return_thunk),
	REQUIRED("task_work_add", calls.work_add),
	REQUIRED("task_work_cancel_match", work_cancel),
	REQUIRED("perf_event_ksymbol", calls.ksymbol),
	REQUIRED("perf_event_text_poke", calls.text_poke),
	REQUIRED("arch_ftrace_update_trampoline", update_trampoline),
#if KTEXT_HAVE_EXECMEM_CACHE
	REQUIRED("execmem_is_rox", calls.is_rox),
#endif
};

void __init ktext_imports_want(void)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(imports); i++)
		ktext_kallsyms_want(&imports[i].sym);
}

/* Its name, "modules", is one that drivers use too. But ktext is on that list. */
static struct list_head *__init find_module_list(void)
{
	struct list_head *link = &THIS_MODULE->list;

	rcu_read_lock();
	while ((unsigned long)link >= MODULES_VADDR)
		link = rcu_dereference(list_next_rcu(link));
	rcu_read_unlock();
	return link;
}

#if KTEXT_HAVE_EXECMEM_CACHE
DEFINE_STATIC_CALL_RET0(ktext_is_rox, execmem_is_rox);

static noinline bool __init is_cached(enum execmem_type type)
{
	return static_call(ktext_is_rox)(type);
}

static void __init ask_execmem(void)
{
	static_call_update(ktext_is_rox, (typeof(&execmem_is_rox))calls.is_rox);
	ktext_kernel.caches_modules = is_cached(EXECMEM_MODULE_TEXT);
	ktext_kernel.caches_bpf = is_cached(EXECMEM_BPF);
}
#else
static void __init ask_execmem(void)
{
}
#endif

int __init ktext_imports_init(void)
{
	int err = 0;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(imports); i++) {
		const struct ktext_symbol *sym = &imports[i].sym;

		if (!sym->addr && !imports[i].optional) {
			pr_err("this kernel has no symbol %s, which ktext needs\n", sym->name);
			err = -EOPNOTSUPP;
		} else if (sym->ambiguous) {
			pr_err("this kernel has two symbols called %s, and ktext cannot tell which it needs\n",
			       sym->name);
			err = -EOPNOTSUPP;
		}
		*(unsigned long *)imports[i].slot = sym->addr;
		if (imports[i].slot == &ktext_kernel.kprobe_table)
			ktext_kernel.kprobe_table_size = sym->copies[0].end - sym->addr;
	}
	if (err)
		return err;

	/* A power of two, less any padding that follows it. */
	ktext_kernel.kprobe_table_size =
		rounddown_pow_of_two(ktext_kernel.kprobe_table_size / sizeof(struct hlist_head));

	ktext_kernel.modules = find_module_list();
	ask_execmem();
	static_call_update(ktext_work_add, (typeof(&task_work_add))calls.work_add);
	return 0;
}

void __init ktext_imports_link_perf(void)
{
	static_call_update(ktext_ksymbol, (typeof(&perf_event_ksymbol))calls.ksymbol);
	static_call_update(ktext_text_poke, (typeof(&perf_event_text_poke))calls.text_poke);
}

void ktext_imports_link_cancel(void)
{
	static_call_update(ktext_work_cancel, (typeof(&task_work_cancel_match))work_cancel);
}

void ktext_patching_lock(void)
{
	mutex_lock(ktext_kernel.module_mutex);
	mutex_lock(ktext_kernel.jump_label_mutex);
	mutex_lock(ktext_kernel.static_call_mutex);
	mutex_lock(ktext_kernel.text_mutex);
}

void ktext_patching_unlock(void)
{
	mutex_unlock(ktext_kernel.text_mutex);
	mutex_unlock(ktext_kernel.static_call_mutex);
	mutex_unlock(ktext_kernel.jump_label_mutex);
	mutex_unlock(ktext_kernel.module_mutex);
}

noinline int ktext_task_work_add(struct callback_head *work)
{
	return static_call(ktext_work_add)(current, work, TWA_RESUME);
}

static bool is_work(struct callback_head *work, void *wanted)
{
	return work == wanted;
}

noinline bool ktext_task_work_cancel(struct task_struct *task, struct callback_head *work)
{
	return static_call(ktext_work_cancel)(task, is_work, work);
}

noinline void ktext_perf_ksymbol(unsigned long addr, u32 len, bool unregister, const char *name)
{
	static_call(ktext_ksymbol)(PERF_RECORD_KSYMBOL_TYPE_OOL, addr, len, unregister, name);
}

noinline void ktext_perf_text_poke(const void *addr, size_t old_len, size_t new_len)
{
	static_call(ktext_text_poke)(addr, addr, old_len, addr, new_len);
}

noinline void ktext_ftrace_update_trampoline(struct ftrace_ops *ops)
{
	static_call_update(ktext_update_trampoline,
			   (typeof(&ktext_ftrace_update_trampoline))update_trampoline);
	mutex_lock(ktext_kernel.ftrace_lock);
	static_call(ktext_update_trampoline)(ops);
	mutex_unlock(ktext_kernel.ftrace_lock);
}
