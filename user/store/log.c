// SPDX-License-Identifier: GPL-2.0
/* Walks the lines that a history has of the kernel's log. */
#include "store/store_private.h"

struct log_walk {
	struct log_place *place;
	store_log_fn fn;
	void *arg;
	int ret;
};

/* A recorder that is started again repeats the last few lines. */
static void read_line(struct block *block, struct cursor *in, void *arg)
{
	struct log_walk *walk = arg;
	struct log_line line = {};

	code_log_line(NULL, in, &line);
	if (in->bad || walk->ret || line.number < walk->place->number)
		return;
	walk->place->number = line.number + 1;
	walk->ret = walk->fn(&line, walk->arg);
}

int store_log(struct store *store, struct log_place *place, store_log_fn fn, void *arg)
{
	const struct block_list *list = &store->directory.lists[BLOCK_LOG];
	struct log_walk walk = { place, fn, arg };
	int err = 0;

	while (!err && !walk.ret && place->block < list->nr)
		err = block_read(&store->directory, list->blocks[place->block++], read_line, &walk);
	return err ? err : walk.ret;
}
