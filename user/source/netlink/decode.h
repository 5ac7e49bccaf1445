/* SPDX-License-Identifier: GPL-2.0 */
/* The records and regions in a reply, parsed by the rules of reply.h. */
#ifndef KTEXT_SOURCE_NETLINK_DECODE_H
#define KTEXT_SOURCE_NETLINK_DECODE_H

#include "source/netlink/reply.h"

/* Takes the next region from @rest, a copy of reply->all. Returns 1, or 0 at the end. */
int reply_next_region(struct attrs *rest, struct region *region);

/* The reply to READ. */
struct records {
	uint64_t seq; /* of the next record in @rest */
	uint64_t cursor;
	uint64_t head;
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

int reply_records(const struct reply *reply, struct records *records);
/* Returns 1, or 0 at the end. */
int records_next(struct records *records, struct record *record);
/* Unpacks a CHANGES record. */
int record_batch(struct record *record, struct batch *batch);
void record_free(struct record *record);

#endif
