// SPDX-License-Identifier: GPL-2.0
#include "alloc.h"
#include "filter.h"

const struct option_spec filter_options[] = { {} };

struct filter *filter_new(void)
{
	return NULL;
}

void filter_free(struct filter *filter)
{
}

void filter_option(struct filter *filter, const struct args *args)
{
}

void filter_finish(const struct filter *filter, const struct args *args)
{
}
