/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A history's writes in the form that perf can apply. It gives a whole TEXT_POKE to the map that
 * has its first byte, so no write may reach into a map or out of one.
 */
#ifndef KTEXT_EXPORT_POKES_H
#define KTEXT_EXPORT_POKES_H

#include "export/export.h"

/* perf's maps cannot nest, so it gets what is in a container and not the container. */
static inline bool region_gets_map(const struct region *region)
{
	return region->size && !(region->flags & KTEXT_REGION_CONTAINER);
}

/* Takes the first part off @rest, a change of record @seq. Returns the part's region, or NULL. */
const struct region *poke_cut(const struct exporter *exporter, uint64_t seq, struct change *rest,
			      struct change *part);

/*
 * A region that is born a second time was rewritten, and no change describes that write. If @image
 * shows one, this returns the region and narrows @addr to the bytes.
 */
const struct region *poke_of_image(const struct exporter *exporter, const struct image *image,
				   struct span *addr);

#endif
