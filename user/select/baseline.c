// SPDX-License-Identifier: GPL-2.0
/*
 * Subjects are compared without what a boot or a build makes up: the number of a BPF trampoline,
 * and between kernels also offsets, line numbers, a program's tag and a compiler's suffixes.
 */
#include <search.h>
#include <string.h>

#include "base/alloc.h"
#include "capture/live.h"
#include "select/baseline.h"

struct baseline {
	void *keys; /* a tsearch() tree of strings */
	bool same_kernel;
	bool complete;
};

static int compare_keys(const void *a, const void *b)
{
	return strcmp(a, b);
}

static bool starts(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static void drop_build_details(char *key)
{
	char *function = strrchr(key, '@') ?: key, *colon = strrchr(key, ':');

	if (colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")])
		*colon = '\0';
	else
		function[strcspn(function, ".+")] = '\0';
	if (starts(key, "bpf_prog_") && strspn(key + 9, "0123456789abcdef") == 16)
		memmove(key + 9, key + 25, strlen(key + 25) + 1);
}

/* The result is to be freed. */
static char *key_of(const struct baseline *baseline, const struct op *op, const char *subject)
{
	char *key = subject ? xstrdup(subject) : xasprintf("(%s)", cause_name(op->cause));

	if (starts(key, "bpf_trampoline_"))
		key[strlen("bpf_trampoline")] = '\0';
	if (!baseline->same_kernel)
		drop_build_details(key);
	return key;
}

static int add_op(const struct op *op, void *arg)
{
	struct baseline *baseline = arg;
	char *key = key_of(baseline, op, op->subject);

	if (*(char **)xcheck(tsearch(key, &baseline->keys, compare_keys)) != key)
		free(key);
	return 0;
}

struct baseline *baseline_open(const char *path, const struct store_info *run)
{
	struct store *store = store_open(path, LIVE_QUIET);
	struct question question = QUESTION_ALL;
	struct baseline *baseline;

	if (!store)
		return NULL;
	question.asks = ASKS_OPS;
	baseline = xcalloc(1, sizeof(*baseline));
	baseline->same_kernel = !strcmp(store_info(store)->release, run->release) &&
				!strcmp(store_info(store)->version, run->version);
	baseline->complete = !store_coverage(store, question).incomplete;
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

static bool has_subject(const struct baseline *baseline, const struct op *op, const char *subject)
{
	char *key = key_of(baseline, op, subject);
	bool found = tfind(key, &baseline->keys, compare_keys);

	free(key);
	return found;
}

/* Whether these come depends on what the kernel's allocators had left, and not on the workload. */
static bool is_housekeeping(const struct op *op)
{
	static const char *const subjects[] = { "bpf_prog_pack", "tlb_flush", "its_thunks" };

	for (size_t i = 0; op->subject && i < ARRAY_SIZE(subjects); i++)
		if (!strcmp(op->subject, subjects[i]))
			return true;
	return op->via == KTEXT_VIA_KTEXT;
}

bool baseline_has(const struct baseline *baseline, const struct op *op)
{
	return is_housekeeping(op) || has_subject(baseline, op, op->subject);
}

bool baseline_is_complete(const struct baseline *baseline)
{
	return baseline->complete;
}
