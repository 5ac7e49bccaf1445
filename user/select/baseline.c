// SPDX-License-Identifier: GPL-2.0
/*
 * Subjects are compared without what a boot or a build makes up: the number of a BPF trampoline,
 * and between kernels also offsets, line numbers, a program's tag and a compiler's suffixes. A
 * name alone is not enough, since a tracepoint, a function, a program and a module may share one.
 */
#include <search.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "capture/live.h"
#include "model/subject.h"
#include "replay/doubt.h"
#include "select/baseline.h"

#define TRAMPOLINE "bpf_trampoline_"
#define NAMELESS "bpf_prog_"
#define TAG_DIGITS 16

static int compare_keys(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* Cuts off what a build makes up: an offset, or a compiler's suffix. */
static int stem_length(const struct baseline *baseline, const char *symbol)
{
	return (int)(baseline->same_kernel ? strlen(symbol) : strcspn(symbol, ".+"));
}

static int name_length(const struct baseline *baseline, const struct op *op, const char *name)
{
	switch (op->subject_kind) {
	case KTEXT_SUBJECT_CODE:
		return text_after(name, TRAMPOLINE) ? strlen(TRAMPOLINE) : strlen(name);
	case KTEXT_SUBJECT_MESSAGE:
		return baseline->same_kernel ? strlen(name) : strcspn(name, ":");
	case KTEXT_SUBJECT_PROGRAM:
		/* A program that has no name goes by its tag. */
		if (!baseline->same_kernel && text_after(name, NAMELESS) &&
		    strspn(name + strlen(NAMELESS), "0123456789abcdef") == TAG_DIGITS)
			return strlen(NAMELESS);
		return strlen(name);
	default:
		return stem_length(baseline, name);
	}
}

/* The result is to be freed. */
static char *key_of(const struct baseline *baseline, const struct op *op)
{
	const char *name = op_name(op) ?: "", *function = op->function ?: "";
	/* A probe goes through ftrace on some kernels, but a write by nobody is never a probe. */
	bool is_stray = op->cause == KTEXT_CAUSE_UNKNOWN;

	return xasprintf("%s %d %.*s %.*s", subject_kind_name(op->subject_kind) ?: "", is_stray,
			 name_length(baseline, op, name), name, stem_length(baseline, function),
			 function);
}

/*
 * Whether the kernel did it on its own account, because of what its allocators had left or
 * because it was the first time since the boot. Another run of the same workload may not see it.
 */
static bool is_housekeeping(const struct op *op)
{
	const char *name = op->subject ?: "";

	if (op->via == KTEXT_VIA_KTEXT || op->subject_kind == KTEXT_SUBJECT_UPKEEP)
		return true;
	/* The key of a DO_ONCE() is ___once_key.N to GCC, and FUNCTION.___once_key to Clang. */
	return op->subject_kind == KTEXT_SUBJECT_KEY &&
	       (text_after(name, "___once_key") || strstr(name, ".___once_key") ||
		!strcmp(name, "crng_is_ready"));
}

static int add_op(const struct op *op, void *arg)
{
	struct baseline *baseline = arg;
	char *key;

	if (is_housekeeping(op))
		return 0;
	key = key_of(baseline, op);
	if (*(char **)xcheck(tsearch(key, &baseline->keys, compare_keys)) != key)
		free(key);
	return 0;
}

struct baseline *baseline_open(const char *path, const struct store_info *run)
{
	struct store *store = store_open(path, LIVE_QUIET);
	struct baseline *baseline;

	if (!store)
		return NULL;
	baseline = xcalloc(1, sizeof(*baseline));
	baseline->same_kernel = !strcmp(store_info(store)->release, run->release) &&
				!strcmp(store_info(store)->version, run->version);
	baseline->complete = !doubt_of_store(store, QUESTION(ASKS_OPS)).reason;
	if (store_ops(store, &STORE_FILTER_ALL, add_op, baseline)) {
		baseline_close(baseline);
		baseline = NULL;
	}
	store_close(store);
	return baseline;
}

void baseline_close(struct baseline *baseline)
{
	if (baseline)
		tdestroy(baseline->keys, free);
	free(baseline);
}

bool baseline_has(const struct baseline *baseline, const struct op *op)
{
	char *key = key_of(baseline, op);
	bool found = is_housekeeping(op) || tfind(key, &baseline->keys, compare_keys);

	free(key);
	return found;
}
