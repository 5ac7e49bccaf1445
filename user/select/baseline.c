// SPDX-License-Identifier: GPL-2.0
/*
 * Subjects are compared without what a boot or a build makes up: the number of a BPF trampoline,
 * and between kernels also offsets, line numbers, a program's tag and a compiler's suffixes. A
 * name alone is not enough, since a tracepoint, a function, a program and a module may share one.
 */
#include <ctype.h>
#include <search.h>
#include <string.h>

#include "base/alloc.h"
#include "capture/live.h"
#include "select/baseline.h"

#define TRAMPOLINE "bpf_trampoline_"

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

/* What sort of thing the subject is. That must not depend on how a kernel goes about it. */
static const char *sort_of(const struct op *op)
{
	bool is_switch = op->cause == KTEXT_CAUSE_STATIC_KEY ||
			 op->cause == KTEXT_CAUSE_STATIC_CALL;

	if (is_switch && op->via == KTEXT_VIA_TRACEPOINT)
		return via_name(op->via);
	/* The sites of a module that is coming are patched under its name. */
	if (op->via == KTEXT_VIA_MODULE && op->action == KTEXT_ACTION_UPDATE &&
	    op->cause != KTEXT_CAUSE_STATIC_KEY)
		return cause_name(KTEXT_CAUSE_MODULE);
	if (op->cause != KTEXT_CAUSE_FTRACE)
		return cause_name(op->cause);
	switch (op->via) {
	case KTEXT_VIA_KPROBE:
		return cause_name(KTEXT_CAUSE_KPROBE);
	case KTEXT_VIA_BPF:
		return cause_name(KTEXT_CAUSE_BPF);
	case KTEXT_VIA_LIVEPATCH:
		return cause_name(KTEXT_CAUSE_LIVEPATCH);
	default:
		return cause_name(op->cause);
	}
}

/* The result is to be freed. */
static char *key_of(const struct baseline *baseline, const struct op *op)
{
	char *name = xstrdup(op->subject ?: ""), *key;

	if (starts(name, TRAMPOLINE) && isdigit((unsigned char)name[strlen(TRAMPOLINE)]))
		name[strlen(TRAMPOLINE)] = '\0';
	if (!baseline->same_kernel)
		drop_build_details(name);
	key = xasprintf("%s %s", sort_of(op), name);
	free(name);
	return key;
}

/*
 * Whether the kernel did it on its own account, because of what its allocators had left or
 * because it was the first time since the boot. Another run of the same workload may not see it.
 */
static bool is_housekeeping(const struct op *op)
{
	const char *subject = op->subject ?: "";

	if (op->via == KTEXT_VIA_KTEXT)
		return true;
	/* This is the module's note of flushes that belong to no operation, with any cause. */
	if (!strcmp(subject, "tlb_flush") && !strcmp(op->detail ?: "", "sent"))
		return true;
	switch (op->cause) {
	case KTEXT_CAUSE_BPF:
		/* A program may have this name too, but its code is written. */
		return !strcmp(subject, "bpf_prog_pack") && !op->sites;
	case KTEXT_CAUSE_ALTERNATIVE:
		return !strcmp(subject, "its_thunks");
	case KTEXT_CAUSE_STATIC_KEY:
		/* The key of a DO_ONCE() is ___once_key.N to GCC, and FUNCTION.___once_key to Clang. */
		return starts(subject, "___once_key") || strstr(subject, ".___once_key") ||
		       !strcmp(subject, "crng_is_ready");
	default:
		return false;
	}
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

bool baseline_has(const struct baseline *baseline, const struct op *op)
{
	char *key = key_of(baseline, op);
	bool found = is_housekeeping(op) || tfind(key, &baseline->keys, compare_keys);

	free(key);
	return found;
}

bool baseline_is_complete(const struct baseline *baseline)
{
	return baseline->complete;
}
