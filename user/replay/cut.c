// SPDX-License-Identifier: GPL-2.0
/*
 * A cut must say nothing of what lies outside it, and lack nothing that its answers need. So it
 * gets the text at its start from a replay. Its events are written in the order of their
 * positions, as a recorder writes them, which makes each prefix of it a recording too.
 */
#include <errno.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/text.h"
#include "model/table.h"
#include "replay/cut.h"
#include "replay/doubt.h"
#include "replay/key_state.h"

/* Each replay walks the changes, so mappings that are this near each other share one. */
#define REPLAYED_MAX (16U << 20)
/* A smaller mapping may be rewritten in place, which a later snapshot would not show. */
#define SETTLED_MIN (64U << 10)
/* After a gap, the bytes of single sites are known. They are not worth an image each. */
#define IMAGE_MIN 64

/* Steps at one position are taken in this order. */
enum step_type {
	STEP_LISTING,
	STEP_LISTING_APART,
	STEP_REPLAYED_TEXT,
	STEP_IMAGE,
	/* The rest are of the record at that position. */
	STEP_GAP,
	STEP_BIRTH,
	STEP_BIRTH_IMAGE,
	STEP_DEATH,
	STEP_BEGIN,
	STEP_END,
};

struct step {
	uint64_t seq;
	enum step_type type;
	uint64_t which; /* an id, or an index of a gap or an image */
};

struct cut {
	struct replay *replay;
	struct store *store;
	struct span seq, time;
	struct writer *writer;
	struct sink *sink;
	struct key_log keys; /* the operations that the cut leaves out */
	const struct region_set *regions;
	struct span_set objects;

	struct step *steps;
	struct gap *gaps;
	struct store_image *images;
	size_t nr_steps, nr_gaps, nr_images;
	size_t next;
};

static int find_time(struct store *store, const struct when *when, bool is_end, uint64_t *ns)
{
	const struct store_info *info = store_info(store);
	struct when placed = *when;
	struct op op;
	int ret = store_place(store, &placed);

	*ns = when_time(&placed, info->start_ns, info->end_ns, &info->wall);
	if (ret || when->kind != WHEN_OP)
		return ret ? ret : when_check(&placed, info->start_ns, info->end_ns, &info->wall);
	ret = store_op(store, when->value, &op);
	if (ret <= 0)
		return ret ? ret : msg_fail(-ENOENT, NO_SUCH_OP, when->value);
	*ns = !is_end  ? MAX(op.time_ns, 1) - 1 :
	      op.ended ? op.time_ns + op.duration_ns :
			 info->end_ns;
	*ns = MIN(MAX(*ns, info->start_ns), info->end_ns);
	return 0;
}

static int clamp_times(const struct store_info *info, struct span *time)
{
	char start[TEXT_NUMBER_MAX], end[TEXT_NUMBER_MAX];

	text_time(start, info->start_ns);
	text_time(end, info->end_ns);
	if (time->first > time->last)
		return msg_fail(
			-ERANGE,
			"--since is later than --until, in a history that runs from %s to %s",
			start, end);
	if (time->first > info->end_ns || time->last < info->start_ns)
		return msg_fail(-ERANGE, "that is outside the history, which runs from %s to %s",
				start, end);
	if (time->first + PRINTED_NS <= info->start_ns || time->last >= info->end_ns + PRINTED_NS)
		msg_warn("that reaches outside the history, which runs from %s to %s", start, end);
	time->first = MAX(time->first, info->start_ns);
	time->last = MIN(time->last, info->end_ns);
	return 0;
}

static bool is_inside(const struct gap *gap, uint64_t seq, uint64_t ns)
{
	return (gap->first_seq < seq && seq < gap_end(gap)) ||
	       (!gap->missed && gap->since_ns < ns && ns < gap->until_ns);
}

/* The cut would show old bytes at its end for the sites that were done by then. */
static int take_in_run(const struct batch *run, void *arg)
{
	struct stretch *stretch = arg;

	stretch->seq.last = run->seq + 1;
	stretch->time.last = run->time_ns;
	return 0;
}

int stretch_find(struct replay *replay, const struct when *since, const struct when *until,
		 struct stretch *stretch)
{
	struct store *store = replay->store;
	const struct store_info *info = store_info(store);
	struct span *seq = &stretch->seq, *time = &stretch->time;
	int ret = find_time(store, since, false, &time->first);

	if (!ret)
		ret = find_time(store, until, true, &time->last);
	if (!ret)
		ret = clamp_times(info, time);
	seq->first = info->start_seq;
	if (!ret && time->first > info->start_ns)
		ret = store_seq_at(store, time->first, &seq->first);
	if (ret >= 0)
		ret = store_seq_at(store, time->last, &seq->last);
	if (ret >= 0)
		ret = store_run_at(store, seq->last, time->last, take_in_run, stretch);
	for (size_t i = 0; ret >= 0 && i < replay->nr_gaps; i++) {
		const struct gap *gap = &replay->gaps[i];

		if (is_inside(gap, seq->first, time->first)) {
			seq->first = MAX(gap->first_seq, info->start_seq);
			time->first = MAX(MIN(gap->since_ns, time->first), info->start_ns);
		}
		if (is_inside(gap, seq->last, time->last)) {
			seq->last = MIN(gap_end(gap), info->end_seq);
			time->last = MIN(MAX(gap->until_ns, time->last), info->end_ns);
		}
	}
	return MIN(ret, 0);
}

static void add_step(struct cut *cut, uint64_t seq, enum step_type type, uint64_t which)
{
	*array_push(cut->steps, cut->nr_steps) = (struct step){ seq, type, which };
}

/* The position in the cut for a record that belongs to it by its time. */
static uint64_t clamp_record(const struct cut *cut, uint64_t seq)
{
	return MIN(MAX(seq, cut->seq.first), MAX(cut->seq.last, 1) - 1);
}

static int plan_op(const struct op *op, void *arg)
{
	struct cut *cut = arg;
	bool is_later = op->time_ns > cut->time.last;
	bool was_over = op->ended && cut->time.first > store_info(cut->store)->start_ns &&
			op->time_ns + op->duration_ns < cut->time.first;

	if (is_later || was_over || op->last_seq < cut->seq.first) {
		key_log_note(&cut->keys, op, is_later);
		return 0;
	}
	add_step(cut, clamp_record(cut, op->first_seq), STEP_BEGIN, op->id);
	if (op->ended && op->time_ns + op->duration_ns <= cut->time.last)
		add_step(cut, clamp_record(cut, op->last_seq), STEP_END, op->id);
	return 0;
}

static bool ends_early(const struct cut *cut)
{
	return cut->seq.last < cut->replay->end || cut->time.last < store_info(cut->store)->end_ns;
}

static int plan_image(const struct store_image *found, void *arg)
{
	bool birth = found->image.source == IMAGE_BIRTH;
	uint64_t seq = found->image.seq - birth;
	struct cut *cut = arg;

	/* The last position may outlast the cut, and a later snapshot may show a later stray write. */
	if (found->ns != UNKNOWN && found->ns > cut->time.last && ends_early(cut))
		return 0;
	if (span_has(cut->seq, seq) &&
	    (seq < cut->seq.last || found->image.source == IMAGE_SNAPSHOT)) {
		add_step(cut, seq, birth ? STEP_BIRTH_IMAGE : STEP_IMAGE, cut->nr_images);
		*array_push(cut->images, cut->nr_images) = *found;
	}
	return 0;
}

/* A gap that hides changes is never cut in two, but any other may be. */
static void plan_gaps(struct cut *cut)
{
	const struct question times = { cut->time, SPAN_ALL, SPAN_ALL, ASKS_ALL };
	size_t nr;

	for (const struct gap *gap = store_gaps(cut->store, &nr); nr--; gap++) {
		struct gap copy = *gap;
		bool within = gap->first_seq >= cut->seq.first &&
			      (gap_end(gap) <= cut->seq.last || cut->seq.last == cut->replay->end);

		if (!within && (gap_hides_changes(gap) || !gap_touches(gap, times)))
			continue;
		if (!within) {
			copy.first_seq = clamp_record(cut, gap->first_seq);
			copy.until_ns = MIN(gap->until_ns, cut->time.last);
			if (!gap->missed)
				copy.lost = MIN(MAX(gap_end(gap), copy.first_seq), cut->seq.last) -
					    copy.first_seq;
		}
		add_step(cut, copy.first_seq, STEP_GAP, cut->nr_gaps);
		*array_push(cut->gaps, cut->nr_gaps) = copy;
	}
}

static int put_region(struct cut *cut, const struct region *region, bool dead)
{
	struct region copy = *region;

	if (copy.born_seq < cut->seq.first)
		copy.born_seq = copy.born_op = UNKNOWN;
	if (!dead)
		copy.died_seq = copy.died_ns = copy.died_op = UNKNOWN;
	return cut->sink->region(cut->sink, &copy);
}

/* Those that were there at the start are written at once. */
static int plan_regions(struct cut *cut)
{
	const struct replay *replay = cut->replay;
	const struct region *region;
	int err = 0;

	for_each_region(region, cut->regions) {
		uint64_t birth = replay_birth(replay, region);

		if (region->died_seq < cut->seq.first ||
		    (birth != UNKNOWN && birth >= cut->seq.last))
			continue;
		if (birth != UNKNOWN && birth >= cut->seq.first)
			add_step(cut, birth, STEP_BIRTH, region->id);
		else if (!err)
			err = put_region(cut, region, false);
		if (region->died_seq < cut->seq.last)
			add_step(cut, region->died_seq, STEP_DEATH, region->id);
		if (region->object)
			span_set_add(&cut->objects,
				     (struct span){ region->object, region->object });
	}
	span_set_merge(&cut->objects);
	return err;
}

static bool is_listed(const struct cut *cut, uint64_t seq, enum spared spares)
{
	struct question listing = { SPAN_ALL, { seq, seq }, SPAN_ALL, ASKS_LISTING };

	listing.spares = spares;
	return replay_owner_certain(cut->replay, NULL, seq) ||
	       (cut->replay->first_missed >= cut->seq.first &&
		!doubt_of(cut->replay, listing).is_gap);
}

static void plan_listing(struct cut *cut, uint64_t seq)
{
	if (is_listed(cut, seq, SPARES_NOTHING))
		add_step(cut, seq, STEP_LISTING, 0);
	else if (is_listed(cut, seq, SPARES_PROGRAMS))
		add_step(cut, seq, STEP_LISTING_APART, 0);
}

/* Each run of records between gaps is said to be listed if the history is sure of its regions. */
static void plan_runs(struct cut *cut)
{
	struct replay *replay = cut->replay;
	size_t nr;
	const struct gap *gaps = replay_gaps(replay, cut->seq.first, cut->seq.last, &nr);

	for (size_t i = 0; i <= nr; i++) {
		uint64_t seq = i ? MIN(gap_end(&gaps[i - 1]), cut->seq.last) : cut->seq.first;

		plan_listing(cut, seq);
		if ((!i && seq > store_info(cut->store)->start_seq) ||
		    (i == nr && ends_early(cut) && (i || seq == store_info(cut->store)->start_seq)))
			add_step(cut, seq, STEP_REPLAYED_TEXT, 0);
	}
	gaps = replay_filter_gaps(replay, cut->seq.first, cut->seq.last, &nr);
	for (size_t i = 0; i < nr && gap_end(&gaps[i]) <= cut->seq.last; i++)
		plan_listing(cut, gap_end(&gaps[i]));
}

static int put_known(struct cut *cut, uint64_t seq, struct span addr)
{
	struct excerpt text;
	int err;

	excerpt_init(&text, addr.first, addr.last - addr.first + 1, false);
	text.ns = MAX(cut->time.first, 1);
	err = replay_text(cut->replay, seq, &text);
	for (size_t at = 0, size; !err && at < text.size; at += size + 1) {
		size = text_known(&text, at, text.size);
		if (size >= IMAGE_MIN)
			err = writer_image(cut->writer,
					   &(struct image){ IMAGE_SNAPSHOT, seq, 0, text.addr + at,
							    size, text.bytes + at },
					   cut->time.first);
	}
	excerpt_free(&text);
	return err;
}

/* The mappings at @seq whose text no snapshot in the cut gives. */
static struct span_set unseen_text(const struct cut *cut, uint64_t seq)
{
	struct span_set seen = {}, unseen = {};
	const struct region *region;

	for (size_t i = 0; i < cut->nr_images; i++) {
		const struct image *image = &cut->images[i].image;

		if (image->source == IMAGE_SNAPSHOT && !cut->images[i].lost &&
		    !replay_gap_between(cut->replay, seq, image->seq))
			span_set_add(&seen,
				     (struct span){ image->addr, image->addr + image->size - 1 });
	}
	span_set_merge(&seen);
	for_each_region(region, &cut->replay->map->regions) {
		struct span addr = SPAN_ALL;

		if (region_lives_at(region, seq) &&
		    span_clip(&addr, region->map_addr, region->map_size) &&
		    (region->map_size < SETTLED_MIN || region->died_seq < cut->seq.last ||
		     !span_set_covers(&seen, addr)))
			span_set_add(&unseen, addr);
	}
	span_set_merge(&unseen);
	free(seen.items);
	return unseen;
}

static int put_replayed_text(struct cut *cut, uint64_t seq)
{
	struct span_set unseen = unseen_text(cut, seq);
	int err = 0;

	for (size_t i = 0; !err && i < unseen.nr;) {
		struct span addr = unseen.items[i];

		if (addr.last - addr.first >= REPLAYED_MAX) {
			addr.last = addr.first + REPLAYED_MAX - 1;
			unseen.items[i].first = addr.last + 1;
		}
		for (; i < unseen.nr && unseen.items[i].last - addr.first < REPLAYED_MAX; i++)
			addr.last = unseen.items[i].last;
		err = put_known(cut, seq, addr);
		if (!err)
			err = writer_checkpoint(cut->writer);
	}
	free(unseen.items);
	return err;
}

static int put_image(struct cut *cut, const struct store_image *found)
{
	struct image image = found->image;
	uint8_t *bytes = found->lost ? NULL : xmalloc(image.size);
	int err = bytes ? store_image_read(cut->store, found->handle, image.addr, image.size,
					   bytes) :
			  0;

	image.bytes = bytes;
	if (!err)
		err = writer_image(cut->writer, &image, found->ns);
	free(bytes);
	return err;
}

static int put_op(struct cut *cut, const struct step *step)
{
	struct op op;
	int ret = store_op(cut->store, step->which, &op);

	if (ret <= 0)
		return ret;
	op.first_seq = clamp_record(cut, op.first_seq);
	op.last_seq = step->seq;
	if (step->type == STEP_BEGIN) {
		op.ended = op.counts_flushes = false;
		op.duration_ns = op.cross_calls = op.sites = op.sync_rounds = op.nr_cpus = 0;
	}
	return cut->sink->op(cut->sink, &op);
}

static int take_step(struct cut *cut, const struct step *step)
{
	switch (step->type) {
	case STEP_LISTING:
		return writer_listed(cut->writer, step->seq);
	case STEP_LISTING_APART:
		return writer_listed_apart(cut->writer, step->seq);
	case STEP_REPLAYED_TEXT:
		return put_replayed_text(cut, step->seq);
	case STEP_IMAGE:
	case STEP_BIRTH_IMAGE:
		return put_image(cut, &cut->images[step->which]);
	case STEP_GAP:
		return cut->sink->gap(cut->sink, &cut->gaps[step->which]);
	case STEP_BIRTH:
	case STEP_DEATH:
		return put_region(cut, region_set_find(cut->regions, step->which),
				  step->type == STEP_DEATH);
	default:
		return put_op(cut, step);
	}
}

/* A commit must not claim a position of which something is still to come. */
static int checkpoint_before(struct cut *cut, uint64_t seq)
{
	return writer_info(cut->writer)->end_seq <= seq ? writer_checkpoint(cut->writer) : 0;
}

static int take_steps(struct cut *cut, uint64_t seq)
{
	int err = 0;

	for (; !err && cut->next < cut->nr_steps && cut->steps[cut->next].seq <= seq; cut->next++) {
		err = checkpoint_before(cut, cut->steps[cut->next].seq);
		if (!err)
			err = take_step(cut, &cut->steps[cut->next]);
	}
	return err;
}

static int put_batch(const struct batch *batch, void *arg)
{
	struct cut *cut = arg;
	int err = take_steps(cut, batch->seq);

	if (!err)
		err = checkpoint_before(cut, batch->seq);
	return err ? err : cut->sink->batch(cut->sink, batch);
}

static int put_attachments(struct cut *cut, const struct attachment_set *set)
{
	bool whole = cut->time.first == store_info(cut->store)->start_ns;
	int err = 0;

	for (size_t i = 0; !err && i < set->nr; i++) {
		struct attachment copy = *set->items[i];

		if ((!whole && copy.until_ns <= cut->time.first) ||
		    (copy.since_ns != UNKNOWN && copy.since_ns > cut->time.last))
			continue;
		if (copy.until_ns > cut->time.last) {
			copy.until_ns = UNKNOWN;
			copy.flags &= ~KTEXT_ATTACHED_WENT_UNSEEN;
		}
		copy.settled_ns = copy.settled_ns > cut->time.last ? UNKNOWN : copy.settled_ns;
		copy.leaving_ns = copy.leaving_ns > cut->time.last ? 0 : copy.leaving_ns;
		copy.listed = false;
		err = cut->sink->attachment(cut->sink, &copy);
	}
	return err;
}

/* A dump's log has reports from before its history, and its last may seem to be from after it. */
static int put_log_line(const struct log_line *line, void *arg)
{
	struct cut *cut = arg;
	struct when when = { WHEN_LOG, line->ns };
	int err = store_place(cut->store, &when);

	if (err ||
	    (cut->time.first > store_info(cut->store)->start_ns &&
	     when.value + when.blur_ns < cut->time.first) ||
	    (ends_early(cut) && when.value > cut->time.last + when.blur_ns))
		return err;
	return writer_log(cut->writer, line);
}

struct table_copy {
	struct cut *cut;
	enum ktext_table which;
	bool later; /* the pieces to copy are those that were read after the cut */
};

/* A table that was read outside the cut moves to its nearer end, with what was done in between. */
static void move_sites(const struct cut *cut, const struct table *moved, uint64_t read_at)
{
	struct ktext_site *site = NULL;

	while ((site = (void *)table_next(moved, site))) {
		uint8_t *flags = &site->entry.flags;
		struct key_state state;

		if (site->entry.type < KTEXT_ENTRY_JUMP)
			continue;
		state = key_log_state(&cut->keys, site->key, *flags, read_at);
		*flags &= ~SITE_UNSURE;
		if (site->entry.type != KTEXT_ENTRY_JUMP)
			state.unsure |= state.retargeted;
		else if (state.enabled != site_is_enabled(*flags))
			*flags ^= SITE_FLIPPED;
		*flags |= state.unsure ? SITE_UNSURE : 0;
	}
}

static int put_piece(const struct table *piece, void *arg)
{
	const struct table_copy *copy = arg;
	struct cut *cut = copy->cut;
	struct table moved = *piece;
	int err;

	if (copy->which == KTEXT_TABLE_SITES && (piece->seq > cut->seq.last) != copy->later)
		return 0;
	moved.entries = xmemdup(piece->entries, piece->size);
	moved.seq = MIN(MAX(piece->seq, cut->seq.first), cut->seq.last);
	/* An operation that changed no code may be left out, though its records come after the start. */
	if (copy->which == KTEXT_TABLE_SITES && (copy->later || piece->seq <= cut->seq.first))
		move_sites(cut, &moved, piece->seq);
	err = cut->sink->table(cut->sink, &moved);
	free((void *)moved.entries);
	return err;
}

/* Of two pieces with one site the second counts, so those from after the cut go first. */
static int put_tables(struct cut *cut, uint64_t object)
{
	struct table_copy copies[] = {
		{ cut, KTEXT_TABLE_LAYOUT },
		{ cut, KTEXT_TABLE_SYMBOLS },
		{ cut, KTEXT_TABLE_SITES, true },
		{ cut, KTEXT_TABLE_SITES },
	};
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(copies); i++)
		err = store_tables(cut->store, object, copies[i].which, put_piece, &copies[i]);
	return err ? err : writer_checkpoint(cut->writer);
}

static int compare_steps(const void *a, const void *b)
{
	const struct step *x = a, *y = b;

	if (x->seq != y->seq)
		return compare_u64(x->seq, y->seq);
	return compare_u64(x->type, y->type) ?: compare_u64(x->which, y->which);
}

static int put_all(struct cut *cut, const struct attachment_set *attachments)
{
	struct store_filter records = STORE_FILTER_ALL;
	int err = put_attachments(cut, attachments);

	if (!err)
		err = store_log(cut->store, &(struct log_place){}, put_log_line, cut);
	if (!err)
		err = plan_regions(cut);
	if (!err)
		err = store_ops(cut->store, &STORE_FILTER_ALL, plan_op, cut);
	if (!err)
		err = store_images(cut->store, &STORE_FILTER_ALL, plan_image, cut);
	plan_gaps(cut);
	plan_runs(cut);
	array_sort(cut->steps, cut->nr_steps, compare_steps);
	for (size_t i = 0; i < cut->objects.nr; i++)
		for (uint64_t id = cut->objects.items[i].first;
		     !err && span_has(cut->objects.items[i], id); id++)
			err = put_tables(cut, id);

	records.seq = (struct span){ cut->seq.first, cut->seq.last - 1 };
	if (!err && cut->seq.first < cut->seq.last)
		err = store_batches(cut->store, &records, put_batch, cut);
	if (!err)
		err = take_steps(cut, UNKNOWN);
	writer_advance(cut->writer, cut->seq.last, cut->time.last);
	return err ? err : writer_commit(cut->writer);
}

/* A live history has no text or tables until it is asked, and must not move on afterwards. */
static int fetch_all(struct replay *replay)
{
	const struct region *region;
	int err = replay_fetch(replay, 0, UINT64_MAX);

	for_each_region(region, &replay->map->regions)
		for (int which = 0; !err && region->object && which <= KTEXT_TABLE_SITES; which++)
			err = store_tables(replay->store, region->object, which, NULL, NULL);
	return err ? err : replay_update(replay);
}

static struct store_info cut_info(const struct cut *cut, const struct attachment_set *attachments)
{
	const struct moment end = { cut->seq.last, cut->time.last };
	struct store_info info = *store_info(cut->store);

	if (attachments_are_unsure(&info))
		info.holds |= STORE_UNSURE_ATTACHMENTS;
	for (size_t i = 0; i < attachments->nr; i++)
		if (attachment_may_cross(cut->replay, attachments->items[i], &end))
			info.holds |= STORE_UNSURE_ATTACHMENTS;
	info.holds |= STORE_UNLISTED;
	if (cut->time.first > info.start_ns)
		info.holds &= ~STORE_EARLIER;
	info.blind &= info.sighted_ns <= cut->time.last;
	if (cut->time.last < info.end_ns || info.state == STORE_RECORDING ||
	    info.state == STORE_LIVE)
		info.state = STORE_COMPLETE;
	info.start_seq = cut->seq.first;
	info.start_ns = cut->time.first;
	return info;
}

int cut_write(struct replay *replay, struct stretch stretch, struct output *output,
	      struct writer_totals *totals)
{
	struct cut cut = { replay, replay->store, stretch.seq, stretch.time };
	const struct attachment_set *attachments = NULL;
	struct store_info info;
	int err;

	if (output && !(store_feed(cut.store) && fetch_all(replay)))
		cut.regions = store_regions(cut.store);
	if (cut.regions)
		attachments = store_attachments(cut.store);
	if (!attachments) {
		output_close(output);
		return -EIO;
	}
	info = cut_info(&cut, attachments);
	cut.writer = writer_new(output, &info);
	if (!cut.writer)
		return -EIO;
	cut.sink = writer_sink(cut.writer);
	key_log_init(&cut.keys, cut.store, cut.seq);

	err = put_all(&cut, attachments);
	if (!err)
		err = replay->map->error;
	if (!err)
		err = writer_publish(cut.writer);
	*totals = writer_totals(cut.writer);
	key_log_free(&cut.keys);
	free(cut.objects.items);
	free(cut.steps);
	free(cut.gaps);
	free(cut.images);
	if (!err)
		return writer_close(cut.writer, info.state);
	writer_abandon(cut.writer);
	return err;
}
