/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_SERVE_TABLE_H
#define KTEXT_SERVE_TABLE_H

#include <linux/module.h>
#include <uapi/linux/ktext.h>

/*
 * A window on the entries of a table: the first @skip are passed over, and the
 * rest are written until one does not fit. With no @buf they are only measured.
 */
struct ktext_window {
	void *buf;
	size_t size;
	u64 skip;

	size_t used;
	u64 count; /* passed over or written: the @skip of the next window */
	bool full;
};

/* Whether the next entry is passed over, so that it need not be worked out. */
static inline bool ktext_window_skips(const struct ktext_window *window)
{
	return window->count < window->skip;
}

/* The zeroed entry to fill in, or NULL if it is outside the window. */
void *ktext_window_add(struct ktext_window *window, enum ktext_entry_type type, size_t size);
void ktext_window_add_name(struct ktext_window *window, enum ktext_entry_type type,
			   unsigned long addr, u32 len, const char *name);

int ktext_tables_init(void);
void ktext_tables_exit(void);

/*
 * Fills @window from a loaded object's table, as of the record before @head.
 * Sleeps. Returns 0, -ENOENT, -ENOMEM, or -EIDRM if the history has ended.
 */
int ktext_table_read(u64 object, enum ktext_table table, struct ktext_window *window, u64 *head);

#endif
