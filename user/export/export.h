/* SPDX-License-Identifier: GPL-2.0 */
/* A whole history in other tools' formats, and the words that those formats share. */
#ifndef KTEXT_EXPORT_EXPORT_H
#define KTEXT_EXPORT_EXPORT_H

#include <stdio.h>

#include "replay/doubt.h"

/* A live history grows while it is read, so this holds what there was at the outset. */
struct exporter {
	struct store *store;
	struct replay *replay;
	struct store_info info;
	const struct region **regions;
	size_t nr_regions;
	size_t nr_gaps; /* the first so many of the replay's */
	/* Sentences that say how the history falls short. */
	char **caveats;
	size_t nr_caveats;
};

/* Takes @path and @needs, and fails, like store_open(). Call export_close() either way. */
int export_open(struct exporter *exporter, const char *path, unsigned int needs);
void export_close(struct exporter *exporter);

/*
 * Each returns 0 or a negative number. It has said why, unless the cause is a
 * failed write, which stays in @out. perf_write() needs to seek.
 */
int perf_write(const struct exporter *exporter, FILE *out);
int pprof_write(const struct exporter *exporter, FILE *out);
int perfetto_write(const struct exporter *exporter, FILE *out);

/* What perf and pprof call the kernel's code, with the symbol that it starts at. */
#define EXPORT_KERNEL_NAME "[kernel.kallsyms]"
#define EXPORT_KERNEL_MAP EXPORT_KERNEL_NAME "_text"

/* The kernel's code, from _text on. */
struct export_kernel {
	uint64_t addr;
	uint64_t size; /* 0 if the history does not hold it */
	const char *build_id;
};

struct export_kernel export_kernel(const struct exporter *exporter);
/* Returns the build ID of @object in hex, or NULL if it is not known. */
const char *export_build_id(const struct exporter *exporter, uint64_t object);

/* The symbols of @object by address, or none for 0. */
const struct symbol *export_symbols(const struct exporter *exporter, uint64_t object, size_t *nr);

/* The rest return strings to be freed. */

/*
 * perf and pprof print names as they are, so this makes @name safe for a
 * terminal as text_put() does, and cuts it to @max bytes.
 */
char *export_escape(const char *name, size_t max);
/* Short titles, not escaped. */
char *export_op_title(const struct op *op);
char *export_region_title(const struct exporter *exporter, const struct region *region);

#endif
