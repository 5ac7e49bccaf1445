// SPDX-License-Identifier: GPL-2.0
/* Generated code, which a recording may fill with any bytes. */
#include "arch/x86/frame.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct frame_map *map = frame_map_new(data, size);
	struct frame frame;

	for (size_t offset = 0; map && offset <= size; offset++)
		frame_map_find(map, offset, &frame);
	frame_map_free(map);
	return 0;
}
