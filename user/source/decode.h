/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Decoding of records and regions from the attributes that the module keeps them
 * in, whichever source they came from. Nothing here trusts its input, prints or
 * does I/O. Malformed input gives -EBADMSG, and unknown attributes are skipped.
 * Results point into the input, which must be aligned to 4 bytes.
 */
#ifndef KTEXT_SOURCE_DECODE_H
#define KTEXT_SOURCE_DECODE_H

#include "base/alloc.h"
#include "base/bytes.h"
#include "model/event.h"

/* The payload of a message or an attribute, or what is left of it. NULL if it is absent. */
struct attrs {
	const char *next, *end;
};

static inline size_t attrs_size(struct attrs attrs)
{
	return attrs.end - attrs.next;
}

/* These return 1, or 0 at the end. libmnl's loops would stop in silence at a broken length. */
int attrs_next(struct attrs *rest, uint16_t *type, struct attrs *payload);
int attrs_next_of(struct attrs *rest, int type, struct attrs *payload);

/* The attributes in @bytes from offset @start on. */
static inline struct attrs attrs_from(const struct bytes *bytes, size_t start)
{
	return (struct attrs){ (char *)bytes->data + start, (char *)bytes->data + bytes->size };
}

/* The structure of @size bytes that @payload starts with, or NULL if it is too short. */
static inline const void *attrs_struct(struct attrs payload, size_t size)
{
	return attrs_size(payload) < size ? NULL : payload.next;
}

/* Copies an array of 64-bit words into @room, as netlink does not align it. NULL if it is empty. */
const uint64_t *attrs_words(struct attrs payload, struct bytes *room, size_t *nr);

/* Appends an attribute to @out. Returns false if @size is more than one can hold. */
bool attrs_put(struct bytes *out, uint16_t type, const void *data, size_t size);

/* Any other shape is the size of an integer. */
enum attr_shape {
	ATTR_FLAG = 16,
	ATTR_STRING,
	ATTR_PAYLOAD
};

/* Says which member of a structure the attribute of some type goes to. */
struct attr_rule {
	uint16_t shape, offset;
};

#define RULE(type, member)                                                                                                                                                                                   \
	{                                                                                                                                                                                                    \
		_Generic(((struct type *)0)->member, bool : ATTR_FLAG, const char * : ATTR_STRING, struct attrs : ATTR_PAYLOAD, default : sizeof(((struct type *)0)->member)), offsetof(struct type, member) \
	}

/* Fills in @object by @rules, an array indexed by type. What is absent stays as it was. */
#define attrs_fill(attrs, rules, object) attrs_fill_by(attrs, rules, ARRAY_SIZE(rules), object)
int attrs_fill_by(struct attrs rest, const struct attr_rule *rules, size_t nr, void *object);

/* The other way round, for rules of strings and payloads. Those that are NULL are left out. */
bool attrs_put_by(struct bytes *out, const struct attr_rule *rules, size_t nr, const void *object);

/* Takes the next region from @rest. Returns 1, or 0 at the end. */
int regions_next(struct attrs *rest, struct region *region);

/* Sets the attributes of @op, and its info from among them. Returns false if that is not there. */
bool op_take_attrs(struct packed_op *op, struct attrs attrs);

/* Appends the attributes that a record has for @batch. Returns false if no record can hold it. */
bool attrs_put_changes(struct bytes *out, const struct batch *batch);

/* Consecutive records, each in a KTEXT_A_RECORD attribute. */
struct records {
	uint64_t seq; /* of the next record in @rest */
	uint64_t cursor; /* the position after the last record in @rest */
	uint64_t head; /* the position after the last record in the ring */
	struct attrs rest;
};

/* Beside enum ktext_record_type: @count records from @seq on are overwritten. There is no time. */
enum {
	RECORD_SKIPPED = 0x10000,
	RECORD_SKIPPED_PROGRAMS,
};

/* Start with a zeroed one, use it for many records, and end with record_free(). */
struct record {
	uint32_t type; /* enum ktext_record_type */
	uint32_t image_size;
	uint64_t time_ns;
	uint64_t op_id; /* UNKNOWN if it belongs to none */
	uint64_t image; /* UNKNOWN if there is none */
	uint64_t object;
	uint64_t count;
	uint32_t what; /* enum ktext_missed */
	bool filter;
	struct attrs fill; /* a word */
	struct attrs info, span, changes, op_nest, region_nest, attachment_nest;

	/* What is above is cleared for each record. */
	uint64_t seq;
	struct packed_op op; /* BEGIN, END */
	struct packed_batch batch; /* CHANGES */
	struct region region; /* BIRTH, NAME, DEATH */
	struct attachment attachment; /* ATTACH, DETACH */
	struct attrs addrs;
	struct bytes words; /* those addresses, aligned */
};

/* Returns 1, or 0 at the end. */
int records_next(struct records *records, struct record *record);
/* Like regions_next(), into @record->attachment. */
int attachments_next(struct attrs *rest, struct record *record);
void record_free(struct record *record);

#endif
