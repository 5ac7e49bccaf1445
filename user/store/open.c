// SPDX-License-Identifier: GPL-2.0
/* Opens and closes a store, and connects it to the feed that makes it live. */
#include "base/alloc.h"
#include "base/text.h"
#include "store/store_private.h"

struct store *store_new(const struct store_info *info)
{
	return xmemdup(&(struct store){ .info = *info }, sizeof(struct store));
}

struct store *store_open_fd(int fd, const char *path)
{
	struct store *store = xcalloc(1, sizeof(*store));

	store->directory.file = file_open(fd, path, &store->info, &store->directory);
	if (!store->directory.file || lifetimes_load(store, BLOCK_GAPS)) {
		store_close(store);
		return NULL;
	}
	return store;
}

struct store *store_open_file(const char *path)
{
	return store_open_fd(-1, path);
}

void store_close(struct store *store)
{
	if (!store)
		return;
	if (store->feed) {
		writer_close(store->writer, STORE_LIVE);
		store->feed->close(store->feed);
	}
	region_set_filter(&store->lifetimes.regions, NULL, NULL);
	for (int kind = 0; kind < NR_LISTINGS; kind++)
		free(store->lifetimes.listings[kind].seqs);
	free(store->lifetimes.gaps);
	free(store->lifetimes.marks);
	free(store->lifetimes.markers);
	free(store->lifetimes.news);
	attachments_free(store);
	directory_clear(&store->directory);
	file_close(store->directory.file);
	arrays_free(&store->op_arrays);
	free(store->fetched);
	text_drop_wall_clock(&store->info.wall);
	free(store->info.wall.steps);
	free(store);
}

struct writer *store_attach(struct store *store, struct store_feed *feed)
{
	store->info.state = STORE_LIVE;
	store->feed = feed;
	store->writer = writer_in_memory(&store->directory, &store->info);
	return store->writer;
}

struct store_feed *store_feed(const struct store *store)
{
	return store->feed;
}

uint64_t store_filter_size(const struct store *store)
{
	return store->directory.filter_size;
}

const struct store_info *store_info(const struct store *store)
{
	return &store->info;
}
