/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of the dump's source share. */
#ifndef KTEXT_SOURCE_DUMP_STATE_H
#define KTEXT_SOURCE_DUMP_STATE_H

#include "source/decode.h"
#include "source/dump/dump.h"

struct dump;

/* Where the record with number @seq lies. Adding to @at leads further into the record. */
struct place {
	uint64_t seq, at;
};

/* How one version of the module keeps its records and its images. */
struct storage {
	/* Finds the oldest record, and the places of those before the head. */
	int (*open)(struct dump *dump);
	bool (*read_place)(const struct dump *dump, uint64_t at, void *to, size_t len);
	bool (*read_image)(const struct dump *dump, uint64_t position, void *to, size_t len);
};

extern const struct storage dump_storage;

struct dump {
	struct source source;
	struct memory *memory;
	struct ktext_anchor anchor;
	void *old_anchor; /* the end of one of version 1 */
	/* That version had an array with the address and eight old bytes of each site in flight. */
	uint64_t old_sites, old_sites_stride;
	struct module_status status;
	struct clock_pair stamp; /* taken at the load, while the time in @status is the crash's */
	void *status_reply, *names;

	const struct storage *storage;
	struct place *places; /* by number */
	size_t nr_places;
	struct ktext_anchor_mark oldest_filter; /* tells of the overwritten records of filters */
	struct span damaged; /* records of the main ring may be missing among these numbers */

	/* The module's own records end at @head. Those in @last follow, and tell of the crash. */
	uint64_t head;
	struct bytes last, reply;
	uint64_t read_ns; /* the time of the last record that was lent */
	struct record scratch;
	struct bytes changes, sides; /* those of @scratch, unpacked */

	/* The names of attachments point into the copies of the module's structures. */
	void **copies;
	size_t nr_copies;
	struct region_set regions;
	struct span_set mapped, dying;
	struct attachment *attachments;
	size_t nr_attachments;
	struct ktext_anchor_table *tables;
	size_t nr_tables;

	uint8_t *text;
	uint64_t missing_text; /* in bytes */
};

/* Brings an anchor of version 1 into today's form, and chooses the storage for it. */
int dump_convert_anchor1(struct dump *dump);

/* Appends the record of version 1 at the place @at to @out, in today's form. */
bool dump_copy_record1(const struct dump *dump, uint64_t at, struct bytes *out);

/* Finds the ring's ends and the time of its last record, and makes the records that follow it. */
int dump_ring_open(struct dump *dump);
int dump_ring_read(struct source *source, uint64_t seq, struct records *records);
int dump_image(struct source *source, uint64_t position, void *buf, size_t size);

/* Each reads one of the module's lists, as far as that is whole. */
void dump_read_regions(struct dump *dump);
bool dump_read_attachments(struct dump *dump);
void dump_read_tables(struct dump *dump);

/* Whether the mutex whose word is at @addr was held, or may have been. */
static inline bool dump_is_locked(const struct dump *dump, uint64_t addr)
{
	return addr && memory_number(dump->memory, addr, sizeof(uint64_t));
}

#endif
