// SPDX-License-Identifier: GPL-2.0
/*
 * There are far more samples than regions, so the history is moved to the profile's clock, and no
 * sample has to be converted.
 */
#include <errno.h>
#include <time.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/text.h"
#include "export/profile.h"

/* A stamp that says no more than the one before it is left out. */
#define SAME_OFFSET_NS 2000
/* perf and ktext read the wall clock at other times, and NTP may slew it in between. */
#define WALL_SLACK_NS NSEC_PER_SEC

static int add_pair(const struct op *op, void *arg)
{
	struct profile *profile = arg;
	const struct clock_pair *last = profile->nr_pairs ? &profile->pairs[profile->nr_pairs - 1] :
							    NULL;

	if (op->log_ns && (!last || (op->time_ns > last->ns && op->log_ns > last->log_ns &&
				     distance_between(op->time_ns - last->ns,
						      op->log_ns - last->log_ns) > SAME_OFFSET_NS)))
		*array_push(profile->pairs, profile->nr_pairs) = (struct clock_pair){ op->time_ns,
										      op->log_ns };
	return 0;
}

static int read_pairs(struct profile *profile)
{
	const struct exporter *exporter = profile->exporter;
	int err = store_ops(exporter->store, &STORE_FILTER_ALL, add_pair, profile);

	if (!profile->nr_pairs && exporter->info.stamp.log_ns)
		*array_push(profile->pairs, profile->nr_pairs) = exporter->info.stamp;
	if (err || profile->nr_pairs)
		return err;
	return msg_fail(
		-EINVAL,
		"this history is from a ktext that did not keep perf's default clock: make the profile with 'perf record -k mono'");
}

/* This never goes backwards, so two owners of one address never meet. */
static uint64_t profile_time(const struct profile *profile, uint64_t ns)
{
	size_t next = bisect(i, profile->nr_pairs, profile->pairs[i].ns <= ns);
	struct clock_pair pair;

	if (!profile->nr_pairs || ns == UNKNOWN)
		return ns;
	pair = profile->pairs[next - !!next];
	ns = clock_convert(ns, pair.ns, pair.log_ns);
	return next < profile->nr_pairs ? MIN(ns, profile->pairs[next].log_ns) : ns;
}

static uint64_t history_time(const struct profile *profile, uint64_t time)
{
	return bisect(ns, profile->exporter->info.end_ns, profile_time(profile, ns) < time);
}

static void find_stretches(struct profile *profile)
{
	const struct exporter *exporter = profile->exporter;
	const struct store_info *info = &exporter->info;
	const struct gap *gaps = exporter->replay->gaps;
	uint64_t end = info->blind ? MIN(info->sighted_ns - 1, info->end_ns) : info->end_ns,
		 taken = 0;

	for (size_t i = 0; i <= exporter->nr_gaps; i++) {
		uint64_t seq = i ? gap_end(&gaps[i - 1]) : info->start_seq;
		struct span time = { MAX(i ? gaps[i - 1].until_ns : 0, info->start_ns),
				     MIN(i < exporter->nr_gaps ? gaps[i].since_ns : end, end) };
		struct question question = { time, { seq, seq }, SPAN_ALL, ASKS_LISTING };
		struct span known = { MAX(profile_time(profile, time.first), taken + 1),
				      profile_time(profile, time.last) };

		if (known.first < known.last &&
		    !doubt_of(exporter->replay, apart_from_filters(question)).reason) {
			array_push(profile->stretches, profile->nr_stretches)->known = known;
			taken = known.last;
		}
	}
	array_push(profile->stretches, profile->nr_stretches)->known = (struct span){ UNKNOWN,
										      UNKNOWN };
}

static void add_piece(struct profile *profile, const struct region *region)
{
	struct profiled *piece = array_push(profile->pieces, profile->nr_pieces);

	*piece = (struct profiled){ *region, region, .stretches = SPAN_EMPTY };
	piece->life.map_addr = piece->life.map_size = 0;
	piece->life.born_ns = profile_time(profile, region->born_ns);
	piece->life.died_ns = profile_time(profile,
					   replay_end_of(profile->exporter->replay, region));
}

static int find_pieces(struct profile *profile)
{
	const struct exporter *exporter = profile->exporter;
	struct export_kernel kernel = export_kernel(exporter);

	profile->kernel = REGION_WITH_ID(0);
	profile->kernel.kind = KTEXT_REGION_VMLINUX;
	profile->kernel.object = KTEXT_OBJECT_VMLINUX;
	profile->kernel.addr = kernel.addr;
	profile->kernel.size = kernel.size;
	if (!kernel.size || addrmap_lacks_symbols(exporter->replay->map, &profile->kernel))
		return msg_fail(
			-ENODATA,
			"this history lacks the kernel's symbols: use a recording that has its first snapshot");
	add_piece(profile, &profile->kernel);
	for (size_t i = 0; i < exporter->nr_regions; i++) {
		const struct region *region = exporter->regions[i];

		if (region->size && !region_holds(&profile->kernel, region->addr) &&
		    !(region->flags & KTEXT_REGION_CONTAINER))
			add_piece(profile, region);
	}
	for (size_t i = 1; i < profile->nr_pieces; i++)
		region_index_add(&profile->index, &profile->pieces[i].life);
	return 0;
}

static bool lives_at_time(const struct region *life, uint64_t time)
{
	return life->born_ns + 1 <= time && time <= life->died_ns;
}

static int take_owner(void *owner, const struct region *life)
{
	*(struct profiled **)owner = container_of(life, struct profiled, life);
	return 1;
}

static struct profiled *find_owner(struct profile *profile, uint64_t addr, uint64_t time)
{
	struct profiled **recent = &profile->recent[addr / 64 % ARRAY_SIZE(profile->recent)];

	if (!*recent || !region_holds(&(*recent)->life, addr) ||
	    !lives_at_time(&(*recent)->life, time)) {
		*recent = NULL;
		region_index_each(&profile->index, (struct span){ addr, addr }, time, take_owner,
				  recent);
	}
	return *recent;
}

static void count_hit(struct profiled *piece, size_t stretch, uint64_t time)
{
	span_add(&piece->stretches, stretch, stretch);
	if (powerof2(piece->nr_hits + 1))
		piece->moment = time;
	piece->nr_hits++;
}

static bool is_kernel_address(uint64_t addr)
{
	return (int64_t)addr < 0 && addr < PERF_CONTEXT_MAX;
}

/* Notes an address of a sample. Returns its owner, unless that is vmlinux or is not known. */
static inline struct profiled *hit(struct profile *profile, size_t stretch, uint64_t time,
				   uint64_t addr)
{
	struct profiled *piece;

	if (region_holds(&profile->kernel, addr) || !is_kernel_address(addr))
		return NULL;
	if (time < profile->stretches[stretch].known.first) {
		span_set_add(&profile->stretches[stretch].hit_before, (struct span){ addr, addr });
		return NULL;
	}
	piece = find_owner(profile, addr, time);
	if (piece)
		count_hit(piece, stretch, time);
	return piece;
}

static bool is_named(struct profile *profile, const struct profiled *piece, uint64_t addr)
{
	struct location location;

	if (!piece || !piece->region->object)
		return piece;
	location_within(profile->exporter->replay->map, piece->region, addr, &location);
	return location.symbol;
}

static int take_sample(struct profile *profile, const struct perf_record *record)
{
	uint64_t time = record->time;
	size_t stretch = bisect(i, profile->nr_stretches, profile->stretches[i].known.last < time);
	struct perf_sample sample;
	struct profiled *piece;

	if (!perf_sample_parse(record, &sample))
		return msg_fail(-EBADMSG, "%s has a damaged sample: copy it again",
				profile->reader.path);
	profile->nr_samples++;
	span_add(&profile->time, time, time);
	for (size_t i = 0; i < sample.nr_chain; i++)
		hit(profile, stretch, time, perf_word(sample.chain, i));
	for (size_t i = 0; i < sample.nr_branches; i++) {
		hit(profile, stretch, time, perf_word(sample.branches, 3 * i));
		hit(profile, stretch, time, perf_word(sample.branches, 3 * i + 1));
	}
	if ((record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_KERNEL ||
	    !is_kernel_address(sample.ip))
		return 0;
	profile->nr_kernel++;
	piece = hit(profile, stretch, time, sample.ip);
	if (time < profile->stretches[stretch].known.first)
		profile->nr_outside++;
	else if (region_holds(&profile->kernel, sample.ip))
		count_hit(profile->pieces, stretch, time);
	else
		profile->nr_unnamed += !is_named(profile, piece, sample.ip);
	return 0;
}

static int refuse(const struct profile *profile, const char *why)
{
	return msg_fail(
		-EDOM,
		"%s is from another boot than the history: %s; give -i the history of that boot",
		profile->reader.path, why);
}

static int check_build(const struct profile *profile, struct perf_build_id id)
{
	struct perf_build_id ours =
		perf_build_id_of(export_build_id(profile->exporter, KTEXT_OBJECT_VMLINUX));

	if (!memcmp(id.bytes, ours.bytes, MIN(id.size, ours.size)))
		return 0;
	return refuse(profile,
		      "its kernel has another build ID, unless it is what inject has made already");
}

static int take_record(const struct perf_record *record, void *arg)
{
	struct profile *profile = arg;
	struct perf_map map;

	if (record->header.type == PERF_RECORD_SAMPLE)
		return take_sample(profile, record);
	if (!perf_map_parse(record, &map))
		return 0;
	if (map.is_symbol || !text_after(map.name, EXPORT_KERNEL_NAME)) {
		map.name = xstrdup(map.name);
		*array_push(profile->maps, profile->nr_maps) = map;
		return 0;
	}
	/* kptr_restrict makes the address 0. Some architectures start at a later symbol. */
	if (map.addr &&
	    (strcmp(map.name, EXPORT_KERNEL_MAP) ? !region_holds(&profile->kernel, map.addr) :
						   map.addr != profile->kernel.addr))
		return refuse(profile, "its kernel was loaded at another address");
	return check_build(profile, map.id);
}

static int check_head(const struct profile *profile)
{
	const struct store_info *info = &profile->exporter->info;
	const struct bytes *features = profile->reader.head.features;
	const char *name = perf_feature_string(&features[FEATURE_OSRELEASE]);
	struct perf_build_id_entry entry;
	struct perf_clock_data clock;
	size_t offset = 0;

	if (name && *info->release && strcmp(name, info->release) != 0)
		return refuse(profile, "it names another kernel");
	while ((name = perf_build_id_next(&features[FEATURE_BUILD_ID], &offset, &entry)))
		if (!strcmp(name, EXPORT_KERNEL_NAME) && check_build(profile, entry.id))
			return -EDOM;
	if (features[FEATURE_CLOCK_DATA].size < sizeof(clock))
		return 0;
	memcpy(&clock, features[FEATURE_CLOCK_DATA].data, sizeof(clock));
	/* Outside the history, the wall clock may have been set unseen. */
	if (clock.clock == CLOCK_MONOTONIC &&
	    span_has((struct span){ info->start_ns, info->end_ns }, clock.clock_ns) &&
	    distance_between(wall_date(&info->wall, clock.clock_ns), clock.realtime_ns) >
		    WALL_SLACK_NS)
		return refuse(profile, "it has another date for the same time");
	return 0;
}

void profile_module_name(const char *path, char name[PROFILE_NAME_MAX])
{
	const char *base = basename(path) + (*path == '['),
		   *end = strstr(base, ".ko") ?: strchrnul(base, ']');

	snprintf(name, PROFILE_NAME_MAX, "%.*s", (int)(end - base), base);
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
}

const struct profiled *profile_module_of(const struct profile *profile, const struct perf_map *map,
					 bool anywhere)
{
	char name[PROFILE_NAME_MAX];

	profile_module_name(map->name, name);
	for (size_t i = 1; i < profile->nr_pieces; i++) {
		const struct region *life = &profile->pieces[i].life;

		if (life->kind == KTEXT_REGION_MODULE && !(life->flags & KTEXT_REGION_INIT) &&
		    life->died_ns >= profile->time.first && (anywhere || life->addr == map->addr) &&
		    region_in_module(life, name))
			return &profile->pieces[i];
	}
	return NULL;
}

/* Without KASLR, only the places of the modules may tell two boots apart. */
static int check_modules(const struct profile *profile)
{
	for (size_t i = 0; i < profile->nr_maps; i++) {
		const struct perf_map *map = &profile->maps[i];
		const struct profiled *other;

		if (map->is_symbol || !map->addr ||
		    profile->time.first < profile->stretches->known.first ||
		    profile_module_of(profile, map, false))
			continue;
		other = profile_module_of(profile, map, true);
		if (other && other->life.born_ns == UNKNOWN)
			return refuse(profile, "its modules were loaded at other addresses");
	}
	return 0;
}

/* The fields of a tracepoint may point into any module, and perf names those too. */
static void hit_all_modules(struct profile *profile)
{
	const struct perf_head *head = &profile->reader.head;
	bool has_fields = false;

	for (size_t i = 0; i < head->nr_events; i++)
		has_fields |= perf_attr(&head->events[i])->type == PERF_TYPE_TRACEPOINT;
	for (size_t i = 1; has_fields && i < profile->nr_pieces; i++) {
		struct profiled *piece = &profile->pieces[i];

		if (piece->life.kind != KTEXT_REGION_MODULE ||
		    !lives_at_time(&piece->life, profile->time.first))
			continue;
		count_hit(piece, 0, profile->time.first);
		piece->stretches.last = profile->nr_stretches - 1;
	}
}

static int compare_maps(const void *left, const void *right)
{
	const struct perf_map *a = left, *b = right;

	if (a->addr != b->addr)
		return compare_u64(a->addr, b->addr);
	return compare_u64(a->time, b->time) ?: b->is_withdrawal - a->is_withdrawal;
}

int profile_open(struct profile *profile, const struct exporter *exporter, const char *path)
{
	int err;

	*profile = (struct profile){ exporter, .time = SPAN_EMPTY, .index.by_time = true };
	err = perf_reader_open(&profile->reader, path);
	if (!err)
		err = check_head(profile);
	if (!err && !profile->reader.monotonic)
		err = read_pairs(profile);
	if (err)
		return err;
	find_stretches(profile);
	err = find_pieces(profile);
	if (!err)
		err = perf_reader_walk(&profile->reader, take_record, profile);
	if (err)
		return err;
	array_sort(profile->maps, profile->nr_maps, compare_maps);
	for (size_t i = 0; i < profile->nr_stretches; i++)
		span_set_merge(&profile->stretches[i].hit_before);
	hit_all_modules(profile);
	return check_modules(profile);
}

void profile_close(struct profile *profile)
{
	perf_reader_close(&profile->reader);
	for (size_t i = 0; i < profile->nr_stretches; i++)
		free(profile->stretches[i].hit_before.items);
	for (size_t i = 0; i < profile->nr_maps; i++)
		free((char *)profile->maps[i].name);
	region_index_clear(&profile->index);
	free(profile->stretches);
	free(profile->maps);
	free(profile->pieces);
	free(profile->pairs);
}

int profile_position(const struct profile *profile, const struct profiled *piece, uint64_t *seq)
{
	const struct region *region = piece->region;
	int ret = store_seq_at(profile->exporter->store,
			       history_time(profile, piece->nr_hits ? piece->moment : UNKNOWN),
			       seq);

	if (region->born_seq != UNKNOWN)
		*seq = MAX(*seq, region->born_seq + 1);
	*seq = MIN(*seq, region->died_seq);
	return MIN(ret, 0);
}
