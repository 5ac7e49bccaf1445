/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An ELF file as it would stand in memory. A module is laid out at made-up
 * addresses and relocated, so that it reads just like a vmlinux.
 */
#ifndef KTEXT_ELF_IMAGE_H
#define KTEXT_ELF_IMAGE_H

#include "elf/file.h"

/* The kernel's KSYM_NAME_LEN, less its NUL. Like kallsyms, we leave longer names out. */
#define NAME_LEN_MAX 511

struct elf_section {
	uint64_t addr;
	uint64_t size;
	const char *name;
	uint8_t *bytes; /* NULL if it is all zeroes */
	bool code;
	size_t index;
};

struct elf_symbol {
	const char *name; /* "" for those that name nothing: files and sections */
	uint64_t addr;
	uint64_t size;
	bool code;
	/* As the file has them. An import is in section 0. */
	bool weak;
	uint32_t section;
	uint64_t value;
};

/* Names last as long as the file. */
struct elf_image {
	const struct elf_file *file;
	struct elf_section *sections; /* by address; none is empty */
	size_t nr_sections;
	struct elf_symbol *symbols;
	size_t nr_symbols;
	uint64_t foreign_end;
	/* Each section by its index in the file, or NULL if it takes no memory. */
	struct elf_section **by_index;
	size_t nr_indexes;
};

/* The bytes stay as they are in the file. Returns NULL after saying why. */
struct elf_image *elf_image_unrelocated(const struct elf_file *file);
/* Applies a module's relocations. Returns 0, or -1 after saying why. */
int elf_image_relocate(struct elf_image *image);
void elf_image_free(struct elf_image *image);

/* Calls @fn for each relocation of a section, until it fails. Their symbols exist. */
typedef int (*elf_relocator)(void *arg, const struct elf_section *section, const Elf64_Rela *rela,
			     const struct elf_symbol *symbol);
int elf_image_each_relocation(const struct elf_image *image, elf_relocator fn, void *arg);

/* Each returns NULL if there is none. */
const struct elf_section *elf_image_section_at(const struct elf_image *image, uint64_t addr);
const struct elf_section *elf_image_section(const struct elf_image *image, const char *name);
const struct elf_symbol *elf_image_symbol(const struct elf_image *image, const char *name);

/* Whether @addr lies in a symbol that a module takes from elsewhere. */
bool elf_image_foreign(const struct elf_image *image, uint64_t addr);

/* Returns false unless all @size bytes are in one section. */
bool elf_image_read(const struct elf_image *image, uint64_t addr, void *to, size_t size);

#endif
