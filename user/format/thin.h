/* SPDX-License-Identifier: GPL-2.0 */
/* Drops the oldest blocks of filters from a rolling recording's part. Errors are as in store.h. */
#ifndef KTEXT_FORMAT_THIN_H
#define KTEXT_FORMAT_THIN_H

#include "format/output.h"

/* The copy has this name beside the part until it is whole. */
#define THIN_NAME ".ktextctl-thinning"

struct thinning {
	const char *path;
	uint64_t instance;
	/* NULL unless the part is being written. It has committed all, and goes on in the copy. */
	struct output *output;
	/* Both are made smaller. It stops at the first commit by which @goal bytes have gone. */
	uint64_t size, filter_size;
	uint64_t goal;
};

/* After a failure, the part and @thinning are as they were. */
int thin_part(struct thinning *thinning);

#endif
