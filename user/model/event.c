// SPDX-License-Identifier: GPL-2.0
/* Copying, merging and naming of the events that a history is made of. */
#include <string.h>

#include <linux/ktext.h>

#include "base/alloc.h"
#include "base/span.h"
#include "model/event.h"

static void *append(char **end, const void *bytes, size_t size)
{
	void *start = *end;

	if (!size)
		return NULL;
	*end = mempcpy(start, bytes, size);
	return start;
}

bool cpus_are_sound(const struct ktext_cpus *list, size_t nr)
{
	uint64_t total = 0;

	for (size_t i = 0; i < nr; i++) {
		total += list[i].count;
		if (total > CPUS_MAX || (uint64_t)list[i].first + MAX(list[i].count, 1) > CPUS_MAX)
			return false;
	}
	return true;
}

struct op *op_dup(const struct op *op)
{
	struct op copy = *op, *dup;
	const char **strings[] = {
		&copy.subject,	   &copy.old_target, &copy.new_target, &copy.task.comm,
		&copy.parent.comm, &copy.cgroup,     &copy.work,       &copy.asker.comm,
		&copy.name,	   &copy.function,   &copy.detail,     &copy.owner,
	};
	size_t stack_size = op->nr_stack * sizeof(*op->stack);
	size_t cpus_size = op->nr_cpus * sizeof(*op->cpus);
	size_t flushed_size = op->nr_flushed_cpus * sizeof(*op->flushed_cpus);
	size_t size = sizeof(copy) + stack_size + cpus_size + flushed_size;
	char *end;

	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		size += *strings[i] ? strlen(*strings[i]) + 1 : 0;
	dup = xmalloc(size);
	end = (char *)(dup + 1);
	copy.stack = append(&end, op->stack, stack_size);
	copy.cpus = append(&end, op->cpus, cpus_size);
	copy.flushed_cpus = append(&end, op->flushed_cpus, flushed_size);
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++) {
		if (*strings[i])
			*strings[i] = append(&end, *strings[i], strlen(*strings[i]) + 1);
	}
	*dup = copy;
	return dup;
}

static uint64_t next_cpu(const struct ktext_cpus *runs, size_t nr, uint64_t from,
			 unsigned int flags)
{
	uint64_t next = UNKNOWN;

	for (const struct ktext_cpus *run = runs; nr; run++, nr--)
		if (run->hits && MAX(run->first, from) < (uint64_t)run->first + run->count &&
		    (!flags || (run->flags & flags)))
			next = MIN(next, MAX(run->first, from));
	return next;
}

uint64_t op_next_cpu(const struct op *op, uint64_t from, unsigned int flags)
{
	uint64_t called = next_cpu(op->cpus, op->nr_cpus, from, flags);
	uint64_t flushed = next_cpu(op->flushed_cpus, op->nr_flushed_cpus, from, flags);

	return MIN(called, flushed);
}

bool op_may_have_flushed(const struct op *op)
{
	return !op->counts_flushes && op->cause != KTEXT_CAUSE_STATIC_KEY &&
	       op->cause != KTEXT_CAUSE_STATIC_CALL;
}

bool may_name_inner_region(const char *glob)
{
	static const char *const starts[] = { "bpf_", "kprobe_", "classic_filter",
					      "seccomp:", "socket_filter:" };
	size_t fixed = strcspn(glob, "*?[\\");

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (!strncmp(glob, starts[i],
			     MIN(glob[fixed] ? fixed : SIZE_MAX, strlen(starts[i]))))
			return true;
	return false;
}

struct span region_seqs(const struct region *region)
{
	return (struct span){ region->born_seq == UNKNOWN ? 0 : region->born_seq,
			      region->died_seq };
}

struct span region_times(const struct region *region)
{
	return (struct span){ region->born_ns == UNKNOWN ? 0 : region->born_ns, region->died_ns };
}

/*
 * A list of regions may show a birth before its BIRTH record has been read. Any
 * other BIRTH of a known region only says that its mapping was rewritten.
 */
static bool is_first_birth(const struct region *region, const struct region *news,
			   uint64_t start_ns)
{
	if (region->born_seq != UNKNOWN)
		return false;
	if (region->born_ns == UNKNOWN)
		return !region->map_size;
	return news->born_ns == region->born_ns && news->born_ns >= start_ns;
}

static void merge(struct region *region, const struct region *news, uint64_t start_ns)
{
	if (is_first_birth(region, news, start_ns)) {
		region->born_seq = news->born_seq;
		region->born_ns = news->born_ns;
		region->born_op = news->born_op;
	}
	if (news->kind != KTEXT_REGION_OTHER)
		region->kind = news->kind;
	/* A container leaves the filters for good when it gets any other code. */
	if (news->size &&
	    (!(region->flags & KTEXT_REGION_FILTER) || !(news->flags & KTEXT_REGION_FILTER)))
		region->flags = (region->flags | news->flags) & ~KTEXT_REGION_LANE;
	else
		region->flags |= news->flags;
	if (news->size) {
		region->addr = news->addr;
		region->size = news->size;
	}
	if (news->map_size) {
		region->map_addr = news->map_addr;
		region->map_size = news->map_size;
	}
	if (news->object)
		region->object = news->object;
	if (news->origin)
		region->origin = news->origin;
	if (region->died_seq == UNKNOWN)
		region->died_seq = news->died_seq;
	if (region->died_ns == UNKNOWN)
		region->died_ns = news->died_ns;
	if (region->died_op == UNKNOWN)
		region->died_op = news->died_op;
}

/* Where the region with @id is in the hash table, or would go. */
static struct region **slot_of(const struct region_set *set, uint64_t id)
{
	size_t at = id * 0x9e3779b97f4a7c15ULL >> 32 & (set->nr_slots - 1);

	while (set->slots[at] && set->slots[at]->id != id)
		at = (at + 1) & (set->nr_slots - 1);
	return &set->slots[at];
}

static void rehash(struct region_set *set)
{
	free(set->slots);
	for (set->nr_slots = 16; set->nr_slots < 3 * set->nr;)
		set->nr_slots *= 2;
	set->slots = xcalloc(set->nr_slots, sizeof(void *));
	for (size_t i = 0; i < set->nr; i++)
		*slot_of(set, set->items[i]->id) = set->items[i];
}

struct region *region_set_find(const struct region_set *set, uint64_t id)
{
	return set->slots ? *slot_of(set, id) : NULL;
}

struct region *region_set_merge(struct region_set *set, const struct region *news,
				uint64_t start_ns)
{
	struct region **slot, *region;

	if (2 * set->nr >= set->nr_slots)
		rehash(set);
	slot = slot_of(set, news->id);
	region = *slot;
	set->nr_dead += news->died_seq != UNKNOWN && (!region || region->died_seq == UNKNOWN);
	if (!region) {
		region = xmemdup(news, sizeof(*news));
		region->name = xstrdup(news->name);
		set->unsorted |= set->nr && set->items[set->nr - 1]->id > news->id;
		*array_push(set->items, set->nr) = *slot = region;
		return region;
	}
	merge(region, news, start_ns);
	if (news->name && (!region->name || strcmp(region->name, news->name) != 0)) {
		*array_push(set->old_names, set->nr_old_names) = (char *)region->name;
		region->name = xstrdup(news->name);
	}
	return region;
}

void region_set_sort(struct region_set *set)
{
	if (set->unsorted)
		array_sort(set->items, set->nr, compare_ids);
	set->unsorted = false;
}

static bool drop(struct region_set *set, struct region *region)
{
	set->nr_dead -= region->died_seq != UNKNOWN;
	free((char *)region->name);
	free(region);
	return false;
}

void region_set_filter(struct region_set *set, bool (*keep)(struct region *region, void *arg),
		       void *arg)
{
	array_keep(set->items, set->nr, i,
		   (keep && keep(set->items[i], arg)) || drop(set, set->items[i]));
	while (set->nr_old_names)
		free(set->old_names[--set->nr_old_names]);
	if (keep) {
		rehash(set);
		return;
	}
	free(set->items);
	free(set->slots);
	free(set->old_names);
}

void gap_extend(struct gap *gap, const struct gap *later)
{
	uint64_t end = MAX(gap_end(gap), gap_end(later));

	gap->lost = end - gap->first_seq;
	gap->until_ns = MAX(gap->until_ns, later->until_ns);
	gap->missed = false;
	if (gap_is_of_filters(gap) && later->what != GAP_FILTERS)
		gap->what = later->what;
}

uint64_t region_birth(const struct region *region, const struct gap *gaps, size_t nr)
{
	bool (*hides)(const struct gap *gap) = region_is_apart_from_filters(region) ?
						       gap_hides_changes :
						       gap_hides_filters;

	if (region->born_seq != UNKNOWN || region->born_ns == UNKNOWN)
		return region->born_seq;
	nr = bisect(i, nr, gaps[i].since_ns == UNKNOWN || gaps[i].since_ns <= region->born_ns);
	while (nr && !hides(&gaps[nr - 1]))
		nr--;
	return nr ? MIN(gap_end(&gaps[nr - 1]) - 1, region->died_seq) : UNKNOWN;
}

bool attachment_stands_at(const struct attachment *attachment, uint64_t ns)
{
	if (attachment->until_ns != UNKNOWN && attachment->until_ns <= ns)
		return false;
	return attachment->since_ns == UNKNOWN || attachment->since_ns <= ns;
}

enum attachment_state attachment_state(const struct attachment *attachment, uint64_t ns)
{
	bool stays = attachment->until_ns == UNKNOWN || ns < attachment->until_ns;

	ns = MIN(ns, attachment->until_ns - 1);
	if (attachment->dangles && (attachment->freed_ns == UNKNOWN || attachment->freed_ns <= ns))
		return ATTACHMENT_DANGLING;
	if (stays && (ns < attachment->settled_ns || attachment->leaving_ns - 1 < ns))
		return ATTACHMENT_IN_TRANSITION;
	return ATTACHMENT_ACTIVE;
}

const char *attachment_state_name(enum attachment_state state)
{
	static const char *const names[] = { "active", "dangling", "transition" };

	return names[state];
}

const struct attachment *attachments_damage(struct attachment *const *all, size_t nr,
					    struct span time)
{
	for (size_t i = 0; i < nr; i++) {
		uint64_t since = all[i]->since_ns == UNKNOWN ? 0 : all[i]->since_ns;

		if (all[i]->kind == KTEXT_ATTACHMENT_DAMAGE && since <= time.last &&
		    attachment_stands_at(all[i], MAX(since, time.first)))
			return all[i];
	}
	return NULL;
}

bool attachment_lists(const struct attachment *attachment, uint64_t addr)
{
	size_t at = bisect(i, attachment->nr_addrs, attachment->addrs[i] < addr);

	return at < attachment->nr_addrs && attachment->addrs[at] == addr;
}

const char *cause_name(uint32_t cause)
{
	static const char *const names[] = {
		[KTEXT_CAUSE_UNKNOWN] = "unknown",	   [KTEXT_CAUSE_STATIC_KEY] = "static_key",
		[KTEXT_CAUSE_STATIC_CALL] = "static_call", [KTEXT_CAUSE_FTRACE] = "ftrace",
		[KTEXT_CAUSE_KPROBE] = "kprobe",	   [KTEXT_CAUSE_BPF] = "bpf",
		[KTEXT_CAUSE_MODULE] = "module",	   [KTEXT_CAUSE_LIVEPATCH] = "livepatch",
		[KTEXT_CAUSE_ALTERNATIVE] = "alternative",
	};

	return cause < ARRAY_SIZE(names) ? names[cause] : "unknown";
}

const char *action_name(uint32_t action)
{
	static const char *const names[] = {
		[KTEXT_ACTION_UPDATE] = "update",   [KTEXT_ACTION_ENABLE] = "enable",
		[KTEXT_ACTION_DISABLE] = "disable", [KTEXT_ACTION_RETARGET] = "retarget",
		[KTEXT_ACTION_CREATE] = "create",   [KTEXT_ACTION_DESTROY] = "destroy",
	};

	return action < ARRAY_SIZE(names) ? names[action] : "unknown";
}

const char *via_name(uint32_t via)
{
	static const char *const names[] = {
		[KTEXT_VIA_TRACEPOINT] = "tracepoint",
		[KTEXT_VIA_KPROBE] = "kprobe",
		[KTEXT_VIA_BPF] = "bpf",
		[KTEXT_VIA_LIVEPATCH] = "livepatch",
		[KTEXT_VIA_MODULE] = "module",
		[KTEXT_VIA_KTEXT] = "ktext",
	};

	return via < ARRAY_SIZE(names) ? names[via] : "unknown";
}

const char *kind_name(uint32_t kind)
{
	static const char *const names[] = {
		[KTEXT_REGION_OTHER] = "other",	  [KTEXT_REGION_VMLINUX] = "vmlinux",
		[KTEXT_REGION_MODULE] = "module", [KTEXT_REGION_BPF] = "bpf",
		[KTEXT_REGION_FTRACE] = "ftrace", [KTEXT_REGION_KPROBE] = "kprobe",
	};

	return kind < ARRAY_SIZE(names) ? names[kind] : "other";
}

const char *attachment_kind_name(uint32_t kind)
{
	static const char *const names[] = {
		[KTEXT_ATTACHMENT_FTRACE] = "ftrace",
		[KTEXT_ATTACHMENT_KPROBE] = "kprobe",
		[KTEXT_ATTACHMENT_KRETPROBE] = "kretprobe",
		[KTEXT_ATTACHMENT_FPROBE] = "fprobe",
		[KTEXT_ATTACHMENT_FENTRY] = "fentry",
		[KTEXT_ATTACHMENT_FEXIT] = "fexit",
		[KTEXT_ATTACHMENT_FMOD_RET] = "fmod_ret",
		[KTEXT_ATTACHMENT_LSM] = "lsm",
		[KTEXT_ATTACHMENT_FREPLACE] = "freplace",
		[KTEXT_ATTACHMENT_LIVEPATCH] = "livepatch",
		[KTEXT_ATTACHMENT_TRACEPOINT] = "tracepoint",
		[KTEXT_ATTACHMENT_DAMAGE] = "damage",
		[KTEXT_ATTACHMENT_FSESSION] = "fsession",
		[KTEXT_ATTACHMENT_BPF] = "bpf",
		[KTEXT_ATTACHMENT_LINK] = "link",
		[KTEXT_ATTACHMENT_XDP] = "xdp",
		[KTEXT_ATTACHMENT_TC] = "tc",
		[KTEXT_ATTACHMENT_NETKIT] = "netkit",
		[KTEXT_ATTACHMENT_NETFILTER] = "netfilter",
		[KTEXT_ATTACHMENT_NETNS] = "netns",
		[KTEXT_ATTACHMENT_SOCKMAP] = "sockmap",
		[KTEXT_ATTACHMENT_CGROUP] = "cgroup",
		[KTEXT_ATTACHMENT_STRUCT_OPS] = "struct_ops",
		[KTEXT_ATTACHMENT_UPROBE] = "uprobe",
		[KTEXT_ATTACHMENT_PERF_EVENT] = "perf_event",
		[KTEXT_ATTACHMENT_ITER] = "iter",
	};

	if (kind == ATTACHMENT_INLINE)
		return "inline";
	return kind < ARRAY_SIZE(names) ? names[kind] : "unknown";
}

const char *gap_kind_name(const struct gap *gap)
{
	if (gap_is_damage(gap))
		return "damaged";
	if (gap_is_of_filters(gap))
		return gap->what == GAP_FILTERS ? "filters" : "programs";
	if (gap_hides_changes(gap))
		return gap->missed ? "events" : "records";
	return gap->what == KTEXT_MISSED_REGIONS ? "regions" : "tasks";
}
