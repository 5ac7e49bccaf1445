// SPDX-License-Identifier: GPL-2.0
/* Goes through vmlinux and each module, and then lists the code that no file holds. */
#include <errno.h>

#include "base/alloc.h"
#include "check/disk_check.h"

/* Differences are decoded in slices of this size, beside the start of their function. */
#define SLICE 4096

struct slice_walk {
	struct disk_check *check;
	struct boot_object *object;
	uint64_t end;
};

static int report(const struct difference *difference, void *arg)
{
	struct slice_walk *walk = arg;
	uint64_t addr = difference->before->addr + difference->first;
	size_t at = addr - walk->object->text.addr;

	if (addr >= walk->end)
		return 0;
	/* So that the next slice does not find it again. */
	memcpy(walk->object->text.bytes + at, walk->object->found + at,
	       difference->last - difference->first + 1);
	walk->check->unexplained++;
	return walk->check->found(walk->check, difference);
}

static void fill(struct excerpt *text, const struct boot_part *range, const uint8_t *bytes)
{
	for (size_t i = 0; i < text->size; i++) {
		size_t at = text->addr + i - range->addr;

		text->state[i] = at < range->size ? BYTE_KNOWN : BYTE_ABSENT;
		text->bytes[i] = at < range->size ? bytes[at] : 0;
	}
}

static int report_unexplained(struct disk_check *check, struct boot_object *object)
{
	const struct boot_part *text = &object->text;
	int err = 0;

	for (uint64_t at = 0; !err && at < text->size; at += SLICE) {
		struct span addr = { text->addr + at,
				     text->addr + MIN(at + SLICE, text->size) - 1 };
		struct excerpt expected, found;

		if (!boot_differs(object, addr.first, addr.last - addr.first + 1))
			continue;
		difference_texts_init(check->replay->map, check->seq, addr, &expected, &found,
				      false);
		fill(&expected, text, text->bytes);
		fill(&found, text, object->found);
		err = differences_each(check->replay->map, check->seq, &expected, &found, report,
				       &(struct slice_walk){ check, object, addr.last + 1 });
		excerpt_free(&expected);
		excerpt_free(&found);
	}
	return err;
}

static int check_object(struct disk_check *check, struct disk *disk, const struct region *region)
{
	struct account *account = disk_predict(disk, region);
	int err = !account ? -EINVAL : account->why_not ? 0 : disk_explain(disk, account);

	if (err)
		return err;
	if (account->why_not) {
		check->unchecked += account->unsettled ? 0 : region->map_size;
		return check->accounted(check, account);
	}
	check->bytes += region->map_size;
	check->unchecked += account->unsure;
	for (size_t by = 0; by < NR_PATCHERS; by++) {
		check->sites += account->exact[by].sites + account->legal[by].sites;
		check->legal_bytes += account->legal[by].bytes;
	}
	err = check->accounted(check, account);
	return err ? err : report_unexplained(check, &account->object);
}

static int compare_generated(const void *left, const void *right)
{
	const struct generated *a = left, *b = right;

	return compare_u64(a->kind, b->kind) ?: strcmp(a->owner, b->owner);
}

/* A host may have thousands of filters, so those go by what comes before their task's name. */
static char *owner_of(const struct region *region)
{
	const char *name = region->name ?: "unnamed";

	return xasprintf("%.*s%s", (int)strcspn(name, ":"), name,
			 region->flags & KTEXT_REGION_INIT ? ".init" : "");
}

static int list_generated(struct disk_check *check)
{
	struct generated *all = NULL;
	const struct region *region;
	size_t nr = 0;
	int err = 0;

	for_each_region(region, &check->replay->map->regions)
		if (region_lives_at(region, check->seq) && !disk_covers(region) && region->size &&
		    (!(region->flags & KTEXT_REGION_CONTAINER) ||
		     (region->flags & KTEXT_REGION_UNTRACKED)))
			*array_push(all, nr) = (struct generated){ region->kind, owner_of(region),
								   1, region->size };
	array_sort(all, nr, compare_generated);
	for (size_t i = 0; i < nr; i++) {
		if (i + 1 < nr && !compare_generated(&all[i], &all[i + 1])) {
			all[i + 1].regions += all[i].regions;
			all[i + 1].bytes += all[i].bytes;
		} else if (!err) {
			err = check->generated(check, &all[i]);
		}
		free(all[i].owner);
	}
	free(all);
	return err;
}

static int compare_objects(const void *left, const void *right)
{
	const struct region *const *a = left, *const *b = right;

	return compare_u64((*a)->kind, (*b)->kind) ?: strcmp((*a)->name ?: "", (*b)->name ?: "");
}

int disk_check_run(struct disk_check *check, struct disk *disk)
{
	struct replay *replay = check->replay;
	const struct region *region, **objects = NULL;
	size_t nr = 0;
	int err = 0;

	check->seq = disk_position(disk);
	check->certain = arch_is_tested(replay->map->arch, store_info(replay->store)->release);
	for_each_region(region, &replay->map->regions)
		if (disk_covers(region) && region_lives_at(region, check->seq))
			*array_push(objects, nr) = region;
	sort_items(objects, nr, sizeof(void *), compare_objects);
	for (size_t i = 0; !err && i < nr; i++)
		err = check_object(check, disk, objects[i]);
	free(objects);
	return err || !check->generated ? err : list_generated(check);
}
