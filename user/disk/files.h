/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the files that a history's kernel and modules were loaded from. */
#ifndef KTEXT_DISK_FILES_H
#define KTEXT_DISK_FILES_H

#include "elf/file.h"
#include "replay/replay.h"

struct disk_files;

/* Each of @paths is a kernel, a module or a folder. The installed files stand in for the rest. */
struct disk_files *disk_files_new(struct replay *replay, const char *const *paths, size_t nr);
void disk_files_free(struct disk_files *files);

/* The kernel with the history's build ID. Says why if there is none. */
struct elf_file *disk_files_kernel(struct disk_files *files);

/*
 * Gives the file of that module with @build_id, or else NULL and the reason. Fails, and says why,
 * only if the user has named that module's file, and it is of another build.
 */
int disk_files_module(struct disk_files *files, const char *name, const char *build_id,
		      struct elf_file **file, const char **why);

#endif
