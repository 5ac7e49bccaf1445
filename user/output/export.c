// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "alloc.h"
#include "message.h"
#include "output/export.h"
#include "output/names.h"
#include "output/text.h"

static void add_caveat(struct export *export, char *text)
{
	export->caveats = xreallocarray(export->caveats, export->nr_caveats + 1, sizeof(text));
	export->caveats[export->nr_caveats++] = text;
}

static void find_caveats(struct export *export)
{
	const struct store_info *info = &export->info;
	uint64_t lost = 0;

	for (size_t i = 0; i < export->nr_gaps; i++)
		lost += export->gaps[i].lost;
	if (export->nr_gaps)
		add_caveat(export, xasprintf("incomplete: %" PRIu64 " record%s lost in %zu gap%s",
					     lost, text_plural(lost), export->nr_gaps,
					     text_plural(export->nr_gaps)));
	if (info->state == STORE_CUT_SHORT || info->state == STORE_SIZE_LIMIT)
		add_caveat(export, xstrdup("incomplete: the recording was cut short"));
	if (info->blind)
		add_caveat(export, xstrdup("incomplete: ftrace had shut itself down"));
	for (size_t i = 0; i < info->nr_hooks; i++) {
		if (!info->hooks[i].active)
			add_caveat(export, xasprintf("reduced coverage: no hook on %s (%s)",
						     info->hooks[i].name, info->hooks[i].purpose));
	}
}

int export_open(struct export *export, const char *path, unsigned int needs)
{
	int err;

	*export = (struct export){ .store = store_open(path, needs) };
	if (!export->store)
		return -EIO;
	err = store_regions(export->store, &export->regions, &export->nr_regions) ?:
		      store_gaps(export->store, &export->gaps, &export->nr_gaps);
	if (err)
		return err;
	export->info = *store_info(export->store);
	find_caveats(export);
	export->replay = replay_open(export->store);
	return export->replay ? 0 : -EIO;
}

void export_close(struct export *export)
{
	for (size_t i = 0; i < export->nr_caveats; i++)
		free(export->caveats[i]);
	free(export->caveats);
	if (export->replay)
		replay_close(export->replay);
	if (export->store)
		store_close(export->store);
}

static const struct symtab *layout(const struct export *export, uint64_t object)
{
	return addrmap_symtab(replay_map(export->replay), object, KTEXT_TABLE_LAYOUT);
}

const char *export_build_id(const struct export *export, uint64_t object)
{
	const struct symtab *tab = object ? layout(export, object) : NULL;

	return tab ? symtab_build_id(tab) : NULL;
}

struct export_kernel export_kernel(const struct export *export)
{
	const struct symtab *tab = layout(export, KTEXT_OBJECT_VMLINUX);
	struct export_kernel kernel = { .addr = UINT64_MAX };
	const struct symbol *sections = NULL;
	size_t nr_sections = 0;
	uint64_t end = 0;

	for (size_t i = 0; i < export->nr_regions; i++) {
		const struct region *region = &export->regions[i];

		if (region->kind != KTEXT_REGION_VMLINUX)
			continue;
		if (region->addr < kernel.addr)
			kernel.addr = region->addr;
		if (region->addr + region->size > end)
			end = region->addr + region->size;
	}
	if (tab)
		sections = symtab_sections(tab, &nr_sections);
	if (nr_sections)
		kernel.addr = sections[0].addr;
	if (end > kernel.addr)
		kernel.size = end - kernel.addr;
	kernel.build_id = export_build_id(export, KTEXT_OBJECT_VMLINUX);
	return kernel;
}

char *export_escape(const char *name, size_t max)
{
	char *text = NULL;
	size_t len = 0;
	FILE *out = open_memstream(&text, &len);

	if (out)
		text_put(out, name);
	if (!out || fclose(out) || !text) {
		msg_error("out of memory");
		exit(STATUS_TROUBLE);
	}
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

char *export_region_title(const struct region *region)
{
	return xasprintf("%s%s", region->name ?: kind_name(region->kind),
			 region->flags & KTEXT_REGION_INIT ? ".init" : "");
}
