/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A recording stores x86 calls with an absolute target in place of the relative
 * one, so that all calls to one function are the same bytes and compress well.
 * Nothing is decoded: bytes that only look like a call, in data or in another
 * architecture's code, are changed and changed back in the same way.
 */
#ifndef KTEXT_FORMAT_PACK_X86_H
#define KTEXT_FORMAT_PACK_X86_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include <linux/ktext_changes.h>

/* Moves each call in @code by its own offset, or with @undo, moves it back. */
static inline void move_calls(uint8_t *code, size_t size, bool undo)
{
	for (size_t at = 0; at + KTEXT_CALL_SIZE <= size; at += KTEXT_CALL_SIZE) {
		uint8_t *call = memchr(code + at, KTEXT_CALL_OPCODE,
				       size - at - (KTEXT_CALL_SIZE - 1));

		if (!call)
			break;
		at = call - code;
		ktext_copy_call(call, call, undo ? -at : at);
	}
}

#endif
