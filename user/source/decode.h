/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Decoding of records and regions from the attributes that the module keeps them
 * in, whichever source they came from. Nothing here trusts its input, prints or
 * does I/O. Malformed input gives -EBADMSG, and unknown attributes are skipped.
 * Results point into the input, which must be aligned to 4 bytes.
 */
#ifndef KTEXT_SOURCE_DECODE_H
#define KTEXT_SOURCE_DECODE_H

#include "model/event.h"
#include "source/attrs.h"

/* Takes the next region from @rest. Returns 1, or 0 at the end. */
int regions_next(struct attrs *rest, struct region *region);

/* Consecutive records, each in a KTEXT_A_RECORD attribute. */
struct records {
	uint64_t seq; /* of the next record in @rest */
	uint64_t cursor; /* the position after the last record in @rest */
	uint64_t head; /* the position after the last record in the ring */
	struct attrs rest;
};

/* Start with a zeroed one, use it for many records, and end with record_free(). */
struct record {
	uint32_t type; /* enum ktext_record_type */
	uint64_t seq;
	uint64_t time_ns;
	uint64_t op_id; /* UNKNOWN if it belongs to none */
	struct op op; /* BEGIN, END */
	struct region region; /* BIRTH, NAME, DEATH */
	uint64_t image; /* UNKNOWN if there is none */
	uint32_t image_size;
	int fill; /* negative if there is none */
	uint64_t object;
	uint64_t count;

	const uint8_t *packed;
	size_t packed_size;
	struct change *changes;
	uint64_t *stack;
	size_t changes_room, stack_room;
};

/* Returns 1, or 0 at the end. */
int records_next(struct records *records, struct record *record);
/* Unpacks a CHANGES record. */
int record_batch(struct record *record, struct batch *batch);
void record_free(struct record *record);

#endif
