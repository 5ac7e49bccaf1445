/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_KERNEL_COMPAT_H
#define KTEXT_KERNEL_COMPAT_H

/*
 * What differs between the headers of kernel versions and configurations. The Kbuild beside this
 * file looks for names in them. A version is tested only where a wrong guess stops the build.
 */

#include <linux/bpf.h>
#include <linux/ftrace.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/version.h>
#include <net/genetlink.h>

#include "cpu/arch.h"

#define KTEXT_SINCE(major, minor) (KERNEL_VERSION(major, minor, 0) <= LINUX_VERSION_CODE)

#define KTEXT_HEADERS_HAVE(name) __is_defined(KTEXT_HEADERS_HAVE_##name)

/* Whether the kernel's headers give @function this result and these parameters. */
#define KTEXT_DECLARED(function, result, ...) \
	__builtin_types_compatible_p(typeof(function), result(__VA_ARGS__))

#if !defined(CONFIG_X86_64) && (!defined(CONFIG_ARM64) || defined(CONFIG_CPU_BIG_ENDIAN))
#error "ktext supports x86-64 and little-endian arm64 only"
#endif
#if defined(CONFIG_ARM64) && !KTEXT_SINCE(6, 12)
#error "ktext needs Linux 6.12 or later on arm64"
#endif
#if !KTEXT_SINCE(6, 1)
#error "ktext needs Linux 6.1 or later"
#endif
#ifndef CONFIG_DYNAMIC_FTRACE_WITH_ARGS
#error "ktext needs CONFIG_FUNCTION_TRACER and CONFIG_DYNAMIC_FTRACE for its taps"
#endif
#ifndef CONFIG_KPROBES
#error "ktext needs CONFIG_KPROBES to find kallsyms"
#endif
#ifndef CONFIG_KALLSYMS_ALL
#error "ktext needs CONFIG_KALLSYMS_ALL to find the patching code's locks and name static keys"
#endif
#ifndef CONFIG_JUMP_LABEL
#error "ktext needs CONFIG_JUMP_LABEL"
#endif
#ifndef CONFIG_STACKTRACE
#error "ktext needs CONFIG_STACKTRACE to tell causes from the stack"
#endif
#ifndef CONFIG_NET
#error "ktext needs CONFIG_NET for generic netlink"
#endif
#ifdef CONFIG_UNWINDER_GUESS
#error "ktext tells causes from the stack: use CONFIG_UNWINDER_ORC or CONFIG_UNWINDER_FRAME_POINTER"
#endif

/* 6.13, "execmem: add support for cache of large ROX pages". */
#ifdef CONFIG_ARCH_HAS_EXECMEM_ROX
#include <linux/execmem.h>
#define KTEXT_HAVE_EXECMEM_CACHE 1
#else
#define KTEXT_HAVE_EXECMEM_CACHE 0
#endif

/* 6.2, "ftrace: abstract DYNAMIC_FTRACE_WITH_ARGS accesses". */
#if defined(CONFIG_X86) && !defined(ftrace_regs_get_argument)
#define ftrace_regs_get_argument(fregs, n) regs_get_kernel_argument(&(fregs)->regs, n)
#endif

/* 6.13, "ftrace: Make ftrace_regs abstract from direct use"; also in 6.12.y. */
#ifdef arch_ftrace_regs
#define ktext_ftrace_regs(fregs) arch_ftrace_regs(fregs)
#else
#define ktext_ftrace_regs(fregs) (fregs)
#endif

/* 6.2, "genetlink: introduce split op representation". */
#if KTEXT_HEADERS_HAVE(genl_split_ops)
#define ktext_genl_ops genl_split_ops
#else
#define ktext_genl_ops genl_ops
#endif

/* 6.8, "genetlink: Use internal flags for multicast groups"; also in 6.1.y. */
#ifndef GENL_MCAST_CAP_SYS_ADMIN
#define GENL_MCAST_CAP_SYS_ADMIN 0
#endif

/* 6.4, "kallsyms: Delete an unused parameter related to {module_}kallsyms_on_each_symbol()". */
#if KTEXT_SINCE(6, 4)
#define KTEXT_KALLSYMS_ARGS void *data, const char *name, unsigned long addr
#else
#define KTEXT_KALLSYMS_ARGS void *data, const char *name, struct module *mod, unsigned long addr
#endif

/* 6.14, "fprobe: Rewrite fprobe on function-graph tracer". Before it, each had an ftrace_ops. */
#define KTEXT_FPROBES_SHARE_OPS KTEXT_HEADERS_HAVE(fprobe_hlist)

/* 6.11, "ftrace: Add subops logic to allow one ops to manage many". */
#define KTEXT_HAVE_SUBOPS \
	(KTEXT_HEADERS_HAVE(subop_list) && IS_ENABLED(CONFIG_FUNCTION_GRAPH_TRACER))

/* 6.16, "x86/alternatives: Introduce 'struct smp_text_poke_array'": all batches use one array. */
#define KTEXT_HAVE_POKE_ARRAY KTEXT_HEADERS_HAVE(smp_text_poke_batch_finish)

/* A kernel that boots on one CPU may take the lock prefixes out until a second comes. */
#define KTEXT_PATCHES_LOCKS (KTEXT_HEADERS_HAVE(alternatives_enable_smp) && IS_ENABLED(CONFIG_SMP))

/* Elsewhere a static call is a call through a pointer, and changes no text. */
#define KTEXT_HAVE_STATIC_CALLS IS_ENABLED(CONFIG_HAVE_STATIC_CALL_INLINE)

/* The member that points to a kprobe's slot. 6.13, "arm64: kprobes: Move kprobes-specific fields". */
#if !defined(CONFIG_ARM64)
#define ktext_kprobe_slot(probe) ((probe)->ainsn.insn)
#elif KTEXT_HEADERS_HAVE(xol_insn)
#define ktext_kprobe_slot(probe) ((probe)->ainsn.xol_insn)
#else
#define ktext_kprobe_slot(probe) ((probe)->ainsn.api.insn)
#endif

struct _ddebug;
struct static_call_site;
struct kernfs_node;

/* The address of the word in which @lock keeps its holder. */
static inline unsigned long ktext_mutex_word(struct mutex *lock)
{
#ifdef CONFIG_PREEMPT_RT
	return (unsigned long)&lock->rtmutex.owner;
#else
	return (unsigned long)&lock->owner;
#endif
}

/* The task that holds @lock, which is only to be compared. A NULL lock has no holder. */
static inline const struct task_struct *ktext_mutex_owner(struct mutex *lock)
{
	if (!lock)
		return NULL;
	/* Both kinds keep flags in the low bits. */
	return (const struct task_struct *)(READ_ONCE(*(unsigned long *)ktext_mutex_word(lock)) &
					    ~7UL);
}

/* The pages of its core or init text. The range is empty if there is no such text. */
struct ktext_range ktext_module_text(const struct module *mod, bool init);

/* Gives part @i of its pages that hold no code, which may be empty. Returns false past the last. */
bool ktext_module_data(const struct module *mod, unsigned int i, struct ktext_range *range,
		       bool *init);

/*
 * What /proc/modules makes a module seem to cover: the size of all its parts, from
 * the start of its text. Where text is packed, that takes in its neighbours.
 */
struct ktext_range ktext_module_span(const struct module *mod);

/* Returns the number of its static call sites, and gives the first. */
unsigned int ktext_module_calls(const struct module *mod, const struct static_call_site **sites);

/* Whether a module's symbol is the assembler's own: a local label, or a mark of code or data. */
static inline bool ktext_symbol_is_internal(const char *name)
{
	return !*name || *name == '$' || strstarts(name, ".L");
}

/* Gives section @i. Returns false past the last, and for a module that is not in sysfs. */
bool ktext_module_section(const struct module *mod, unsigned int i, const char **name,
			  unsigned long *addr);

/* Whether @desc, a guess from the address of a static key, really is one of @mod's. */
bool ktext_module_has_ddebug(const struct module *mod, const struct _ddebug *desc);

/* The name is valid under RCU. */
const char *ktext_kernfs_name(const struct kernfs_node *kn);

/*
 * The program among the first two arguments of bpf_int_jit_compile(). This and the
 * next give NULL on a kernel that declares the function in a way that ktext has not met.
 */
const struct bpf_prog *ktext_bpf_jit_prog(unsigned long first, unsigned long second);

/* The program behind the first argument of bpf_trampoline_{link,unlink}_prog(). */
const struct bpf_prog *ktext_bpf_linked_prog(unsigned long arg);

/* The program behind the data of a raw tracepoint's probe, or NULL if that makes no sense. */
const struct bpf_prog *ktext_bpf_raw_tp_prog(const void *data);

/*
 * How many functions @link reaches through trampolines. Writes the addresses of as many of
 * them as there is @room for.
 */
unsigned int ktext_bpf_link_targets(const struct bpf_link *link, unsigned long *addrs,
				    unsigned int room);

#endif
