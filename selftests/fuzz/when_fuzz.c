// SPDX-License-Identifier: GPL-2.0
/* WHEN and durations. */
#include "base/when.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = input_string(data, size);
	struct when when;
	uint64_t ns;

	if (when_parse(text, &when)) {
		assert(when.value <= INT64_MAX);
		when_time(&when, 1, INT64_MAX, &(struct wall_clock){ INT64_MIN });
		when_time(&when, 0, 0, &(struct wall_clock){ INT64_MAX });
	}
	duration_parse(text, &ns);
	free(text);
	return 0;
}
