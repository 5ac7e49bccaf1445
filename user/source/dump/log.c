// SPDX-License-Identifier: GPL-2.0
/* Reads printk's ring buffer out of a crash dump, by the offsets that VMCOREINFO gives. */
#include <string.h>

#include "base/alloc.h"
#include "source/dump/dump.h"
#include "source/log/kmsg.h"

/* A descriptor's state is in the top two bits of its id. These two states have their text. */
#define ID_MASK (UINT64_MAX >> 2)
#define STATE_COMMITTED 1
#define STATE_FINALIZED 2
#define RING_BITS_MAX 32

struct log {
	struct memory *memory;
	struct log_tail *tail;
	bool broken;
	uint64_t descs, desc_size, infos, info_size, data;
	uint64_t count_bits, size_bits;
	uint64_t state, begin, next, number, time, length, caller; /* offsets */
};

static uint64_t lookup(struct log *log, const char *key)
{
	const char *found = strstr(log->memory->vmcoreinfo, key);

	log->broken |= !found;
	return found ? strtoull(found + strlen(key), NULL, strstr(key, "SYMBOL") ? 16 : 10) : 0;
}

static uint64_t member(struct log *log, uint64_t addr, const char *key, size_t size)
{
	uint64_t value = memory_number(log->memory, addr + lookup(log, key), size);

	log->broken |= value == UNKNOWN;
	return value;
}

static int pass_record(const struct log *log, uint64_t id)
{
	uint64_t slot = id & ((1ULL << log->count_bits) - 1), mask = (1ULL << log->size_bits) - 1;
	uint64_t desc = log->descs + slot * log->desc_size,
		 info = log->infos + slot * log->info_size;
	uint64_t state = memory_number(log->memory, desc + log->state, 8);
	uint64_t begin = memory_number(log->memory, desc + log->begin, 8);
	uint64_t next = memory_number(log->memory, desc + log->next, 8);
	struct log_line message = { memory_number(log->memory, info + log->number, 8),
				    memory_number(log->memory, info + log->time, 8) };
	/* VMCOREINFO does not say so, but the facility has always followed the length. */
	uint64_t facility = memory_number(log->memory, info + log->length + 2, 1);
	char *text;
	int err;

	if (state == UNKNOWN || message.ns > INT64_MAX) {
		log->tail->lost = true;
		return 0;
	}
	/* A record that has no text has an odd position. */
	if ((state & ID_MASK) != id ||
	    (state >> 62 != STATE_COMMITTED && state >> 62 != STATE_FINALIZED) || begin % 2)
		return 0;
	/* A block that would wrap round is put at the start. It begins with its id. */
	begin = (begin & ~mask) == ((next - 1) & ~mask) ? begin & mask : 0;
	text = memory_copy(log->memory, log->data + begin + sizeof(id),
			   memory_number(log->memory, info + log->length, 2));
	log->tail->lost |= !text;
	message.caller = memory_number(log->memory, info + log->caller, 4);
	err = kmsg_pass(log->tail, message, facility, text);
	free(text);
	return err;
}

int dump_log(struct memory *memory, struct log_tail *reader)
{
	struct log log = { memory, reader };
	int err = 0;
	uint64_t buffer = member(&log, 0, "SYMBOL(prb)=", 8);
	uint64_t descs = buffer + lookup(&log, "OFFSET(printk_ringbuffer.desc_ring)=");
	uint64_t texts = buffer + lookup(&log, "OFFSET(printk_ringbuffer.text_data_ring)=");
	uint64_t place = lookup(&log, "OFFSET(prb_desc.text_blk_lpos)=");
	uint64_t tail = member(&log, descs, "OFFSET(prb_desc_ring.tail_id)=", 8);
	uint64_t nr = (member(&log, descs, "OFFSET(prb_desc_ring.head_id)=", 8) - tail) & ID_MASK;

	log.count_bits = member(&log, descs, "OFFSET(prb_desc_ring.count_bits)=", 4);
	log.descs = member(&log, descs, "OFFSET(prb_desc_ring.descs)=", 8);
	log.infos = member(&log, descs, "OFFSET(prb_desc_ring.infos)=", 8);
	log.size_bits = member(&log, texts, "OFFSET(prb_data_ring.size_bits)=", 4);
	log.data = member(&log, texts, "OFFSET(prb_data_ring.data)=", 8);
	log.desc_size = lookup(&log, "SIZE(prb_desc)=");
	log.info_size = lookup(&log, "SIZE(printk_info)=");
	log.state = lookup(&log, "OFFSET(prb_desc.state_var)=");
	log.begin = place + lookup(&log, "OFFSET(prb_data_blk_lpos.begin)=");
	log.next = place + lookup(&log, "OFFSET(prb_data_blk_lpos.next)=");
	log.time = lookup(&log, "OFFSET(printk_info.ts_nsec)=");
	log.length = lookup(&log, "OFFSET(printk_info.text_len)=");
	log.number = lookup(&log, "OFFSET(printk_info.seq)=");
	log.caller = lookup(&log, "OFFSET(printk_info.caller_id)=");
	if (log.broken || MAX(log.count_bits, log.size_bits) > RING_BITS_MAX ||
	    nr >> log.count_bits || nr > memory->limit / 16) {
		reader->lost = true;
		return 0;
	}
	for (uint64_t i = 0; !err && i <= nr; i++)
		err = pass_record(&log, (tail + i) & ID_MASK);
	return err;
}
