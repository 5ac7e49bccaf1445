/* SPDX-License-Identifier: GPL-2.0 */
/* Puts the code of a history into perf's build-ID cache, as ELF files. */
#ifndef KTEXT_EXPORT_PERF_CACHE_H
#define KTEXT_EXPORT_PERF_CACHE_H

#include "export/profile.h"
#include "symbols/finder.h"

/* The folder of those files within the cache. */
#define PERF_CACHE_OURS "ktext"

/* Set the first three members, and zero the rest. */
struct perf_cache {
	struct profile *profile;
	const char *dir;
	struct finder *finder; /* of debug info, or NULL */
	bool has_vmlinux; /* perf gets the kernel's own file, whose code is as it was compiled */
	uint64_t nr_files, nr_with_lines;
	uint64_t unknown_bytes; /* which the files have a trap for */
};

/* The cache that perf's configuration names, or else its usual one. Free the result. */
char *perf_cache_dir(void);

/* Has the finder look wherever perf would for the files of the profile. */
void perf_cache_suggest_files(struct perf_cache *cache);

/* Adds the code and the symbols of @piece, and gives @map the file's place and ID. */
int perf_cache_add(struct perf_cache *cache, struct profiled *piece, struct perf_map *map);

#endif
