/* SPDX-License-Identifier: GPL-2.0 */
/* Rebuilds the directory of a recording from its chunks. Errors are as in store.h. */
#ifndef KTEXT_FORMAT_INDEX_H
#define KTEXT_FORMAT_INDEX_H

#include "format/chunk.h"

/* Set the first four members and zero the rest. */
struct index {
	const char *path;
	struct store_info *info;
	struct directory *directory;
	struct arrays *arrays; /* keeps what @info points to */

	size_t nr_parts;
	bool is_joined; /* a head has come after a commit */
	uint64_t file_size, unpacked_size;
	struct bytes steps, gaps;
	/* Which part gave the symbols or the layout of each object, as a tsearch() tree. */
	void *tables;
	struct gap thinned; /* up to where filters were dropped; its @what is 0 if none were */
	bool has_filter_regions; /* since then */

	/* Of the part at hand. */
	unsigned int format;
	bool has_sequel;
	struct commit last;
	struct pending *pending; /* the blocks since that commit */
	size_t nr_pending;
	struct dropped dropped; /* likewise */
	size_t first[NR_BLOCK_KINDS]; /* its first block in each list */
	size_t nr_sealed; /* the blocks of inner regions before its latest set of lives */
	uint64_t lives; /* the number of that set */
	bool lives_broken;
};

/* Whether a head is among the first bytes of a file, or the file ends within one. */
bool index_recognizes(int fd, uint64_t size);

/* Adds the parts in the first @size bytes of @fd. Silent: -ENODATA if it has no whole head. */
int index_add(struct index *index, int fd, uint64_t size);

/* Completes the directory, unless @err, and frees the rest. Returns @err or a new error. */
int index_finish(struct index *index, int err);

#endif
