// SPDX-License-Identifier: GPL-2.0
/* The text of /proc/interrupts. */
#include "fuzz.h"
#include "source/machine.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = input_string(data, size);
	FILE *file = fmemopen(text, size, "r");
	struct interrupts interrupts = {};

	assert(file);
	if (interrupts_parse(file, &interrupts))
		assert(!interrupts.nr);
	else
		assert(interrupts.nr && interrupts.nr <= KERNEL_CPUS_MAX);
	touch(interrupts.counts, interrupts.nr * sizeof(*interrupts.counts));
	assert(interrupts_between(&interrupts, &interrupts, interrupts.nr) == UNKNOWN);
	free(interrupts.counts);
	fclose(file);
	free(text);
	return 0;
}
