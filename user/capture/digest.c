// SPDX-License-Identifier: GPL-2.0
/*
 * A recorder cannot keep a copy of all text, nor read back what it has sent down a pipe. It keeps a
 * sum for each line of 256 bytes instead, in which each byte is multiplied by a number of its own.
 * A change can be applied to such a sum without knowing the rest of the line. The numbers are odd,
 * so one wrong byte always shows, and several cancel out only by a chance of about 2^-56.
 */
#include <search.h>

#include "base/alloc.h"
#include "base/span.h"
#include "capture/digest.h"

#define LINE_SIZE 256
#define GROUP_LINES 64

struct group {
	uint64_t number;
	uint64_t sums[GROUP_LINES];
};

struct digest {
	void *groups; /* a tsearch() tree */
	struct group *last; /* the one that was last used */
	uint64_t factors[LINE_SIZE];
};

struct digest *digest_new(void)
{
	struct digest *digest = xcalloc(1, sizeof(*digest));
	unsigned short seed[3] = { 1, 2, 3 };

	for (size_t i = 0; i < LINE_SIZE; i++) {
		uint64_t high = jrand48(seed);

		digest->factors[i] = high << 32 | (uint32_t)jrand48(seed) | 1;
	}
	return digest;
}

void digest_clear(struct digest *digest)
{
	tdestroy(digest->groups, free);
	digest->groups = digest->last = NULL;
}

void digest_free(struct digest *digest)
{
	if (digest)
		digest_clear(digest);
	free(digest);
}

/* The sum of the line that holds @addr, which is 0 if the line was never seen. */
static uint64_t *sum_at(struct digest *digest, uint64_t addr)
{
	uint64_t number = addr / LINE_SIZE / GROUP_LINES;

	if (!digest->last || digest->last->number != number) {
		struct group **node = xcheck(tsearch(&number, &digest->groups, compare_u64_at));

		if ((void *)*node == &number)
			*node = xmemdup(&(struct group){ number }, sizeof(struct group));
		digest->last = *node;
	}
	return &digest->last->sums[addr / LINE_SIZE % GROUP_LINES];
}

/* How many bytes of @image are in its first line. */
static uint32_t line_size(const struct image *image)
{
	return MIN(image->size, LINE_SIZE - image->addr % LINE_SIZE);
}

/* This starts from 1, so that a line of zeroes does not pass for one that was never seen. */
static uint64_t line_sum(const struct digest *digest, const struct image *image)
{
	const uint64_t *factors = digest->factors + image->addr % LINE_SIZE;
	uint64_t sum = 1;

	for (uint32_t i = 0, size = line_size(image); i < size; i++)
		sum += factors[i] * image->bytes[i];
	return sum;
}

static void skip_line(struct image *image)
{
	uint32_t size = line_size(image);

	image->addr += size;
	image->size -= size;
	if (image->bytes)
		image->bytes += size;
}

void digest_image(struct digest *digest, const struct image *image)
{
	for (struct image rest = *image; rest.size; skip_line(&rest))
		*sum_at(digest, rest.addr) = rest.bytes ? line_sum(digest, &rest) : 0;
}

void digest_batch(struct digest *digest, const struct batch *batch)
{
	for (const struct change *c = batch->changes; c < batch->changes + batch->nr; c++) {
		if (c->flags & KTEXT_CHANGE_DORMANT)
			continue;
		for (size_t i = 0; i < c->len; i++)
			*sum_at(digest, c->addr + i) += digest->factors[(c->addr + i) % LINE_SIZE] *
							((uint64_t)c->new[i] - c->old[i]);
	}
}

static bool line_agrees(struct digest *digest, const struct image *image)
{
	return *sum_at(digest, image->addr) == line_sum(digest, image);
}

bool digest_next_difference(struct digest *digest, struct image *rest, struct image *found)
{
	while (rest->size && line_agrees(digest, rest))
		skip_line(rest);
	*found = *rest;
	while (rest->size && !line_agrees(digest, rest))
		skip_line(rest);
	found->size -= rest->size;
	return found->size;
}
