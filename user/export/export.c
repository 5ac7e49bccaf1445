// SPDX-License-Identifier: GPL-2.0
/* Opens a history for an export, and makes the names and titles that all formats use. */
#include <errno.h>

#include "base/alloc.h"
#include "base/text.h"
#include "export/export.h"
#include "model/event.h"

int export_open(struct exporter *exporter, const char *path, unsigned int needs)
{
	struct replay *replay = replay_open(store_open(path, needs), WINDOW_ALL);
	const struct region_set *regions;
	struct doubt doubt;

	*exporter = (struct exporter){ .replay = replay };
	if (!replay)
		return -EIO;
	regions = store_regions(replay->store);
	exporter->store = replay->store;
	exporter->info = *store_info(replay->store);
	exporter->regions = xmemdup(regions->items, regions->nr * sizeof(void *));
	exporter->nr_regions = regions->nr;
	exporter->nr_gaps = replay->nr_gaps;
	doubt = doubt_of(replay, QUESTION_ALL);
	doubt_heed(doubt);
	exporter->nr_caveats = coverage_describe(doubt.coverage, &exporter->info,
						 &exporter->caveats);
	return 0;
}

void export_close(struct exporter *exporter)
{
	for (size_t i = 0; i < exporter->nr_caveats; i++)
		free(exporter->caveats[i]);
	free(exporter->caveats);
	free(exporter->regions);
	replay_close(exporter->replay);
}

static const struct symtab *layout(const struct exporter *exporter, uint64_t object)
{
	return addrmap_symtab(exporter->replay->map, object, KTEXT_TABLE_LAYOUT);
}

const char *export_build_id(const struct exporter *exporter, uint64_t object)
{
	return object ? layout(exporter, object)->build_id : NULL;
}

const struct symbol *export_symbols(const struct exporter *exporter, uint64_t object, size_t *nr)
{
	*nr = 0;
	if (!object)
		return NULL;
	return symtab_symbols(addrmap_symtab(exporter->replay->map, object, KTEXT_TABLE_SYMBOLS),
			      nr);
}

struct export_kernel export_kernel(const struct exporter *exporter)
{
	struct export_kernel kernel = { .addr = UINT64_MAX };
	const struct symbols *sections = &layout(exporter, KTEXT_OBJECT_VMLINUX)->sections;
	uint64_t end = 0;

	for (size_t i = 0; i < exporter->nr_regions; i++) {
		const struct region *region = exporter->regions[i];

		if (region->kind != KTEXT_REGION_VMLINUX)
			continue;
		kernel.addr = MIN(kernel.addr, region->addr);
		end = MAX(end, region->addr + region->size);
	}
	if (sections->nr)
		kernel.addr = sections->items[0].addr;
	if (end > kernel.addr)
		kernel.size = end - kernel.addr;
	kernel.build_id = export_build_id(exporter, KTEXT_OBJECT_VMLINUX);
	return kernel;
}

char *export_escape(const char *name, size_t max)
{
	char *text = NULL;
	size_t len = 0;
	FILE *out = xcheck(open_memstream(&text, &len));

	text_put(out, name);
	text = xcheck(fclose(out) ? NULL : text);
	if (len > max) {
		while (max && (text[max] & 0xc0) == 0x80)
			max--;
		text[max] = '\0';
	}
	return text;
}

char *export_op_title(const struct op *op)
{
	if (!op->subject)
		return xasprintf("%s %s", cause_name(op->cause), action_name(op->action));
	return xasprintf("%s %s %s", cause_name(op->cause), action_name(op->action), op->subject);
}

char *export_region_title(const struct exporter *exporter, const struct region *region)
{
	const char *name = region->name;
	struct op op;

	/* A classic BPF program has no name, but its operation says what it is for. */
	if (!name && region->born_op && region->born_op != UNKNOWN &&
	    store_op(exporter->store, region->born_op, &op) > 0 && op.cause == KTEXT_CAUSE_BPF)
		name = op.subject;
	return xasprintf("%s%s", name ?: kind_name(region->kind),
			 region->flags & KTEXT_REGION_INIT ? ".init" : "");
}
