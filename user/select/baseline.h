/* SPDX-License-Identifier: GPL-2.0 */
/* The subjects of a recording, as what a later run is allowed to patch. */
#ifndef KTEXT_SELECT_BASELINE_H
#define KTEXT_SELECT_BASELINE_H

#include "store/store.h"

struct baseline {
	void *keys; /* a tsearch() tree of strings */
	bool same_kernel;
	bool complete; /* if not, a subject that it lacks may be in the part that it has lost */
};

/* @run is the history that will be held against it. Errors are as in store.h. */
struct baseline *baseline_open(const char *path, const struct store_info *run);
void baseline_close(struct baseline *baseline);

bool baseline_has(const struct baseline *baseline, const struct op *op);

#endif
