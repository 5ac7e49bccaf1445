/* SPDX-License-Identifier: GPL-2.0 */
/* The filters that watch, query and stat share. */
#ifndef KTEXT_FILTER_H
#define KTEXT_FILTER_H

#include "event.h"
#include "options.h"

extern const struct option_spec filter_options[];

struct filter *filter_new(void);
void filter_free(struct filter *filter);

/* Takes the current option of @args. Exits on a usage error. */
void filter_option(struct filter *filter, const struct args *args);
/* Exits with a usage error if a --not still waits for its filter. */
void filter_finish(const struct filter *filter, const struct args *args);

#endif
