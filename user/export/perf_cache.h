/* SPDX-License-Identifier: GPL-2.0 */
/* Puts the code of a history into perf's build-ID cache, as ELF files. */
#ifndef KTEXT_EXPORT_PERF_CACHE_H
#define KTEXT_EXPORT_PERF_CACHE_H

#include "export/perf_file.h"

/* The folder of those files within the cache. */
#define PERF_CACHE_OURS "ktext"

/* Set the first two members, and zero the rest. */
struct perf_cache {
	const struct exporter *exporter;
	const char *dir;
	uint64_t nr_files;
	uint64_t unknown_bytes; /* which the files have a trap for */
};

/* Adds the code and the symbols of @region at position @seq, and gives the file's @id. */
int perf_cache_add(struct perf_cache *cache, const struct region *region, uint64_t seq,
		   struct perf_build_id *id);

#endif
