// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's unexported variables and functions, which are found by name at load.
 * Those that only one mechanism uses are in that mechanism's own table.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/btf.h>
#include <linux/dynamic_debug.h>
#include <linux/perf_event.h>
#include <linux/static_call.h>

#include "kernel/imports.h"

struct ktext_kernel ktext_kernel __ro_after_init;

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
	void *btf_name;
} calls __initdata;

/* These are hardly ever needed, so their static calls are not set at load. */
static void *work_cancel __ro_after_init;
static void *update_trampoline __ro_after_init;

static struct ktext_import imports[] __initdata = {
	KTEXT_IMPORT("text_mutex", ktext_kernel.text_mutex),
	KTEXT_IMPORT("module_mutex", ktext_kernel.module_mutex),
	KTEXT_IMPORT("jump_label_mutex", ktext_kernel.jump_label_mutex),
	KTEXT_IMPORT("ftrace_lock", ktext_kernel.ftrace_lock),
	KTEXT_IMPORT("kprobe_mutex", ktext_kernel.kprobe_mutex),
	KTEXT_IMPORT_IF_THERE("klp_mutex", ktext_kernel.klp_mutex),
	KTEXT_IMPORT_IF_THERE("direct_mutex", ktext_kernel.direct_mutex),
	KTEXT_IMPORT_IF_THERE("fprobe_mutex", ktext_kernel.fprobe_mutex),
	KTEXT_IMPORT("event_mutex", ktext_kernel.event_mutex),
	KTEXT_IMPORT_IF_THERE("bpf_event_mutex", ktext_kernel.bpf_event_mutex),
	KTEXT_IMPORT("ftrace_ops_list", ktext_kernel.ftrace_ops_list),
	KTEXT_IMPORT("ftrace_list_end", ktext_kernel.ftrace_list_end),
	KTEXT_IMPORT("ftrace_disabled", ktext_kernel.ftrace_disabled),
	KTEXT_IMPORT("ftrace_stub", ktext_kernel.ftrace_stub),
	KTEXT_IMPORT("_text", ktext_kernel.text.start),
	KTEXT_IMPORT("_etext", ktext_kernel.text.end),
	KTEXT_IMPORT("_text", ktext_kernel.image.start),
	KTEXT_IMPORT("__bss_stop", ktext_kernel.image.end),
	KTEXT_IMPORT("__init_begin", ktext_kernel.init.start),
	KTEXT_IMPORT("__init_end", ktext_kernel.init.end),
	KTEXT_IMPORT("_sinittext", ktext_kernel.init_text.start),
	KTEXT_IMPORT("_einittext", ktext_kernel.init_text.end),
	KTEXT_IMPORT("__start_notes", ktext_kernel.notes),
	KTEXT_IMPORT("__stop_notes", ktext_kernel.notes_end),
	KTEXT_IMPORT_IF_THERE("__start___dyndbg", ktext_kernel.ddebug.start),
	KTEXT_IMPORT_IF_THERE("__stop___dyndbg", ktext_kernel.ddebug.end),
	KTEXT_IMPORT("__start___jump_table", ktext_kernel.jumps),
	KTEXT_IMPORT("__stop___jump_table", ktext_kernel.jumps_end),
	KTEXT_IMPORT("task_work_add", calls.work_add),
	KTEXT_IMPORT("task_work_cancel_match", work_cancel),
	KTEXT_IMPORT("arch_ftrace_update_trampoline", update_trampoline),
#if KTEXT_HAVE_STATIC_CALLS
	KTEXT_IMPORT("static_call_mutex", ktext_kernel.static_call_mutex),
	KTEXT_IMPORT("__start_static_call_sites", ktext_kernel.calls),
	KTEXT_IMPORT("__stop_static_call_sites", ktext_kernel.calls_end),
#endif
#ifdef CONFIG_PERF_EVENTS
	KTEXT_IMPORT("perf_event_ksymbol", calls.ksymbol),
	KTEXT_IMPORT("perf_event_text_poke", calls.text_poke),
#endif
#ifdef CONFIG_BPF_SYSCALL
	KTEXT_IMPORT("btf_name_by_offset", calls.btf_name),
#endif
#if KTEXT_HAVE_EXECMEM_CACHE
	KTEXT_IMPORT("execmem_is_rox", calls.is_rox),
#endif
	{}
};

void __init ktext_imports_want(struct ktext_import *import)
{
	for (; import && import->variable; import++)
		ktext_kallsyms_want(&import->sym);
}

/* Their number is a power of two, and some padding may follow the table. */
static unsigned int __init count_buckets(struct ktext_range table)
{
	size_t nr = (table.end - table.start) / sizeof(struct hlist_head);

	return nr ? rounddown_pow_of_two(nr) : 0;
}

int __init ktext_imports_fill(const struct ktext_import *import)
{
	int err = 0;

	for (; import && import->variable; import++) {
		const struct ktext_symbol *sym = &import->sym;

		if (!sym->addr && !import->optional) {
			pr_err("this kernel has no symbol %s, which ktext needs\n", sym->name);
			err = -EOPNOTSUPP;
		} else if (sym->ambiguous) {
			pr_err("this kernel has two symbols called %s, and ktext cannot tell which it needs\n",
			       sym->name);
			err = -EOPNOTSUPP;
		}
		*(unsigned long *)import->variable = sym->addr;
		if (import->nr_buckets)
			*import->nr_buckets = count_buckets(sym->copies[0]);
	}
	return err;
}

/* Its name, "modules", is one that drivers use too. But ktext is on that list. */
static int __init find_module_list(void)
{
	struct list_head *link;

	rcu_read_lock();
	ktext_walk(link, .list = KTEXT_LIST_MODULES, .next = (unsigned long)&THIS_MODULE->list)
		if (ktext_range_has(ktext_kernel.image, (unsigned long)link))
			break;
	rcu_read_unlock();
	ktext_kernel.modules = link;
	if (link)
		return 0;
	pr_err("the kernel's list of modules is damaged: only a reboot mends it\n");
	return -EUCLEAN;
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

#ifdef CONFIG_BPF_SYSCALL
DEFINE_STATIC_CALL_RET0(ktext_btf_string, btf_name_by_offset);

noinline const char *ktext_btf_name(const struct btf *btf, u32 id)
{
	const struct btf_type *type = btf_type_by_id(btf, id);

	return type ? static_call(ktext_btf_string)(btf, type->name_off) : NULL;
}

static void __init link_btf(void)
{
	static_call_update(ktext_btf_string, (typeof(&btf_name_by_offset))calls.btf_name);
}
#else
const char *ktext_btf_name(const struct btf *btf, u32 id)
{
	return NULL;
}

static void __init link_btf(void)
{
}
#endif

int __init ktext_imports_init(void)
{
	int err;

	ktext_imports_want(imports);
	err = ktext_kallsyms_init();
	if (!err)
		err = ktext_imports_fill(imports);
	if (!err)
		err = find_module_list();
	if (err)
		return err;

	ktext_kallsyms_set_types(ktext_kernel.text, ktext_kernel.init_text);
	ask_execmem();
	link_btf();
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
	if (KTEXT_HAVE_STATIC_CALLS)
		mutex_lock(ktext_kernel.static_call_mutex);
	mutex_lock(ktext_kernel.text_mutex);
}

void ktext_patching_unlock(void)
{
	mutex_unlock(ktext_kernel.text_mutex);
	if (KTEXT_HAVE_STATIC_CALLS)
		mutex_unlock(ktext_kernel.static_call_mutex);
	mutex_unlock(ktext_kernel.jump_label_mutex);
	mutex_unlock(ktext_kernel.module_mutex);
}

struct module *ktext_module_at(unsigned long addr)
{
	struct module *mod;

	RCU_LOCKDEP_WARN(!rcu_read_lock_any_held(), "the module could be freed");
	if (!ktext_range_has(ktext_arch_module_area(), addr) ||
	    ktext_range_has(ktext_kernel.text, addr))
		return NULL;
	ktext_for_each_module(mod)
		if (within_module(addr, mod))
			return mod;
	return NULL;
}

bool ktext_ftrace_list_is_whole(void)
{
	const struct ftrace_ops *ops, *last = NULL;

	ktext_for_each_ftrace_ops(ops)
		last = ops;
	return (last ? ktext_peek(last->next) : *ktext_kernel.ftrace_ops_list) ==
	       (__force struct ftrace_ops __rcu *)ktext_kernel.ftrace_list_end;
}

bool ktext_ddebug_label(char *buf, size_t size, unsigned long key, const struct module *mod)
{
	const struct _ddebug *desc = (void *)key - offsetof(struct _ddebug, key);

	if (mod ? !ktext_module_has_ddebug(mod, desc) :
		  !ktext_range_has(ktext_kernel.ddebug, (unsigned long)desc))
		return false;
	if (size)
		snprintf(buf, size, "%s:%u", desc->filename, desc->lineno);
	return true;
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

noinline void ktext_perf_ksymbol(unsigned long addr, u32 len, const char *name)
{
	static_call(ktext_ksymbol)(PERF_RECORD_KSYMBOL_TYPE_OOL, addr, len, false, name);
}

noinline void ktext_perf_text_poke(const void *addr, size_t len)
{
	static_call(ktext_text_poke)(addr, NULL, 0, addr, len);
}

noinline void ktext_ftrace_update_trampoline(struct ftrace_ops *ops)
{
	static_call_update(ktext_update_trampoline,
			   (typeof(&ktext_ftrace_update_trampoline))update_trampoline);
	mutex_lock(ktext_kernel.ftrace_lock);
	static_call(ktext_update_trampoline)(ops);
	mutex_unlock(ktext_kernel.ftrace_lock);
}
