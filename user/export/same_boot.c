// SPDX-License-Identifier: GPL-2.0
/*
 * A profile does not name its boot. But it says where the kernel and its modules lay, and what code
 * came and went, and the history must agree. Evidence that rests on the two clocks counts only if
 * most of it disagrees.
 */
#include <errno.h>
#include <time.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/text.h"
#include "export/perf_cache.h"
#include "export/same_boot.h"

/* perf and ktext read the wall clock at other times, and NTP may slew it in between. */
#define WALL_SLACK_NS NSEC_PER_SEC
/* perf learns of a change in the middle of it, and a CPU may be away for long. */
#define POKE_SLACK_NS NSEC_PER_SEC
#define POKES_TRIED 16
/* The firmware's code has no region, so a few samples prove nothing. */
#define STRAYS_ALLOWED 16

struct votes {
	size_t agree, disagree;
};

static void vote(struct votes *votes, bool agrees)
{
	votes->agree += agrees;
	votes->disagree += !agrees;
}

static bool is_other_build(const struct profile *profile, struct perf_build_id id)
{
	struct perf_build_id ours =
		perf_build_id_of(export_build_id(profile->exporter, KTEXT_OBJECT_VMLINUX));

	return memcmp(id.bytes, ours.bytes, MIN(id.size, ours.size));
}

static bool has_other_kernel(struct profile *profile)
{
	const struct bytes *ids = &profile->reader.head.features[FEATURE_BUILD_ID];
	struct perf_build_id_entry entry;
	const char *name;

	for (size_t offset = 0; (name = perf_build_id_next(ids, &offset, &entry));)
		if (perf_build_id_is_of_vmlinux(&entry, name) && is_other_build(profile, entry.id))
			return true;
	return is_other_build(profile, profile->kernel_map.id);
}

static bool is_injected(const struct profile *profile)
{
	for (size_t i = 0; i < profile->nr_maps; i++)
		if (text_after(profile->maps[i].name, "/" PERF_CACHE_OURS "/"))
			return true;
	return false;
}

static bool has_other_release(struct profile *profile)
{
	const char *ours = profile->exporter->info.release;
	const char *name = perf_feature_string(&profile->reader.head.features[FEATURE_OSRELEASE]);

	return name && *ours && strcmp(name, ours) != 0;
}

/* kptr_restrict makes the address 0. Some architectures start at a later symbol. */
static bool has_other_base(struct profile *profile)
{
	const struct perf_map *map = &profile->kernel_map;

	if (!map->addr)
		return false;
	return strcmp(map->name, EXPORT_KERNEL_MAP) ? !region_holds(&profile->kernel, map->addr) :
						      map->addr != profile->kernel.addr;
}

static bool has_other_date(struct profile *profile)
{
	const struct bytes *feature = &profile->reader.head.features[FEATURE_CLOCK_DATA];
	const struct store_info *info = &profile->exporter->info;
	struct perf_clock_data clock;

	if (feature->size < sizeof(clock))
		return false;
	memcpy(&clock, feature->data, sizeof(clock));
	/* Outside the history, the wall clock may have been set unseen. */
	return clock.clock == CLOCK_MONOTONIC &&
	       span_has((struct span){ info->start_ns, info->end_ns }, clock.clock_ns) &&
	       distance_between(wall_date(&info->wall, clock.clock_ns), clock.realtime_ns) >
		       WALL_SLACK_NS;
}

/* perf lists the modules as it starts. Before the history, any of them may have been reloaded. */
static bool has_other_modules(struct profile *profile)
{
	bool is_covered = profile->time.first >= profile->stretches->known.first;
	size_t nr_moved = 0;
	struct votes votes = {};

	for (size_t i = 0; i < profile->nr_maps; i++) {
		const struct perf_map *map = &profile->maps[i];
		const struct profiled *piece;

		if (map->is_symbol || !map->addr)
			continue;
		piece = profile_module_of(profile, map, true);
		if (piece)
			vote(&votes, piece->life.addr == map->addr);
		if (piece && piece->life.addr == map->addr)
			is_covered |= region_in_module(piece->region, "ktext");
		else if (piece)
			nr_moved += piece->region->born_ns == UNKNOWN ||
				    piece->life.born_ns < profile->time.first;
	}
	return (is_covered && nr_moved) || (votes.disagree > 1 && votes.disagree > votes.agree);
}

static bool has_other_symbols(struct profile *profile)
{
	struct votes votes = {};

	for (size_t i = 0; i < profile->nr_maps && !profile->exporter->replay->nr_filter_gaps;
	     i++) {
		const struct perf_map *map = &profile->maps[i];
		uint64_t time = map->time ?: profile->time.first;

		if (!profile_is_code_symbol(map) || !profile_is_known(profile, time))
			continue;
		vote(&votes, profile_owner(profile, map->addr, time) ||
				     profile_owner(profile, map->addr, time + 2 * clock_blur(0)));
	}
	return votes.disagree > votes.agree;
}

static int is_found(const struct batch *batch, void *arg)
{
	return 1;
}

static bool has_other_pokes(struct profile *profile)
{
	struct votes votes = {};

	for (size_t i = 0; i < profile->nr_pokes && votes.agree + votes.disagree < POKES_TRIED;
	     i++) {
		const struct perf_poke *poke = &profile->pokes[i];
		uint64_t ns = profile_history_time(profile, poke->time);
		struct store_filter filter = STORE_FILTER_ALL;

		if (!region_holds(&profile->kernel, poke->addr) ||
		    !profile_is_known(profile, poke->time) ||
		    !profile_is_known(profile, poke->time - POKE_SLACK_NS))
			continue;
		filter.addr = (struct span){ poke->addr, poke->addr + poke->len - 1 };
		filter.time = (struct span){ ns - MIN(ns, POKE_SLACK_NS), ns + POKE_SLACK_NS };
		vote(&votes, store_batches(profile->exporter->store, &filter, is_found, NULL));
	}
	return votes.disagree > votes.agree;
}

static bool has_stray_samples(struct profile *profile)
{
	const struct profile_tally *samples = &profile->samples;

	return !profile->exporter->replay->nr_filter_gaps && profile->nr_strays > STRAYS_ALLOWED &&
	       profile->nr_strays > (samples->all - samples->outside) / 2;
}

int check_same_boot(struct profile *profile)
{
	static const struct {
		bool (*shows)(struct profile *profile);
		const char *why;
	} signs[] = {
		{ has_other_release, "it names another kernel" },
		{ has_other_base, "its kernel was loaded at another address" },
		{ has_other_kernel,
		  "its kernel has another build ID, unless it is what inject has made already" },
		{ has_other_date, "it has another date for the same time" },
		{ has_other_modules, "its modules were loaded at other addresses" },
		{ has_other_symbols, "it has BPF programs or trampolines where there were none" },
		{ has_other_pokes, "it has changes to the code that were not made" },
		{ has_stray_samples, "most of its samples are where there was no code" },
	};

	if (is_injected(profile))
		return msg_fail(-EDOM,
				"%s is what inject has made already: name perf's own profile",
				profile->reader.path);
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (signs[i].shows(profile))
			return msg_fail(
				-EDOM,
				"%s is from another boot than the history: %s; give -i the history of that boot",
				profile->reader.path, signs[i].why);
	return 0;
}
