// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel tells perf of a change while the site holds a breakpoint, so that no CPU runs the old
 * code after that time or the new code before it. ktext has only the time at which the change
 * began. So perf's own pokes are better, and must not be repeated.
 *
 * A poke comes after the start of its change, and before the next change of those bytes. The
 * history is therefore walked backwards, and each change takes the last poke that is still free.
 */
#include "base/alloc.h"
#include "export/missing_pokes.h"
#include "export/pokes.h"

struct search {
	struct missing_pokes *missing;
	struct profile *profile;
};

static int compare_own(const void *left, const void *right)
{
	const struct perf_poke *a = left, *b = right;

	return a->addr != b->addr ? compare_u64(a->addr, b->addr) : compare_u64(a->time, b->time);
}

/* Takes a poke that starts @lead bytes before @change, and is from time @since on. */
static bool take_own(struct profile *profile, const struct change *change, size_t lead,
		     uint64_t since)
{
	struct perf_poke key = { since, change->addr - lead }, *found = NULL, *poke;
	size_t at = bisect(i, profile->nr_pokes, compare_own(&profile->pokes[i], &key) < 0);
	uint8_t bits = ((1U << MIN(change->len, SITE_FORM_MAX)) - 1) << lead;

	for (; at < profile->nr_pokes; at++) {
		poke = &profile->pokes[at];
		if (poke->addr != key.addr || (poke->taken & bits))
			break;
		if (poke->len >= lead + change->len &&
		    !memcmp(profile->poke_bytes.data + poke->bytes + lead, change->new,
			    change->len))
			found = poke;
	}
	if (found)
		found->taken |= bits;
	return found;
}

/* A kprobe's jump is undone in two writes, of which perf makes one poke. */
static bool perf_has(struct profile *profile, const struct change *change, uint64_t ns)
{
	uint64_t since = profile_time(profile, ns);

	since -= MIN(since, clock_blur(0));
	for (size_t lead = 0; lead < SITE_FORM_MAX; lead++)
		if (take_own(profile, change, lead, since))
			return true;
	return false;
}

/* The piece of @region, unless its file shows record @seq already. */
static const struct profiled *piece_before(const struct search *search, const struct region *region,
					   uint64_t seq)
{
	const struct profiled *piece = region ? profile_piece_of(search->profile, region) : NULL;

	return piece && piece->is_placed && piece->seq <= seq ? piece : NULL;
}

static void add(struct search *search, const struct profiled *piece, uint64_t ns,
		struct missing_poke poke, const uint8_t *old, const uint8_t *new)
{
	struct missing_pokes *missing = search->missing;

	poke.time = MAX(profile_time(search->profile, ns), piece->life.born_ns + 1);
	poke.bytes = missing->bytes.size;
	poke.has_old = old;
	put_raw(&missing->bytes, new, poke.len);
	if (old)
		put_raw(&missing->bytes, old, poke.len);
	*array_push(missing->items, missing->nr) = poke;
}

static int take_batch(const struct batch *batch, void *arg)
{
	struct search *search = arg;

	for (size_t i = batch->nr; i--;) {
		struct change rest = batch->changes[i], part;

		if (perf_has(search->profile, &rest, batch->time_ns - batch->spread_ns))
			continue;
		while (rest.len) {
			const struct profiled *piece =
				piece_before(search,
					     poke_cut(search->profile->exporter, batch->seq, &rest,
						      &part),
					     batch->seq);

			if (piece)
				add(search, piece, batch->time_ns,
				    (struct missing_poke){ 0, batch->seq, i, part.addr, part.len },
				    part.old, part.new);
		}
	}
	return 0;
}

static int take_image(const struct store_image *found, void *arg)
{
	struct search *search = arg;
	const struct exporter *exporter = search->profile->exporter;
	struct missing_poke poke = { .seq = found->image.seq - 1 };
	const struct profiled *piece;
	struct span addr;
	uint8_t *bytes;
	uint64_t ns;
	int err;

	piece = piece_before(search, poke_of_image(exporter, &found->image, &addr), poke.seq);
	if (!piece || found->lost)
		return 0;
	poke.addr = addr.first;
	poke.len = addr.last - addr.first + 1;
	bytes = xmalloc(poke.len);
	err = store_time_at(exporter->store, found->image.seq, &ns);
	if (!err)
		err = store_image_read(exporter->store, found->handle, poke.addr, poke.len, bytes);
	if (!err)
		add(search, piece, ns, poke, NULL, bytes);
	free(bytes);
	return err;
}

static int add_vmlinux(struct search *search)
{
	const struct profiled *piece = search->profile->pieces;
	struct excerpt text;
	int err;

	excerpt_init(&text, piece->region->addr, piece->region->size, false);
	err = replay_fetch_text(search->profile->exporter->replay, piece->seq, &text);
	for (size_t at = 0, len; !err && at < text.size; at += MAX(len, 1)) {
		len = text_known(&text, at, text.size - at);
		if (len)
			add(search, piece, 0,
			    (struct missing_poke){ .addr = text.addr + at, .len = len }, NULL,
			    text.bytes + at);
	}
	excerpt_free(&text);
	return err;
}

static int compare_missing(const void *left, const void *right)
{
	const struct missing_poke *a = left, *b = right;

	if (a->time != b->time)
		return compare_u64(a->time, b->time);
	return a->seq != b->seq ? compare_u64(a->seq, b->seq) : compare_u64(a->order, b->order);
}

int missing_pokes_find(struct missing_pokes *pokes, struct profile *profile, bool all_of_vmlinux)
{
	struct store *store = profile->exporter->store;
	struct store_filter filter = STORE_FILTER_ALL;
	struct search search = { pokes, profile };
	int err;

	array_sort(profile->pokes, profile->nr_pokes, compare_own);
	filter.seq.first = profile->pieces->seq;
	err = store_seq_at(store, profile_history_time(profile, profile->time.last),
			   &filter.seq.last);
	if (err >= 0)
		err = all_of_vmlinux ? add_vmlinux(&search) : 0;
	if (!err)
		err = store_images(store, &filter, take_image, &search);
	filter.backwards = true;
	if (!err)
		err = store_batches(store, &filter, take_batch, &search);
	array_sort(pokes->items, pokes->nr, compare_missing);
	return err;
}
