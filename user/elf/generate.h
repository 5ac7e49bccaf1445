/* SPDX-License-Identifier: GPL-2.0 */
/* Makes an ELF file of a piece of code, linked at the address where it ran. */
#ifndef KTEXT_ELF_GENERATE_H
#define KTEXT_ELF_GENERATE_H

#include <elf.h>
#include <stddef.h>

#include "base/bytes.h"

#define ELF_BUILD_ID_SIZE 20

/* Set the first four members, and zero the rest. */
struct elf_code {
	uint16_t machine;
	uint64_t addr;
	uint8_t *bytes;
	size_t size;

	Elf64_Sym *symbols;
	size_t nr_symbols;
	struct bytes strings;
	uint64_t data_end;
};

/* A symbol beyond the code is of data, which the file names and does not hold. */
void elf_code_add_symbol(struct elf_code *code, const char *name, uint64_t addr, uint64_t size);

/* An ID that follows from @salt and from all that the file holds. */
void elf_code_id(const struct elf_code *code, uint64_t salt, uint8_t id[ELF_BUILD_ID_SIZE]);

/* Returns NULL, or why it could not write to @fd. */
const char *elf_code_write(struct elf_code *code, const uint8_t id[ELF_BUILD_ID_SIZE], int fd);

/* Frees all but the bytes. */
void elf_code_free(struct elf_code *code);

#endif
