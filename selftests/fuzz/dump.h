/* SPDX-License-Identifier: GPL-2.0 */
/* The input of the dump's target is the memory from DUMP_BASE on, and this is how its seed lies. */
#ifndef KTEXT_FUZZ_DUMP_H
#define KTEXT_FUZZ_DUMP_H

#include <linux/ktext_anchor.h>
#include <linux/utsname.h>

#define DUMP_BASE 0xffffffffc0000000ULL

struct seed_region {
	uint64_t left, right, id, object, origin, born, marker, extent[2], code[2];
	uint32_t kind, flags, untracked;
	uint8_t mapped, no;
	char name[8];
};

struct seed_attachment {
	uint64_t link, id, since, op, addrs;
	uint32_t kind, flags, nr_addrs, pid;
	char name[8];
};

struct seed_memory {
	struct ktext_anchor anchor;
	/* printk's buffer: a pointer to it, its two rings, one descriptor and its text. */
	uint64_t log[16];
	uint64_t zero, jiffies, head, root, attachments, tables, op;
	/* Each buffer has one piece. The ring of filters is empty, and the images are the text. */
	uint64_t ring_piece, ring_end, images_piece;
	struct ktext_anchor_mark mark;
	uint32_t nr_regions, writes_left;
	uint64_t site;
	struct seed_region regions[2];
	struct seed_attachment attachment;
	uint64_t table_link[2];
	struct ktext_anchor_table table;
	uint64_t packed_link[2];
	struct ktext_anchor_table packed_table;
	uint64_t packed[2];
	uint64_t entries[32], status[32], ring[128];
	uint8_t text[32];
	struct new_utsname names;
};

#endif
