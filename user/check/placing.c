// SPDX-License-Identifier: GPL-2.0
/*
 * Places a report in a history. That nothing speaks against its being of this boot is not enough,
 * since the boots of one machine are much alike. Something must tie it to the history.
 */
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "check/placing.h"
#include "replay/owners.h"

/* A report is printed before its dump is taken, but the dump's clock may have stopped. */
#define AFTER_DUMP_NS (10 * NSEC_PER_SEC)
#define HOUR_NS (3600 * NSEC_PER_SEC)
/* Any two zones are a multiple of the first apart, and at most the second. */
#define ZONE_STEP_NS (HOUR_NS / 4)
#define ZONES_NS (26 * HOUR_NS)

/* If the module's own report names no later operation, the history has all until the crash. */
static bool has_last_op(const struct examination *e)
{
	const struct oops *oops = e->oops;
	const struct oops_op *last = oops->nr_ops ? &oops->ops[oops->nr_ops - 1] : NULL;
	struct op op;

	if (!last || oops->unfinished_op != UNKNOWN || oops->incomplete)
		return false;
	if (store_op(e->replay->store, last->id, &op) > 0)
		return op.ended;
	return last->time_ns < store_info(e->replay->store)->start_ns;
}

/*
 * A date with no zone has been read in that of the history's machine, if that is known. Otherwise,
 * or if it then lies outside the history, there may be just one zone in which it does not.
 */
static bool find_zone(const struct store_info *info, struct when *date)
{
	struct span history = { wall_date(&info->wall, info->start_ns) - date->blur_ns,
				wall_date(&info->wall, info->end_ns) + date->blur_ns +
					AFTER_DUMP_NS };
	uint64_t read = date->value;
	size_t nr = 0;

	if (!date->zoneless || (info->zone && span_has(history, read))) {
		date->blur_ns += date->repeat_ns;
		return true;
	}
	for (uint64_t by = 0; by <= 2 * ZONES_NS; by += ZONE_STEP_NS) {
		if (span_has(history, read + by - ZONES_NS)) {
			date->value = read + by - ZONES_NS;
			nr++;
		}
	}
	return nr == 1 || (!nr && info->zone);
}

static int place_anywhere(struct examination *e)
{
	int err = moment_find(e->replay, &(struct when){ WHEN_END }, &e->crash->moment);

	e->ends[1] = e->crash->moment;
	return err ? err : moment_find(e->replay, &(struct when){ WHEN_START }, &e->ends[0]);
}

static int place_in_time(struct examination *e)
{
	const struct store_info *info = store_info(e->replay->store);
	bool is_last = info->state == STORE_DUMPED || info->state == STORE_LIVE;
	struct when when = e->oops->stamp.kind == WHEN_LOG ? e->oops->stamp : e->oops->date;
	struct moment *moment = &e->crash->moment;
	int err = store_place(e->replay->store, &when);
	uint64_t ns;

	e->crash->timed = when.kind == WHEN_DATE ? find_zone(info, &when) : when.kind != WHEN_END;
	if (err || !e->crash->timed)
		return err ? err : place_anywhere(e);
	ns = when_time(&when, info->start_ns, info->end_ns, &info->wall);
	if (is_last && !e->is_own &&
	    ns > info->end_ns + when.blur_ns + (info->state == STORE_DUMPED ? AFTER_DUMP_NS : 0))
		return exam_refuse(e, "this boot has not lasted that long");
	err = moment_find(e->replay, &(struct when){ WHEN_MONOTONIC, ns, .blur_ns = when.blur_ns },
			  moment);
	if (!err)
		err = moment_ends(e->replay, moment, e->ends);
	if (err || !(is_last || has_last_op(e)))
		return err;
	/* Nothing has happened between the history's end and the report. */
	if (moment->doubt == MOMENT_TOO_LATE)
		moment->doubt = MOMENT_EXACT;
	for (size_t i = 0; i < ARRAY_SIZE(e->ends); i++)
		if (e->ends[i].doubt == MOMENT_TOO_LATE)
			e->ends[i] = (struct moment){ e->replay->end, info->end_ns };
	return 0;
}

/* A module that has no code has no region, so one that the history never had proves nothing. */
static bool lists_absent_module(const struct examination *e)
{
	struct span blur = { e->ends[0].seq, e->ends[1].seq };
	char *copy = xstrdup(e->oops->modules), *rest = copy, *name;
	bool absent = false;

	/* The last word may have been cut. */
	while (!absent && (name = strsep(&rest, " ")) && *name != '[' &&
	       (rest || strchr(name, ')'))) {
		const struct region *region;
		bool known = false, there = strchr(name, '+') || strchr(name, '-');

		name[strcspn(name, "(")] = '\0';
		for_each_region(region, &e->replay->map->regions) {
			if (region->kind != KTEXT_REGION_MODULE ||
			    (region->flags & KTEXT_REGION_INIT) || !region_in_module(region, name))
				continue;
			known = true;
			there |= span_meets(region_seqs(region), blur);
		}
		absent = known && !there;
	}
	free(copy);
	return absent;
}

bool names_other_kernel(const struct oops *oops, const struct store_info *info)
{
	const char *build = oops->task_line ? strstr(oops->task_line, " #") : NULL,
		   *release = build;
	size_t len = strlen(info->release), digits;

	/* A task's name may look like anything, and the line may have been cut. */
	while (build && strstr(build + 1, " #"))
		release = build = strstr(build + 1, " #");
	if (!build || !len || !words_match(build, " #%d"))
		return false;
	while (release > oops->task_line && release[-1] != ' ')
		release--;
	digits = strcspn(build + 1, " ");
	return !text_after(release, info->release) || release + len != build ||
	       strncmp(build + 1, info->version, digits) != 0 ||
	       (build[1 + digits] && !strchr(" ", info->version[digits]));
}

static uint64_t text_address(const struct examination *e)
{
	const struct symtab *layout = addrmap_symtab(e->replay->map, KTEXT_OBJECT_VMLINUX,
						     KTEXT_TABLE_LAYOUT);

	return layout->sections.nr ? layout->sections.items->addr : UNKNOWN;
}

/* Returns 1 if the module's lines have an operation of the history, and 0 if they have none. */
static int compare_ops(const struct examination *e)
{
	int found = 0;

	for (size_t i = 0; i < e->oops->nr_ops; i++) {
		const struct oops_op *logged = &e->oops->ops[i];
		struct op op;
		int ret = store_op(e->replay->store, logged->id, &op);

		if (ret < 0)
			return ret;
		if (ret && op.time_ns / PRINTED_NS != logged->time_ns / PRINTED_NS)
			return exam_refuse(e, "its operations have other times");
		found |= ret;
	}
	return found;
}

/* Modules lie too close together for an address alone to tell, so the log must name the same one. */
static bool is_telling(const struct examination *e, uint64_t addr)
{
	const char *last = e->oops->modules ? strstr(e->oops->modules, "[last unloaded: ") : NULL;
	struct locations former = {};
	struct location now;
	bool tells;

	if (location_find(e->replay->map, addr, e->crash->moment.seq, &now) &&
	    now.region->kind == KTEXT_REGION_VMLINUX)
		return now.symbol && now.start == addr;
	if (!last || (int64_t)addr >= 0 || addr == UNKNOWN ||
	    replay_former_owners(e->replay, addr, e->ends[1].seq, &former))
		return false;
	last += strlen("[last unloaded: ");
	tells = false;
	for (size_t i = 0; i < former.nr; i++) {
		const struct location *was = &former.items[i];
		const char *rest = was->module && was->symbol ? text_after(last, was->module) :
								NULL;

		tells |= rest && *rest && strchr("(]", *rest);
	}
	free(former.items);
	return tells;
}

static bool has_random_address(const struct examination *e)
{
	const struct oops *oops = e->oops;
	bool has = oops->text_addr != UNKNOWN || is_telling(e, oops->data_addr) ||
		   is_telling(e, oops->place_addr) ||
		   (oops->has_place && !*oops->place.name && is_telling(e, oops->place.offset));

	for (size_t i = 0; !has && i < oops->nr_values; i++)
		has = is_telling(e, oops->values[i].value);
	return has && text_address(e) != UNKNOWN &&
	       text_address(e) != addrmap_link_address(e->replay->map);
}

/* Whether a date beside the stamp is earlier (-1) or later (1) than the history has it, or else 0. */
static int compare_date(const struct examination *e)
{
	const struct store_info *info = store_info(e->replay->store);
	uint64_t expected = wall_date(&info->wall, e->crash->moment.ns);
	struct when date = e->oops->date;

	if (e->oops->stamp.kind != WHEN_LOG || date.kind != WHEN_DATE)
		return 0;
	when_find_year(&date, expected);
	if (distance_between(date.value, expected) <= (date.zoneless ? ZONES_NS : HOUR_NS))
		return 0;
	return compare_u64(date.value, expected);
}

/* A recorder reads the log a moment after the report, and may not have lived to do so. */
static bool own_log_covers(const struct examination *e)
{
	const struct store_info *info = store_info(e->replay->store);

	return (info->holds & (STORE_LOG | STORE_UNSURE_LOG)) == STORE_LOG &&
	       !exam_doubt_of_time(e) && e->crash->timed &&
	       (info->state == STORE_LIVE || info->state == STORE_DUMPED ||
		e->crash->moment.ns + e->crash->moment.blur_ns + NSEC_PER_SEC < info->end_ns);
}

static int check_boot(struct examination *e)
{
	const struct oops *oops = e->oops;
	int has_op = compare_ops(e), date = compare_date(e);

	if (has_op < 0)
		return has_op;
	if (oops->text_addr != UNKNOWN && text_address(e) != UNKNOWN &&
	    oops->text_addr != text_address(e))
		return exam_refuse(e, "its kernel was loaded at another address");
	if (oops->modules && !e->ends[0].doubt && !e->ends[1].doubt && !e->replay->nr_gaps &&
	    lists_absent_module(e))
		return exam_refuse(e, "it lists a module that was not loaded at its time");

	/* A log may be written down long after the crash, but not before. */
	if (date < 0 || (date && !has_op))
		add_doubt(&e->doubt, "the log's date for the report is not that of this boot");
	else if (!has_op && own_log_covers(e))
		add_doubt(&e->doubt, "this boot's own log has no such report");
	else if (!has_op && !has_random_address(e))
		add_doubt(&e->doubt, "nothing shows that the report is from this boot");
	return 0;
}

int place_report(struct examination *e)
{
	int err = place_in_time(e);

	return err || e->is_own ? err : check_boot(e);
}
