/* SPDX-License-Identifier: GPL-2.0 */
/* The wire format of protocol buffers, as far as a pprof profile needs it. */
#ifndef KTEXT_EXPORT_PROTOBUF_H
#define KTEXT_EXPORT_PROTOBUF_H

#include <stddef.h>
#include <stdint.h>

/* A message, or the content of a packed field. It starts out zeroed. */
struct protobuf {
	uint8_t *bytes;
	size_t size, room;
};

/* An element of a packed field. */
void protobuf_varint(struct protobuf *message, uint64_t value);

/* Leaves 0 out, which is what an absent field means. */
void protobuf_uint(struct protobuf *message, unsigned int field, uint64_t value);
void protobuf_bytes(struct protobuf *message, unsigned int field, const void *bytes, size_t size);
/* Frees @inner, and leaves it empty. */
void protobuf_nest(struct protobuf *message, unsigned int field, struct protobuf *inner);

#endif
