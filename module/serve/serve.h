/* SPDX-License-Identifier: GPL-2.0 */
/* What main.c sets up for readers, and what netlink.c answers their requests with. */
#ifndef KTEXT_SERVE_SERVE_H
#define KTEXT_SERVE_SERVE_H

#include <linux/types.h>

#include "kernel/compat.h"
#include "serve/symbols.h"

struct sk_buff;

/* @since is when the history began. */
int ktext_netlink_init(u64 since);

/* A whole reply to STATUS, or NULL if there is no memory. */
struct sk_buff *ktext_netlink_status(void);

/* Tells the listeners that the history has ended, and lets them read the rest. */
void ktext_netlink_exit(void);

/*
 * Ends the operations that are over, and tells the listeners of any new records. This is
 * the ring's waker, and returns whether it needs to run again.
 */
bool ktext_netlink_wake(void);

int ktext_tables_init(void);
void ktext_tables_exit(void);

/* Copies the tables of all that is loaded, as far as memory allows, and returns their list. */
struct list_head *ktext_tables_keep_all(void);

/* Calls @fn with the trampoline of each static call of another object that leads into @mod. */
void ktext_tables_calls_into(const struct module *mod,
			     void (*fn)(unsigned long trampoline, void *arg), void *arg);

int ktext_leftovers_init(void);
void ktext_leftovers_exit(void);

int ktext_anchor_init(void);
void ktext_anchor_exit(void);

/*
 * Fills @excerpt from a loaded object's table, as of the record before @head.
 * Sleeps. Returns 0, -ENOENT, -ENOMEM, or -EIDRM if the history has ended.
 */
int ktext_table_read(u64 object, enum ktext_table table, struct ktext_excerpt *excerpt, u64 *head);

/*
 * Copies the start of the first executable stretch in @range, up to @size bytes,
 * and narrows @range to what was copied, which may be nothing. The copy shows
 * exactly the records before @head. Sleeps. Returns 0, -EINTR, or -EIDRM if the
 * history has ended.
 */
int ktext_text_read(struct ktext_range *range, void *dst, size_t size, u64 *head);

/* This works only between ktext_taps_init() and ktext_taps_exit(). */
void ktext_trampolines_announce(void);

void ktext_crash_init(void);
void ktext_crash_exit(void);

#endif
