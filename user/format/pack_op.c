// SPDX-License-Identifier: GPL-2.0
/* An operation's item has a few numbers, and then its attributes as the module has sent them. */
#include <string.h>

#include "format/format2.h"

/* Attributes are read in place, so they and each item start at a multiple of this. */
#define ALIGNMENT 4

void pack_op(struct bytes *out, const struct packed_op *op)
{
	uint8_t *item = bytes_reserve(out, 5UL * NUMBER_MAX_SIZE + op->size);
	uint8_t *fields = item + sizeof(uint32_t), *at = fields;
	uint32_t size;

	at = encode_number(at, op->id);
	at = encode_number(at, op->first_seq);
	at = encode_number(at, op->last_seq - op->first_seq);
	at = encode_number(at, op->ended);
	memset(at, 0, ALIGNMENT);
	at = mempcpy(fields + roundup(at - fields, ALIGNMENT), op->attrs, op->size);
	size = at - fields;
	memcpy(item, &size, sizeof(size));
	out->size = at - out->data;
}

static void unpack_fields(struct cursor *in, struct op *op, struct arrays *arrays)
{
	struct packed_op packed = { .id = get_number(in) };

	packed.first_seq = get_number(in);
	packed.last_seq = packed.first_seq + get_number(in);
	packed.ended = get_number(in);
	get_raw(in, -(uintptr_t)in->at % ALIGNMENT);
	if (!op_take_attrs(&packed,
			   (struct attrs){ (const char *)in->at, (const char *)in->end }) ||
	    !op_unpack(&packed, op, &arrays->second))
		cursor_fail(in);
}

void unpack_op(struct cursor *in, unsigned int format, struct op *op, struct arrays *arrays)
{
	struct cursor fields = get_item(in);

	if (format == FORMAT2)
		format2_unpack_op(&fields, op, arrays);
	else
		unpack_fields(&fields, op, arrays);
	if (fields.bad)
		cursor_fail(in);
	else if (!op->subject_kind)
		subject_derive(op, arrays->subject_name);
}
