// SPDX-License-Identifier: GPL-2.0
/* Generated code, which a recording may fill with any bytes. */
#include <stdlib.h>

#include "arch/arch.h"
#include "fuzz.h"

static void analyse(const struct arch *arch, const uint8_t *data, size_t size)
{
	void *map = arch->analyse_frames(data, size);
	struct frame frame;

	for (size_t offset = 0; offset <= size; offset++)
		arch->find_frame(map, offset, &frame);
	free(map);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	analyse(arch_named("x86_64"), data, size);
	analyse(arch_named("arm64"), data, size);
	return 0;
}
