// SPDX-License-Identifier: GPL-2.0
/* What differs between the headers of kernel versions and configurations. */

#include <linux/dynamic_debug.h>
#include <linux/filter.h>
#include <linux/kernfs.h>
#include <linux/sysfs.h>

#include "kernel/compat.h"
#include "kernel/memory.h"

struct ktext_range ktext_module_text(const struct module *mod, bool init)
{
	/* 6.4, "module: replace module_layout with module_memory". */
#ifdef for_each_mod_mem_type
	const struct module_memory *mem = &mod->mem[init ? MOD_INIT_TEXT : MOD_TEXT];
	unsigned long size = mem->size;
#else
	const struct module_layout *mem = init ? &mod->init_layout : &mod->core_layout;
	unsigned long size = mem->text_size;
#endif
	unsigned long start = (unsigned long)mem->base;

	return (struct ktext_range){ start, start ? start + PAGE_ALIGN(size) : 0 };
}

bool ktext_module_data(const struct module *mod, unsigned int i, struct ktext_range *range,
		       bool *init)
{
#ifdef for_each_mod_mem_type
	if (i >= MOD_MEM_NUM_TYPES)
		return false;
	*init = mod_mem_type_is_init(i);
	range->start = (unsigned long)mod->mem[i].base;
	range->end = range->start + (mod_mem_type_is_text(i) ? 0 : PAGE_ALIGN(mod->mem[i].size));
#else
	const struct module_layout *mem = i ? &mod->init_layout : &mod->core_layout;

	if (i > 1)
		return false;
	*init = i;
	range->start = (unsigned long)mem->base + PAGE_ALIGN(mem->text_size);
	range->end = (unsigned long)mem->base + PAGE_ALIGN(mem->size);
#endif
	return true;
}

struct ktext_range ktext_module_span(const struct module *mod)
{
	unsigned long start = ktext_module_text(mod, false).start, size = 0;

#ifdef for_each_mod_mem_type
	for_class_mod_mem_type(type, core)
		size += mod->mem[type].size;
#else
	size = mod->core_layout.size;
#endif
	return (struct ktext_range){ start, start + size };
}

unsigned int ktext_module_calls(const struct module *mod, const struct static_call_site **sites)
{
#if KTEXT_HAVE_STATIC_CALLS
	*sites = mod->static_call_sites;
	return mod->num_static_call_sites;
#else
	*sites = NULL;
	return 0;
#endif
}

/*
 * A loaded module's section addresses survive only in its sysfs files. Their
 * container is private, but has always begun with the attribute group.
 */
bool ktext_module_section(const struct module *mod, unsigned int i, const char **name,
			  unsigned long *addr)
{
	const struct attribute_group *group = (const void *)mod->sect_attrs;
	const struct bin_attribute *attr = group ? group->bin_attrs[i] : NULL;

	if (!attr)
		return false;
	*name = attr->attr.name;
	/* The address followed the attribute until 6.14, "Drop 'struct module_sect_attr'". */
	*addr = (unsigned long)attr->private;
	if (!*addr)
		ktext_memory_read(addr, (unsigned long)(attr + 1), sizeof(*addr));
	return true;
}

bool ktext_module_has_ddebug(const struct module *mod, const struct _ddebug *desc)
{
#ifndef CONFIG_DYNAMIC_DEBUG_CORE
	return false;
	/* 6.4, "dyndbg: use the module notifier callbacks". */
#elif KTEXT_HEADERS_HAVE(dyndbg_info)
	const struct _ddebug_info *info = &mod->dyndbg_info;

	return desc >= info->descs && desc < info->descs + info->num_descs;
#else
	char modname[MODULE_NAME_LEN];
	struct _ddebug copy;

	/* The section is forgotten, but a descriptor starts with the module's name. */
	return within_module((unsigned long)desc, mod) &&
	       ktext_memory_read(&copy, (unsigned long)desc, sizeof(copy)) &&
	       within_module((unsigned long)copy.modname, mod) &&
	       within_module((unsigned long)copy.filename, mod) &&
	       ktext_memory_read(modname, (unsigned long)copy.modname, strlen(mod->name) + 1) &&
	       !strncmp(modname, mod->name, strlen(mod->name) + 1);
#endif
}

const char *ktext_kernfs_name(const struct kernfs_node *kn)
{
	/* __rcu since 6.15, "kernfs: Use RCU to access kernfs_node::name". */
	return (__force const char *)READ_ONCE(kn->name);
}

const struct bpf_prog *ktext_bpf_jit_prog(unsigned long first, unsigned long second)
{
	if (KTEXT_DECLARED(bpf_int_jit_compile, struct bpf_prog *, struct bpf_prog *))
		return (const struct bpf_prog *)first;
	if (KTEXT_DECLARED(bpf_int_jit_compile, struct bpf_prog *, struct bpf_verifier_env *,
			   struct bpf_prog *))
		return (const struct bpf_prog *)second;
	return NULL;
}

struct bpf_tramp_node;

const struct bpf_prog *ktext_bpf_linked_prog(unsigned long arg)
{
#if defined(CONFIG_BPF_JIT) && defined(CONFIG_BPF_SYSCALL)
	const struct bpf_link *link = NULL;

	if (KTEXT_DECLARED(bpf_trampoline_link_prog, int, struct bpf_tramp_link *,
			   struct bpf_trampoline *) ||
	    KTEXT_DECLARED(bpf_trampoline_link_prog, int, struct bpf_tramp_link *,
			   struct bpf_trampoline *, struct bpf_prog *))
		link = &((const struct bpf_tramp_link *)arg)->link;
	/* Older kernels lack this type, which starts with a pointer to the link. */
	else if (KTEXT_DECLARED(bpf_trampoline_link_prog, int, struct bpf_tramp_node *,
				struct bpf_trampoline *, struct bpf_prog *))
		ktext_memory_read(&link, arg, sizeof(link));

	if (link)
		return ktext_peek(link->prog);
#endif
	return NULL;
}

static bool is_program(const struct bpf_prog *prog)
{
	return prog && ktext_peek(ktext_peek(prog->aux)->prog) == prog;
}

const struct bpf_prog *ktext_bpf_raw_tp_prog(const void *data)
{
	/* 6.10, "bpf: pass whole link instead of prog when triggering raw tracepoint". */
	const struct bpf_prog *linked = ktext_peek(((const struct bpf_link *)data)->prog);

	if (is_program(data))
		return data;
	return is_program(linked) ? linked : NULL;
}

unsigned int ktext_bpf_link_targets(const struct bpf_link *link, unsigned long *addrs,
				    unsigned int room)
{
	const struct bpf_tracing_link *single = (const void *)link;

	/* 7.2 has links that reach many functions. */
#if KTEXT_HEADERS_HAVE(bpf_tracing_multi_link)
	if (link->type == BPF_LINK_TYPE_TRACING_MULTI) {
		const struct bpf_tracing_multi_link *multi = (const void *)link;
		unsigned int i;

		for (i = 0; i < room && i < multi->nodes_cnt; i++)
			addrs[i] = (unsigned long)multi->nodes[i].trampoline->func.addr;
		return multi->nodes_cnt;
	}
#endif
	if (link->type != BPF_LINK_TYPE_TRACING)
		return 0;
	if (room)
		*addrs = (unsigned long)single->trampoline->func.addr;
	return 1;
}
