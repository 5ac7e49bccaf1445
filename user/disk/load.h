/* SPDX-License-Identifier: GPL-2.0 */
/* Lays a file out at the addresses that it had in the running kernel, and relocates it. */
#ifndef KTEXT_DISK_LOAD_H
#define KTEXT_DISK_LOAD_H

#include "arch/boot.h"
#include "elf/file.h"
#include "symbols/addrmap.h"

struct exported {
	const char *name;
	uint64_t addr;
};

/* Set the first two members, and zero the rest. Free @exports. */
struct loader {
	struct addrmap *map;
	uint64_t seq;
	struct exported *exports; /* of vmlinux, by name */
	size_t nr_exports;
};

/*
 * @object has its kernel, what was found, and the range of its text. These fill in its memory and
 * its tables, and *@original with a copy of the text as the file has it. They say why they fail.
 */
int load_vmlinux(struct loader *loader, const struct elf_file *file, struct boot_object *object,
		 uint8_t **original);
int load_module(struct loader *loader, const struct elf_file *file, uint64_t id,
		struct boot_object *object, uint8_t **original);

#endif
