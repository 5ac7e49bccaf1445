// SPDX-License-Identifier: GPL-2.0
/* Gathers events into blocks, and puts each into a file, or into memory, when it is full or at a commit. */
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/message.h"
#include "format/pack.h"
#include "model/table.h"
#include "store/digest.h"
#include "store/lives.h"
#include "store/writer.h"

#define BLOCK_FULL (128U << 10)
#define CHECKPOINT_SIZE (64U << 10)
#define PIECE_SIZE (512U << 10)
/* Room under the size limit for the blocks that have not been saved. */
#define LIMIT_MARGIN (2U << 20)
/* With more than this, the oldest must be an operation whose end was lost. */
#define MAX_OPEN_OPS 2048
/* No instruction is this long. */
#define BODY_MIN 32
#define LIFE_SIZE_MAX 256
#define NEWBORN_MAX 2048
/* The module splits attachments at this size too, so a list can complete what records began. */
#define ITEM_ADDRS_MAX 1024

struct growing {
	struct block block;
	struct bytes bytes;
};

struct writer {
	struct sink sink;
	struct output *output;
	struct directory *directory; /* if there is no output */
	struct store_info *info;
	int error;
	uint64_t limit;
	struct writer_totals totals;

	struct growing growing[NR_BLOCK_KINDS]; /* images and tables do not use theirs */
	struct batch_packer packer;
	uint64_t batch_seq, batch_ns;
	struct open_op open[MAX_OPEN_OPS]; /* the oldest first */
	size_t nr_open;
	/* The last item in the operations' block, if that is one's beginning. */
	struct {
		uint64_t id;
		size_t offset;
	} begun;
	struct bytes scratch;
	struct region_set regions; /* those that live, and the dead that have not been dropped */
	/* Filters that have no item yet. Most die before the next commit, and so need only one. */
	struct region *newborn[NEWBORN_MAX];
	size_t nr_newborn;
	uint64_t nr_sets; /* of lives, in a file's index */
	struct digest digest; /* of the part at hand */
	uint64_t committed_size;
	struct gap skipped; /* of filters; it waits for more, unless its @lost is 0 */
	bool sorts_filters;
	struct store_info copy; /* what @info points to, if there is a file */
};

static struct block empty_block(enum block_kind kind)
{
	struct block block = { .kind = kind };

	block.seq = block.time = block.addr = block.op = block.edits = SPAN_EMPTY;
	return block;
}

static int refuse(struct writer *writer, const char *what)
{
	writer->error = msg_fail(-EINVAL, "cannot store %s", what);
	return writer->error;
}

static int put_block(struct writer *writer, struct block *block, const void *data, size_t size)
{
	if (writer->error)
		return writer->error;
	if (size > BLOCK_MAX)
		return refuse(writer, "a record of several megabytes");
	block->size = size;
	if (!writer->sorts_filters)
		block->filters = 0;
	writer->totals.dirty = true;
	if (writer->output) {
		writer->error = output_block(writer->output, block, data);
	} else {
		block->data = size ? xmemdup(data, size) : NULL;
		directory_add(writer->directory, block);
	}
	return writer->error;
}

static void begin_block(struct writer *writer, enum block_kind kind)
{
	writer->growing[kind].block = empty_block(kind);
	writer->growing[kind].bytes.size = 0;
	if (kind == BLOCK_OPS)
		writer->begun.id = 0;
	if (kind == BLOCK_BATCHES)
		writer->packer = (struct batch_packer){};
}

static int save_block(struct writer *writer, enum block_kind kind)
{
	struct growing *growing = &writer->growing[kind];

	if (growing->bytes.size) {
		put_block(writer, &growing->block, growing->bytes.data, growing->bytes.size);
		begin_block(writer, kind);
	}
	return writer->error;
}

/*
 * Returns the block for an item, where @filters is as in struct block. Batches must stay in order,
 * so a block of the other sort is ended, and not kept waiting.
 */
static struct growing *block_for(struct writer *writer, enum block_kind kind, uint32_t filters)
{
	struct growing *growing = &writer->growing[kind];

	if (!writer->sorts_filters)
		return growing;
	if (!growing->block.filters != !filters)
		save_block(writer, kind);
	growing->block.filters = filters ? MAX(growing->block.filters, filters) : 0;
	return growing;
}

static int item_added(struct writer *writer, enum block_kind kind)
{
	writer->totals.dirty = true;
	return writer->growing[kind].bytes.size >= BLOCK_FULL ? save_block(writer, kind) : 0;
}

bool writer_full(const struct writer *writer)
{
	return writer->limit && writer->output->size + LIMIT_MARGIN >= writer->limit;
}

static int check_room(const struct writer *writer)
{
	return !writer->error && writer_full(writer) ? -ECANCELED : writer->error;
}

void writer_advance(struct writer *writer, uint64_t seq, uint64_t ns)
{
	struct store_info *info = writer->info;

	if (seq <= INT64_MAX && seq > info->end_seq)
		info->end_seq = seq;
	if (ns <= INT64_MAX && ns > info->end_ns)
		info->end_ns = ns;
}

/* Moves the end past record @seq, which has the time @ns. Either may be UNKNOWN. */
static void saw_record(struct writer *writer, uint64_t seq, uint64_t ns)
{
	if (seq != UNKNOWN)
		writer_advance(writer, seq + 1, ns);
}

static void close_op(struct writer *writer, struct open_op *op)
{
	memmove(op, op + 1, (writer->open + --writer->nr_open - op) * sizeof(*op));
}

/* Notes that record @seq belongs to operation @id, which is therefore under way. */
static struct open_op *track_op(struct writer *writer, uint64_t id, uint64_t seq)
{
	for (struct open_op *op = writer->open + writer->nr_open; op > writer->open;) {
		if ((--op)->id == id) {
			span_add(&op->seq, seq, seq);
			return op;
		}
	}
	if (writer->nr_open == MAX_OPEN_OPS)
		close_op(writer, writer->open);
	writer->open[writer->nr_open] = (struct open_op){ id, { seq, seq } };
	return &writer->open[writer->nr_open++];
}

/* Only store_forget() needs to know of the births and deaths in an operation, so a file is spared this. */
static void track_record(struct writer *writer, uint64_t id, uint64_t seq)
{
	if (!writer->output && id != UNKNOWN && seq != UNKNOWN)
		track_op(writer, id, seq);
}

size_t writer_open_ops(const struct writer *writer, const struct open_op **ops)
{
	*ops = writer->open;
	return writer->nr_open;
}

static int take_packed_op(struct sink *sink, const struct packed_op *given)
{
	const struct ktext_op_info *info = given->info;
	struct writer *writer = sink->arg;
	struct growing *growing = block_for(writer, BLOCK_OPS,
					    given->filter ? op_gap_kind(given) : 0);
	int ret = check_room(writer);
	struct packed_op op = *given;
	struct open_op *open;

	if (ret)
		return ret;
	/* The item for the end replaces that for the beginning, so it takes over its position. */
	open = track_op(writer, op.id, op.first_seq);
	op.first_seq = open->seq.first;
	open->moves_body = info->cause == KTEXT_CAUSE_BPF && (info->action == KTEXT_ACTION_CREATE ||
							      info->action == KTEXT_ACTION_DESTROY);
	if (op.ended)
		close_op(writer, open);
	if (op.id && op.id == writer->begun.id)
		growing->bytes.size = writer->begun.offset;
	writer->begun.id = op.ended ? 0 : op.id;
	writer->begun.offset = growing->bytes.size;
	pack_op(&growing->bytes, &op);
	if (info->time + info->wall_offset)
		wall_stamp(&writer->info->wall, info->time, info->time + info->wall_offset);
	span_add(&growing->block.op, op.id, op.id);
	span_add(&growing->block.time, info->time, info->time);
	saw_record(writer, op.last_seq, info->time + (op.ended ? info->duration : 0));
	writer->totals.ops += op.ended;
	return item_added(writer, BLOCK_OPS);
}

static int take_op(struct sink *sink, const struct op *op)
{
	struct writer *writer = sink->arg;
	struct packed_op packed;

	if (!op_pack(op, &packed, &writer->scratch))
		return refuse(writer, "an operation with a name or a list of 64 KiB");
	return take_packed_op(sink, &packed);
}

static int take_packed_batch(struct sink *sink, const struct packed_batch *batch)
{
	struct writer *writer = sink->arg;
	struct growing *growing = block_for(writer, BLOCK_BATCHES, batch->filter ? GAP_FILTERS : 0);
	struct span addr = { batch->span.first, batch->span.last };
	int ret = check_room(writer);
	const struct open_op *open;

	if (ret || !batch->size)
		return ret;
	if (batch->seq < writer->batch_seq || batch->time_ns < writer->batch_ns ||
	    batch->seq > INT64_MAX || batch->time_ns > INT64_MAX)
		return refuse(writer, "changes that are out of order");
	if (!pack_batch(&growing->bytes, &writer->packer, batch))
		return refuse(writer, "that many changes in one batch");
	writer->batch_seq = batch->seq;
	writer->batch_ns = batch->time_ns;
	/* If its BEGIN record was lost, this is where a listing must start. */
	open = track_op(writer, batch->op, batch->seq);
	span_add(&growing->block.seq, batch->seq, batch->seq);
	span_add(&growing->block.time, batch->time_ns, batch->time_ns);
	span_add(&growing->block.op, batch->op, batch->op);
	span_join(&growing->block.addr, addr);
	if (!open->moves_body || batch->span.count > 1 || addr.last - addr.first + 1 < BODY_MIN)
		span_join(&growing->block.edits, addr);
	saw_record(writer, batch->seq, batch->time_ns);
	growing->block.nr_changes += batch->span.count;
	writer->totals.changes += batch->span.count;
	return item_added(writer, BLOCK_BATCHES);
}

static int take_batch(struct sink *sink, const struct batch *batch)
{
	struct writer *writer = sink->arg;
	struct packed_batch packed;

	if (!batch_pack(batch, &packed, &writer->scratch))
		return refuse(writer, "changes that are empty or beyond the last address");
	return take_packed_batch(sink, &packed);
}

static int put_region(struct writer *writer, struct region *item)
{
	enum block_kind kind = writer->output && region_is_inner(item) ? BLOCK_INNER :
									 BLOCK_REGIONS;
	uint32_t filters = item->flags & KTEXT_REGION_FILTER ? GAP_FILTERS : 0;

	code_region(&block_for(writer, kind, filters)->bytes, NULL, item);
	return item_added(writer, kind);
}

static int put_newborn(struct writer *writer)
{
	for (size_t i = 0; i < writer->nr_newborn; i++)
		if (writer->newborn[i]->died_seq == UNKNOWN)
			put_region(writer, writer->newborn[i]);
	writer->nr_newborn = 0;
	return writer->error;
}

static int add_newborn(struct writer *writer, struct region *region)
{
	writer->totals.dirty = true;
	writer->newborn[writer->nr_newborn++] = region;
	return writer->nr_newborn == NEWBORN_MAX ? put_newborn(writer) : 0;
}

/* A file drops its dead regions only as it adds them to its index, for which it needs room. */
static int drop_dead_if_due(struct writer *writer)
{
	struct region_set *regions = &writer->regions;
	uint64_t room = LIMIT_MARGIN + regions->nr * LIFE_SIZE_MAX;

	if (!writer->output && regions->nr_dead > regions->nr / 2)
		lives_drop_ended(regions);
	if (!writer->output || !lives_are_due(regions) ||
	    (writer->limit && writer->output->size + room >= writer->limit))
		return 0;
	put_newborn(writer);
	save_block(writer, BLOCK_INNER);
	return lives_write(regions, ++writer->nr_sets, writer->info->start_seq, put_block, writer);
}

static int put_gap(struct writer *writer, struct gap gap)
{
	uint32_t filters = gap_is_of_filters(&gap) ? gap.what : 0;

	code_gap(&block_for(writer, BLOCK_GAPS, filters)->bytes, NULL, &gap);
	return item_added(writer, BLOCK_GAPS);
}

static void end_skipped(struct writer *writer)
{
	if (writer->skipped.lost)
		put_gap(writer, writer->skipped);
	writer->skipped.lost = 0;
}

static int take_region(struct sink *sink, const struct region *region)
{
	struct writer *writer = sink->arg;
	struct region copy = *region, *known = region_set_find(&writer->regions, region->id);
	bool was_inner = known && region_is_inner(known), is_new = !known;
	bool was_filter = is_new || (known->flags & KTEXT_REGION_FILTER), is_filter;
	int ret = check_room(writer);

	if (ret)
		return ret;
	known = region_set_merge(&writer->regions, region, writer->info->start_ns);
	known->marked = true;
	is_filter = known->flags & KTEXT_REGION_FILTER;
	/* A lost birth is put at its gap's end, which must come before the container's code. */
	if (was_filter && !is_filter && (known->flags & KTEXT_REGION_CONTAINER))
		end_skipped(writer);
	track_record(writer, region->born_op, region->born_seq);
	track_record(writer, region->died_op, region->died_seq);
	saw_record(writer, region->born_seq, region->born_ns);
	saw_record(writer, region->died_seq, region->died_ns);

	if (writer->output && is_new && is_filter && region_is_inner(known) &&
	    known->died_seq == UNKNOWN)
		return add_newborn(writer, known);
	/* A reader may skip the earlier items of an inner region, or lack those of a filter. */
	ret = put_region(writer, was_inner || region_is_inner(known) || was_filter ? known : &copy);
	return ret ? ret : drop_dead_if_due(writer);
}

struct region_set *writer_regions(struct writer *writer)
{
	return &writer->regions;
}

static int put_listing(struct writer *writer, struct region item, uint32_t filters)
{
	end_skipped(writer);
	code_region(&block_for(writer, BLOCK_REGIONS, filters)->bytes, NULL, &item);
	writer->info->holds &= ~STORE_UNLISTED;
	writer_advance(writer, item.born_seq, 0);
	return item_added(writer, BLOCK_REGIONS);
}

int writer_listed_apart(struct writer *writer, uint64_t seq)
{
	return put_listing(writer, (struct region){ .flags = KTEXT_REGION_FILTER, .born_seq = seq },
			   0);
}

/* If the items of filters are dropped, so is the word that they were listed. */
int writer_listed_filters(struct writer *writer, uint64_t seq)
{
	return put_listing(writer, (struct region){ .born_seq = seq }, GAP_FILTERS);
}

int writer_listed(struct writer *writer, uint64_t seq)
{
	int err = writer->sorts_filters ? writer_listed_apart(writer, seq) : 0;

	return err ? err : writer_listed_filters(writer, seq);
}

static int take_attachment(struct sink *sink, const struct attachment *attachment)
{
	struct attachment copy = *attachment;
	struct writer *writer = sink->arg;
	int ret = check_room(writer);

	if (ret)
		return ret;
	for (size_t left = attachment->nr_addrs;; left -= ITEM_ADDRS_MAX) {
		copy.nr_addrs = MIN(left, ITEM_ADDRS_MAX);
		code_attachment(&writer->growing[BLOCK_ATTACHMENTS].bytes, NULL, &copy, NULL);
		ret = item_added(writer, BLOCK_ATTACHMENTS);
		if (ret || left <= ITEM_ADDRS_MAX)
			return ret;
		copy.addrs += ITEM_ADDRS_MAX;
		copy.first += ITEM_ADDRS_MAX;
	}
}

int writer_log(struct writer *writer, const struct log_line *line)
{
	struct log_line copy = *line;

	if (writer_full(writer)) {
		writer->info->holds |= STORE_UNSURE_LOG;
		return writer->error;
	}
	code_log_line(&writer->growing[BLOCK_LOG].bytes, NULL, &copy);
	return item_added(writer, BLOCK_LOG);
}

/* Each record that is not of a filter ends a run of lost ones, and a gap for each would be many. */
static int take_gap(struct sink *sink, const struct gap *gap)
{
	struct writer *writer = sink->arg;
	bool waits = gap_is_of_filters(gap) && gap->lost;
	int ret = check_room(writer);

	if (ret)
		return ret;
	writer_advance(writer, gap->missed || gap->lost ? gap_end(gap) : 0, gap->until_ns);
	writer->totals.dirty = true;
	if (waits && writer->skipped.lost) {
		gap_extend(&writer->skipped, gap);
		return 0;
	}
	end_skipped(writer);
	writer->totals.gaps++;
	writer->totals.filter_gaps += gap_is_of_filters(gap);
	if (!waits)
		return put_gap(writer, *gap);
	writer->skipped = *gap;
	return 0;
}

int writer_image(struct writer *writer, const struct image *image, uint64_t ns)
{
	struct image piece = *image;

	if (image->size > UINT64_MAX - image->addr)
		return refuse(writer, "an image beyond the last address");
	for (uint32_t done = 0; done < image->size && !writer->error; done += piece.size) {
		struct block block = empty_block(BLOCK_IMAGE);
		uint64_t source = UNKNOWN;

		piece.addr = image->addr + done;
		piece.size = image->size - done;
		piece.bytes = image->bytes && !writer_full(writer) ? image->bytes + done : NULL;
		if (piece.bytes)
			piece.size = MIN(piece.size, PIECE_SIZE);
		/* No later image may refer to one that can be dropped. */
		if (piece.bytes && writer->output && piece.source != IMAGE_DEATH &&
		    !(piece.filter && writer->sorts_filters))
			source = digest_take(&writer->digest, &piece);
		if (source != UNKNOWN) {
			block.op = (struct span){ source, source };
			piece.bytes = NULL;
		}
		block.seq = (struct span){ piece.seq, piece.seq };
		block.addr = (struct span){ piece.addr, piece.addr + piece.size - 1 };
		if (ns != UNKNOWN)
			block.time = (struct span){ ns, ns };
		block.owner = piece.region;
		block.detail = piece.source;
		block.filters = piece.filter ? GAP_FILTERS : 0;
		put_block(writer, &block, piece.bytes, piece.bytes ? piece.size : 0);
	}
	writer_advance(writer, image->seq, 0);
	return writer->error;
}

static int take_image(struct sink *sink, const struct image *image)
{
	return writer_image(sink->arg, image, UNKNOWN);
}

static int take_table(struct sink *sink, const struct table *table)
{
	struct writer *writer = sink->arg;
	struct bytes *packed = &writer->scratch;

	if (!table_is_sound(table))
		return refuse(writer, "a malformed table");
	for (uint32_t which = 0; which <= KTEXT_TABLE_SITES; which++) {
		struct block block = empty_block(BLOCK_TABLE);
		const void *last = NULL;

		block.seq = (struct span){ table->seq, table->seq };
		block.owner = table->object;
		block.detail = which;
		do {
			pack_table(packed, table, &last, which, PIECE_SIZE);
			if (packed->size && !writer_full(writer))
				put_block(writer, &block, packed->data, packed->size);
		} while (last);
	}
	return writer->error;
}

struct writer *writer_in_memory(struct directory *directory, struct store_info *info)
{
	struct writer *writer = xcalloc(1, sizeof(*writer));

	writer->directory = directory;
	writer->info = info;
	writer->sink = (struct sink){
		.op = take_op,
		.batch = take_batch,
		.region = take_region,
		.image = take_image,
		.table = take_table,
		.gap = take_gap,
		.attachment = take_attachment,
		.packed_op = take_packed_op,
		.packed_batch = take_packed_batch,
		.arg = writer,
	};
	for (int kind = 0; kind < NR_BLOCK_KINDS; kind++)
		begin_block(writer, kind);
	return writer;
}

int writer_flush(struct writer *writer)
{
	end_skipped(writer);
	put_newborn(writer);
	for (int i = 0; i < NR_BLOCK_KINDS; i++)
		save_block(writer, i);
	return writer->error;
}

static int commit(struct writer *writer, enum commit_kind kind)
{
	if (!writer_flush(writer) && writer->output) {
		writer->error = output_commit(writer->output, writer->info, kind);
		writer->committed_size = writer->output->size;
	}
	writer->totals.dirty = kind == COMMIT_VISIBLE;
	return writer->error;
}

static int begin_part(struct writer *writer)
{
	struct store_info *info = writer->info;

	info->state = STORE_RECORDING;
	info->end_seq = info->start_seq;
	info->end_ns = info->start_ns;
	writer->error = output_head(writer->output, info);
	return writer_commit(writer);
}

struct writer *writer_new(struct output *output, const struct store_info *info)
{
	struct writer *writer;

	if (!output)
		return NULL;
	writer = writer_in_memory(NULL, NULL);
	writer->output = output;
	writer->info = &writer->copy;
	writer->copy = *info;
	writer->copy.holds = info->holds ?: STORE_ALL;
	writer->copy.wall = (struct wall_clock){ info->wall.offset_ns };
	for (size_t i = 0; i < info->wall.nr; i++)
		wall_stamp_step(&writer->copy.wall, info->wall.steps[i]);
	if (!begin_part(writer))
		return writer;
	writer_close(writer, STORE_CUT_SHORT);
	return NULL;
}

int writer_publish(struct writer *writer)
{
	if (!writer->error)
		writer->error = output_publish(writer->output);
	return writer->error;
}

/* The old part is called complete only once the new one is there, or it would pass for the end. */
int writer_split(struct writer *writer, struct output *next)
{
	struct output *old = writer->output;
	struct store_info *info = writer->info, ended;

	if (writer_commit(writer) || !next) {
		output_close(next);
		writer->error = writer->error ?: -EIO;
		return writer->error;
	}
	ended = *info;
	ended.state = STORE_COMPLETE;
	ended.wall = (struct wall_clock){};

	writer->output = next;
	info->start_seq = info->end_seq;
	info->start_ns = info->end_ns;
	info->holds |= STORE_UNLISTED;
	wall_forget(&info->wall, info->wall.nr - !!info->wall.nr);
	info->wall.nr_saved = 0;
	lives_drop_ended(&writer->regions);
	writer->error = begin_part(writer);
	if (!writer_publish(writer))
		writer->error = output_sequel(old);
	if (!writer->error)
		writer->error = output_commit(old, &ended, COMMIT_LAST);
	writer->totals.size += old->size;
	output_close(old);
	return writer->error;
}

int writer_roll(struct writer *writer, struct output *next)
{
	digest_clear(&writer->digest);
	return writer_split(writer, next);
}

struct output *writer_output(const struct writer *writer)
{
	return writer->output;
}

struct store_info *writer_info(struct writer *writer)
{
	return writer->info;
}

struct sink *writer_sink(struct writer *writer)
{
	return &writer->sink;
}

void writer_sort_filters(struct writer *writer)
{
	writer->sorts_filters = true;
}

void writer_limit(struct writer *writer, uint64_t size)
{
	writer->limit = size;
}

struct writer_totals writer_totals(const struct writer *writer)
{
	struct writer_totals totals = writer->totals;

	totals.size += writer->output ? writer->output->size : 0;
	return totals;
}

int writer_commit(struct writer *writer)
{
	return commit(writer, COMMIT_DURABLE);
}

int writer_checkpoint(struct writer *writer)
{
	if (writer->output->size - writer->committed_size < CHECKPOINT_SIZE)
		return 0;
	return commit(writer, COMMIT_VISIBLE);
}

int writer_close(struct writer *writer, enum store_state state)
{
	int ret;

	writer->info->state = state;
	ret = commit(writer, COMMIT_LAST);
	output_close(writer->output);
	free(writer->copy.wall.steps);
	for (int kind = 0; kind < NR_BLOCK_KINDS; kind++)
		bytes_free(&writer->growing[kind].bytes);
	bytes_free(&writer->scratch);
	digest_clear(&writer->digest);
	region_set_filter(&writer->regions, NULL, NULL);
	free(writer);
	return ret;
}

void writer_abandon(struct writer *writer)
{
	writer->error = -ECANCELED;
	writer_close(writer, STORE_CUT_SHORT);
}
