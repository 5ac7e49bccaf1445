/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A vmlinux or module file, compressed or not. Nothing in it is trusted.
 * A function that fails has said why, and returns NULL or -1.
 */
#ifndef KTEXT_ELF_FILE_H
#define KTEXT_ELF_FILE_H

#include <stdbool.h>
#include <stddef.h>

#include <libelf.h>

#include "arch/arch.h"
#include "base/message.h"

#define BUILD_ID_MAX 64

struct elf_file {
	char *path;
	Elf *elf; /* NULL for a kernel that is only an image of its memory */
	const struct arch *arch;
	bool relocatable;
	bool is_boot_image; /* and has that as its problem */
	char *module; /* NULL unless it is relocatable */
	char build_id[2 * BUILD_ID_MAX + 1]; /* in hex; empty if it has none */

	void *data; /* the whole file, unpacked */
	size_t size;
	bool mapped;
	char *problem; /* why it cannot be used, as a whole message; or NULL */
};

/*
 * Prints nothing and never returns NULL, but the result may have a problem. With @any it takes a
 * boot image too, and unpacks the kernel in that.
 */
struct elf_file *elf_file_read(const char *path, bool any);
/* Returns @file if it has no problem. Otherwise prints that, and closes it. */
struct elf_file *elf_file_require(struct elf_file *file);
/* Takes a copy of @data. @name is for messages. */
struct elf_file *elf_file_from_buffer(const char *name, const void *data, size_t size, bool any);
void elf_file_close(struct elf_file *file);

/* Returns a new descriptor from which the unpacked file can be read. */
int elf_file_reopen(const struct elf_file *file);

/* "" if the name cannot be read. */
const char *elf_section_name(Elf *elf, const Elf64_Shdr *header);
/* These return NULL, in silence, if there is none. A header is copied to @header. */
Elf_Scn *elf_section_named(Elf *elf, const char *name, Elf64_Shdr *header);
const void *elf_file_contents(const struct elf_file *file, const Elf64_Shdr *header);
/* Where a vmlinux has _text, which on arm64 is before its .text. */
uint64_t elf_file_text_address(const struct elf_file *file);
/* The value of @key, such as "name=", in a module's .modinfo. It has @len bytes and no NUL. */
const char *elf_modinfo(const struct elf_file *file, const char *key, size_t *len);

#define elf_damaged(file, format, ...) \
	msg_fail(-1, "%s is damaged: " format, (file)->path, ##__VA_ARGS__)

#endif
