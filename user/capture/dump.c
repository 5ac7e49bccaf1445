// SPDX-License-Identifier: GPL-2.0
/* A crash dump is read once, into a recording in memory. Commands then cannot tell it from any. */
#include <sys/mman.h>
#include <unistd.h>

#include "capture/dump.h"
#include "source/dump/dump.h"

static int checkpoint(void *writer)
{
	return writer_checkpoint(writer);
}

int capture_whole(struct source *source, struct output *output)
{
	struct store_info info = source->info;
	struct capture capture;
	struct writer *writer;
	int err;

	info.holds |= STORE_UNLISTED;
	info.start_seq = 0;
	info.start_ns = source->load_time_ns;
	writer = writer_new(output, &info);
	if (!writer)
		return -EIO;
	capture_init(&capture, source, writer, STORE_ALL | STORE_ATTACHMENTS);
	err = snapshot_all(&capture, checkpoint, writer);
	writer_advance(writer, source->info.end_seq, source->info.end_ns);
	capture_exit(&capture);
	return writer_close(writer, STORE_DUMPED) ? -EIO : err;
}

struct store *store_open_dump(const char *path)
{
	struct memory *memory = memory_open(path);
	struct source *source = memory ? source_open_dump(memory) : NULL;
	int fd = source ? memfd_create("dump", MFD_CLOEXEC) : -1;
	struct store *store = NULL;

	if (source && fd < 0)
		msg_error("cannot read %s: %m", path);
	if (fd >= 0 && !capture_whole(source, output_new(dup(fd), memory->path)))
		store = store_open_fd(fd, memory->path);
	else if (fd >= 0)
		close(fd);
	if (source)
		source->ops->close(source);
	if (memory)
		memory_close(memory);
	return store;
}
