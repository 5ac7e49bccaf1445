/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * How a reader finds ktext's history in a crash dump, with no debug info. The anchor lies at an
 * aligned address in the module's data for as long as there is a history. It gives the address of
 * each variable that a reader needs, and the offset of each member, so the module keeps its
 * structures as it likes and does no work for a dump until there is one.
 *
 * A later module may add members at the end. Any other change takes a new version.
 */
#ifndef _UAPI_LINUX_KTEXT_ANCHOR_H
#define _UAPI_LINUX_KTEXT_ANCHOR_H

#include <linux/types.h>

#define KTEXT_ANCHOR_MAGIC "ktext's anchor."
#define KTEXT_ANCHOR_VERSION 2
#define KTEXT_ANCHOR_ALIGN 4096

/* Position P lies in piece N = P / piece_size, whose address is pieces[N % nr_slots]. */
struct ktext_anchor_buffer {
	__u64 pieces;
	__u64 first; /* address of a __u64: the oldest piece */
	__u64 end; /* address of a __u64: the position after the last byte */
	__u32 nr_slots, piece_size;
};

/* Leads to the first entry that starts in a piece, and tells of the ring's entries before that. */
struct ktext_anchor_mark {
	__u64 pos;
	__u64 seq; /* their numbers are less than this, and those of all later entries are not */
	__u64 count;
	__u64 programs_start, programs_end; /* any that are of eBPF have numbers in this range */
};

/* Whether any of those entries that have numbers from @start up to @end may be of eBPF. */
static __always_inline int ktext_mark_has_programs(const struct ktext_anchor_mark *mark,
						   __u64 start, __u64 end)
{
	return start < mark->programs_end && end > mark->programs_start;
}

/* An entry is a record's __u64 number and then the record, padded to a multiple of 8 bytes. */
struct ktext_anchor_entries {
	struct ktext_anchor_buffer buffer;
	__u64 marks; /* that of piece N is marks[N % nr_slots] */
};

struct ktext_anchor_ring {
	struct ktext_anchor_entries main, filters;
	__u64 head; /* address of __u64: the number of the next record */
	__u64 missed, missed_recorded; /* likewise: events, and those that a record tells of */
};

/* A tree of structures, which these offsets describe. */
struct ktext_anchor_regions {
	__u64 root; /* address of the pointer to the root's node */
	__u64 count; /* address of __u32 */
	__u64 module_area; /* the region that counts untracked mappings, outside the tree */
	__u16 size, node, left, right;
	__u16 id, object, origin, born, marker_id, marker_born; /* __u64 */
	__u16 extent, code; /* two __u64: the start and the end */
	__u16 kind, flags, untracked; /* __u32 */
	__u16 mapped, cache, dying; /* __u8 */
	__u16 name;
	__u16 pad;
};

/* A list of structures, likewise. */
struct ktext_anchor_attachments {
	__u64 list; /* its head */
	__u16 size, link;
	__u16 id, since, op, addrs; /* __u64 */
	__u16 kind, flags, nr_addrs, pid; /* __u32 */
	__u16 target, handler, module, comm;
	__u16 state; /* four __u64: the function, the program, when it settled, and when it left */
	__u16 pad;
};

/*
 * A table, or the next piece of one. It comes right after a list's two pointers. The state of its
 * sites is old, and a reader must look at the keys and the code itself.
 */
struct ktext_anchor_table {
	__u64 object;
	__u64 entries;
	__u32 size;
	__u32 table; /* enum ktext_table, or KTEXT_ANCHOR_PACKED_SYMBOLS */
};

/* Such a piece of KTEXT_TABLE_SYMBOLS is a __u64 address, and then struct ktext_anchor_symbol... */
#define KTEXT_ANCHOR_PACKED_SYMBOLS 0x100

/* Most functions of x86 come right after a symbol for their padding, which shares their entry. */
#define KTEXT_ANCHOR_PADDING_PREFIX "__pfx_"
#define KTEXT_ANCHOR_PADDING_SIZE 16
#define KTEXT_ANCHOR_STEP_BITS 20

struct ktext_anchor_symbol {
	__u32 step : KTEXT_ANCHOR_STEP_BITS; /* to its address from the one before */
	__u32 len : 10; /* of @name, without its NUL */
	__u32 text : 1;
	__u32 padded : 1;
	char name[];
} __attribute__((packed));

/* The addresses that tell what was being patched. Any of the first three may be 0. */
struct ktext_anchor_batch {
	__u64 left; /* a __u32 that is 0 only outside a batch */
	__u64 op, since; /* a __u64 each: the batch's operation, and the ring's head at its start */
	/*
	 * A run is a record that grows outside the ring. There is one while the __u64 at @run_seq
	 * equals the ring's head. It has INFO, SPAN and CHANGES in that order, and its own length
	 * and its time are not filled in yet.
	 */
	__u64 run, run_seq;
};

struct ktext_anchor {
	char magic[16];
	__u64 self;
	__u32 version;
	__u32 size;

	/* A whole reply to STATUS, as of the load. */
	__u64 status, status_size;
	__u64 names; /* struct new_utsname */
	/* The address of jiffies_64, its value at that status, and the nanoseconds in one. */
	__u64 jiffies, status_jiffies, tick_ns;
	__u64 blind; /* address of a byte that is not 0 once ftrace has shut itself down */
	/* Addresses of words that are not 0 while text, keys or static calls are being changed. */
	__u64 writing, flipping, retargeting;
	__u64 no_exec; /* this bit in a page table's last entry forbids the kernel to run the page */

	struct ktext_anchor_ring ring;
	struct ktext_anchor_buffer images;
	struct ktext_anchor_regions regions;
	struct ktext_anchor_attachments attachments;
	struct ktext_anchor_batch batch;
	__u64 tables; /* the head of their list */
};

#endif /* _UAPI_LINUX_KTEXT_ANCHOR_H */
