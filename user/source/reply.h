/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Parsing the module's messages. Nothing here trusts its input, prints or does
 * I/O. What is malformed gives -EBADMSG, and what is newer than us is skipped.
 * Results point into the message, which must be aligned to 4 bytes.
 */
#ifndef KTEXT_SOURCE_REPLY_H
#define KTEXT_SOURCE_REPLY_H

#include "source/attrs.h"
#include "source/client.h"

struct reply {
	int error; /* a negative errno if the message is a refusal */
	const char *extack; /* its reason, or NULL */
	struct attrs all;
	/* The last of each type, of a checked size; NULL if absent. */
	const struct nlattr *attr[KTEXT_A_MAX + 1];
};

int reply_parse(const void *message, size_t size, struct reply *reply);
/* A u64 attribute, or @absent. */
uint64_t reply_u64(const struct reply *reply, int type, uint64_t absent);

/* The generic netlink controller's answer to GETFAMILY. An error is in @reply. */
int reply_parse_family(const void *message, size_t size, struct reply *reply, uint16_t *family,
		       uint32_t *group);

/* Free the lists with reply_free_status(), whatever the result. */
int reply_status(const struct reply *reply, struct module_status *status);
void reply_free_status(struct module_status *status);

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
