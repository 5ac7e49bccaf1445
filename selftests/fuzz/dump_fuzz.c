// SPDX-License-Identifier: GPL-2.0
/* The memory of a crash dump: its log, and all of ktext's state in it, made into a recording. */
#include <sys/mman.h>
#include <unistd.h>

#include "capture/live.h"
#include "dump.h"
#include "format/output.h"
#include "fuzz.h"
#include "source/dump/dump.h"

struct input {
	struct memory memory;
	const uint8_t *data;
	size_t size;
};

static bool read_input(struct memory *memory, uint64_t addr, void *to, size_t size)
{
	const struct input *input = container_of(memory, struct input, memory);
	uint64_t offset = addr - DUMP_BASE;

	if (offset > input->size || size > input->size - offset)
		return false;
	memcpy(to, input->data + offset, size);
	return true;
}

static bool page_entry(struct memory *memory, uint64_t addr, uint64_t *entry)
{
	*entry = addr - DUMP_BASE < container_of(memory, struct input, memory)->size;
	return true;
}

static int take_line(struct log_tail *tail, const struct log_line *line)
{
	touch_string(line->text);
	return 0;
}

static void read_log(struct memory *memory)
{
	static char info[1024];

	snprintf(info, sizeof(info),
		 "SYMBOL(prb)=%llx\nOFFSET(printk_ringbuffer.desc_ring)=0\n"
		 "OFFSET(prb_desc_ring.count_bits)=0\nOFFSET(prb_desc_ring.descs)=8\n"
		 "OFFSET(prb_desc_ring.infos)=16\nOFFSET(prb_desc_ring.head_id)=24\n"
		 "OFFSET(prb_desc_ring.tail_id)=32\nOFFSET(printk_ringbuffer.text_data_ring)=40\n"
		 "OFFSET(prb_data_ring.size_bits)=0\nOFFSET(prb_data_ring.data)=8\n"
		 "SIZE(prb_desc)=24\nOFFSET(prb_desc.state_var)=0\n"
		 "OFFSET(prb_desc.text_blk_lpos)=8\nOFFSET(prb_data_blk_lpos.begin)=0\n"
		 "OFFSET(prb_data_blk_lpos.next)=8\nSIZE(printk_info)=16\n"
		 "OFFSET(printk_info.ts_nsec)=0\nOFFSET(printk_info.text_len)=8\n"
		 "OFFSET(printk_info.seq)=0\nOFFSET(printk_info.caller_id)=12\n",
		 DUMP_BASE + offsetof(struct seed_memory, log));
	memory->vmcoreinfo = info;
	dump_log(memory, &(struct log_tail){ take_line });
}

static int take_op(const struct op *op, void *arg)
{
	touch_op(op);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { { read_input, page_entry, "input", .limit = 1 << 14 }, data, size };
	struct source *source;
	struct store *store;
	int fd;

	input.memory.module_area = (struct span){ DUMP_BASE, DUMP_BASE + size };
	input.memory.why_absent = "it is short";
	read_log(&input.memory);
	source = source_open_dump(&input.memory);
	if (!source)
		return 0;
	fd = memfd_create("recording", 0);
	if (capture_whole(source, output_new(dup(fd), "input"))) {
		close(fd);
	} else {
		store = store_open_fd(fd, "input");
		if (store)
			store_ops(store, &STORE_FILTER_ALL, take_op, NULL);
		store_close(store);
	}
	source->ops->close(source);
	return 0;
}
