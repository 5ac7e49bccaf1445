/* SPDX-License-Identifier: GPL-2.0 */
/* A stretch of kernel text at one position, and how much of it is known. */
#ifndef KTEXT_REPLAY_EXCERPT_H
#define KTEXT_REPLAY_EXCERPT_H

#include "model/event.h"

enum byte_state {
	BYTE_ABSENT, /* no executable memory was there */
	BYTE_UNKNOWN, /* a gap or a lost image hides it */
	BYTE_KNOWN,
};

struct excerpt {
	uint64_t addr;
	size_t size;
	uint8_t *bytes; /* 0 unless known */
	uint8_t *state; /* enum byte_state */
	/*
	 * The operation whose change last wrote each byte: 0 if none did since
	 * its pages appeared or the history began, UNKNOWN if a gap hides it.
	 * NULL unless asked for, as it costs a read of all earlier changes there.
	 */
	uint64_t *writer;
};

/* All bytes start out absent. Fails, and says so, only if the range wraps round. */
int excerpt_init(struct excerpt *text, uint64_t addr, size_t size, bool writers);
void excerpt_free(struct excerpt *text);

/* How many bytes from @offset on, @size at most, are known. */
size_t text_known(const struct excerpt *text, size_t offset, size_t size);

struct replay;

/* Calls replay_fetch() for the addresses of @text, and then replay_text(). */
int replay_fetch_text(struct replay *replay, uint64_t seq, struct excerpt *text);

#endif
