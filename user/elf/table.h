/* SPDX-License-Identifier: GPL-2.0 */
/* An ELF file's tables, as the same entries that the module serves for a running kernel. */
#ifndef KTEXT_ELF_TABLE_H
#define KTEXT_ELF_TABLE_H

#include "base/bytes.h"
#include "elf/file.h"

/* A flag of struct ktext_site: the key is another object's, so its state is not known. */
#define SITE_FOREIGN 0x80

/*
 * Puts the entries (struct ktext_entry) of all three tables in the empty buffer @entries.
 * Unlike a running kernel's, init sites have their bytes, and a site that is not
 * in the text has none. Returns 0, or says what is wrong and returns -1.
 */
int elf_table_read(const struct elf_file *file, struct bytes *entries);

#endif
