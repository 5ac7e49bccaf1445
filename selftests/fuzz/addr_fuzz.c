// SPDX-License-Identifier: GPL-2.0
/* ADDR. */
#include "fuzz.h"
#include "symbols/addr_spec.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = input_string(data, size);
	struct addr_spec spec;

	if (!addr_parse(text, &spec)) {
		assert(memchr(spec.name, 0, sizeof(spec.name)));
		assert(memchr(spec.module, 0, sizeof(spec.module)));
	}
	free(text);
	return 0;
}
