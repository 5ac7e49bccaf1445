// SPDX-License-Identifier: GPL-2.0
/* Appends fields to a message in memory. */
#include <string.h>

#include "base/alloc.h"
#include "export/protobuf.h"

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_LENGTH = 2
};

static void append(struct protobuf *message, const void *bytes, size_t size)
{
	if (!size)
		return;
	message->bytes = xgrow(message->bytes, &message->room, message->size + size, 1);
	memcpy(message->bytes + message->size, bytes, size);
	message->size += size;
}

void protobuf_varint(struct protobuf *message, uint64_t value)
{
	uint8_t bytes[10];
	size_t size = 0;

	for (; value >= 0x80; value >>= 7)
		bytes[size++] = value | 0x80;
	bytes[size++] = value;
	append(message, bytes, size);
}

void protobuf_uint(struct protobuf *message, unsigned int field, uint64_t value)
{
	if (!value)
		return;
	protobuf_varint(message, field << 3 | WIRE_VARINT);
	protobuf_varint(message, value);
}

void protobuf_bytes(struct protobuf *message, unsigned int field, const void *bytes, size_t size)
{
	protobuf_varint(message, field << 3 | WIRE_LENGTH);
	protobuf_varint(message, size);
	append(message, bytes, size);
}

void protobuf_nest(struct protobuf *message, unsigned int field, struct protobuf *inner)
{
	protobuf_bytes(message, field, inner->bytes, inner->size);
	free(inner->bytes);
	*inner = (struct protobuf){};
}
