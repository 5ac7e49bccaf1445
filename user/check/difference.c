// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the bytes in which two texts differ, and widens each run of them to whole
 * instructions by decoding from the start of its function.
 */
#include <string.h>

#include "check/difference.h"

/* This is longer than any function in a distribution's kernel. */
#define LEAD_IN_MAX (256 << 10)

/* Returns an address at or before @addr where an instruction begins, as far as is known. */
static uint64_t find_lead_in(struct addrmap *map, uint64_t seq, uint64_t addr)
{
	uint64_t aligned = addr - addr % map->arch->insn_align;
	struct location location;

	if (!location_find(map, addr, seq, &location) || addr - location.start > LEAD_IN_MAX)
		return aligned;
	/* Without a symbol, only generated code is known to begin with an instruction. */
	if (!location.symbol &&
	    (location.region->object || location.region->flags & KTEXT_REGION_CONTAINER))
		return aligned;
	return location.start;
}

void difference_texts_init(struct addrmap *map, uint64_t seq, struct span addr,
			   struct excerpt *before, struct excerpt *after, bool writers)
{
	uint64_t start = find_lead_in(map, seq, addr.first);
	size_t size = addr.last - start + 1 + 2UL * INSN_MAX_LEN;

	excerpt_init(before, start, size, false);
	excerpt_init(after, start, size, writers);
}

static bool differs(const struct difference *d, size_t i)
{
	return d->before->bytes[i] != d->after->bytes[i] && d->before->state[i] == BYTE_KNOWN &&
	       d->after->state[i] == BYTE_KNOWN;
}

static struct insn decode(const struct difference *d, const struct excerpt *text, size_t i)
{
	size_t known = text_known(d->after, i, text_known(d->before, i, INSN_MAX_LEN));

	return d->arch->decode(text->addr + i, text->bytes + i, MAX(known, 1));
}

/* The start of the instruction that holds byte @i, found by decoding from @from. */
static size_t find_start(const struct difference *d, size_t from, size_t i)
{
	for (;;) {
		size_t next = from + decode(d, d->before, from).len;

		if (next > i)
			return from;
		from = next;
	}
}

/*
 * A kprobe's breakpoint or jump leaves the tail of what it replaced, which is no
 * instruction. So it is the other side that says where the next one begins.
 */
static size_t find_end(const struct difference *d)
{
	struct insn old = decode(d, d->before, d->start), new = decode(d, d->after, d->start);
	const struct excerpt *shorter = old.len < new.len ? d->before : d->after;
	size_t least = d->start + MAX(old.len, new.len), end = d->start;

	if ((old.len < new.len ? old : new).kind == INSN_TRAP)
		return least;
	if (old.kind != INSN_JUMP && new.kind != INSN_JUMP)
		return least;
	while (end < least)
		end += decode(d, shorter, end).len;
	return end;
}

int differences_each(struct addrmap *map, uint64_t seq, const struct excerpt *before,
		     const struct excerpt *after, difference_fn fn, void *arg)
{
	struct difference d = { .arch = map->arch, .before = before, .after = after };
	const size_t stride = 64;
	int ret = 0;

	for (size_t i = 0; !ret && i < before->size;) {
		const struct region *owner;
		uint64_t lead_in;

		if (!(i % stride) && before->size - i >= stride &&
		    !memcmp(before->bytes + i, after->bytes + i, stride)) {
			i += stride;
			continue;
		}
		if (!differs(&d, i)) {
			i++;
			continue;
		}

		lead_in = find_lead_in(map, seq, before->addr + i);
		d.first = i;
		d.start = lead_in < before->addr ? i : lead_in - before->addr;
		d.start = find_start(&d, MAX(d.start, d.end), i);
		d.end = MAX(find_end(&d), i + 1);
		/* Data in a region's last bytes may decode as an instruction that runs into the next. */
		owner = addrmap_owner(map, before->addr + i, seq);
		while (addrmap_owner(map, before->addr + d.end - 1, seq) != owner)
			d.end--;
		for (d.last = d.end - 1; !differs(&d, d.last);)
			d.last--;
		ret = fn(&d, arg);
		i = d.end;
	}
	return ret;
}
