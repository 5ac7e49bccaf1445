// SPDX-License-Identifier: GPL-2.0
/* A live history is a recording in memory, made as far as it is asked for. */
#include <errno.h>

#include "base/alloc.h"
#include "base/message.h"
#include "capture/machine.h"
#include "capture/snapshot.h"
#include "store/store_private.h"

struct fetched {
	uint64_t object;
	enum ktext_table which;
	struct span blocks;
};

struct live {
	struct client *client;
	struct writer *writer;
	struct capture capture;
	struct machine machine;
	struct fetched *fetched;
	size_t nr_fetched, fetched_room;
};

static int connect_module(struct store *store, struct module_status *status)
{
	struct client *client = client_open();
	int ret;

	if (!client)
		return -ENODEV;
	store->live = xcalloc(1, sizeof(*store->live));
	store->live->client = client;
	ret = client_status(client, status);
	if (!ret)
		warn_of_coverage(status);
	return ret;
}

/* Ends each fetch, whose result is @ret, and shows what it brought. */
static int finish(struct live *live, int ret)
{
	if (!ret && live->capture.stale)
		ret = capture_regions(&live->capture);
	return ret ? ret : writer_commit(live->writer);
}

/* Goes on from the history's end. */
static int start(struct store *store, const struct module_status *status, unsigned int needs)
{
	struct store_info *info = &store->info;
	struct live *live = store->live;
	const struct region *regions;
	const struct gap *gaps;
	size_t nr;
	int ret;

	info->state = STORE_LIVE;
	live->writer = writer_in_memory(&store->directory, info);
	capture_init(&live->capture, live->client, live->writer, needs, info->end_seq,
		     info->end_ns);
	/* A recording may have ended before it could list the regions after its last gap. */
	ret = store_gaps(store, &gaps, &nr);
	if (!ret && nr)
		live->capture.last_gap = gaps[nr - 1];
	if (!ret)
		ret = store_regions(store, &regions, &nr);
	for (size_t i = 0; !ret && i < nr; i++)
		capture_know(&live->capture, &regions[i]);
	if (!ret)
		ret = capture_regions(&live->capture);
	writer_advance(live->writer, 0, status->time_ns);
	return finish(live, ret);
}

int live_open(struct store *store, unsigned int needs)
{
	struct store_info *info = &store->info;
	struct module_status status;
	int ret = connect_module(store, &status);

	if (ret)
		return ret;
	machine_describe(&store->live->machine, &status, info);
	info->holds = needs;
	info->start_seq = 0;
	info->start_ns = status.load_time_ns;
	info->end_seq = 0;
	info->end_ns = status.load_time_ns;
	return start(store, &status, needs);
}

int store_go_live(struct store *store)
{
	struct module_status status;
	int ret;

	if (store->live)
		return store_refresh(store);
	ret = connect_module(store, &status);
	if (!ret && (status.instance != store->info.instance || status.head < store->info.end_seq))
		ret = msg_fail(
			-EIDRM,
			"the recording is from another boot or another load of ktext: record again");
	if (!ret)
		return start(store, &status, STORE_ALL);
	live_close(store);
	return ret;
}

void live_close(struct store *store)
{
	struct live *live = store->live;

	if (!live)
		return;
	if (live->writer) {
		capture_exit(&live->capture);
		writer_close(live->writer, STORE_LIVE);
	}
	client_close(live->client);
	machine_free(&live->machine);
	free(live->fetched);
	free(live);
	store->live = NULL;
}

int store_refresh(struct store *store)
{
	struct live *live = store->live;
	struct module_status status;
	int ret;

	if (!live)
		return 0;
	/* The module's clock, which no time namespace shifts. */
	ret = client_status(live->client, &status);
	if (!ret)
		ret = capture_drain(&live->capture, status.head);
	if (!ret)
		writer_advance(live->writer, 0, status.time_ns);
	return finish(live, ret);
}

int store_fetch_text(struct store *store, uint64_t addr, uint64_t size)
{
	struct live *live = store->live;

	return live ? finish(live, snapshot_text(&live->capture, addr, size)) : 0;
}

static bool in_file(const struct block_list *list, uint64_t object, enum ktext_table which)
{
	for (size_t i = 0; i < list->nr && list->blocks[i]->id; i++) {
		if (list->blocks[i]->owner == object && list->blocks[i]->detail == which)
			return true;
	}
	return false;
}

int live_table(struct store *store, uint64_t object, enum ktext_table which, struct span *blocks)
{
	const struct block_list *list = &store->directory.lists[BLOCK_TABLE];
	struct live *live = store->live;
	size_t before = list->nr;
	int ret;

	for (size_t i = 0; i < live->nr_fetched; i++) {
		if (live->fetched[i].object == object && live->fetched[i].which == which) {
			*blocks = live->fetched[i].blocks;
			return 0;
		}
	}
	if (which != KTEXT_TABLE_SITES && in_file(list, object, which))
		return 0;

	ret = snapshot_table(&live->capture, object, which);
	/* Older symbols still name init text; older sites would only pass for the present. */
	if (!ret && which == KTEXT_TABLE_SITES)
		*blocks = list->nr > before ? (struct span){ before, list->nr - 1 } : SPAN_EMPTY;
	/* It has gone, so its tables are among the records. */
	if (ret == -ENOENT)
		ret = capture_drain(&live->capture, UNKNOWN);
	ret = finish(live, ret);
	if (ret)
		return ret;
	live->fetched = xgrow(live->fetched, &live->fetched_room, live->nr_fetched + 1,
			      sizeof(*live->fetched));
	live->fetched[live->nr_fetched++] = (struct fetched){ object, which, *blocks };
	return 0;
}
