/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_KERNEL_MODSYMS_H
#define KTEXT_KERNEL_MODSYMS_H

#include <linux/types.h>

struct module;

/* These are for a module that is coming or live, and for one that is going or NULL for all. */
void ktext_modsyms_add(struct module *mod);
void ktext_modsyms_remove(const struct module *mod);

/* Like ktext_kallsyms_name(), but false for any address that no index has. */
bool ktext_modsyms_name(char *buf, unsigned long addr);

#endif
