/* SPDX-License-Identifier: GPL-2.0 */
/* Puts a history's code and symbols into ELF files. Errors are as in message.h. */
#ifndef KTEXT_EXPORT_CODE_H
#define KTEXT_EXPORT_CODE_H

#include "elf/generate.h"
#include "export/perf_file.h"

/* No kernel's data lies further from its code. */
#define KERNEL_REACH (1ULL << 30)

/* Makes @name safe for the tools that print it as it is. */
void code_add_symbol(struct elf_code *code, const char *name, uint64_t addr, uint64_t size);
/* Names what @region has that is in no table: generated code, or a module's stubs. */
void code_add_unlisted(struct elf_code *code, const struct exporter *exporter,
		       const struct region *region);
/* Adds sections with no bytes for the symbols that follow vmlinux's code. */
void code_add_kernel_data(struct elf_code *code, const struct exporter *exporter, bool init_text);

/* Writes the file under a temporary name. Returns its descriptor, for code_publish(). */
int code_write(struct elf_code *code, struct perf_build_id id, const char *path, bool force);
int code_publish(int fd, const char *path, bool durable);

/* Writes all code of one moment. Returns STATUS_GAP if some may have been left out. */
int code_export(const struct exporter *exporter, const struct when *when, const char *path,
		bool force);

#endif
