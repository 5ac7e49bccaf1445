// SPDX-License-Identifier: GPL-2.0
#include "base/alloc.h"
#include "base/message.h"
#include "base/text.h"
#include "store/file.h"
#include "store/store_private.h"

static void warn_of_limits(const char *path, const struct store_info *info)
{
	char end[TEXT_NUMBER_MAX];

	text_time(end, info->end_ns);
	if (info->state == STORE_CUT_SHORT)
		msg_warn("%s was cut short at %s: its recorder was killed or could not write", path,
			 end);
	else if (info->state == STORE_SIZE_LIMIT)
		msg_warn("%s was cut short at %s by its size limit", path, end);
	else if (info->state == STORE_UNLOADED)
		msg_warn("%s was cut short at %s by the unloading of the module", path, end);

	if (info->blind)
		msg_warn("%s lacks changes: ftrace had shut itself down", path);
	for (size_t i = 0; i < info->nr_hooks; i++) {
		if (!info->hooks[i].active)
			msg_warn("%s was recorded without the hook on %s (%s)", path,
				 info->hooks[i].name, info->hooks[i].purpose);
	}
}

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
		warn_of_limits(path, &store->info);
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
