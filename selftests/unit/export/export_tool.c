// SPDX-License-Identifier: GPL-2.0
/*
 * usage: export_tool FILE SLIDE [FLIPS]
 *
 * Writes a small recording with one of everything that an export must carry,
 * from a kernel that KASLR has moved by SLIDE. FLIPS more key flips follow it.
 * selftests/exports/readers/synthetic.py knows the story.
 */
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "../../lib/recording.h"
#include "base/alloc.h"

#define ODD_NAME "a\"\\\n\x1b[2J\xff<b>\xc3\xa9"
#define START_NS 9000000000000001
#define STEP_NS 1000
#define PAGE 4096
#define BIG_SIZE 200001

static struct sink *sink;
static uint64_t text, modules, seq = 100, last_op, last_region;

static uint64_t now(void)
{
	return START_NS + (seq - 99) * STEP_NS;
}

static void must(int err)
{
	if (err)
		exit(1);
}

static void add_name(uint64_t object, uint8_t type, uint64_t addr, uint32_t len, const char *name)
{
	size_t size = roundup(sizeof(struct ktext_name) + strlen(name) + 1, 8);
	struct ktext_name *entry = xcalloc(1, size);

	*entry = (struct ktext_name){ { size, type, 0 }, len, addr };
	memcpy(entry->name, name, strlen(name) + 1);
	must(sink->table(sink, &(struct table){ object, seq, entry, size }));
	free(entry);
}

/* Byte N is N % 251 + @salt, so that a piece in the wrong place shows. */
static void add_image(enum image_source source, uint64_t position, const struct region *region,
		      uint8_t salt)
{
	uint8_t *bytes = xmalloc(region->map_size);
	struct image image = {
		.source = source,
		.seq = position,
		.region = source == IMAGE_SNAPSHOT ? 0 : region->id,
		.addr = region->map_addr,
		.size = region->map_size,
		.bytes = bytes,
	};

	for (uint32_t i = 0; i < image.size; i++)
		bytes[i] = i % 251 + salt;
	must(sink->image(sink, &image));
	free(bytes);
}

static struct region new_region(uint32_t kind, const char *name, uint64_t addr, uint32_t size)
{
	return (struct region){
		.id = ++last_region,
		.kind = kind,
		.name = name,
		.addr = addr,
		.size = size,
		.map_addr = addr,
		.map_size = roundup(size, PAGE),
		.born_seq = UNKNOWN,
		.born_ns = UNKNOWN,
		.died_seq = UNKNOWN,
		.died_ns = UNKNOWN,
	};
}

static void found(const struct region *region, uint8_t salt)
{
	must(sink->region(sink, region));
	if (region->map_size)
		add_image(IMAGE_SNAPSHOT, seq, region, salt);
}

static void birth(struct region *region, uint8_t salt)
{
	region->born_seq = seq;
	region->born_ns = now();
	region->born_op = last_op;
	must(sink->region(sink, region));
	seq++;
	if (region->map_size)
		add_image(IMAGE_BIRTH, seq, region, salt);
}

static void death(struct region *region)
{
	region->died_seq = seq;
	region->died_ns = now();
	region->died_op = last_op;
	must(sink->region(sink, region));
	seq++;
}

/* The second return address is where the next function starts. */
static struct op begin(uint32_t cause, const char *subject, uint32_t pid, const char *comm)
{
	static uint64_t stack[3];
	struct op op = {
		.id = ++last_op,
		.request = last_op,
		.time_ns = now(),
		.cause = cause,
		.subject = subject,
		.task = { pid, comm },
		.tid = pid,
		.stack = stack,
		.nr_stack = ARRAY_SIZE(stack),
		.first_seq = seq,
		.last_seq = seq,
	};

	stack[0] = text + 0x3010;
	stack[1] = text + 0x3000;
	stack[2] = text + 0x1020;
	must(sink->op(sink, &op));
	seq++;
	return op;
}

static void end(struct op *op, uint32_t rounds)
{
	struct ktext_cpus cpus[] = { { 1, 2, 0, rounds }, { 3, 1, KTEXT_CPUS_ISOLATED, rounds } };

	op->ended = true;
	op->duration_ns = now() - op->time_ns;
	op->sync_rounds = rounds;
	op->cross_calls = 3UL * rounds;
	op->cpus = cpus;
	op->nr_cpus = rounds ? ARRAY_SIZE(cpus) : 0;
	op->last_seq = seq++;
	must(sink->op(sink, op));
	op->cpus = NULL;
}

static void patch(struct op *op, uint64_t addr, uint16_t len, uint8_t from, uint8_t to)
{
	static uint8_t old[2 * PAGE], new[2 * PAGE];
	struct change change = { addr, len, 0, memset(old, from, len), memset(new, to, len) };

	must(sink->batch(sink, &(struct batch){ seq, now(), op->id, &change, 1 }));
	seq++;
	op->sites++;
}

static void kernel(void)
{
	static const char *const names[] = { "_text", "enter", "ask", "update", "patched" };
	struct region region = new_region(KTEXT_REGION_VMLINUX, "vmlinux", text, 5 * PAGE);

	region.object = KTEXT_OBJECT_VMLINUX;
	found(&region, 0);
	add_name(region.object, KTEXT_ENTRY_SECTION, text, region.size, ".text");
	add_name(region.object, KTEXT_ENTRY_BUILD_ID, 0, 0,
		 "0123456789abcdef0123456789abcdef01234567");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		add_name(region.object, KTEXT_ENTRY_TEXT, text + i * PAGE, PAGE, names[i]);
}

/* Two tasks, whose operations overlap without nesting. */
static void keys(void)
{
	struct op first = begin(KTEXT_CAUSE_STATIC_KEY, "first_key", 10, "sysctl");
	struct op second = begin(KTEXT_CAUSE_STATIC_KEY, ODD_NAME, 20, ODD_NAME);

	patch(&first, text + 0x4000, 2, 0x90, 0xeb);
	patch(&second, text + 0x4010, 5, 0x90, 0xe9);
	patch(&first, text + 0x4020, 2, 0x90, 0xeb);
	end(&first, 3);
	end(&second, 6);
}

static void socket_filter(void)
{
	struct region pack = new_region(KTEXT_REGION_BPF, "pack", modules + 0x100000, 4 * PAGE);
	struct region filter = new_region(KTEXT_REGION_BPF, NULL, pack.addr + 64, 131);
	struct op op;

	pack.flags = KTEXT_REGION_CONTAINER;
	filter.map_addr = 0;
	filter.map_size = 0;
	op = begin(KTEXT_CAUSE_BPF, "socket_filter", 30, "tcpdump");
	birth(&pack, 1);
	patch(&op, filter.addr, 2 * PAGE, 0xcc, 0x55);
	birth(&filter, 0);
	end(&op, 0);

	op = begin(KTEXT_CAUSE_BPF, "socket_filter", 0, NULL);
	death(&filter);
	end(&op, 0);
}

/* A module comes and goes, and then a trampoline gets its address and is rewritten. */
static void module(void)
{
	struct region big = new_region(KTEXT_REGION_MODULE, "big", modules, BIG_SIZE);
	struct region trampoline = new_region(KTEXT_REGION_FTRACE, ODD_NAME, modules, 300);
	uint64_t stack[] = { modules + 0x110, text + 0x1020, modules + 0x900000, modules + 0x1010 };
	struct op op = begin(KTEXT_CAUSE_MODULE, "big", 40, "insmod");

	big.object = 2;
	/* The module sends no sizes for a module's sections. */
	add_name(big.object, KTEXT_ENTRY_SECTION, modules + 0x100000, 0, ".data");
	add_name(big.object, KTEXT_ENTRY_SECTION, modules, 0, ".text");
	add_name(big.object, KTEXT_ENTRY_SECTION, modules + 0x1000, 0, ".text.unlikely");
	add_name(big.object, KTEXT_ENTRY_BUILD_ID, 0, 0,
		 "feedface00000000000000000000000000000001");
	add_name(big.object, KTEXT_ENTRY_TEXT, modules + 0x100, 0x100, "big_flip");
	birth(&big, 2);
	end(&op, 0);

	op = begin(KTEXT_CAUSE_STATIC_CALL, "big_call", 40, "insmod");
	op.stack = stack;
	op.nr_stack = ARRAY_SIZE(stack);
	patch(&op, text + 0x4030, 5, 0x90, 0xe8);
	end(&op, 3);

	op = begin(KTEXT_CAUSE_MODULE, "big", 40, "rmmod");
	death(&big);
	end(&op, 0);

	op = begin(KTEXT_CAUSE_FTRACE, "tracer", 50, "trace-cmd");
	birth(&trampoline, 3);
	patch(&op, modules + 8, 5, 0x90, 0xe8);
	add_image(IMAGE_BIRTH, ++seq, &trampoline, 4);
	end(&op, 0);
}

/* It swallows the end of one operation and the birth of a region. */
static void gap(void)
{
	struct region late = new_region(KTEXT_REGION_BPF, "late", modules + 0x200000, 100);
	struct gap lost = { .lost = 7 };

	begin(KTEXT_CAUSE_KPROBE, "unfinished", 60, "prober");
	lost.first_seq = seq;
	lost.since_ns = now();
	late.born_ns = now() + STEP_NS;
	seq += lost.lost;
	lost.until_ns = now();
	must(sink->gap(sink, &lost));
	found(&late, 5);
}

int main(int argc, char **argv)
{
	struct store_info info = {
		.release = "6.12.0-made-up",
		.host = ODD_NAME,
		.start_seq = seq,
		.start_ns = START_NS,
		.cpus = &(struct ktext_cpus){ .count = 4 },
		.nr_cpus = 1,
	};
	struct writer *writer = argc >= 3 ? writer_create(argv[1], false, &info) : NULL;

	if (!writer)
		return 2;
	sink = writer_sink(writer);
	text = 0xffffffff81000000 + strtoull(argv[2], NULL, 0);
	modules = 0xffffffffc0000000 + strtoull(argv[2], NULL, 0) / 16;

	kernel();
	keys();
	socket_filter();
	module();
	gap();
	for (unsigned long i = 0, flips = argc > 3 ? strtoul(argv[3], NULL, 0) : 1; i < flips;
	     i++) {
		struct op op = begin(KTEXT_CAUSE_STATIC_KEY, "last_key", 10, "sysctl");

		patch(&op, text + 0x4040, 2, i, i + 1);
		end(&op, 3);
	}
	writer_advance(writer, seq, now());
	return !!writer_close(writer, STORE_COMPLETE);
}
