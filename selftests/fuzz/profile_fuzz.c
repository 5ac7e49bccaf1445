// SPDX-License-Identifier: GPL-2.0
/* A perf.data, as inject reads it, and the head that it writes again. */
#include <sys/mman.h>
#include <unistd.h>

#include "export/perf_reader.h"
#include "fuzz.h"

static int take_record(const struct perf_record *record, void *left)
{
	struct perf_sample sample;
	struct change poke;
	struct perf_map map;

	touch(record->bytes, record->header.size);
	if (record->header.type == PERF_RECORD_SAMPLE && perf_sample_parse(record, &sample)) {
		const uint8_t *end = record->bytes + record->header.size;

		assert(!sample.nr_chain || sample.chain + 8 * sample.nr_chain <= end);
		assert(!sample.nr_branches || sample.branches + 24 * sample.nr_branches <= end);
	} else if (perf_map_parse(record, &map)) {
		assert((const uint8_t *)strchr(map.name, 0) < record->bytes + record->header.size);
	} else if (perf_poke_parse(record, &poke)) {
		assert(poke.new + poke.len <= record->bytes + record->header.size);
	}
	/* A few compressed bytes may hold millions of records. */
	return --*(int *)left ? 0 : -1;
}

static void write_head(const struct perf_head *head)
{
	FILE *out = xcheck(fopen("/dev/null", "we"));
	struct perf_build_id_entry entry;
	struct perf_file file;
	const char *name;

	touch_string(perf_feature_string(&head->features[FEATURE_OSRELEASE]));
	for (size_t at = 0;
	     (name = perf_build_id_next(&head->features[FEATURE_BUILD_ID], &at, &entry));)
		touch_string(name);
	perf_file_begin(&file, out, head);
	perf_file_ksymbol(&file, "name", 1, 1, false);
	perf_file_end(&file);
	fclose(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("input", 0), left = 10000;
	ssize_t written = write(fd, data, size);
	char *path = xasprintf("/proc/self/fd/%d", fd);
	struct perf_reader reader;

	assert(written == (ssize_t)size);
	if (!perf_reader_open(&reader, path)) {
		perf_reader_walk(&reader, take_record, &left);
		write_head(&reader.head);
	}
	perf_reader_close(&reader);
	free(path);
	close(fd);
	return 0;
}
