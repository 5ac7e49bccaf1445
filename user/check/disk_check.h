/* SPDX-License-Identifier: GPL-2.0 */
/* Compares all text with the files that it was loaded from: "verify --disk". */
#ifndef KTEXT_CHECK_DISK_CHECK_H
#define KTEXT_CHECK_DISK_CHECK_H

#include "check/difference.h"
#include "disk/disk.h"

/* Executable memory that came from no file. */
struct generated {
	uint32_t kind;
	char *owner;
	uint64_t regions, bytes;
};

/* Fill in the first four members, and zero the rest. A negative result of any stops the check. */
struct disk_check {
	struct replay *replay;
	int (*accounted)(struct disk_check *check, const struct account *account);
	/* The difference's "before" is the prediction. */
	int (*found)(struct disk_check *check, const struct difference *difference);
	int (*generated)(struct disk_check *check, const struct generated *generated); /* or NULL */

	uint64_t seq;
	bool certain; /* the rules are known to hold for this kernel */
	uint64_t bytes, sites, legal_bytes;
	uint64_t unexplained, unchecked;
};

/* Errors are as in store.h. */
int disk_check_run(struct disk_check *check, struct disk *disk);

#endif
