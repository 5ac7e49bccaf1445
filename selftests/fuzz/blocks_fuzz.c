// SPDX-License-Identifier: GPL-2.0
/*
 * A recording's info, directory and blocks, as they are inside its chunks,
 * and the replay of whatever they hold. The input is pieces that each follow their
 * size: the info, and then each block after its entry.
 */
#include "fuzz.h"
#include "replay/replay.h"
#include "store/store_private.h"
#include "symbols/location.h"

/* Keeps a run short when the input repeats a large batch many times. */
#define MAX_VISITS 64

struct visit {
	struct store *store;
	struct replay *replay;
	int left;
};

static struct cursor get_piece(struct cursor *in)
{
	uint64_t size = get_number(in);
	const uint8_t *piece = get_raw(in, size);

	return in->bad ? *in : CURSOR(piece, size);
}

static void add_blocks(struct directory *directory, struct cursor *in)
{
	while (in->at < in->end) {
		struct cursor entry = get_piece(in), data = get_piece(in);
		struct block block = {};

		code_entry(NULL, &entry, &block);
		block.size = data.end - data.at;
		if (entry.bad || block.kind >= NR_BLOCK_KINDS ||
		    !directory_accepts(directory, &block))
			continue;
		block.data = block.size ? xmemdup(data.at, block.size) : NULL;
		directory_add(directory, &block);
	}
}

static int replay_at(struct visit *visit, uint64_t addr, uint64_t seq)
{
	char name[LOCATION_TEXT_MAX];
	struct location location;
	struct excerpt text;
	uint64_t ns;

	if (!store_time_at(visit->store, seq, &ns))
		store_seq_at(visit->store, ns, &ns);
	if (visit->replay) {
		excerpt_init(&text, addr, 32, true);
		replay_text(visit->replay, seq, &text);
		excerpt_free(&text);
		location_find(visit->replay->map, addr, seq, &location);
		touch_string(location_text(&location, name));
	}
	return --visit->left < 0;
}

static int visit_op(const struct op *op, void *arg)
{
	struct op again;

	touch_op(op);
	if (store_op(((struct visit *)arg)->store, op->id, &again) > 0)
		touch_op(&again);
	return 0;
}

static int visit_batch(const struct batch *batch, void *arg)
{
	touch_batch(batch);
	return replay_at(arg, batch->changes->addr, batch->seq);
}

static int visit_image(const struct store_image *image, void *arg)
{
	return replay_at(arg, image->image.addr + image->image.size - 1, image->image.seq / 2);
}

static int visit_table(const struct table *table, void *arg)
{
	touch(table->entries, table->size);
	return 0;
}

static void read_all(struct store *store)
{
	struct visit visit = { store, NULL, MAX_VISITS };
	const struct attachment_set *set = store_attachments(store);
	struct store_filter filter = STORE_FILTER_ALL;

	for (size_t i = 0; set && i < set->nr; i++)
		touch_attachment(set->items[i]);
	/* A replay that fails to open would close the store. */
	if (arch_named(store->info.arch) && !lifetimes_load(store, BLOCK_GAPS) &&
	    store_regions(store))
		visit.replay = replay_open(store, WINDOW_ALL);
	store_ops(store, &filter, visit_op, &visit);
	store_images(store, &filter, visit_image, &visit);
	filter.backwards = true;
	store_ops(store, &filter, visit_op, &visit);
	store_batches(store, &filter, visit_batch, &visit);
	for (int which = 0; which <= KTEXT_TABLE_SITES; which++)
		store_tables(store, KTEXT_OBJECT_VMLINUX, which, visit_table, NULL);
	if (visit.replay)
		replay_close(visit.replay);
	else
		store_close(store);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct store *store = xcalloc(1, sizeof(*store));
	struct cursor in = CURSOR(data, size), info = get_piece(&in);
	struct arrays arrays = {};

	code_info(NULL, &info, &store->info, &arrays);
	if (!info.bad) {
		add_blocks(&store->directory, &in);
		read_all(store);
	} else {
		store_close(store);
	}
	arrays_free(&arrays);
	return 0;
}
