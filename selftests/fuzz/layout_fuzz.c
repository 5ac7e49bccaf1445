// SPDX-License-Identifier: GPL-2.0
/* The headers of a crash dump's file. */
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"
#include "source/dump/layout.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct dump_layout layout = {};
	int fd = memfd_create("dump", 0);
	ssize_t written = pwrite(fd, data, size, 0);

	assert(written == (ssize_t)size);
	/* Only a file that says why it lacks pages may lack any. */
	if (!dump_layout_read(&layout, fd, "input"))
		assert(layout.incomplete || !layout.unwritten.nr);
	free(layout.unwritten.items);
	close(fd);
	return 0;
}
