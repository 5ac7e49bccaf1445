/* SPDX-License-Identifier: GPL-2.0 */
/* The operations of a history that a filter picks. Errors are as in store.h. */
#ifndef KTEXT_SELECT_STORED_H
#define KTEXT_SELECT_STORED_H

#include "replay/replay.h"
#include "select/filter.h"

struct selection {
	struct filter *filter;
	struct store *store;
	/* NULL unless the caller or the filter needs STORE_TABLES. */
	struct replay *replay;
	struct addrmap *map;
};

/* @path and @needs are as for store_open(). Close it even if this fails. */
int selection_open(struct selection *selection, const char *path, unsigned int needs,
		   struct filter *filter);
void selection_close(struct selection *selection);

/* A walk as in store.h, by id. */
int selection_ops(struct selection *selection, bool backwards, store_op_fn fn, void *arg);

/* Gives the filter's op:N their times, where @store holds those operations. */
int filter_find_ops(struct filter *filter, struct store *store);

#endif
