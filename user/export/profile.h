/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A profile held against a history: which code its samples hit, and when. All times here are on
 * the profile's clock. Errors are as in message.h.
 */
#ifndef KTEXT_EXPORT_PROFILE_H
#define KTEXT_EXPORT_PROFILE_H

#include "export/perf_reader.h"

/* vmlinux, or a region that holds code of its own. */
struct profiled {
	struct region life; /* a copy whose times are on the profile's clock */
	const struct region *region;
	uint64_t nr_hits;
	struct span stretches; /* those in which it was hit */
	uint64_t moment; /* of a hit in the later half of them */
};

/* A time in which the history knows the owner of each address, and the time before that. */
struct stretch {
	struct span known;
	struct span_set hit_before; /* addresses outside vmlinux */
};

struct profile {
	const struct exporter *exporter;
	struct perf_reader reader;
	struct region kernel;
	struct profiled *pieces; /* vmlinux is the first */
	size_t nr_pieces;
	/* The last of them knows nothing, and is there for the time after the history. */
	struct stretch *stretches;
	size_t nr_stretches;
	/* perf's own, by address and then by time, without that of vmlinux. They own their names. */
	struct perf_map *maps;
	size_t nr_maps;
	struct span time; /* of the samples */

	uint64_t nr_samples, nr_kernel; /* and of those in the kernel: */
	uint64_t nr_unnamed, nr_outside;

	/* The rest is private. */
	struct clock_pair *pairs;
	size_t nr_pairs;
	struct region_index index;
	struct profiled *recent[1024];
};

/* Reads all of @path. Refuses one from another boot. Call profile_close() either way. */
int profile_open(struct profile *profile, const struct exporter *exporter, const char *path);
void profile_close(struct profile *profile);

/* The position in the history at which to show the code of @piece. */
int profile_position(const struct profile *profile, const struct profiled *piece, uint64_t *seq);

/* The first load of the module that @map names, at its address or @anywhere; or NULL. */
const struct profiled *profile_module_of(const struct profile *profile, const struct perf_map *map,
					 bool anywhere);

/* Writes the name of the module that perf takes the file @path for. */
#define PROFILE_NAME_MAX 200
void profile_module_name(const char *path, char name[PROFILE_NAME_MAX]);

#endif
