/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A profile held against a history: which code its samples hit, and when. A processor trace may
 * have run any code. All times here are on the profile's clock. Errors are as in message.h.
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
	uint64_t moment; /* of a hit in the later half of them, or the start of a trace */
	bool is_placed;
	uint64_t seq; /* the position whose code perf gets */
};

/* A time in which the history knows the owner of each address, and the time before that. */
struct stretch {
	struct span known;
	struct span_set hit_before; /* addresses outside vmlinux */
	struct span_set strays; /* those that were hit in the known time, and had no owner */
};

/* One of perf's own TEXT_POKEs. */
struct perf_poke {
	uint64_t time, addr;
	size_t bytes; /* the offset of its new bytes in poke_bytes */
	uint16_t len;
	uint8_t taken; /* a bit for each of its first bytes that a change has been found for */
};

/* Addresses in the kernel. Those from outside the history keep perf's names. */
struct profile_tally {
	uint64_t all, unnamed, outside;
};

/* What perf needs of an address in vmlinux. */
#define MARK_HIT 0x1 /* its function's code */
#define MARK_NAMED 0x2 /* its symbol */

struct profile {
	const struct exporter *exporter;
	struct perf_reader reader;
	bool is_trace;
	bool has_fields; /* its samples hold more addresses than those of code, which perf names */
	struct region kernel;
	struct profiled *pieces; /* vmlinux is the first, and the rest go by their regions' ids */
	size_t nr_pieces;
	/* The last of them knows nothing, and is there for the time after the history. */
	struct stretch *stretches;
	size_t nr_stretches;
	/* perf's own maps. They own their names, and the second go by address and then by time. */
	struct perf_map kernel_map, *maps;
	size_t nr_maps;
	struct perf_poke *pokes;
	size_t nr_pokes;
	struct bytes poke_bytes;
	struct span time; /* of the samples, or of all records of a trace */

	uint64_t nr_samples;
	struct profile_tally samples, frames;
	uint64_t nr_strays; /* samples that are in no code */

	/* The rest is private. */
	struct clock_pair *pairs;
	size_t nr_pairs;
	struct region_index index;
	struct profiled **modules;
	size_t nr_modules;
	struct profiled *recent[1024];
	uint8_t *marks;
	uint64_t image_size;
};

/* Reads all of @path. Call profile_close() either way. */
int profile_open(struct profile *profile, const struct exporter *exporter, const char *path);
void profile_close(struct profile *profile);

/* Fails, and says why, for a trace of a time in which the history may lack a change. */
int profile_check_covered(const struct profile *profile);

/* From the history's clock to the profile's, and back. */
uint64_t profile_time(const struct profile *profile, uint64_t ns);
uint64_t profile_history_time(const struct profile *profile, uint64_t time);
bool profile_is_known(const struct profile *profile, uint64_t time);

/* Each returns NULL if there is none. The first never returns vmlinux. */
struct profiled *profile_owner(struct profile *profile, uint64_t addr, uint64_t time);
const struct profiled *profile_piece_of(const struct profile *profile, const struct region *region);
/* A load of the module that @map names: one at its address, or else if @anywhere the first. */
struct profiled *profile_module_of(const struct profile *profile, const struct perf_map *map,
				   bool anywhere);

/* Chooses the position in the history at which to show the code of @piece. */
int profile_place(const struct profile *profile, struct profiled *piece);

/* The second returns the marks within @size bytes, and perhaps those of their neighbours. */
void profile_mark(struct profile *profile, uint64_t addr, uint8_t mark);
uint8_t profile_marks(const struct profile *profile, uint64_t addr, uint64_t size);

/* Whether @map is the symbol of one piece of code. perf also has one for each page of kprobes. */
bool profile_is_code_symbol(const struct perf_map *map);

/* Writes the name of the module that perf takes the file @path for. */
#define PROFILE_NAME_MAX 200
void profile_module_name(const char *path, char name[PROFILE_NAME_MAX]);

#endif
