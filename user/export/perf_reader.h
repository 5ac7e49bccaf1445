/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a perf.data as a stream, any number of times. Errors are as in message.h. */
#ifndef KTEXT_EXPORT_PERF_READER_H
#define KTEXT_EXPORT_PERF_READER_H

#include "arch/arch.h"
#include "export/perf_file.h"

struct perf_reader {
	char *path; /* of the file, even if a folder was named */
	struct perf_head head;
	bool monotonic; /* if not, its times are on the clock of the kernel's log */

	/* The rest is private. */
	int fd;
	uint64_t file_size;
	struct perf_section data;
	struct perf_id *ids;
	size_t nr_ids;
};

/* Its bytes need not be aligned. */
struct perf_record {
	struct perf_event_header header;
	const uint8_t *bytes;
	uint64_t time; /* 0 if it has none */
	/* The trace that follows a PERF_RECORD_AUXTRACE comes in pieces, as records of type 0. */
	/* The rest is only for the kernel's own kinds. */
	const struct perf_event_attr *attr;
	size_t body_end; /* where the sample id begins, in any but a sample */
};

static inline uint64_t perf_word(const uint8_t *words, size_t index)
{
	return load64(words + index * sizeof(uint64_t));
}

/* The addresses of code in a sample. A branch is three words, and starts with two addresses. */
struct perf_sample {
	uint64_t ip; /* or 0 */
	const uint8_t *chain, *branches;
	size_t nr_chain, nr_branches;
};

/* A record by which perf learns of a piece of the kernel's code, or forgets one. */
struct perf_map {
	uint64_t time, addr, size;
	const char *name;
	struct perf_build_id id;
	bool is_symbol, is_withdrawal;
};

/* Takes a file, or the folder of "perf record --kcore". Call perf_reader_close() either way. */
int perf_reader_open(struct perf_reader *reader, const char *path);
void perf_reader_close(struct perf_reader *reader);

/* Calls @fn for each record, unpacked, until it fails. */
int perf_reader_walk(struct perf_reader *reader, int (*fn)(const struct perf_record *, void *),
		     void *arg);

/* Returns false if the sample is too short for its fields. */
bool perf_sample_parse(const struct perf_record *record, struct perf_sample *sample);
/* Returns false for any other record. The name lies in the record. */
bool perf_map_parse(const struct perf_record *record, struct perf_map *map);

/* Likewise, but also false for code that goes. Only the new bytes are given. */
bool perf_poke_parse(const struct perf_record *record, struct change *poke);

/* The string that a feature holds, or NULL. */
const char *perf_feature_string(const struct bytes *feature);
/* Takes the entry at *@offset out of FEATURE_BUILD_ID. Returns its name, or NULL at the end. */
const char *perf_build_id_next(const struct bytes *feature, size_t *offset,
			       struct perf_build_id_entry *entry);
/* perf lists the kernel under the path of its vmlinux, if it has found one. */
bool perf_build_id_is_of_vmlinux(const struct perf_build_id_entry *entry, const char *name);

#endif
