// SPDX-License-Identifier: GPL-2.0
/*
 * Each piece of code that was hit gets an ELF file, and is mapped as a module for as long as it
 * lives.
 *
 * A new map does not replace an old one in perf, and where two overlap it may find either. So
 * perf's own records of kernel code are all dropped. They are written again, where a sample needs
 * them, only for what the history does not know.
 *
 * For a processor trace, each file has the code as it stood at the start or at its birth. perf then
 * follows the changes by its own pokes, and by those that are added to them.
 */
#include <errno.h>
#include <inttypes.h>
#include <search.h>

#include "base/alloc.h"
#include "base/newfile.h"
#include "export/inject.h"
#include "export/missing_pokes.h"

#define OUTPUT_BUFFER_SIZE (1 << 20)
/* A map may start up to this far before its code. */
#define LEAD_MAX 8

/* How often a name has been given out. */
struct name {
	char text[PROFILE_NAME_MAX];
	uint64_t uses;
};

struct injector {
	struct profile *profile;
	struct perf_cache *cache;
	struct perf_head *head;
	struct bytes old_ids;
	void *names;
	/* The records to add, by time. Each owns its name. */
	struct perf_map *plan;
	size_t nr_planned, next;
	struct missing_pokes pokes;
	size_t next_poke;
	struct bytes trace_index;
	struct perf_file file;
};

static int compare_names(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* Returns how often the file's name as a module has now been used. */
static uint64_t use_name(struct injector *in, const char *path)
{
	struct name *name = xcalloc(1, sizeof(*name)), *known;

	profile_module_name(path, name->text);
	known = *(struct name **)xcheck(tsearch(name, &in->names, compare_names));
	if (known != name)
		free(name);
	return ++known->uses;
}

/* Has @map stand during @time, as far as there are samples. */
static void plan_map(struct injector *in, struct perf_map map, struct span time)
{
	const struct span *samples = &in->profile->time;

	map.name = xstrdup(map.name);
	/* A trace is decoded up to the time of each record before that record counts. */
	map.time = time.first > samples->first ? time.first : 0;
	*array_push(in->plan, in->nr_planned) = map;
	if (time.last >= samples->last)
		return;
	/*
	 * There is no record that ends a module, but withdrawing a symbol removes any map. Its first
	 * bytes may be the last of another.
	 */
	*array_push(in->plan,
		    in->nr_planned) = (struct perf_map){ time.last + 1,
							 map.addr + MIN(map.size / 2, LEAD_MAX),
							 1,
							 xstrdup(map.name),
							 .is_symbol = true,
							 true };
}

static bool is_hit(const struct span_set *hits, const struct perf_map *map)
{
	size_t next = bisect(i, hits->nr, hits->items[i].last < map->addr);

	return next < hits->nr && MAX(hits->items[next].first, map->addr) - map->addr < map->size;
}

static struct perf_build_id old_id(const struct injector *in, const struct perf_map *map)
{
	struct perf_build_id_entry entry;
	const char *name;

	for (size_t offset = 0; (name = perf_build_id_next(&in->old_ids, &offset, &entry));)
		if (!strcmp(name, map->name))
			return entry.id;
	return map->id;
}

/* perf keeps one state for each name, which a second map of that name would not get. */
static void plan_file(struct injector *in, struct perf_map map, struct span time)
{
	uint64_t uses = use_name(in, map.name);
	char name[PROFILE_NAME_MAX], *numbered = NULL;

	if (uses > 1) {
		profile_module_name(map.name, name);
		numbered = xasprintf("/" PERF_CACHE_OURS "/%s#%" PRIu64 ".ko", name, uses);
		map.name = numbered;
	}
	perf_head_add_build_id(in->head, map.name, map.id);
	plan_map(in, map, time);
	free(numbered);
}

static struct span within(struct span a, struct span b)
{
	return (struct span){ MAX(a.first, b.first), MIN(a.last, b.last) };
}

/* perf takes a name that ends so for a module's, and shows what comes before it in brackets. */
static char *file_name(const struct exporter *exporter, const struct region *region)
{
	char *title = export_region_title(exporter, region);
	char *name = export_escape(title, PROFILE_NAME_MAX - 1), *path;

	for (char *at = name; *at; at++)
		if (strchr("/[] #\\", *at) || !strncmp(at, ".ko", 3))
			*at = '_';
	path = xasprintf("/" PERF_CACHE_OURS "/%s.ko", name);
	free(name);
	free(title);
	return path;
}

/*
 * perf may have had a module's names from kallsyms, which it does not read beside a vmlinux. A
 * module that is in kallsyms at the end is in the history too, and that has the same names.
 */
static int plan_own_module(struct injector *in, struct perf_map map, struct span time)
{
	struct profiled *piece = profile_module_of(in->profile, &map, false);
	uint64_t start = MAX(map.time, in->profile->time.first);
	int err = 0;

	if (piece && piece->life.born_ns + 1 <= start && start <= piece->life.died_ns &&
	    !addrmap_lacks_symbols(in->profile->exporter->replay->map, piece->region)) {
		err = perf_cache_add(in->cache, piece, &map);
		map.name = file_name(in->profile->exporter, piece->region);
	} else {
		map.id = old_id(in, &map);
		map.name = xstrdup(map.name);
	}
	plan_file(in, map, time);
	free((char *)map.name);
	return err;
}

/* The time for which perf had its map number @index. */
static struct span own_life(const struct profile *profile, size_t index)
{
	const struct perf_map *map = &profile->maps[index];
	bool ends = index + 1 < profile->nr_maps && map[1].addr == map->addr;

	if (map->is_withdrawal || (ends && map[1].time == map->time))
		return SPAN_EMPTY;
	return (struct span){ map->time, ends ? map[1].time - 1 : UNKNOWN - 1 };
}

static int plan_own_maps(struct injector *in, size_t index)
{
	struct profile *profile = in->profile;
	const struct stretch *stretch = &profile->stretches[index];
	struct span unknown = { index ? stretch[-1].known.last + 1 : 0, stretch->known.first - 1 };
	int err = 0;

	for (size_t i = 0; !err && stretch->hit_before.nr && i < profile->nr_maps; i++) {
		struct perf_map map = profile->maps[i];
		struct span time = within(unknown, own_life(profile, i));

		if (!span_meets(time, profile->time) || !is_hit(&stretch->hit_before, &map) ||
		    region_holds(&profile->kernel, map.addr))
			continue;
		if (map.is_symbol)
			plan_map(in, map, time);
		else
			err = plan_own_module(in, map, time);
	}
	/* perf may know a program that the history has lost with its filters. */
	for (size_t i = 0; stretch->strays.nr && i < profile->nr_maps; i++) {
		struct perf_map map = profile->maps[i];
		struct span time = within(stretch->known, own_life(profile, i));

		if (span_meets(time, profile->time) && profile_is_code_symbol(&map) &&
		    is_hit(&stretch->strays, &map) &&
		    !profile_owner(profile, map.addr, MAX(time.first, profile->time.first)))
			plan_map(in, map, time);
	}
	return err;
}

/* If the history has lost a module's symbols, perf may still find its file. Else this is NULL. */
static const struct perf_map *better_own_map(const struct profile *profile,
					     const struct profiled *piece)
{
	size_t at = bisect(i, profile->nr_maps, profile->maps[i].addr < piece->life.addr);

	if (profile->is_trace || at == profile->nr_maps || profile->maps[at].is_symbol ||
	    !addrmap_lacks_symbols(profile->exporter->replay->map, piece->region))
		return NULL;
	return profile_module_of(profile, &profile->maps[at], false) == piece ? &profile->maps[at] :
										NULL;
}

static int plan_piece(struct injector *in, struct profiled *piece)
{
	const struct profile *profile = in->profile;
	const struct perf_map *own = better_own_map(profile, piece);
	const struct region *life = &piece->life;
	struct span lifetime = { life->born_ns + 1, life->died_ns };
	struct perf_map map = { 0, life->addr, life->size };
	int err = own ? 0 : perf_cache_add(in->cache, piece, &map);

	map.name = own ? xstrdup(own->name) : file_name(profile->exporter, piece->region);
	if (own)
		map.id = old_id(in, own);
	for (size_t i = piece->stretches.first; !err && i <= piece->stretches.last; i++) {
		struct span time = within(lifetime, profile->stretches[i].known);

		if (span_meets(time, profile->time))
			plan_file(in, map, time);
	}
	free((char *)map.name);
	return err;
}

/* Of overlapping maps, perf is sure to find the lowest, so they go in that order. */
static int compare_planned(const void *left, const void *right)
{
	const struct perf_map *a = left, *b = right;

	if (a->time != b->time)
		return compare_u64(a->time, b->time);
	return (b->is_withdrawal - a->is_withdrawal) ?: compare_u64(a->addr, b->addr);
}

static int make_plan(struct injector *in)
{
	struct profile *profile = in->profile;
	struct perf_map map = { .name = xstrdup(EXPORT_KERNEL_MAP) };
	int err = perf_cache_add(in->cache, profile->pieces, &map);

	*array_push(in->plan, in->nr_planned) = map;
	perf_head_add_build_id(in->head, EXPORT_KERNEL_NAME, map.id);
	/* These come first, as perf may have to find their files by their own names. */
	for (size_t i = 0; !err && i < profile->nr_stretches; i++)
		err = plan_own_maps(in, i);
	for (size_t i = 1; !err && i < profile->nr_pieces; i++)
		if (profile->pieces[i].nr_hits)
			err = plan_piece(in, &profile->pieces[i]);
	array_sort(in->plan, in->nr_planned, compare_planned);
	if (!err && profile->is_trace)
		err = missing_pokes_find(&in->pokes, profile, in->cache->has_vmlinux);
	return err;
}

/* Leaves in the head only what stays true, and the build IDs of what is not the kernel's. */
static void trim_head(struct injector *in)
{
	struct bytes *features = in->head->features, *ids = &features[FEATURE_BUILD_ID];
	struct perf_build_id_entry entry;

	bytes_free(&features[FEATURE_COMPRESSED]);
	in->old_ids = *ids;
	*ids = (struct bytes){};
	for (size_t end = 0; perf_build_id_next(&in->old_ids, &end, &entry);)
		if ((entry.header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_KERNEL)
			put_raw(ids, in->old_ids.data + end - entry.header.size, entry.header.size);
}

static void put_maps(struct injector *in, uint64_t until)
{
	for (; in->next < in->nr_planned && in->plan[in->next].time <= until; in->next++) {
		const struct perf_map *map = &in->plan[in->next];
		bool is_vmlinux = !strcmp(map->name, EXPORT_KERNEL_MAP);

		in->file.id.time = map->time;
		if (map->is_symbol)
			perf_file_ksymbol(&in->file, map->name, map->addr, map->size,
					  map->is_withdrawal);
		else
			perf_file_mmap(&in->file, map->name, map->addr, map->size,
				       is_vmlinux ? map->addr : 0, (struct perf_build_id){});
	}
}

static void put_planned(struct injector *in, uint64_t until)
{
	for (; in->next_poke < in->pokes.nr && in->pokes.items[in->next_poke].time <= until;
	     in->next_poke++) {
		const struct missing_poke *poke = &in->pokes.items[in->next_poke];
		const uint8_t *new = in->pokes.bytes.data + poke->bytes;

		put_maps(in, poke->time);
		in->file.id.time = poke->time;
		perf_file_text_poke(&in->file, poke->addr, poke->len,
				    poke->has_old ? new + poke->len : NULL, new);
	}
	put_maps(in, until);
}

/* perf sorts only within two rounds, so a new record goes before the first that is not earlier. */
static int put_record(const struct perf_record *record, void *arg)
{
	struct injector *in = arg;
	const struct perf_section *data = &in->file.header.data;
	struct perf_map map;

	put_planned(in, record->time);
	if (record->header.type == PERF_RECORD_AUXTRACE)
		*(struct perf_section *)bytes_extend(&in->trace_index, sizeof(*data)) =
			(struct perf_section){ data->offset + data->size, record->header.size };
	/* A BPF event would make perf look for the code in the kernel's own description. */
	if (record->header.type == PERF_RECORD_SAMPLE ||
	    (record->header.type != PERF_RECORD_BPF_EVENT && !perf_map_parse(record, &map)))
		perf_file_copy(&in->file, record->bytes, record->header.size);
	return ferror_unlocked(in->file.out) ? -EIO : 0;
}

/* The pieces of a trace have moved. */
static void replace_trace_index(struct injector *in)
{
	struct bytes *index = &in->head->features[FEATURE_AUXTRACE];
	uint64_t nr = NR_ITEMS(in->trace_index, struct perf_section);

	if (!index->data)
		return;
	index->size = 0;
	put_raw(index, &nr, sizeof(nr));
	put_raw(index, in->trace_index.data, in->trace_index.size);
}

static int write_file(struct injector *in, const char *path, bool force)
{
	static char buffer[OUTPUT_BUFFER_SIZE];
	FILE *out = newfile_open(path, force);
	int err;

	if (!out)
		return -EIO;
	setbuffer(out, buffer, sizeof(buffer));
	perf_file_begin(&in->file, out, in->head);
	err = perf_reader_walk(&in->profile->reader, put_record, in);
	replace_trace_index(in);
	perf_file_end(&in->file);
	return newfile_close(out, !err) ? -EIO : err;
}

int inject(struct perf_cache *cache, const char *path, bool force)
{
	struct injector in = { cache->profile, cache, &cache->profile->reader.head };
	int err;

	perf_cache_suggest_files(cache);
	trim_head(&in);
	err = make_plan(&in);
	if (!err)
		err = write_file(&in, path, force);
	for (size_t i = 0; i < in.nr_planned; i++)
		free((char *)in.plan[i].name);
	free(in.plan);
	free(in.old_ids.data);
	free(in.pokes.items);
	free(in.pokes.bytes.data);
	free(in.trace_index.data);
	tdestroy(in.names, free);
	return err;
}
