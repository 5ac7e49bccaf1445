/* SPDX-License-Identifier: GPL-2.0 */
/* Makes an ELF file of pieces of code, each linked at the address where it ran. */
#ifndef KTEXT_ELF_GENERATE_H
#define KTEXT_ELF_GENERATE_H

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/bytes.h"

#define ELF_BUILD_ID_SIZE 20
/* The flags of a section of code, and of one of data. */
#define ELF_CODE (SHF_ALLOC | SHF_EXECINSTR)
#define ELF_DATA (SHF_ALLOC | SHF_WRITE)

struct elf_part {
	Elf64_Shdr header;
	const void *bytes;
};

/* Set the first four members, and zero the rest. */
struct elf_code {
	uint16_t machine;
	bool relocatable;
	uint64_t bias; /* the file has each address less this */
	bool hides_id; /* from gdb and binutils, but not from perf */

	struct elf_part *sections; /* once it is written, by address and with their offsets */
	size_t nr_sections;
	Elf64_Sym *symbols;
	size_t nr_symbols;
	struct bytes strings;
};

/* Sections must lie apart. @bytes is lent, or is NULL for what the file names and does not hold. */
void elf_code_add_section(struct elf_code *code, const char *name, uint64_t flags, uint64_t addr,
			  const void *bytes, uint64_t size);
/* A symbol that is in no section is left out. */
void elf_code_add_symbol(struct elf_code *code, const char *name, uint64_t addr, uint64_t size);

/* An ID that follows from @salt and from all that the file holds. */
void elf_code_id(const struct elf_code *code, uint64_t salt, uint8_t id[ELF_BUILD_ID_SIZE]);

/* Takes a build ID of up to ELF_BUILD_ID_SIZE bytes. Returns NULL, or why it could not write. */
const char *elf_code_write(struct elf_code *code, const uint8_t *id, size_t id_size, int fd);

void elf_code_free(struct elf_code *code);

#endif
