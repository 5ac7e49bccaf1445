// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "../../lib/recording.h"
#include "base/alloc.h"
#include "replay_model.h"
#include "unit.h"

/* Region 1 has the first cells for good, and container 2 the last. The rest come and go. */
#define FIXED_CELLS 3
#define CONTAINER_CELL 10
#define CONTAINER 2

unsigned int model_random(struct model *m, unsigned int limit)
{
	return nrand48(m->random) % limit;
}

static uint64_t time_of(uint64_t record)
{
	return 1000000 + 1000 * record;
}

static struct model_step *now(struct model *m)
{
	return &m->steps[m->seq];
}

static bool is_lost(const struct model *m)
{
	return m->seq < m->gap_end;
}

static size_t offset_of(const struct region *region)
{
	return region->addr - MODEL_BASE;
}

static void randomize(struct model *m, uint8_t *bytes, size_t size)
{
	/* Few values, so that a change often puts back what was there. */
	for (size_t i = 0; i < size; i++)
		bytes[i] = "\x90\xcc\xe9\x0f"[model_random(m, 4)];
}

static void show(struct model *m, enum image_source source, uint64_t seq, uint64_t region,
		 size_t at, size_t size)
{
	struct image image = {
		source, seq, region, MODEL_BASE + at, size, m->steps[seq].bytes + at
	};

	if (source != IMAGE_SNAPSHOT && (m->flags & MODEL_LOST_IMAGES) && !model_random(m, 3))
		image.bytes = NULL;
	else
		memset(m->steps[seq].seen + at, true, size);
	assert_int_equal(m->sink->image(m->sink, &image), 0);
}

static void snapshot(struct model *m, unsigned int one_in)
{
	for (size_t at = 0; at < MODEL_SIZE; at += MODEL_CELL)
		if (now(m)->owner[at] && !model_random(m, one_in))
			show(m, IMAGE_SNAPSHOT, m->seq, 0, at, MODEL_CELL);
}

/* Tells of a region as a reader would know it: a lost record has no number. */
static void announce(struct model *m, const struct region *region)
{
	struct region told = *region;

	if (told.born_seq != UNKNOWN && m->steps[told.born_seq].lost)
		told.born_seq = UNKNOWN;
	if (told.died_seq != UNKNOWN && m->steps[told.died_seq].lost) {
		told.died_seq = m->gap_end - 1;
		told.died_ns = time_of(m->gap_end);
	}
	m->announced[told.id] = told.died_seq == UNKNOWN;
	assert_int_equal(m->sink->region(m->sink, &told), 0);
}

static void list_regions(struct model *m)
{
	for (size_t id = 1; id <= m->nr_regions; id++)
		if (m->regions[id].died_seq == UNKNOWN || m->announced[id])
			announce(m, &m->regions[id]);
	assert_int_equal(writer_listed(m->writer, m->seq), 0);
}

static struct region *add_region(struct model *m, struct model_step *step, size_t cell,
				 size_t cells, uint32_t flags)
{
	struct region *region = &m->regions[++m->nr_regions];

	*region = (struct region){
		.id = m->nr_regions,
		.kind = KTEXT_REGION_OTHER,
		.flags = flags,
		.addr = MODEL_BASE + cell * MODEL_CELL,
		.size = cells * MODEL_CELL,
		.born_seq = UNKNOWN,
		.born_ns = UNKNOWN,
		.died_seq = UNKNOWN,
		.died_ns = UNKNOWN,
	};
	region->map_addr = region->addr;
	region->map_size = region->size;
	for (size_t i = 0; i < region->size; i++)
		step->owner[offset_of(region) + i] = region->id;
	return region;
}

static void fill(struct model *m, const struct region *region)
{
	randomize(m, now(m)[1].bytes + offset_of(region), region->size);
	memset(now(m)->remapped + offset_of(region), true, region->size);
	if (!is_lost(m))
		show(m, IMAGE_BIRTH, m->seq + 1, region->id, offset_of(region), region->size);
}

static void birth(struct model *m, size_t cell)
{
	uint64_t vacant = now(m)->owner[cell * MODEL_CELL];
	size_t cells = 1;
	struct region *region;

	while (cell + cells < MODEL_CELLS && model_random(m, 2) &&
	       now(m)->owner[(cell + cells) * MODEL_CELL] == vacant)
		cells++;
	region = add_region(m, now(m) + 1, cell, cells, vacant ? KTEXT_REGION_CARVED : 0);
	region->born_seq = m->seq;
	region->born_ns = time_of(m->seq);
	fill(m, region);
	if (is_lost(m))
		return;
	announce(m, region);
	if (vacant)
		memset(now(m)->seen + offset_of(region), true, region->size);
}

static void death(struct model *m, struct region *region)
{
	bool carved = region->flags & KTEXT_REGION_CARVED;
	struct model_step *next = now(m) + 1;
	size_t at = offset_of(region);

	region->died_seq = m->seq;
	region->died_ns = time_of(m->seq);
	memset(now(m)->remapped + at, true, region->size);
	memset(next->bytes + at, carved ? 0xcc : 0, region->size);
	for (size_t i = 0; i < region->size; i++)
		next->owner[at + i] = carved ? CONTAINER : 0;
	if (is_lost(m))
		return;
	announce(m, region);
	memset(next->seen + at, carved, region->size);
	show(m, IMAGE_DEATH, m->seq, region->id, at, region->size);
}

/* The changes of one record may overlap, and one to unmapped memory is dormant. */
static void patch(struct model *m)
{
	struct model_step *step = now(m), *next = step + 1;
	struct change changes[4];
	uint8_t old[4][8], new[4][8];
	struct batch batch = { m->seq, time_of(m->seq), m->seq + 1, changes,
			       1 + model_random(m, 4) };

	for (size_t n = 0; n < batch.nr; n++) {
		size_t at = model_random(m, MODEL_SIZE), len = 1;
		bool dormant = !step->owner[at] || step->owner[at] == CONTAINER;

		while (len < 8 && at + len < MODEL_SIZE && model_random(m, 6) &&
		       step->owner[at + len] == step->owner[at])
			len++;
		memcpy(old[n], next->bytes + at, len);
		randomize(m, new[n], len);
		changes[n] = (struct change){ MODEL_BASE + at, len,
					      dormant ? KTEXT_CHANGE_DORMANT : 0, old[n], new[n] };
		for (size_t i = 0; !dormant && i < len; i++) {
			next->bytes[at + i] = new[n][i];
			step->writer[at + i] = batch.op;
			step->seen[at + i] |= !is_lost(m);
			next->seen[at + i] |= !is_lost(m);
		}
	}
	if (!is_lost(m))
		assert_int_equal(m->sink->batch(m->sink, &batch), 0);
}

static void make_record(struct model *m)
{
	size_t cell = FIXED_CELLS + model_random(m, MODEL_CELLS - FIXED_CELLS);
	uint64_t owner = now(m)->owner[cell * MODEL_CELL];

	memcpy(now(m)[1].bytes, now(m)->bytes, sizeof(now(m)->bytes));
	memcpy(now(m)[1].owner, now(m)->owner, sizeof(now(m)->owner));
	now(m)->lost = is_lost(m);

	if (model_random(m, 3))
		patch(m);
	else if (!owner || owner == CONTAINER)
		birth(m, cell);
	else if (model_random(m, 4))
		death(m, &m->regions[owner]);
	else
		fill(m, &m->regions[owner]);
	m->seq++;
}

static void end_gap(struct model *m)
{
	struct gap gap = { m->gap_start, m->gap_end - m->gap_start, time_of(m->gap_start) - 1000,
			   time_of(m->gap_end), false };

	assert_int_equal(m->sink->gap(m->sink, &gap), 0);
	list_regions(m);
}

/* Between two records that are not lost. */
static void interlude(struct model *m)
{
	if (!model_random(m, 12))
		snapshot(m, 2);
	if ((m->flags & MODEL_SCRIBBLE) && m->seq == MODEL_RECORDS / 2) {
		size_t at = model_random(m, FIXED_CELLS * MODEL_CELL);

		snapshot(m, 1);
		m->scribbled = MODEL_BASE + at;
		now(m)->bytes[at] = 0x42;
	}
	if ((m->flags & MODEL_GAPS) && m->seq != m->gap_end && m->seq < MODEL_RECORDS - 12 &&
	    !model_random(m, 25)) {
		m->gap_start = m->seq;
		m->gap_end = m->seq + 1 + model_random(m, 10);
	}
}

struct model *model_run(unsigned int seed, unsigned int flags, const char *path)
{
	struct store_info info = { .start_ns = time_of(0) - 1000 };
	struct model *m = xcalloc(1, sizeof(*m));

	m->flags = flags;
	m->random[1] = seed;
	m->random[2] = seed >> 16;
	m->writer = writer_create(path, true, &info);
	assert_non_null(m->writer);
	m->sink = writer_sink(m->writer);

	add_region(m, now(m), 0, FIXED_CELLS, 0);
	add_region(m, now(m), CONTAINER_CELL, MODEL_CELLS - CONTAINER_CELL, KTEXT_REGION_CONTAINER);
	randomize(m, now(m)->bytes, FIXED_CELLS * MODEL_CELL);
	memset(now(m)->bytes + offset_of(&m->regions[CONTAINER]), 0xcc, m->regions[CONTAINER].size);
	list_regions(m);

	while (m->seq < MODEL_RECORDS) {
		if (!is_lost(m))
			interlude(m);
		make_record(m);
		if (m->seq == m->gap_end)
			end_gap(m);
	}
	if (flags & MODEL_SCRIBBLE)
		snapshot(m, 1);
	writer_advance(m->writer, m->seq, time_of(m->seq));
	assert_int_equal(writer_close(m->writer, STORE_COMPLETE), 0);
	return m;
}
