/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_SERVE_TABLE_H
#define KTEXT_SERVE_TABLE_H

#include "serve/symbols.h"

int ktext_tables_init(void);
void ktext_tables_exit(void);

/*
 * Fills @window from a loaded object's table, as of the record before @head.
 * Sleeps. Returns 0, -ENOENT, -ENOMEM, or -EIDRM if the history has ended.
 */
int ktext_table_read(u64 object, enum ktext_table table, struct ktext_window *window, u64 *head);

#endif
