/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_SERVE_SITES_H
#define KTEXT_SERVE_SITES_H

#include "serve/symbols.h"

/*
 * The sites of a live module, or of vmlinux if @mod is NULL. Needs
 * ktext_patching_lock() and, for vmlinux, ktext_symbols_load(). 0 or -ENOMEM.
 */
int ktext_sites_fill(const struct module *mod, struct ktext_window *window);

#endif
