// SPDX-License-Identifier: GPL-2.0
#include <stdbool.h>
#include <string.h>

#include <linux/ktext.h>

#include "unpack.h"

#define FILLERS (KTEXT_CHANGE_OLD_FILLER | KTEXT_CHANGE_NEW_FILLER)

void unpack_start(struct unpacked *change, const void *packed, size_t size)
{
	change->addr = change->len = 0;
	change->at = packed;
	change->end = change->at + size;
	memset(change->last, 0, sizeof(change->last));
}

static bool take(struct unpacked *change, void *to, size_t size)
{
	if (size > (size_t)(change->end - change->at))
		return false;
	memcpy(to, change->at, size);
	change->at += size;
	return true;
}

static bool take_number(struct unpacked *change, uint64_t *number)
{
	uint8_t byte = 0x80;

	*number = 0;
	for (int shift = 0; byte & 0x80; shift += 7) {
		if (shift > 63 || !take(change, &byte, 1))
			return false;
		*number += (uint64_t)(byte % 0x80) << shift;
	}
	return true;
}

static bool take_sides(struct unpacked *change, uint64_t flags)
{
	int filled = !!(flags & KTEXT_CHANGE_NEW_FILLER);
	size_t len = change->len;

	if (!(flags & FILLERS))
		return take(change, change->side[0], len) && take(change, change->side[1], len);
	if (!take(change, change->side[filled], 4))
		return false;
	for (size_t i = 4; i < len; i++)
		change->side[filled][i] = change->side[filled][i - 4];
	return take(change, change->side[!filled], len);
}

/* Makes a side that was packed for the address @from the one that stands at @to. */
static void relocate(uint8_t *side, size_t len, uint64_t from, uint64_t to)
{
	uint32_t word;

	if (len == 5 && side[0] == 0xe8) {
		memcpy(&word, side + 1, 4);
		word -= to;
		memcpy(side + 1, &word, 4);
	} else if (len == 4 && (side[3] & 0xfc) == 0x94) {
		memcpy(&word, side, 4);
		word = 0x94000000 | ((word + (from - to) / 4) & 0x3ffffff);
		memcpy(side, &word, 4);
	}
}

int unpack_next(struct unpacked *change)
{
	uint64_t zigzag, field, flags = 0;
	bool repeats;

	if (change->at == change->end)
		return 0;
	if (!take_number(change, &zigzag) || !take_number(change, &field) ||
	    (field % 2 && !take_number(change, &flags)) || field / 2 > UINT16_MAX)
		return -1;
	change->addr += zigzag % 2 ? -(zigzag / 2) - 1 : zigzag / 2;
	if (field) {
		change->len = field / 2;
		change->flags = flags & ~(FILLERS | KTEXT_CHANGE_REPEAT);
	}
	repeats = !field || (flags & KTEXT_CHANGE_REPEAT);
	if (repeats ? change->len > 8 || !change->last[change->len].addr :
		      !take_sides(change, flags))
		return -1;
	if (change->len > 8)
		return 1;
	if (!repeats)
		change->last[change->len].addr = change->addr;
	for (int i = 0; i < 2; i++) {
		uint8_t *kept = change->last[change->len].side[i];

		if (!repeats)
			memcpy(kept, change->side[i], change->len);
		memcpy(change->side[i], kept, change->len);
		relocate(change->side[i], change->len, change->last[change->len].addr,
			 change->addr);
	}
	return 1;
}
