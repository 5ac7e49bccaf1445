// SPDX-License-Identifier: GPL-2.0
/*
 * There are far more samples than regions, so the history is moved to the profile's clock, and no
 * sample has to be converted.
 */
#include <errno.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/text.h"
#include "export/code.h"
#include "export/pokes.h"
#include "export/profile.h"

/* A stamp that says no more than the one before it is left out. */
#define SAME_OFFSET_NS 2000
/* How many bytes of vmlinux share one mark. */
#define MARK_STEP 8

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
uint64_t profile_time(const struct profile *profile, uint64_t ns)
{
	size_t next = bisect(i, profile->nr_pairs, profile->pairs[i].ns <= ns);
	struct clock_pair pair;

	if (!profile->nr_pairs || ns == UNKNOWN)
		return ns;
	pair = profile->pairs[next - !!next];
	ns = clock_convert(ns, pair.ns, pair.log_ns);
	return next < profile->nr_pairs ? MIN(ns, profile->pairs[next].log_ns) : ns;
}

uint64_t profile_history_time(const struct profile *profile, uint64_t time)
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

static size_t stretch_at(const struct profile *profile, uint64_t time)
{
	return bisect(i, profile->nr_stretches, profile->stretches[i].known.last < time);
}

bool profile_is_known(const struct profile *profile, uint64_t time)
{
	return time != UNKNOWN && time >= profile->stretches[stretch_at(profile, time)].known.first;
}

/* The marks reach over vmlinux's data and its init text, in which a CPU's first frames lie. */
static void make_marks(struct profile *profile)
{
	size_t nr;
	const struct symbol *symbols = export_symbols(profile->exporter, KTEXT_OBJECT_VMLINUX, &nr);

	profile->image_size = profile->kernel.size;
	for (size_t i = 0; i < nr; i++)
		if (symbols[i].addr - profile->kernel.addr < KERNEL_REACH)
			profile->image_size = MAX(profile->image_size,
						  symbols[i].addr - profile->kernel.addr + 1);
	profile->marks = xcalloc(profile->image_size / MARK_STEP + 1, 1);
}

void profile_mark(struct profile *profile, uint64_t addr, uint8_t mark)
{
	if (addr - profile->kernel.addr < profile->image_size)
		profile->marks[(addr - profile->kernel.addr) / MARK_STEP] |= mark;
}

uint8_t profile_marks(const struct profile *profile, uint64_t addr, uint64_t size)
{
	uint64_t at = addr - profile->kernel.addr;
	uint64_t end = size ? MIN(at + size, profile->image_size) : profile->image_size;
	uint8_t marks = 0;

	for (at -= at % MARK_STEP; at < end; at += MARK_STEP)
		marks |= profile->marks[at / MARK_STEP];
	return marks;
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

		if (region_gets_map(region) && !region_holds(&profile->kernel, region->addr))
			add_piece(profile, region);
	}
	for (struct profiled *piece = profile->pieces + 1;
	     piece < profile->pieces + profile->nr_pieces; piece++) {
		region_index_add(&profile->index, &piece->life);
		if (piece->life.kind == KTEXT_REGION_MODULE &&
		    !(piece->life.flags & KTEXT_REGION_INIT))
			*array_push(profile->modules, profile->nr_modules) = piece;
	}
	make_marks(profile);
	return 0;
}

const struct profiled *profile_piece_of(const struct profile *profile, const struct region *region)
{
	size_t at = bisect(i, profile->nr_pieces, profile->pieces[i].life.id < region->id);

	if (region->kind == KTEXT_REGION_VMLINUX)
		return profile->pieces;
	return at < profile->nr_pieces && profile->pieces[at].life.id == region->id ?
		       &profile->pieces[at] :
		       NULL;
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

struct profiled *profile_owner(struct profile *profile, uint64_t addr, uint64_t time)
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

static bool is_named(struct profile *profile, const struct profiled *piece, uint64_t addr)
{
	struct location location;

	if (!piece->region->object)
		return true;
	location_by_symbol(profile->exporter->replay->map, piece->region, addr, &location);
	return location.symbol;
}

/* Notes an address of a sample in @tally. Returns false if the history says that it is no code. */
static inline bool hit(struct profile *profile, size_t index, uint64_t time, uint64_t addr,
		       struct profile_tally *tally)
{
	struct stretch *stretch = &profile->stretches[index];
	bool is_outside = time < stretch->known.first;
	struct profiled *piece;

	if (!is_kernel_address(addr))
		return true;
	tally->all++;
	tally->outside += is_outside;
	if (addr - profile->kernel.addr < profile->image_size) {
		profile_mark(profile, addr, MARK_HIT);
		return true;
	}
	if (is_outside) {
		span_set_add(&stretch->hit_before, (struct span){ addr, addr });
		return true;
	}
	piece = profile_owner(profile, addr, time);
	if (piece)
		count_hit(piece, index, time);
	else
		span_set_add(&stretch->strays, (struct span){ addr, addr });
	tally->unnamed += !piece || !is_named(profile, piece, addr);
	return piece;
}

static int take_sample(struct profile *profile, const struct perf_record *record)
{
	uint64_t time = record->time;
	size_t stretch = stretch_at(profile, time);
	struct profile_tally *frames = &profile->frames;
	struct perf_sample sample;

	if (!perf_sample_parse(record, &sample))
		return msg_fail(-EBADMSG, "%s has a damaged sample: copy it again",
				profile->reader.path);
	profile->nr_samples++;
	span_add(&profile->time, time, time);
	for (size_t i = 0; i < sample.nr_chain; i++) {
		uint64_t addr = perf_word(sample.chain, i);

		/* Other frames come after the kernel's. A user's stack may hold any number. */
		if (addr >= PERF_CONTEXT_MAX && addr != PERF_CONTEXT_KERNEL)
			break;
		hit(profile, stretch, time, addr, frames);
	}
	for (size_t i = 0; i < sample.nr_branches; i++) {
		hit(profile, stretch, time, perf_word(sample.branches, 3 * i), frames);
		hit(profile, stretch, time, perf_word(sample.branches, 3 * i + 1), frames);
	}
	if ((record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_KERNEL)
		return 0;
	profile->nr_strays += !hit(profile, stretch, time, sample.ip, &profile->samples);
	if (region_holds(&profile->kernel, sample.ip) &&
	    time >= profile->stretches[stretch].known.first)
		count_hit(profile->pieces, stretch, time);
	return 0;
}

static void take_map(struct profile *profile, struct perf_map map)
{
	map.name = xstrdup(map.name);
	if (map.is_symbol || !text_after(map.name, EXPORT_KERNEL_NAME)) {
		*array_push(profile->maps, profile->nr_maps) = map;
		return;
	}
	free((char *)profile->kernel_map.name);
	profile->kernel_map = map;
}

static int take_record(const struct perf_record *record, void *arg)
{
	struct profile *profile = arg;
	struct change poke;
	struct perf_map map;

	if (record->header.type == PERF_RECORD_SAMPLE)
		return take_sample(profile, record);
	profile->is_trace |= record->header.type == PERF_RECORD_AUXTRACE_INFO;
	if (profile->is_trace && record->time)
		span_add(&profile->time, record->time, record->time);
	if (perf_map_parse(record, &map)) {
		take_map(profile, map);
	} else if (perf_poke_parse(record, &poke)) {
		*array_push(profile->pokes, profile->nr_pokes) = (struct perf_poke){
			record->time, poke.addr, profile->poke_bytes.size, poke.len
		};
		put_raw(&profile->poke_bytes, poke.new, poke.len);
	}
	return 0;
}

bool profile_is_code_symbol(const struct perf_map *map)
{
	return map->is_symbol && !map->is_withdrawal && !text_after(map->name, "kprobe_");
}

void profile_module_name(const char *path, char name[PROFILE_NAME_MAX])
{
	const char *base = basename(path) + (*path == '['),
		   *end = strstr(base, ".ko") ?: strchrnul(base, ']');

	snprintf(name, PROFILE_NAME_MAX, "%.*s", (int)(end - base), base);
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
}

struct profiled *profile_module_of(const struct profile *profile, const struct perf_map *map,
				   bool anywhere)
{
	struct profiled *first = NULL, *there = NULL;
	char name[PROFILE_NAME_MAX];

	profile_module_name(map->name, name);
	for (size_t i = 0; i < profile->nr_modules; i++) {
		struct profiled *piece = profile->modules[i];

		if (!region_in_module(&piece->life, name))
			continue;
		first = first ?: piece;
		if (piece->life.addr == map->addr &&
		    (!there || there->life.died_ns < profile->time.first))
			there = piece;
	}
	return there || !anywhere ? there : first;
}

static bool has_fields(const struct perf_head *head)
{
	for (size_t i = 0; i < head->nr_events; i++) {
		const struct perf_event_attr *attr = perf_attr(&head->events[i]);

		if (attr->sample_type & (PERF_SAMPLE_RAW | PERF_SAMPLE_ADDR))
			return true;
	}
	return false;
}

/* A trace may have run any code of its time, and a field may point into any module. */
static void hit_unseen(struct profile *profile)
{
	for (size_t i = 0; i < profile->nr_pieces; i++) {
		struct profiled *piece = &profile->pieces[i];
		struct span life = { piece->life.born_ns + 1, piece->life.died_ns };

		if (!span_meets(life, profile->time) ||
		    !(profile->is_trace ||
		      (profile->has_fields && piece->life.kind == KTEXT_REGION_MODULE)))
			continue;
		if (profile->is_trace || !piece->nr_hits)
			piece->moment = profile->time.first;
		piece->nr_hits++;
		piece->stretches = (struct span){ 0, profile->nr_stretches - 1 };
	}
}

int profile_check_covered(const struct profile *profile)
{
	struct question question = QUESTION(ASKS_CHANGES | ASKS_OWNERS);
	struct span time = profile->time;

	if (!profile->is_trace || time.first > time.last)
		return 0;
	question.time = (struct span){ profile_history_time(profile, time.first),
				       profile_history_time(profile, time.last) };
	if (profile_is_known(profile, time.first) &&
	    stretch_at(profile, time.first) == stretch_at(profile, time.last) &&
	    !doubt_of(profile->exporter->replay, question).reason)
		return 0;
	return msg_fail(
		-ERANGE,
		"%s is a processor trace, and the history does not have every change of its time: run perf inside 'ktextctl record -o FILE --'",
		profile->reader.path);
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
		profile->has_fields = has_fields(&profile->reader.head);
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
	for (size_t i = 0; i < profile->nr_stretches; i++) {
		span_set_merge(&profile->stretches[i].hit_before);
		span_set_merge(&profile->stretches[i].strays);
	}
	hit_unseen(profile);
	return 0;
}

void profile_close(struct profile *profile)
{
	perf_reader_close(&profile->reader);
	for (size_t i = 0; i < profile->nr_stretches; i++) {
		free(profile->stretches[i].hit_before.items);
		free(profile->stretches[i].strays.items);
	}
	free((char *)profile->kernel_map.name);
	for (size_t i = 0; i < profile->nr_maps; i++)
		free((char *)profile->maps[i].name);
	region_index_clear(&profile->index);
	free(profile->stretches);
	free(profile->maps);
	free(profile->pieces);
	free(profile->modules);
	free(profile->pairs);
	free(profile->pokes);
	free(profile->poke_bytes.data);
	free(profile->marks);
}

static int pass_batch(const struct batch *batch, void *seq)
{
	*(uint64_t *)seq = MAX(*(uint64_t *)seq, batch->seq + 1);
	return 0;
}

/* Code in another's pages is born before it is written, and cannot run until then. */
static int pass_writing(struct store *store, const struct region *region, uint64_t *seq)
{
	struct store_filter filter = STORE_FILTER_ALL;
	struct op op;
	int ret = region_is_inner(region) && !region->object && region->born_op != UNKNOWN ?
			  store_op(store, region->born_op, &op) :
			  0;

	if (ret <= 0 || op.last_seq < *seq)
		return MIN(ret, 0);
	filter.seq = (struct span){ *seq, op.last_seq };
	filter.op = (struct span){ op.id, op.id };
	filter.addr = (struct span){ region->addr, region->addr + region->size - 1 };
	return store_batches(store, &filter, pass_batch, seq);
}

int profile_place(const struct profile *profile, struct profiled *piece)
{
	const struct region *region = piece->region;
	struct store *store = profile->exporter->store;
	int ret = store_seq_at(store,
			       profile_history_time(profile,
						    piece->nr_hits ? piece->moment : UNKNOWN),
			       &piece->seq);

	if (region->born_seq != UNKNOWN)
		piece->seq = MAX(piece->seq, region->born_seq + 1);
	if (ret >= 0)
		ret = pass_writing(store, region, &piece->seq);
	piece->seq = MIN(piece->seq, region->died_seq);
	piece->is_placed = true;
	return ret;
}
