// SPDX-License-Identifier: GPL-2.0
/* Writes a well-formed input into each of the folders blocks, dump, file, profile, reply and table. */
#include <err.h>
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <stdio.h>
#include <stdlib.h>

#include "../lib/profile.h"
#include "../lib/recording.h"
#include "dump.h"
#include "format/pack.h"

#define TEXT 0xffffffff81000000ULL

static const uint8_t code[32] = { 0x0f, 0x1f, 0x44, 0, 0, 0x66, 0x90, 0xe8, 1, 2, 3, 4, 0xc3 };
static const uint64_t stack[] = { TEXT + 5, TEXT + 12 };
static const struct ktext_cpus cpus = { 1, 2, KTEXT_CPUS_ISOLATED, 3 };

static const struct {
	struct {
		struct ktext_entry entry;
		uint32_t len;
		uint64_t addr;
		char name[8];
	} names[5];
	struct ktext_site sites[2];
} entries = {
	.names = {
		{ { 24, KTEXT_ENTRY_TEXT, 0 }, 16, TEXT, "f.cold" },
		{ { 24, KTEXT_ENTRY_DATA, 0 }, 0, TEXT + 64, "key" },
		{ { 24, KTEXT_ENTRY_SECTION, 0 }, 32, TEXT, ".text" },
		{ { 24, KTEXT_ENTRY_BUILD_ID, 0 }, 0, 0, "abcd" },
		{ { 24, KTEXT_ENTRY_LABEL, 0 }, 0, TEXT + 64, "a.c:1" },
	},
	.sites = {
		{ { 40, KTEXT_ENTRY_JUMP, 0 }, 2, 1, TEXT + 5, TEXT + 64, TEXT + 12, { 0x66, 0x90 } },
		{ { 40, KTEXT_ENTRY_CALL, 0 }, 5, 0, TEXT + 7, TEXT + 72, TEXT, { 0xe8 } },
	},
};

static void save(const char *path, const void *data, size_t size)
{
	FILE *file = fopen(path, "we");

	if (!file || !fwrite(data, size, 1, file) || fclose(file))
		err(1, "%s", path);
}

static void tell_story(struct writer *writer)
{
	struct change on[] = { { TEXT, 5, 0, code, code + 7 }, { TEXT + 5, 2, 1, code + 5, code } };
	struct op op = { 1, 1, 10, .subject = "key", .task = { 9, "sh" }, .stack = stack };
	struct region region = { 1, KTEXT_REGION_VMLINUX, 0, TEXT, 32, TEXT, 32, "vmlinux", 1 };
	struct sink *sink = writer_sink(writer);

	region.born_seq = region.born_ns = region.died_seq = region.died_ns = UNKNOWN;
	sink->region(sink, &region);
	sink->image(sink, &(struct image){ IMAGE_SNAPSHOT, 0, 0, TEXT, sizeof(code), code });
	sink->table(sink, &(struct table){ 1, 0, &entries, sizeof(entries) });
	writer_listed(writer, 0);
	sink->attachment(sink, &(struct attachment){ 1, .target = "f", .handler = "g",
						     .until_ns = UNKNOWN, .addrs = stack, 2, 2 });
	op.nr_stack = 2;
	op.wall_ns = op.log_ns = 1000;
	sink->op(sink, &op);
	sink->batch(sink, &(struct batch){ 1, 11, 1, on, 2 });
	sink->batch(sink, &(struct batch){ 2, 12, 1, on, 2 });
	writer_commit(writer);

	op.ended = true;
	op.cpus = &cpus;
	op.nr_cpus = 1;
	sink->op(sink, &op);
	sink->gap(sink, &(struct gap){ 4, 2, 13, 14, false });
	region = (struct region){ 2, KTEXT_REGION_BPF, 0, TEXT + 32, 8, TEXT + 32, 32, "prog" };
	region.born_seq = region.born_ns = 15;
	region.died_seq = region.died_ns = 20;
	sink->region(sink, &region);
	sink->region(sink,
		     &(struct region){ 3, KTEXT_REGION_BPF, 0, TEXT + 40, 8, .died_seq = 19 });
	sink->image(sink, &(struct image){ IMAGE_BIRTH, 16, 2, TEXT + 32, sizeof(code), code });
	sink->image(sink, &(struct image){ IMAGE_DEATH, 20, 2, TEXT + 32, sizeof(code), NULL });
	if (writer_close(writer, STORE_COMPLETE))
		errx(1, "cannot make a recording");
}

static void put_piece(struct bytes *out, const void *data, size_t size)
{
	put_number(out, size);
	put_raw(out, data, size);
}

static void save_blocks(void)
{
	struct store_info info = { .cpus = &cpus, .nr_cpus = 1 };
	struct bytes out = {}, piece = {};
	struct directory directory = {};

	tell_story(writer_in_memory(&directory, &info));
	code_info(&piece, NULL, &info, NULL);
	put_piece(&out, piece.data, piece.size);
	for (int kind = 0; kind < NR_BLOCK_KINDS; kind++) {
		for (size_t i = 0; i < directory.lists[kind].nr; i++) {
			struct block *block = directory.lists[kind].blocks[i];

			piece.size = 0;
			code_entry(&piece, NULL, block);
			put_piece(&out, piece.data, piece.size);
			put_piece(&out, block->data, block->size);
		}
	}
	save("blocks/seed", out.data, out.size);
	directory_clear(&directory);
	free(info.wall.steps);
	bytes_free(&piece);
	bytes_free(&out);
}

static void put_region(struct nlmsghdr *message, uint16_t type)
{
	struct nlattr *nest = mnl_attr_nest_start(message, type);

	mnl_attr_put_u64(message, KTEXT_A_REGION_ID, 1);
	mnl_attr_put_u64(message, KTEXT_A_REGION_ADDR, TEXT);
	mnl_attr_put_u32(message, KTEXT_A_REGION_SIZE, 32);
	mnl_attr_put_strz(message, KTEXT_A_REGION_NAME, "prog");
	mnl_attr_nest_end(message, nest);
}

static void put_attachment(struct nlmsghdr *message, uint16_t type)
{
	struct nlattr *nest = mnl_attr_nest_start(message, type);

	mnl_attr_put_u64(message, KTEXT_A_ATTACHMENT_ID, 1);
	mnl_attr_put_strz(message, KTEXT_A_ATTACHMENT_HANDLER, "prog");
	mnl_attr_put_u32(message, KTEXT_A_ATTACHMENT_COUNT, 2);
	mnl_attr_put(message, KTEXT_A_ATTACHMENT_ADDRS, sizeof(stack), stack);
	mnl_attr_nest_end(message, nest);
}

static void put_record(struct nlmsghdr *message, uint32_t type)
{
	struct nlattr *record = mnl_attr_nest_start(message, KTEXT_A_RECORD), *op;
	const struct ktext_record_info info = { 10, 1, type };
	const struct ktext_span span = { 9, TEXT, TEXT + 1, 1 };
	const struct ktext_op_info numbers = { 9 };
	uint8_t change[KTEXT_PACKED_MAX(2)];
	struct ktext_packer packer = KTEXT_PACKER(change);

	mnl_attr_put(message, KTEXT_A_RECORD_INFO, sizeof(info), &info);
	if (type == KTEXT_RECORD_CHANGES) {
		ktext_pack_site(&packer, TEXT, 2, 0, 0x9066, 0x36eb);
		mnl_attr_put(message, KTEXT_A_RECORD_SPAN, sizeof(span), &span);
		mnl_attr_put(message, KTEXT_A_RECORD_CHANGES, packer.at - change, change);
	} else if (type == KTEXT_RECORD_BIRTH) {
		put_region(message, KTEXT_A_RECORD_REGION);
	} else if (type == KTEXT_RECORD_ATTACH) {
		put_attachment(message, KTEXT_A_RECORD_ATTACHMENT);
	} else {
		op = mnl_attr_nest_start(message, KTEXT_A_RECORD_OP);
		mnl_attr_put(message, KTEXT_A_OP_INFO, sizeof(numbers), &numbers);
		mnl_attr_put_strz(message, KTEXT_A_OP_SUBJECT, "key");
		mnl_attr_put(message, KTEXT_A_OP_STACK, sizeof(stack), stack);
		mnl_attr_put(message, KTEXT_A_OP_CPUS, sizeof(cpus), &cpus);
		mnl_attr_nest_end(message, op);
	}
	mnl_attr_nest_end(message, record);
}

/* One message that is a reply to STATUS, READ, REGIONS and ATTACHMENTS at once. */
static void save_reply(void)
{
	static uint32_t buffer[1024];
	struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);
	struct nlattr *tap;

	message->nlmsg_type = NLMSG_MIN_TYPE + 9;
	mnl_nlmsg_put_extra_header(message, sizeof(struct genlmsghdr));
	for (int type = KTEXT_A_INSTANCE; type <= KTEXT_A_CURSOR; type++)
		mnl_attr_put_u64(message, type, type == KTEXT_A_SEQ ? 0 : 3);
	mnl_attr_put_u64(message, KTEXT_A_TIME, 20);
	mnl_attr_put_strz(message, KTEXT_A_ARCH, "x86_64");
	mnl_attr_put_u64(message, KTEXT_A_LOAD_TIME, 1);
	tap = mnl_attr_nest_start(message, KTEXT_A_HOOK);
	mnl_attr_put_strz(message, KTEXT_A_HOOK_NAME, "tap");
	mnl_attr_nest_end(message, tap);
	put_region(message, KTEXT_A_REGION);
	put_record(message, KTEXT_RECORD_ATTACH);
	put_attachment(message, KTEXT_A_ATTACHMENT);
	for (uint32_t type = KTEXT_RECORD_END; type <= KTEXT_RECORD_BIRTH; type++)
		put_record(message, type);
	save("reply/seed", message, message->nlmsg_len);
}

#define AT(member) (DUMP_BASE + offsetof(struct seed_memory, member))
#define IN_REGION(member) offsetof(struct seed_region, member)
#define IN_ATTACHMENT(member) offsetof(struct seed_attachment, member)

static const struct seed_memory dump = {
	.anchor = {
		KTEXT_ANCHOR_MAGIC, DUMP_BASE, KTEXT_ANCHOR_VERSION, sizeof(struct ktext_anchor),
		AT(status), sizeof(dump.status), AT(names), AT(jiffies), 0, 1000,
		AT(zero), AT(zero), AT(zero), AT(zero), 2,
		.ring = {
			{ { AT(ring_piece), AT(zero), AT(ring_end), 1, sizeof(dump.ring) }, AT(mark) },
			{ { AT(ring_piece), AT(zero), AT(zero), 1, sizeof(dump.ring) }, AT(mark) },
			AT(head), AT(zero), AT(zero),
		},
		.images = { AT(images_piece), AT(zero), AT(zero), 1, sizeof(dump.text) },
		.regions = {
			AT(root), AT(nr_regions), AT(regions[1]), sizeof(struct seed_region), 0,
			IN_REGION(left), IN_REGION(right), IN_REGION(id), IN_REGION(object),
			IN_REGION(origin), IN_REGION(born), IN_REGION(marker), IN_REGION(born),
			IN_REGION(extent), IN_REGION(code), IN_REGION(kind), IN_REGION(flags),
			IN_REGION(untracked), IN_REGION(mapped), IN_REGION(no), IN_REGION(no),
			IN_REGION(name),
		},
		.attachments = {
			AT(attachments), sizeof(struct seed_attachment), 0, IN_ATTACHMENT(id),
			IN_ATTACHMENT(since), IN_ATTACHMENT(op), IN_ATTACHMENT(addrs),
			IN_ATTACHMENT(kind), IN_ATTACHMENT(flags), IN_ATTACHMENT(nr_addrs),
			IN_ATTACHMENT(pid), IN_ATTACHMENT(name), IN_ATTACHMENT(name),
			IN_ATTACHMENT(name), IN_ATTACHMENT(name),
		},
		.batch = { AT(writes_left), AT(op), AT(zero), AT(ring), AT(zero) },
		.tables = AT(tables),
	},
	.log = { AT(log[1]), 0, AT(log[8]), AT(log[11]), 0, 0, 4, AT(log[13]), 2ULL << 62, 0, 16,
		 5, 2, 0, 'h' | 'i' << 8 },
	.ring_piece = AT(ring),
	.images_piece = AT(text),
	.root = AT(regions),
	.attachments = AT(attachment),
	.tables = AT(table_link),
	.op = 1,
	.nr_regions = 1,
	.writes_left = 1,
	.site = AT(text),
	.regions = {
		{ 0, 0, 1, 1, .extent = { AT(text), AT(names) }, { AT(text), AT(names) },
		  KTEXT_REGION_VMLINUX, .mapped = 1, .name = "vmlinux" },
		{ .extent = { DUMP_BASE, AT(text) } },
	},
	.attachment = { AT(attachments), 1, .addrs = AT(site), .nr_addrs = 1, .name = "f" },
	.table_link = { AT(packed_link) },
	.table = { 1, AT(entries), sizeof(entries), KTEXT_TABLE_SYMBOLS },
	.packed_link = { AT(tables) },
	.packed_table = { 1, AT(packed), sizeof(dump.packed), KTEXT_ANCHOR_PACKED_SYMBOLS },
	/* A function with padding, 16 bytes on, whose name has three letters. */
	.packed = { AT(text), 0x00636261c0300010 },
	.text = { 0xcc, 0xc3 },
};

static void save_dump(void)
{
	static uint64_t buffer[256];
	struct seed_memory memory = dump;
	struct nlmsghdr *message = mnl_nlmsg_put_header(memory.status);

	message->nlmsg_type = NLMSG_MIN_TYPE + 9;
	mnl_nlmsg_put_extra_header(message, sizeof(struct genlmsghdr));
	mnl_attr_put_u64(message, KTEXT_A_SEQ, 0);
	mnl_attr_put_u64(message, KTEXT_A_HEAD, 0);
	mnl_attr_put_u64(message, KTEXT_A_TIME, 1);
	mnl_attr_put_strz(message, KTEXT_A_ARCH, "x86_64");
	for (uint32_t type = KTEXT_RECORD_BEGIN; type <= KTEXT_RECORD_BIRTH; type++) {
		uint64_t *entry = memory.ring + memory.ring_end / sizeof(*entry);

		message = mnl_nlmsg_put_header(buffer);
		put_record(message, type);
		*entry = memory.head++;
		memcpy(entry + 1, mnl_nlmsg_get_payload(message),
		       mnl_nlmsg_get_payload_len(message));
		memory.ring_end += sizeof(*entry) +
				   roundup(mnl_nlmsg_get_payload_len(message), sizeof(*entry));
	}
	memcpy(memory.entries, &entries, sizeof(entries));
	save("dump/seed", &memory, sizeof(memory));
}

/* Of the machine of the recording, with one sample that is compressed and one that is not. */
static void save_profile(void)
{
	const uint64_t sample[] = { 56ULL << 48 | PERF_RECORD_SAMPLE, 0, TEXT, 1, 10, 0, 0 };
	struct {
		struct perf_event_header header;
		char frame[128];
	} packed = { { PERF_RECORD_COMPRESSED, .size = sizeof(packed.header) } };
	struct exporter exporter;
	struct perf_file file;
	struct perf_head head;

	if (!freopen("profile/seed", "w", stdout) || export_open(&exporter, "file/seed", STORE_ALL))
		errx(1, "cannot make a profile");
	profile_begin(&file, &head, &exporter, true);
	perf_file_mmap(&file, "[module]", TEXT, 32, 0, perf_build_id_of("abcd"));
	perf_file_ksymbol(&file, "prog", TEXT, 32, true);
	profile_sample(&file, stack, 2);
	perf_file_text_poke(&file, TEXT, 1, (uint8_t[]){ 0x90 }, (uint8_t[]){ 0xcc });
	perf_file_copy(&file, (uint64_t[]){ 16ULL << 48 | PERF_RECORD_AUXTRACE, 8, 0 }, 24);
	packed.header.size += ZSTD_compress(packed.frame, sizeof(packed.frame), sample,
					    sizeof(sample), 1);
	perf_file_copy(&file, &packed, packed.header.size);
	perf_file_end(&file);
	perf_head_free(&head);
	export_close(&exporter);
}

int main(void)
{
	struct writer *writer = writer_create("file/seed", true, &(struct store_info){});

	if (!writer)
		return 1;
	tell_story(writer);
	save_blocks();
	save_reply();
	save_dump();
	save_profile();
	save("table/seed", &entries, sizeof(entries));
	return 0;
}
