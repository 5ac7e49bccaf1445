/* SPDX-License-Identifier: GPL-2.0 */
/* Writes a made-up profile of the machine of a history, for tests and benchmarks. */
#ifndef KTEXT_SELFTESTS_PROFILE_H
#define KTEXT_SELFTESTS_PROFILE_H

#include <string.h>

#include "export/perf_file.h"

#define PROFILE_CHAIN_MAX 32

/* As "perf record -g" would begin it. */
static inline void profile_begin(struct perf_file *file, struct perf_head *head,
				 const struct exporter *exporter, bool monotonic)
{
	struct perf_event_attr *attr;

	perf_head_of_history(head, exporter);
	attr = (void *)head->events->attr.data;
	attr->config = PERF_COUNT_SW_CPU_CLOCK;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->use_clockid = monotonic;
	perf_file_begin(file, stdout, head);
	file->id = (struct perf_file_sample_id){ 1, 1 };
}

/* The first of the @nr addresses is the sample's own. */
static inline void profile_sample(struct perf_file *file, const uint64_t *addrs, size_t nr)
{
	struct {
		struct perf_event_header header;
		uint64_t id, ip;
		uint32_t pid, tid;
		uint64_t time, cpu, nr, context, chain[PROFILE_CHAIN_MAX];
	} sample = { { PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL },
		     0,
		     *addrs,
		     1,
		     1,
		     file->id.time,
		     0,
		     nr + 1,
		     PERF_CONTEXT_KERNEL };

	sample.header.size = (char *)mempcpy(sample.chain, addrs, nr * sizeof(*addrs)) -
			     (char *)&sample;
	perf_file_copy(file, &sample, sample.header.size);
	perf_file_in_order(file);
}

#endif
