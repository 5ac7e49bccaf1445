// SPDX-License-Identifier: GPL-2.0
/* Generated code, which a recording may fill with any bytes. */
#include <stdlib.h>

#include "arch/arch.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct arch *arch = arch_named("x86_64");
	void *map = arch->analyse_frames(data, size);
	struct frame frame;

	for (size_t offset = 0; offset <= size; offset++)
		arch->find_frame(map, offset, &frame);
	free(map);
	return 0;
}
