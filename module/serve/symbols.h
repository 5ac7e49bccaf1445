/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_SERVE_SYMBOLS_H
#define KTEXT_SERVE_SYMBOLS_H

#include "serve/table.h"

/* In all of these a NULL @mod is vmlinux. A module needs module_mutex. */

/* Makes the symbols of vmlinux ready for the functions below. Sleeps. 0 or -ENOMEM. */
int ktext_symbols_load(void);
void ktext_symbols_unload(void);

struct ktext_sym {
	const char *name; /* lasts as long as the object's symbols do */
	unsigned long addr;
	u32 size;
	bool text;
	bool init;
};

/* Until @fn returns false. */
void ktext_symbols_each(const struct module *mod, bool (*fn)(const struct ktext_sym *, void *),
			void *data);

void ktext_symbols_fill(const struct module *mod, struct ktext_window *window);
void ktext_layout_fill(const struct module *mod, struct ktext_window *window);

#endif
