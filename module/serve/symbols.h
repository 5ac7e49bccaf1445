/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_SERVE_SYMBOLS_H
#define KTEXT_SERVE_SYMBOLS_H

#include <linux/module.h>
#include <uapi/linux/ktext.h>

/*
 * Some of the entries of a table: the first @skip are passed over, and the
 * rest are written until one does not fit. With no @buf they are only measured.
 */
struct ktext_excerpt {
	void *buf;
	size_t size;
	u64 skip;

	size_t used;
	u64 count; /* passed over or written: the @skip of the next excerpt */
	bool full;
};

/* Whether the next entry is passed over, so that it need not be worked out. */
static inline bool ktext_excerpt_skips(const struct ktext_excerpt *excerpt)
{
	return excerpt->count < excerpt->skip;
}

/* The zeroed entry to fill in, or NULL if it is outside the excerpt. */
void *ktext_excerpt_add(struct ktext_excerpt *excerpt, enum ktext_entry_type type, size_t size);
void ktext_excerpt_add_name(struct ktext_excerpt *excerpt, enum ktext_entry_type type,
			    unsigned long addr, u32 len, const char *name);

/* In all of these a NULL @mod is vmlinux. A module needs module_mutex. */

struct ktext_sym {
	const char *name; /* lasts as long as the object's symbols do */
	unsigned long addr;
	u32 size;
	bool text;
	bool init;
	/* The next symbol is at this offset in @block or, in a module, has this index. */
	u32 next;
	const struct ktext_symbol_block *block;
};

/*
 * Moves @sym, which starts out zeroed, on to the next symbol. False if there is none. It may leave
 * out the symbols of the padding before functions.
 */
bool ktext_symbols_next(const struct module *mod, struct ktext_sym *sym);

void ktext_symbols_fill(const struct module *mod, struct ktext_excerpt *excerpt);
void ktext_layout_fill(const struct module *mod, struct ktext_excerpt *excerpt);

/* These follow the layout. */
void ktext_facts_init(void);
void ktext_facts_fill(const struct module *mod, struct ktext_excerpt *excerpt);

#endif
