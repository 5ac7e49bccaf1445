// SPDX-License-Identifier: GPL-2.0
/*
 * A recorder cannot keep a copy of all text, nor read back what it has sent down a pipe. It keeps a
 * sum for each line of 256 bytes instead, in which each word of four bytes is multiplied by a
 * number of its own. A change can be applied to such a sum without knowing the rest of the line.
 * The numbers are odd, so one wrong word always shows, and several cancel out only by a chance of
 * 2^-32 at most.
 */
#include <endian.h>
#include <search.h>
#include <string.h>

#include "base/alloc.h"
#include "base/span.h"
#include "capture/digest.h"

#define LINE_SIZE 256
#define GROUP_LINES 64
#define NR_RECENT 4096

struct group {
	uint64_t number;
	uint64_t sums[GROUP_LINES];
};

struct digest {
	void *groups; /* a tsearch() tree */
	struct group *recent[NR_RECENT]; /* by their numbers, to spare the search */
	uint64_t factors[LINE_SIZE]; /* of each byte: that of its word, shifted to its place */
};

struct digest *digest_new(void)
{
	struct digest *digest = xcalloc(1, sizeof(*digest));
	unsigned short seed[3] = { 1, 2, 3 };

	for (size_t i = 0; i < LINE_SIZE; i++) {
		uint64_t high = jrand48(seed);

		if (i % sizeof(uint32_t))
			digest->factors[i] = digest->factors[i - 1] << 8;
		else
			digest->factors[i] = high << 32 | (uint32_t)jrand48(seed) | 1;
	}
	return digest;
}

void digest_free(struct digest *digest)
{
	if (digest)
		tdestroy(digest->groups, free);
	free(digest);
}

static struct group *find_group(struct digest *digest, uint64_t number)
{
	struct group **node = xcheck(tsearch(&number, &digest->groups, compare_u64_at));

	if ((void *)*node == &number)
		*node = xmemdup(&(struct group){ number }, sizeof(struct group));
	return *node;
}

/* The sum of the line that holds @addr, which is 0 if the line was never seen. */
static inline uint64_t *sum_at(struct digest *digest, uint64_t addr)
{
	uint64_t number = addr / LINE_SIZE / GROUP_LINES;
	struct group **group = &digest->recent[number % NR_RECENT];

	if (!*group || (*group)->number != number)
		*group = find_group(digest, number);
	return &(*group)->sums[addr / LINE_SIZE % GROUP_LINES];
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
	uint32_t size = line_size(image), word;
	uint64_t sum = 1;
	size_t i = 0;

	for (; size == LINE_SIZE && i < LINE_SIZE; i += sizeof(word)) {
		memcpy(&word, image->bytes + i, sizeof(word));
		sum += factors[i] * le32toh(word);
	}
	for (; i < size; i++)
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

static void digest_change(struct digest *digest, const struct change *change)
{
	const uint8_t *old = change->old, *new = change->new;

	for (uint64_t addr = change->addr, left = change->len; left;) {
		const uint64_t *factors = digest->factors + addr % LINE_SIZE;
		uint64_t size = MIN(left, LINE_SIZE - addr % LINE_SIZE), added = 0;

		for (size_t i = 0; i < size; i++)
			added += factors[i] * (uint64_t)(new[i] - old[i]);
		*sum_at(digest, addr) += added;
		addr += size;
		old += size;
		new += size;
		left -= size;
	}
}

void digest_batch(struct digest *digest, const struct batch *batch)
{
	for (size_t i = 0; i < batch->nr; i++)
		if (!(batch->changes[i].flags & KTEXT_CHANGE_DORMANT))
			digest_change(digest, &batch->changes[i]);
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
