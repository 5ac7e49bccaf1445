/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A scope is the code that one --symbol, --module or --addr names. It collects
 * the operations that wrote there, or that made or freed a region there.
 */
#ifndef KTEXT_SELECT_SCOPE_H
#define KTEXT_SELECT_SCOPE_H

#include "replay/replay.h"

struct scope;

/* The argument must outlast the scope. */
struct scope *scope_symbol(const char *glob);
struct scope *scope_module(const char *name);
/* From "A" or "A-B". Returns NULL, and a phrase in *@problem, if @text is unfit. */
struct scope *scope_addr(const char *text, const char **problem);
void scope_free(struct scope *scope);

/* Whether @change, made in record @seq, is at the scope. */
bool scope_has_change(const struct scope *scope, struct addrmap *map, const struct change *change,
		      uint64_t seq);

/*
 * Notes all of a history, reading only the batches near the scope. If that is anywhere, it lies
 * within *@extent. Errors are as in store.h.
 */
int scope_search(struct scope *scope, struct replay *replay, struct span *extent);
/* Forgets what was noted, and notes only the operations @ids of a live history. */
int scope_search_ops(struct scope *scope, struct replay *replay, struct span ids);

bool scope_has_op(const struct scope *scope, uint64_t id);
/* Whether the operation wrote to code whose name is lost, and that may be at the scope. */
bool scope_may_have_op(const struct scope *scope, uint64_t id);

/* Whether a filter, or a program that was loaded without privilege, could lie in it. */
bool scope_may_have_filters(const struct scope *scope);

#endif
