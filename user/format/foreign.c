// SPDX-License-Identifier: GPL-2.0
/*
 * A recording is mostly compressed already, so an archive or a compressor may keep long runs of it
 * as they are. A search for chunks would find those, and take the file for a damaged recording.
 */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/message.h"
#include "format/foreign.h"

static const struct wrapping {
	const char *magic;
	size_t offset;
	const char *what, *unpacker;
} wrappings[] = {
	{ "\x28\xb5\x2f\xfd", 0, "compressed with zstd", "zstd -d" },
	{ "\x50\x2a\x4d\x18", 0, "compressed with pzstd", "zstd -d" },
	{ "\x1f\x8b\x08", 0, "compressed with gzip", "gzip -d" },
	{ "\3757zXZ", 0, "compressed with xz", "xz -d" },
	{ "BZh", 0, "compressed with bzip2", "bzip2 -d" },
	{ "\x04\x22\x4d\x18", 0, "compressed with lz4", "lz4 -d" },
	{ "\x89LZO", 0, "compressed with lzop", "lzop -d" },
	{ "PK\3\4", 0, "a zip archive", "unzip" },
	{ "7z\xbc\xaf\x27\x1c", 0, "a 7z archive", "7z x" },
	{ "07070", 0, "a cpio archive", "cpio -id" },
	{ "\xc7\x71", 0, "a cpio archive", "cpio -id" },
	{ "ustar", 257, "a tar archive", "tar -xf" },
};

int foreign_refuse(int fd, const char *path)
{
	char start[512] = {};

	if (pread(fd, start, sizeof(start), 0) < 0)
		return msg_fail(-EIO, "cannot read %s: %m", path);
	for (const struct wrapping *w = wrappings; w < wrappings + ARRAY_SIZE(wrappings); w++)
		if (!memcmp(start + w->offset, w->magic, strlen(w->magic)))
			return msg_fail(-EINVAL, "%s is %s: unpack it first, with '%s'", path,
					w->what, w->unpacker);
	return 0;
}
