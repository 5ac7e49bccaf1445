// SPDX-License-Identifier: GPL-2.0
/*
 * Blocks count only once a commit follows them, since only then do the kinds agree on where the
 * history ends. A commit also says how many blocks of each kind there should have been. So damage
 * is known by its kind, and by the stretch of history between two commits, and becomes a gap.
 */
#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <string.h>

#include "base/alloc.h"
#include "base/message.h"
#include "format/chunk.h"
#include "format/format1.h"
#include "format/format2.h"
#include "format/index.h"

/* A serial port may give this much noise before the recording. */
#define HEAD_WITHIN (64U << 10)
#define JOINED_MAX (128U << 10)
/* How much a file may expand, in the blocks that readers keep in memory whole. */
#define EXPANSION_MAX 32
#define EXPANSION_FREE (16U << 20)

#define KIND(kind) (1U << (kind))
#define REGION_KINDS (KIND(BLOCK_REGIONS) | KIND(BLOCK_INNER) | KIND(BLOCK_GAPS))
#define LIFE_KINDS (KIND(BLOCK_REGIONS) | KIND(BLOCK_INNER) | KIND(BLOCK_LIVES))
#define COPY_KINDS (KIND(BLOCK_IMAGE) | KIND(BLOCK_TABLE) | KIND(BLOCK_ATTACHMENTS))
#define PASSING_KINDS (KIND(BLOCK_OPS) | KIND(BLOCK_BATCHES) | KIND(BLOCK_IMAGE) | KIND(BLOCK_LOG))
#define ALL_KINDS (KIND(NR_BLOCK_KINDS) - 1)

struct pending {
	struct block block;
	struct piece piece;
	bool broken; /* its entry is whole, but not its bytes */
};

/* Sets of kinds. */
struct damage {
	unsigned int any;
	unsigned int unknown; /* not even the entry of a block is left */
};

struct table_source {
	uint64_t key, part;
};

static int malformed(const struct index *index)
{
	return msg_fail(-EBADMSG, "%s is damaged (in its directory): copy or record it again",
			index->path);
}

/* Notes what is lacking from the history's end so far to position @seq and time @ns. */
static void add_gaps(struct index *index, struct damage damage, uint64_t seq, uint64_t ns)
{
	struct store_info *info = index->info;
	struct gap gap = { info->end_seq, seq - info->end_seq, info->end_ns, ns };
	struct directory *directory = index->directory;

	/* Only its image tells that a mapping was rewritten in place. */
	if ((damage.any & (REGION_KINDS | KIND(BLOCK_BATCHES))) ||
	    (gap.lost && (damage.unknown & KIND(BLOCK_IMAGE))))
		gap.what = GAP_DAMAGED;
	else if (damage.any & KIND(BLOCK_OPS))
		gap.what = GAP_DAMAGED_OPS;
	else if (damage.any & COPY_KINDS)
		gap.what = GAP_DAMAGED_COPIES;
	if (gap.what)
		code_gap(&index->gaps, NULL, &gap);

	if (damage.any & KIND(BLOCK_ATTACHMENTS))
		info->holds |= STORE_UNSURE_ATTACHMENTS;
	if (damage.any & KIND(BLOCK_LOG))
		info->holds |= STORE_UNSURE_LOG;
	if ((damage.any & REGION_KINDS) && !directory->lacks_regions) {
		directory->lacks_regions = true;
		directory->lacks_regions_seq = gap.first_seq;
	}
	index->lives_broken |= damage.any & KIND(BLOCK_LIVES);
}

/* Each part has the symbols of all that is loaded, and once is enough. */
static bool is_repeat(struct index *index, const struct block *table)
{
	struct table_source source = { table->owner * 4 + table->detail, index->nr_parts }, **node;

	if (table->detail == KTEXT_TABLE_SITES)
		return false;
	node = xcheck(tsearch(&source, &index->tables, compare_u64_at));
	if (*node == &source)
		*node = xmemdup(&source, sizeof(source));
	return (*node)->part != source.part;
}

/* A slow trickle has a block of each kind for each commit. */
static struct block *block_to_join(const struct index *index, const struct block *block)
{
	const struct block_list *list = &index->directory->lists[block->kind];
	size_t first = block->kind == BLOCK_INNER ? index->nr_sealed : 0;
	struct block *last = list->nr > first ? list->blocks[list->nr - 1] : NULL;

	if (!last || !last->size || last->format != block->format ||
	    last->size + block->size > JOINED_MAX ||
	    (KIND(block->kind) & (KIND(BLOCK_IMAGE) | KIND(BLOCK_TABLE) | KIND(BLOCK_LIVES))))
		return NULL;
	return (KIND(block->kind) & LIFE_KINDS) && last->filters != block->filters ? NULL : last;
}

/* An image whose source is missing stays without bytes, like any that was lost. */
static void find_source(const struct block_list *images, struct block *block)
{
	for (size_t i = images->nr; i--;) {
		struct block *source = images->blocks[i];

		if (source->pieces && source->detail != IMAGE_DEATH &&
		    source->seq.first == block->op.first &&
		    span_has(source->addr, block->addr.first) &&
		    span_has(source->addr, block->addr.last)) {
			block->size = block->addr.last - block->addr.first + 1;
			block->source = source;
			source->is_source = true;
			return;
		}
	}
}

static int add_block(struct index *index, const struct pending *pending)
{
	const struct block *news = &pending->block;
	struct block_list *list = &index->directory->lists[news->kind];
	struct block *block = block_to_join(index, news);

	if (!directory_accepts(index->directory, news))
		return malformed(index);
	if (news->kind == BLOCK_LIVES) {
		index->lives = news->owner;
		index->nr_sealed = index->directory->lists[BLOCK_INNER].nr;
	}
	if (!(KIND(news->kind) & PASSING_KINDS))
		index->unpacked_size += news->size;
	index->has_filter_regions |= news->filters && (KIND(news->kind) & LIFE_KINDS);

	if (block) {
		block->size += news->size;
		span_join(&block->seq, news->seq);
		span_join(&block->time, news->time);
		span_join(&block->addr, news->addr);
		span_join(&block->op, news->op);
		span_join(&block->edits, news->edits);
	} else {
		directory_add(index->directory, news);
		block = list->blocks[list->nr - 1];
	}
	if (news->size)
		*array_push(block->pieces, block->nr_pieces) = pending->piece;
	else if (block->op.first <= block->op.last)
		find_source(list, block);
	return 0;
}

static struct damage find_damage(const struct index *index, const struct commit *commit,
				 struct span_set *objects)
{
	uint64_t found[NR_BLOCK_KINDS] = {};
	struct damage damage = {};

	for (size_t i = 0; i < index->nr_pending; i++) {
		const struct block *block = &index->pending[i].block;

		found[block->kind]++;
		if (!index->pending[i].broken)
			continue;
		damage.any |= KIND(block->kind);
		if (block->kind == BLOCK_TABLE)
			span_set_add(objects, (struct span){ block->owner, block->owner });
	}
	for (int kind = 0; kind < NR_BLOCK_KINDS; kind++)
		if (commit->nr_blocks[kind] - index->last.nr_blocks[kind] !=
		    found[kind] + index->dropped.nr_blocks[kind])
			damage.unknown |= KIND(kind);
	if (damage.unknown & KIND(BLOCK_TABLE))
		span_set_add(objects, SPAN_ALL);
	span_set_merge(objects);

	damage.any |= damage.unknown;
	/* A lost commit may have told of a step of the wall clock, by which operations are dated. */
	if (commit->number != index->last.number + index->dropped.nr_commits + 1)
		damage.any |= KIND(BLOCK_OPS);
	return damage;
}

/* Some of a stretch's changes, or of an object's symbols, would pass for all of them. */
static int add_pending(struct index *index, struct damage damage, const struct span_set *objects)
{
	int err = 0;

	for (size_t i = 0; !err && i < index->nr_pending; i++) {
		struct pending *pending = &index->pending[i];
		struct block *block = &pending->block;

		if (pending->broken && block->kind == BLOCK_IMAGE)
			block->size = 0;
		else if (pending->broken ||
			 (block->kind == BLOCK_BATCHES && (damage.any & KIND(BLOCK_BATCHES))))
			continue;
		if (block->kind != BLOCK_TABLE ||
		    !(span_set_has(objects, block->owner) || is_repeat(index, block)))
			err = add_block(index, pending);
	}
	index->nr_pending = 0;
	return err;
}

/*
 * Filters are dropped from the oldest on, but a copy of a folder may have an earlier part as it was
 * before that. Its filters would live for ever, so their blocks are emptied, and later left out.
 */
static void note_thinning(struct index *index, const struct store_info *news)
{
	const struct block_list *lists = index->directory->lists;
	const struct store_info *info = index->info;

	index->thinned = (struct gap){ info->start_seq, news->end_seq - info->start_seq,
				       info->start_ns, news->end_ns,
				       .what = MAX(index->thinned.what, index->dropped.filters) };
	for (int kind = 0; index->has_filter_regions && kind < NR_BLOCK_KINDS; kind++)
		for (size_t i = 0; (KIND(kind) & LIFE_KINDS) && i < lists[kind].nr; i++)
			if (lists[kind].blocks[i]->filters)
				lists[kind].blocks[i]->size = 0;
	index->has_filter_regions = false;
	index->dropped = (struct dropped){};
}

static int take_commit(struct index *index, struct cursor in)
{
	struct store_info *info = index->info, news = {};
	struct span_set objects = {};
	struct commit commit = {};
	struct damage damage;
	int err;

	code_commit(NULL, &in, &commit, &news, &index->steps);
	if (in.bad)
		return malformed(index);
	if (commit.number <= index->last.number || news.end_seq < info->end_seq ||
	    news.end_ns < info->end_ns)
		return 0;

	damage = find_damage(index, &commit, &objects);
	add_gaps(index, damage, news.end_seq, news.end_ns);
	err = add_pending(index, damage, &objects);
	free(objects.items);
	if (index->dropped.filters)
		note_thinning(index, &news);

	for (size_t i = 0; i < news.wall.nr; i++)
		wall_stamp_step(&info->wall, news.wall.steps[i]);
	if (!(news.holds & STORE_UNLISTED))
		info->holds &= ~STORE_UNLISTED;
	info->holds |= news.holds & STORE_UNSURE_LOG;
	info->state = news.state;
	info->end_seq = news.end_seq;
	info->end_ns = news.end_ns;
	info->blind = news.blind;
	info->sighted_ns = news.sighted_ns;
	index->last = commit;
	return err;
}

static int take_block(struct index *index, struct scan *scan, struct cursor in)
{
	struct pending pending = {};
	int ret = scan_block(scan, in, index->info->instance, &pending.block, &pending.piece);

	if (ret < 0)
		return malformed(index);
	pending.block.format = index->format;
	pending.broken = !ret;
	if (pending.block.filters)
		index->directory->filter_size += scan->at - scan->found_at;
	if (pending.block.kind < NR_BLOCK_KINDS)
		*array_push(index->pending, index->nr_pending) = pending;
	return 0;
}

/* A part's last set of lives has all that still last, and so replaces earlier lists of those. */
static bool lives_still_count(const struct block *block, void *latest)
{
	return block->detail == LIVES_ENDED || block->owner == *(uint64_t *)latest;
}

/* The lifetime index replaces the part's earlier blocks of inner regions, unless it is damaged. */
static void end_part(struct index *index)
{
	struct directory *directory = index->directory;
	const struct block_list *lists = directory->lists;

	directory_filter(directory, BLOCK_LIVES, index->first[BLOCK_LIVES], SIZE_MAX,
			 index->lives_broken ? NULL : lives_still_count, &index->lives);
	if (!index->lives_broken)
		directory_filter(directory, BLOCK_INNER, index->first[BLOCK_INNER],
				 index->nr_sealed, NULL, NULL);
	for (int kind = 0; kind < NR_BLOCK_KINDS; kind++)
		index->first[kind] = lists[kind].nr;
	index->nr_sealed = lists[BLOCK_INNER].nr;
	index->lives_broken = false;
	index->nr_pending = 0;
	index->dropped = (struct dropped){};
	index->last = (struct commit){};
}

static int follow_on(struct index *index, const struct store_info *next)
{
	struct store_info *info = index->info;

	if (next->instance != info->instance)
		return msg_fail(-EINVAL,
				"%s has recordings from two loads of ktext: keep them apart",
				index->path);
	if (next->start_seq < info->end_seq || next->start_ns < info->end_ns)
		return msg_fail(
			-EINVAL,
			"%s has recordings that overlap or are out of order: keep them apart",
			index->path);
	if (next->start_seq > info->end_seq)
		add_gaps(index, (struct damage){ ALL_KINDS }, next->start_seq, next->start_ns);
	index->is_joined |= !!index->last.number;
	end_part(index);
	info->holds |= next->holds & STORE_UNSURE_ATTACHMENTS;
	if ((next->holds ^ info->holds) & STORE_LOG)
		info->holds |= STORE_LOG | STORE_UNSURE_LOG;
	return 0;
}

static bool take_signature(struct cursor *in)
{
	const void *signature = get_raw(in, strlen(SIGNATURE));

	return signature && !memcmp(signature, SIGNATURE, strlen(SIGNATURE));
}

static int take_head(struct index *index, struct cursor in)
{
	uint64_t version = take_signature(&in) ? get_number(&in) : 0;
	struct arrays spare = {}, *arrays = index->nr_parts ? &spare : index->arrays;
	struct store_info info = {};
	int err = 0;

	if (version > FORMAT_VERSION)
		return msg_fail(-EINVAL,
				"%s has format version %" PRIu64
				", newer than this ktextctl's %d: upgrade ktextctl",
				index->path, version, FORMAT_VERSION);
	/* The info's strings must outlast the scan. */
	bytes_reserve(&arrays->third, 1);
	put_raw(&arrays->third, in.at, in.end - in.at);
	in = CURSOR(arrays->third.data, arrays->third.size);
	code_info(NULL, &in, &info, arrays);
	if (in.bad || version < FORMAT2)
		err = malformed(index);
	else if (index->nr_parts)
		err = follow_on(index, &info);
	else
		*index->info = info;
	if (!err) {
		index->info->state = STORE_RECORDING;
		index->info->end_seq = info.start_seq;
		index->info->end_ns = info.start_ns;
		index->nr_parts++;
		index->format = version;
		index->has_sequel = false;
	}
	arrays_free(&spare);
	return err;
}

static bool find_head(struct scan *scan, struct cursor *body)
{
	int type;

	do {
		type = scan_chunk(scan, HEAD_WITHIN, 0, body);
	} while (type && type != CHUNK_HEAD);
	return type;
}

bool index_recognizes(int fd, uint64_t size)
{
	struct scan scan = { fd, size };
	struct cursor body;
	bool ours = find_head(&scan, &body) ? take_signature(&body) : scan_is_stump(&scan);

	bytes_free(&scan.buffer);
	return ours;
}

int index_add(struct index *index, int fd, uint64_t size)
{
	struct scan scan = { fd, size };
	struct cursor body;
	int type = CHUNK_HEAD, err = find_head(&scan, &body) ? 0 : -ENODATA;

	while (!err && type) {
		uint64_t from;

		if (type == CHUNK_HEAD)
			err = take_head(index, body);
		else if (type == CHUNK_BLOCK)
			err = take_block(index, &scan, body);
		else if (type == CHUNK_COMMIT)
			err = take_commit(index, body);
		else if (type == CHUNK_DROPPED && !get_dropped(body, &index->dropped))
			err = malformed(index);
		else if (type == CHUNK_SEQUEL)
			index->has_sequel = true;
		if (err)
			break;

		from = scan.at;
		type = scan_chunk(&scan, size, index->info->instance, &body);
		if (format1_starts_within(fd, from, type ? scan.found_at : size))
			err = msg_fail(-EINVAL, JOINED_RECORDINGS, index->path);
	}
	index->file_size += size;
	bytes_free(&scan.buffer);
	if (scan.error)
		return msg_fail(-EIO, "cannot read %s: %s", index->path, strerror(scan.error));
	return err;
}

static bool has_items(const struct block *block, void *unused)
{
	return block->size;
}

int index_finish(struct index *index, int err)
{
	struct block gaps;

	end_part(index);
	for (int kind = 0; kind < NR_BLOCK_KINDS; kind++)
		if (KIND(kind) & LIFE_KINDS)
			directory_filter(index->directory, kind, 0, SIZE_MAX, has_items, NULL);
	if (index->thinned.what)
		code_gap(&index->gaps, NULL, &index->thinned);
	gaps = (struct block){ BLOCK_GAPS, index->gaps.size, .data = index->gaps.data };
	if (gaps.size)
		directory_add(index->directory, &gaps);
	if (!err && index->unpacked_size > EXPANSION_FREE + EXPANSION_MAX * index->file_size)
		err = malformed(index);
	tdestroy(index->tables, free);
	bytes_free(&index->steps);
	free(index->pending);
	return err;
}
