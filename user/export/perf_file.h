/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The encoding of perf.data, as in tools/perf/Documentation/perf.data-file-format.txt
 * and <linux/perf_event.h>. Names may hold any bytes. Write errors stay in the FILE.
 */
#ifndef KTEXT_EXPORT_PERF_FILE_H
#define KTEXT_EXPORT_PERF_FILE_H

#include "export/export.h"

#define PERF_FILE_NOBODY UINT32_MAX

struct perf_file {
	FILE *out;
	/* What ends each record: set it before writing one. Times must not fall. */
	struct perf_file_sample_id {
		uint32_t pid, tid;
		uint64_t time;
		uint32_t cpu, reserved;
	} id;
	uint64_t data_size;
	uint64_t round_start;
};

void perf_file_begin(struct perf_file *file, FILE *out);
void perf_file_end(struct perf_file *file, const struct exporter *exporter);

/* @build_id is in hex, or NULL. */
void perf_file_mmap(struct perf_file *file, const char *name, uint64_t addr, uint64_t size,
		    uint64_t pgoff, const char *build_id);
/* Names the task in file->id. */
void perf_file_comm(struct perf_file *file, const char *comm);
void perf_file_lost(struct perf_file *file, uint64_t count);
void perf_file_ksymbol(struct perf_file *file, const char *name, uint64_t addr, uint32_t size,
		       bool unregister);
/* @old or @new is NULL where code appears or goes. Takes as many records as it needs. */
void perf_file_text_poke(struct perf_file *file, uint64_t addr, size_t size, const uint8_t *old,
			 const uint8_t *new);

#endif
