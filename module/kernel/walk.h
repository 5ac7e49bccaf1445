/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Walks of the kernel's lists that survive a damaged one. The loops below yield entries whose
 * links are sound. Such an entry may still be freed memory, so read it with ktext_peek().
 */
#ifndef KTEXT_KERNEL_WALK_H
#define KTEXT_KERNEL_WALK_H

#include <linux/list.h>

#include "cpu/peek.h"

enum ktext_list {
	KTEXT_LIST_MODULES,
	KTEXT_LIST_KPROBES,
	KTEXT_LIST_FTRACE,
	KTEXT_LIST_FPROBES,
	KTEXT_LIST_TRACEPOINTS,
	KTEXT_LIST_EVENTS,
	KTEXT_LIST_LIVEPATCHES,
	KTEXT_LIST_BPF_SYMBOLS,
	KTEXT_NR_LISTS
};

/**
 * struct ktext_walk - a place in one of the kernel's lists
 * @list: which one, for the report of any damage
 * @next: the link that is to be followed
 * @end: the value of the last link
 * @back: what the next entry must link back to, or 0 if that is not checked
 * @entry_offset: how far into an entry a link points
 * @link_offset: how far beyond that point the entry has its own link
 * @mark: an earlier link. The list is a circle if it comes again.
 * @steps: the number of entries so far
 */
struct ktext_walk {
	enum ktext_list list;
	unsigned long next;
	unsigned long end;
	unsigned long back;
	size_t entry_offset;
	size_t link_offset;
	unsigned long mark;
	unsigned long steps;
};

/* Returns the next entry, or NULL at the end of the list or where it is damaged. */
void *ktext_walk_next(struct ktext_walk *walk);

#define ktext_walk(entry, ...)                                 \
	for (struct ktext_walk entry##_walk = { __VA_ARGS__ }; \
	     (entry = ktext_walk_next(&entry##_walk));)

#define ktext_walk_from(entry, id, head, member, ...)                                   \
	ktext_walk(entry, .list = id, .next = ktext_memory_value(head, sizeof(void *)), \
		   .entry_offset = offsetof(typeof(*entry), member), __VA_ARGS__)

/* These two need the lock of the list's writers, and so can check the links back too. */
#define ktext_walk_list(entry, id, head, member)                               \
	ktext_walk_from(entry, id, head, member, .end = (unsigned long)(head), \
			.back = (unsigned long)(head))
#define ktext_walk_hlist(entry, id, head, member) \
	ktext_walk_from(entry, id, head, member, .back = (unsigned long)(head))

/* These two allow for writers, as the kernel's own walks under RCU do. */
#define ktext_walk_list_rcu(entry, id, head, member) \
	ktext_walk_from(entry, id, head, member, .end = (unsigned long)(head))
#define ktext_walk_hlist_rcu(entry, id, head, member) ktext_walk_from(entry, id, head, member)

/* Reports an entry of @list that makes no sense, though its links do. Any context will do. */
void ktext_list_damaged(enum ktext_list list);

/* Returns a bit for each list that has been found damaged since the last call. */
unsigned long ktext_lists_take_damage(void);

/* What the list holds, such as "kprobes". */
const char *ktext_list_name(enum ktext_list list);

#endif
