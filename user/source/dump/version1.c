// SPDX-License-Identifier: GPL-2.0
/*
 * These records differ from today's in three ways. A run of equal bytes may be cut out of one. A
 * mapping may be filled with a byte in place of a word. An operation's subject has no kind, which
 * the store derives as it does for old recordings.
 */
#include <string.h>

#include <linux/netlink.h>

#include "source/dump/version1.h"

#define ATTR_FILL_BYTE 9

/* This goes before a record that lacks @len bytes from @start on, which all equal @fill. */
struct cut_header {
	uint16_t size; /* of the header and what is left of the record */
	uint16_t zero; /* where a whole record has its type */
	uint16_t start, len;
	uint8_t fill;
} __attribute__((aligned(NLA_ALIGNTO)));

/* With its padding, the attribute for a byte has room for a word. */
static void widen_fill(uint8_t *record, size_t size)
{
	struct attrs rest = { (char *)record + NLA_HDRLEN, (char *)record + size }, fill;
	struct nlattr word = { NLA_HDRLEN + sizeof(uint32_t), KTEXT_A_RECORD_FILL_WORD };

	if (size > NLA_HDRLEN && attrs_next_of(&rest, ATTR_FILL_BYTE, &fill) > 0 &&
	    attrs_size(fill) == 1)
		memset(mempcpy((char *)fill.next - NLA_HDRLEN, &word, sizeof(word)), *fill.next,
		       sizeof(uint32_t));
}

bool version1_copy_record(const struct dump *dump, uint64_t at, struct bytes *out)
{
	size_t start = out->size;
	struct cut_header cut;

	if (!dump_read_ring(dump, at, &cut, sizeof(cut)))
		return false;
	if (cut.zero) {
		if (!dump_copy_record(dump, at, out))
			return false;
		widen_fill(out->data + start, out->size - start);
		return true;
	}
	if (cut.size < sizeof(cut) + cut.start ||
	    !dump_read_ring(dump, at + sizeof(cut), bytes_extend(out, cut.start), cut.start))
		return false;
	memset(bytes_extend(out, cut.len), cut.fill, cut.len);
	cut.size -= sizeof(cut) + cut.start;
	return dump_read_ring(dump, at + sizeof(cut) + cut.start, bytes_extend(out, cut.size),
			      cut.size);
}
