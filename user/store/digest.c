// SPDX-License-Identifier: GPL-2.0
/*
 * A recording ends with a second copy of all text, which shows any write that no mechanism made.
 * Nearly all of it is as it was in the first. A recorder cannot read back what it has sent down a
 * pipe, so it keeps a checksum of each page.
 */
#include <lzma.h>
#include <search.h>

#include "base/alloc.h"
#include "store/digest.h"

#define PAGE 4096

struct page {
	uint64_t addr; /* of its first byte in an image, which need not be aligned */
	uint64_t sum;
	uint64_t block,
		seq; /* the number, from 1, and the position of the last block that has it */
};

void digest_clear(struct digest *digest)
{
	tdestroy(digest->pages, free);
	*digest = (struct digest){};
}

static struct page *page_at(struct digest *digest, uint64_t addr)
{
	struct page **node = xcheck(tsearch(&addr, &digest->pages, compare_u64_at));

	if ((void *)*node == &addr)
		*node = xmemdup(&(struct page){ addr }, sizeof(struct page));
	return *node;
}

uint64_t digest_take(struct digest *digest, struct image *image)
{
	struct page source = { .seq = UNKNOWN };
	uint32_t done, size;

	digest->nr_blocks++;
	for (done = 0; done < image->size; done += size) {
		struct page *page = page_at(digest, image->addr + done);
		uint64_t sum, block;

		size = MIN(image->size - done, PAGE - page->addr % PAGE);
		sum = lzma_crc64(image->bytes + done, size, size);
		block = image->source == IMAGE_SNAPSHOT && page->sum == sum ? page->block : 0;
		if (!done && block)
			source = *page;
		if (block != source.block)
			break;
		if (!block)
			*page = (struct page){ page->addr, sum, digest->nr_blocks, image->seq };
	}
	image->size = done;
	return source.seq;
}
