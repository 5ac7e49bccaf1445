/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The operations of a history that a filter picks, either all at once or as the
 * running kernel ends them. Errors are as in store.h.
 */
#ifndef KTEXT_SELECT_SELECTION_H
#define KTEXT_SELECT_SELECTION_H

#include "replay/doubt.h"
#include "select/filter.h"

struct selection {
	struct filter *filter;
	struct store *store;
	/* NULL unless the caller or the filter needs STORE_TABLES. */
	struct replay *replay;
	struct addrmap *map;

	bool following;
	uint64_t seq; /* the records before this position have been taken */
	struct doubt doubt; /* of what was taken last; it has been heeded */
	uint64_t last_handler; /* the highest id among the handlers that have been found */
	uint64_t doubtful; /* operations that were left out, but that may match */
};

/* @path and @needs are as for store_open(). Close it even if this fails. */
int selection_open(struct selection *selection, const char *path, unsigned int needs,
		   struct filter *filter);
/* What a live store must hold for @filter, when it is followed from now or from --since. */
unsigned int selection_needs(const struct filter *filter, unsigned int needs);
/* Like selection_open(), to follow a live @store. That is NULL if opening it has failed. */
int selection_follow(struct selection *selection, struct store *store, struct filter *filter);
void selection_close(struct selection *selection);

/* A walk as in store.h, by id. */
int selection_ops(struct selection *selection, bool backwards, store_op_fn fn, void *arg);

/* Says why the operations that have been walked may not be all, unless a gap has shown that. */
void selection_explain(const struct selection *selection);

/* Whether @gap is to be shown among the operations. That is so even if it hides none of them. */
bool selection_shows(const struct selection *selection, const struct gap *gap);

/* A negative return from one of these ends selection_take(), and is its result. */
struct taker {
	store_op_fn op;
	store_op_fn rejected; /* while following, takes the operations that do not match */
	int (*gap)(const struct gap *gap, void *arg);
	void *arg;
};

/*
 * Hands over the gaps and the operations. A selection that follows is refreshed
 * first, gives those that have ended in the order of their ends, and forgets
 * them. With @last it reads no more, and adds those that have not ended.
 */
int selection_take(struct selection *selection, const struct taker *taker, bool last);

/* Hints about filters that can match nothing, and so are probably mistakes. */

/* Warns of each subject that no operation has had so far, and that names nothing in the kernel. */
void hint_subjects(const struct selection *selection);

/* Warns if the filter asks for CPUs that the machine did not have, and returns whether it did. */
bool hint_cpus(const struct selection *selection);

#endif
