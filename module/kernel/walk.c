// SPDX-License-Identifier: GPL-2.0
/*
 * Many of the kernel's lists run through the memory of modules. A module that forgets to
 * unregister leaves a link to memory that is unmapped, poisoned or used for something else, and
 * one that registers twice ties the list into a circle. The kernel may live on for a long time
 * with such a list, so ktext must not be the one to fault on it.
 *
 * A walk therefore reads each link with a load that cannot fault, and ends at the first that
 * is unreadable, that does not link back, or that it has passed before. Circles are found by
 * Brent's method, which compares each link with a mark that moves on at every power of two.
 */

#include <linux/atomic.h>
#include <linux/kasan.h>
#include <linux/log2.h>
#include <linux/mm.h>

#include "kernel/walk.h"

static atomic_long_t damage;

void ktext_list_damaged(enum ktext_list list)
{
	atomic_long_or(BIT(list), &damage);
}

unsigned long ktext_lists_take_damage(void)
{
	return atomic_long_xchg(&damage, 0);
}

const char *ktext_list_name(enum ktext_list list)
{
	static const char *const names[KTEXT_NR_LISTS] = {
		[KTEXT_LIST_MODULES] = "modules",	  [KTEXT_LIST_KPROBES] = "kprobes",
		[KTEXT_LIST_FTRACE] = "ftrace callbacks", [KTEXT_LIST_FPROBES] = "fprobes",
		[KTEXT_LIST_TRACEPOINTS] = "tracepoints", [KTEXT_LIST_EVENTS] = "trace events",
		[KTEXT_LIST_LIVEPATCHES] = "livepatches", [KTEXT_LIST_BPF_SYMBOLS] = "BPF symbols",
	};

	return names[list];
}

static bool may_be_link(const struct ktext_walk *walk, unsigned long link)
{
	unsigned long addr = (unsigned long)kasan_reset_tag((void *)link);

	return link == walk->end || (addr >= PAGE_OFFSET && IS_ALIGNED(addr, sizeof(long)));
}

void *ktext_walk_next(struct ktext_walk *walk)
{
	unsigned long at = walk->next;
	/* A struct list_head and a struct hlist_node both look like this. */
	struct {
		unsigned long next, back;
	} links;

	if (at == walk->end)
		return NULL;
	if (at == walk->mark || !ktext_memory_read(&links, at + walk->link_offset, sizeof(links)) ||
	    !may_be_link(walk, links.next) || (walk->back && links.back != walk->back)) {
		ktext_list_damaged(walk->list);
		return NULL;
	}
	if (is_power_of_2(++walk->steps))
		walk->mark = at;
	if (walk->back)
		walk->back = at;
	walk->next = links.next;
	return (void *)(at - walk->entry_offset);
}
