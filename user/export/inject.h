/* SPDX-License-Identifier: GPL-2.0 */
/* Gives a profile the names and the code that a history has for it. */
#ifndef KTEXT_EXPORT_INJECT_H
#define KTEXT_EXPORT_INJECT_H

#include "export/perf_cache.h"

/* Fills @cache, and writes the new profile to @path. This changes the head of the old one. */
int inject(struct perf_cache *cache, const char *path, bool force);

#endif
