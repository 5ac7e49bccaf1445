/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The encoding of perf.data, as in tools/perf/Documentation/perf.data-file-format.txt
 * and <linux/perf_event.h>. Names may hold any bytes. Write errors stay in the FILE.
 */
#ifndef KTEXT_EXPORT_PERF_FILE_H
#define KTEXT_EXPORT_PERF_FILE_H

#include <linux/perf_event.h>

#include "base/bytes.h"
#include "export/export.h"

#define PERF_FILE_NOBODY UINT32_MAX

/* From perf's own headers, which no package installs. */
#define PERF_FILE_MAGIC "PERFILE2"
#define PERF_BUILD_ID_MAX 20
#define PERF_MISC_BUILD_ID_SIZE 0x8000

enum perf_tool_record {
	PERF_RECORD_OF_TOOL = 64, /* from here on, a record is not the kernel's, and has no time */
	PERF_RECORD_FINISHED_ROUND = 68,
	PERF_RECORD_AUXTRACE_INFO = 70,
	PERF_RECORD_AUXTRACE = 71, /* a piece of a processor trace follows it, beyond its size */
	PERF_RECORD_COMPRESSED = 81,
	PERF_RECORD_COMPRESSED2 = 83,
};

enum perf_feature {
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_NRCPUS = 7,
	FEATURE_AUXTRACE = 18, /* a count, and the section of each PERF_RECORD_AUXTRACE */
	FEATURE_DIR_FORMAT = 24,
	FEATURE_COMPRESSED = 27,
	FEATURE_CLOCK_DATA = 29,
	NR_FEATURES = 256,
};

struct perf_section {
	uint64_t offset, size;
};

struct perf_file_header {
	char magic[8];
	uint64_t size;
	uint64_t attr_size; /* of an attr and the section of its ids, which follows it */
	struct perf_section attrs, data, event_types;
	uint64_t features[NR_FEATURES / 64];
};

struct perf_build_id {
	uint8_t bytes[PERF_BUILD_ID_MAX];
	uint8_t size;
};

/* FEATURE_BUILD_ID is a run of these, each followed by a name. */
struct perf_build_id_entry {
	struct perf_event_header header;
	uint32_t pid;
	struct perf_build_id id;
	uint8_t reserved[3];
};

struct perf_clock_data {
	uint32_t version, clock;
	uint64_t realtime_ns, clock_ns;
};

struct perf_event {
	struct bytes attr; /* has room for a whole struct perf_event_attr */
	struct bytes ids;
};

/* All of a file but its records. It owns what it points to. */
struct perf_head {
	struct perf_event *events;
	size_t nr_events;
	struct bytes features[NR_FEATURES]; /* one that is absent has NULL data */
};

static inline const struct perf_event_attr *perf_attr(const struct perf_event *event)
{
	return (const void *)event->attr.data;
}

/* @hex may be NULL. */
struct perf_build_id perf_build_id_of(const char *hex);

/* Describes @exporter's machine, and one event that has no samples. */
void perf_head_of_history(struct perf_head *head, const struct exporter *exporter);
void perf_head_add_build_id(struct perf_head *head, const char *name, struct perf_build_id id);
void perf_head_free(struct perf_head *head);

struct perf_file {
	FILE *out;
	const struct perf_head *head;
	/* What ends each record: set it before writing one. */
	struct perf_file_sample_id {
		uint32_t pid, tid;
		uint64_t time;
		uint32_t cpu;
	} id;
	struct perf_file_header header;
	uint64_t round_start;
	struct bytes body; /* of the record that is being made */
};

/* The features of @head may change until the end. */
void perf_file_begin(struct perf_file *file, FILE *out, const struct perf_head *head);
void perf_file_end(struct perf_file *file);

void perf_file_copy(struct perf_file *file, const void *records, size_t size);
/* Says that no later record has an earlier time, so that perf need not hold them all to sort. */
void perf_file_in_order(struct perf_file *file);

/* With no @id this is an MMAP, since "perf sched" and "perf lock" pass over an MMAP2. */
void perf_file_mmap(struct perf_file *file, const char *name, uint64_t addr, uint64_t size,
		    uint64_t pgoff, struct perf_build_id id);
/* Names the task in file->id. */
void perf_file_comm(struct perf_file *file, const char *comm);
void perf_file_lost(struct perf_file *file, uint64_t count);
void perf_file_ksymbol(struct perf_file *file, const char *name, uint64_t addr, uint32_t size,
		       bool unregister);
/* @old or @new is NULL where code appears or goes. Takes as many records as it needs. */
void perf_file_text_poke(struct perf_file *file, uint64_t addr, size_t size, const uint8_t *old,
			 const uint8_t *new);

#endif
