// SPDX-License-Identifier: GPL-2.0
#include "base/alloc.h"
#include "base/message.h"
#include "base/text.h"
#include "store/file.h"
#include "store/store_private.h"

struct store *store_open(const char *path, unsigned int needs)
{
	struct store *store = xcalloc(1, sizeof(*store));

	if (path)
		store->directory.file = file_open(path, &store->info, &store->directory);
	if (path ? !store->directory.file : live_open(store, needs)) {
		store_close(store);
		return NULL;
	}
	if (path)
		coverage_warn(&store->info, path);
	return store;
}

void store_close(struct store *store)
{
	if (!store)
		return;
	live_close(store);
	lifetimes_free(store);
	directory_clear(&store->directory);
	file_close(store->directory.file);
	arrays_free(&store->op_arrays);
	free(store);
}

const struct store_info *store_info(const struct store *store)
{
	return &store->info;
}
