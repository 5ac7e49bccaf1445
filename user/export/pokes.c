// SPDX-License-Identifier: GPL-2.0
/* BPF copies a program together with the padding around it, which is why changes need cutting. */
#include "export/pokes.h"

struct cut {
	struct span addr;
	const struct region *region;
};

static int stop_at_region(void *arg, const struct region *region)
{
	struct cut *cut = arg;

	if (!region_gets_map(region))
		return 0;
	if (region_holds(region, cut->addr.first)) {
		cut->region = region;
		span_clip(&cut->addr, region->addr, region->size);
	} else if (span_has(cut->addr, region->addr)) {
		cut->addr.last = region->addr - 1;
	}
	return 0;
}

const struct region *poke_cut(const struct exporter *exporter, uint64_t seq, struct change *rest,
			      struct change *part)
{
	struct cut cut = { { rest->addr, rest->addr + rest->len - 1 } };

	addrmap_each_at(exporter->replay->map, cut.addr, seq, stop_at_region, &cut);
	*part = *rest;
	part->len = cut.addr.last - cut.addr.first + 1;
	rest->addr += part->len;
	rest->old += part->len;
	rest->new += part->len;
	rest->len -= part->len;
	return cut.region;
}

const struct region *poke_of_image(const struct exporter *exporter, const struct image *image,
				   struct span *addr)
{
	const struct region *region;

	if (image->source != IMAGE_BIRTH)
		return NULL;
	region = region_set_find(&exporter->replay->map->regions, image->region);
	*addr = SPAN_ALL;
	if (!region || !region_gets_map(region) || region->born_seq == image->seq - 1 ||
	    !span_clip(addr, image->addr, image->size) ||
	    !span_clip(addr, region->addr, region->size))
		return NULL;
	return region;
}
