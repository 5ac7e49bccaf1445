/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * How changes are packed, in a CHANGES record and in a recording alike. The module packs them once,
 * and a recorder stores those bytes as they are.
 *
 * A number is a varint: seven bits to a byte, the lowest first, and the top bit set in all bytes
 * but the last. Each change is:
 *
 *   number   its address less that of the change before, or less 0, in zigzag form
 *   number   its length times two, plus one if flags follow
 *   number   KTEXT_CHANGE_*, if so
 *   bytes    the old ones, and then the new ones
 *
 * If one side is filler, the bytes are the four that repeat, and then all of the other side.
 *
 * A tracer turns thousands of sites into calls to one place, so two more rules hold for changes of
 * five bytes. A side that starts like an x86 call has the change's address added to its operand.
 * And a 0 in place of the length and all that follows says that those are as in the change before.
 *
 * On arm64 such a site is two changes, of four and of eight bytes. One whose only flag is REPEAT
 * has the bytes of the last one of its length that had any. If a side of four bytes is a BL
 * instruction, its target stays the same, and not its operand.
 */
#ifndef _UAPI_LINUX_KTEXT_CHANGES_H
#define _UAPI_LINUX_KTEXT_CHANGES_H

#include "ktext.h"

#define KTEXT_CHANGE_FILLER (KTEXT_CHANGE_OLD_FILLER | KTEXT_CHANGE_NEW_FILLER)
/* These flags tell only how a change is packed. */
#define KTEXT_CHANGE_PACKING (KTEXT_CHANGE_FILLER | KTEXT_CHANGE_REPEAT)

/* A change of at most this many bytes is called a site. Its sides fit in little-endian numbers. */
#define KTEXT_SITE_MAX 8
#define KTEXT_CALL_SIZE 5
#define KTEXT_CALL_OPCODE 0xe8
#define KTEXT_FILLER_SIZE 4

/* The room that packing a change of @len bytes needs. */
#define KTEXT_PACKED_MAX(len) (2UL * (len) + 32)

struct ktext_packer {
	__u8 *at;
	__u64 addr;
	__u64 before, after; /* from ktext_move_call(), if the last change can be repeated */
};

#define KTEXT_NO_REPEAT 1
#define KTEXT_PACKER(start) ((struct ktext_packer){ (start), 0, KTEXT_NO_REPEAT, 0 })
#define KTEXT_CALL_SHIFT (8 * (KTEXT_SITE_MAX - KTEXT_CALL_SIZE))

/* The five low bytes of @side, shifted to the top. A call has @by added to its operand. */
static __always_inline __u64 ktext_move_call(__u64 side, __u64 by)
{
	if (__builtin_expect((__u8)side == KTEXT_CALL_OPCODE, 0))
		side += by << 8;
	return side << KTEXT_CALL_SHIFT;
}

/* The same for five bytes in memory. @to may be @from. */
static __always_inline void ktext_copy_call(__u8 *to, const __u8 *from, __u64 by)
{
	__u64 side = 0;

	__builtin_memcpy(&side, from, KTEXT_CALL_SIZE);
	side = ktext_move_call(side, by) >> KTEXT_CALL_SHIFT;
	__builtin_memcpy(to, &side, KTEXT_CALL_SIZE);
}

/* Is 0 if ktext_move_call() gives @moved. In a loop, half of it is worked out only once. */
static __always_inline __u64 ktext_differs_from(__u64 moved, __u64 side, __u64 by)
{
	__u64 if_call = -(__u64)((__u8)(moved >> KTEXT_CALL_SHIFT) == KTEXT_CALL_OPCODE);

	return moved ^ ((side << KTEXT_CALL_SHIFT) + (by << 32 & if_call));
}

static __always_inline __u8 *ktext_pack_number(__u8 *at, __u64 number)
{
	for (; number >= 0x80; number >>= 7)
		*at++ = (__u8)number | 0x80;
	*at++ = (__u8)number;
	return at;
}

static __always_inline void ktext_pack_address(struct ktext_packer *packer, __u64 addr)
{
	__u64 distance = addr - packer->addr;

	packer->at = ktext_pack_number(packer->at, distance << 1 ^ -(distance >> 63));
	packer->addr = addr;
}

static __always_inline __u8 *ktext_pack_length(__u8 *at, unsigned int len, unsigned int flags)
{
	if (!flags)
		return ktext_pack_number(at, 2UL * len);
	return ktext_pack_number(ktext_pack_number(at, 2UL * len + 1), flags);
}

/*
 * A shortcut for a tracer's sites. It packs a change of five bytes and returns 1, if that is as the
 * last one and lies shortly after it. Its distance gets two bytes in any case, which spares a loop.
 */
static __always_inline int ktext_pack_repeat(struct ktext_packer *packer, __u64 addr, __u64 before,
					     __u64 after)
{
	__u64 distance = addr - packer->addr;
	__u32 packed = (distance << 1 & 0x7f) | 0x80 | distance >> 6 << 8;

	if (distance >> 13 | ktext_differs_from(packer->before, before, addr) |
	    ktext_differs_from(packer->after, after, addr))
		return 0;
	__builtin_memcpy(packer->at, &packed, sizeof(packed));
	packer->at += 3;
	packer->addr = addr;
	return 1;
}

/* Of @before and @after, only the @len low bytes count. */
static __always_inline void ktext_pack_site(struct ktext_packer *packer, __u64 addr,
					    unsigned int len, unsigned int flags, __u64 before,
					    __u64 after)
{
	__u8 *at;

	ktext_pack_address(packer, addr);
	if (len == KTEXT_CALL_SIZE) {
		before = ktext_move_call(before, addr);
		after = ktext_move_call(after, addr);
		if (!flags && before == packer->before && after == packer->after) {
			*packer->at++ = 0;
			return;
		}
		packer->before = flags ? KTEXT_NO_REPEAT : before;
		packer->after = after;
		before >>= KTEXT_CALL_SHIFT;
		after >>= KTEXT_CALL_SHIFT;
	} else {
		packer->before = KTEXT_NO_REPEAT;
	}
	at = ktext_pack_length(packer->at, len, flags);
	__builtin_memcpy(at, &before, sizeof(before));
	__builtin_memcpy(at + len, &after, sizeof(after));
	packer->at = at + 2UL * len;
}

/* If @word is a BL instruction, this moves its target on by @by bytes. */
static __always_inline __u32 ktext_move_branch(__u32 word, __u64 by)
{
	return word >> 26 == 0x25 ? (word & 0xfc000000) | ((word + (by >> 2)) & 0x3ffffff) : word;
}

/* The last change of one length. Start with a zeroed one. */
struct ktext_last_word {
	__u64 before, after;
};

/*
 * As ktext_pack_site(), for the four or eight aligned bytes that arm64 writes. The other bytes of
 * @before and @after must be 0, and the two must differ. All changes of that length must come here.
 */
static __always_inline void ktext_pack_word(struct ktext_packer *packer,
					    struct ktext_last_word *last, __u64 addr,
					    unsigned int len, __u64 before, __u64 after)
{
	struct ktext_last_word moved = { before, after };

	if (len == sizeof(__u32)) {
		moved.before = ktext_move_branch(before, addr);
		moved.after = ktext_move_branch(after, addr);
	}
	if (moved.before != last->before || moved.after != last->after) {
		*last = moved;
		ktext_pack_site(packer, addr, len, 0, before, after);
		return;
	}
	ktext_pack_address(packer, addr);
	packer->at = ktext_pack_length(packer->at, len, KTEXT_CHANGE_REPEAT);
	packer->before = KTEXT_NO_REPEAT;
}

static __always_inline int ktext_is_filler(const __u8 *side, unsigned int len)
{
	return !__builtin_memcmp(side, side + KTEXT_FILLER_SIZE, len - KTEXT_FILLER_SIZE);
}

/* Packs a change of any length but 0. It sets the flags for filler by itself. */
static __always_inline void ktext_pack_change(struct ktext_packer *packer, __u64 addr,
					      unsigned int len, unsigned int flags,
					      const __u8 *before, const __u8 *after)
{
	unsigned int first_len = len;
	const __u8 *swap = before;
	__u64 sides[2] = { 0, 0 };

	if (len <= KTEXT_SITE_MAX) {
		__builtin_memcpy(&sides[0], before, len);
		__builtin_memcpy(&sides[1], after, len);
		ktext_pack_site(packer, addr, len, flags, sides[0], sides[1]);
		return;
	}
	if (ktext_is_filler(before, len)) {
		flags |= KTEXT_CHANGE_OLD_FILLER;
	} else if (ktext_is_filler(after, len)) {
		flags |= KTEXT_CHANGE_NEW_FILLER;
		before = after;
		after = swap;
	}
	if (flags & KTEXT_CHANGE_FILLER)
		first_len = KTEXT_FILLER_SIZE;
	ktext_pack_address(packer, addr);
	packer->at = ktext_pack_length(packer->at, len, flags);
	__builtin_memcpy(packer->at, before, first_len);
	__builtin_memcpy(packer->at + first_len, after, len);
	packer->at += first_len + len;
	packer->before = KTEXT_NO_REPEAT;
}

/* Start with @at and @end alone set. The rest is the change that was unpacked last. */
struct ktext_unpacker {
	const __u8 *at, *end;
	__u64 addr;
	__u16 len, flags;
	const __u8 *bytes; /* as they are packed */
	/* The last changes of four and of eight bytes that had any. */
	const __u8 *words[2];
	__u64 word_addr;
};

static __always_inline int ktext_unpack_number(struct ktext_unpacker *unpacker, __u64 *number)
{
	unsigned int shift;

	*number = 0;
	for (shift = 0; shift < 64 && unpacker->at < unpacker->end; shift += 7) {
		__u8 byte = *unpacker->at++;

		*number |= (__u64)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return 1;
	}
	return 0;
}

/* Moves on to the next change. Returns 1, or 0 at the end, or -1 if the bytes make no sense. */
static __always_inline int ktext_unpack_change(struct ktext_unpacker *unpacker)
{
	__u64 distance, field, flags = 0, len, size;

	if (unpacker->at == unpacker->end)
		return 0;
	if (!ktext_unpack_number(unpacker, &distance) || !ktext_unpack_number(unpacker, &field))
		return -1;
	unpacker->addr += distance >> 1 ^ -(distance & 1);
	if (!field)
		return unpacker->len == KTEXT_CALL_SIZE ? 1 : -1;
	if ((field & 1) && !ktext_unpack_number(unpacker, &flags))
		return -1;
	len = field >> 1;
	size = len + (flags & KTEXT_CHANGE_FILLER ? KTEXT_FILLER_SIZE : len);
	if (!len || (len | flags) > 0xffff ||
	    ((flags & KTEXT_CHANGE_FILLER) && len <= KTEXT_SITE_MAX))
		return -1;
	unpacker->len = len;
	unpacker->flags = flags;
	if (flags & KTEXT_CHANGE_REPEAT) {
		if (len != 4 && len != 8)
			return -1;
		unpacker->bytes = unpacker->words[len / 8];
		return unpacker->bytes ? 1 : -1;
	}
	if (size > (__u64)(unpacker->end - unpacker->at))
		return -1;
	unpacker->bytes = unpacker->at;
	unpacker->at += size;
	if (len == 4 || len == 8)
		unpacker->words[len / 8] = unpacker->bytes;
	if (len == 4)
		unpacker->word_addr = unpacker->addr;
	return 1;
}

/* Fills @len bytes at @to with the four at @filler. */
static __always_inline void ktext_fill(__u8 *to, const void *filler, unsigned long len)
{
	unsigned long done = len < KTEXT_FILLER_SIZE ? len : KTEXT_FILLER_SIZE;

	for (__builtin_memcpy(to, filler, done); done < len; done *= 2)
		__builtin_memcpy(to + done, to, done < len - done ? done : len - done);
}

/* Writes out the old bytes of that change, or with @is_new the new ones. */
static __always_inline void ktext_unpack_side(const struct ktext_unpacker *unpacker, int is_new,
					      __u8 *to)
{
	unsigned long len = unpacker->len, at = is_new ? len : 0;
	__u64 side = 0;

	if (len == KTEXT_CALL_SIZE) {
		ktext_copy_call(to, unpacker->bytes + at, -unpacker->addr);
	} else if (len == 4) {
		__builtin_memcpy(&side, unpacker->bytes + at, 4);
		side = ktext_move_branch(side, unpacker->word_addr - unpacker->addr);
		__builtin_memcpy(to, &side, 4);
	} else if (unpacker->flags & (is_new ? KTEXT_CHANGE_NEW_FILLER : KTEXT_CHANGE_OLD_FILLER)) {
		ktext_fill(to, unpacker->bytes, len);
	} else {
		at = unpacker->flags & KTEXT_CHANGE_FILLER ? KTEXT_FILLER_SIZE : at;
		__builtin_memcpy(to, unpacker->bytes + at, len);
	}
}

#endif /* _UAPI_LINUX_KTEXT_CHANGES_H */
