// SPDX-License-Identifier: GPL-2.0
/*
 * synth storms|flips CHANGES FILE
 * synth filters LIVE PAST FILE
 * synth profile BYTES RECORDING >FILE
 *
 * Makes a long recording of a kernel of Debian's size, from second 100 to second
 * 1100. Every storm changes every function. Half of the flips change the function
 * "hot", and one in a hundred changes "warm". With filters, LIVE of them are made first, and then
 * one at random is replaced PAST times. Each takes FILTER_SIZE bytes from FILTERS on.
 */
#include <stdio.h>
#include <string.h>

#include "../lib/profile.h"
#include "../lib/recording.h"
#include "base/alloc.h"
#include "base/when.h"
#include "format/codec.h"

#define TEXT 0xffffffff81000000ULL
#define PROGRAMS 0xffffffffc0000000ULL
#define FILTERS 0xffffffffc1000000ULL
#define FILTER_SIZE 128
#define PACK_SIZE (2U << 20)
#define NR_FUNCTIONS 43500
#define FUNCTION_SIZE 384
#define TEXT_SIZE (NR_FUNCTIONS * FUNCTION_SIZE)
#define NR_DATA 120000
#define NR_PROGRAMS 256
#define HOT (NR_FUNCTIONS / 2)
#define WARM (HOT + 1)
#define NR_KEYS 50
#define KEY_SITES 70
#define BATCH_SITES 256
#define START_NS (100 * NSEC_PER_SEC)
#define LENGTH_NS (1000 * NSEC_PER_SEC)

static const uint8_t nop[5] = { 0x0f, 0x1f, 0x44, 0x00, 0x00 };

static struct sink *sink;
static uint64_t seq, op_id, nr_changes, total, region_id = 1 + NR_PROGRAMS;
static unsigned int seed;

static void check(int ret)
{
	if (ret)
		exit(2);
}

static uint64_t now(void)
{
	return START_NS + LENGTH_NS / total * nr_changes + seq;
}

static void add_name(struct bytes *table, uint8_t type, uint64_t addr, uint32_t len,
		     const char *name)
{
	size_t size = (sizeof(struct ktext_name) + strlen(name) + 8) & ~7UL;
	struct ktext_name *entry = memset(bytes_reserve(table, size), 0, size);

	*entry = (struct ktext_name){ { size, type, 0 }, len, addr };
	memcpy(entry->name, name, strlen(name));
	table->size += size;
}

static void add_symbols(void)
{
	struct bytes table = {};
	char name[64];

	add_name(&table, KTEXT_ENTRY_SECTION, TEXT, TEXT_SIZE, ".text");
	for (uint64_t i = 0; i < NR_FUNCTIONS + NR_DATA; i++) {
		snprintf(name, sizeof(name), "subsystem%x_name_%x", (int)(i / 100), rand_r(&seed));
		add_name(&table, i < NR_FUNCTIONS ? KTEXT_ENTRY_TEXT : KTEXT_ENTRY_DATA,
			 TEXT + i * FUNCTION_SIZE, 0,
			 i == HOT  ? "hot" :
			 i == WARM ? "warm" :
				     name);
	}
	check(sink->table(sink,
			  &(struct table){ KTEXT_OBJECT_VMLINUX, 0, table.data, table.size }));
	bytes_free(&table);
}

/* Functions of 5-byte NOPs in a frame, which all decode and any of which can be a site. */
static void add_code(struct region region, size_t nr_functions)
{
	static const uint8_t prologue[] = { 0x55, 0x48, 0x89, 0xe5 }, epilogue[] = { 0xc9, 0xc3 };
	uint8_t *text = xmalloc(nr_functions * FUNCTION_SIZE);

	memset(text, 0xcc, nr_functions * FUNCTION_SIZE);
	for (size_t i = 0; i < nr_functions; i++) {
		uint8_t *at = mempcpy(text + i * FUNCTION_SIZE, nop, sizeof(nop));

		at = mempcpy(at, prologue, sizeof(prologue));
		for (int j = 0; j < 70; j++)
			at = mempcpy(at, nop, sizeof(nop));
		memcpy(at, epilogue, sizeof(epilogue));
	}
	region.map_addr = region.addr;
	region.size = nr_functions * FUNCTION_SIZE;
	region.map_size = region.size;
	region.born_seq = region.born_ns = region.born_op = UNKNOWN;
	region.died_seq = region.died_ns = region.died_op = UNKNOWN;
	check(sink->region(sink, &region));
	check(sink->image(sink,
			  &(struct image){ IMAGE_SNAPSHOT, 0, 0, region.addr, region.size, text }));
	free(text);
}

static void add_snapshot(void)
{
	struct region region = { 1, KTEXT_REGION_VMLINUX, .addr = TEXT, .name = "vmlinux" };

	region.object = KTEXT_OBJECT_VMLINUX;
	add_code(region, NR_FUNCTIONS);
	add_symbols();
	for (uint64_t i = 0; i < NR_PROGRAMS; i++)
		add_code((struct region){ 2 + i, KTEXT_REGION_BPF, .addr = PROGRAMS + i * 4096,
					  .name = "bpf_prog_0123456789abcdef_probe" },
			 1);
}

static void begin_op(struct op *op)
{
	static uint64_t stack[12];

	for (size_t i = 0; i < ARRAY_SIZE(stack); i++)
		stack[i] = TEXT + (i * 997 + op->cause) * FUNCTION_SIZE + 9;
	op->id = op->request = ++op_id;
	op->time_ns = now();
	op->task = (struct task){ 1000 + op->id / 4, "sysctl" };
	op->tid = op->task.pid;
	op->parent = (struct task){ 999, "bash" };
	op->cgroup = "/user.slice/user-0.slice/session-1.scope";
	op->stack = stack;
	op->nr_stack = ARRAY_SIZE(stack);
	op->first_seq = op->last_seq = seq++;
	check(sink->op(sink, op));
}

static void end_op(struct op *op)
{
	static const struct ktext_cpus cpus = { 1, 3, 0, 3 };

	nr_changes += op->sites;
	op->ended = op->counts_flushes = true;
	op->duration_ns = 100000 + rand_r(&seed) % 100000;
	op->cross_calls = 3UL * op->sync_rounds;
	op->cpus = &cpus;
	op->nr_cpus = !!op->sync_rounds;
	op->last_seq = seq++;
	check(sink->op(sink, op));
}

/* Switches the NOPs at @sites to branches with @opcode, or back. */
static void add_op(struct op op, const uint64_t *sites, uint8_t opcode, bool on)
{
	struct change changes[BATCH_SITES];
	uint8_t insns[BATCH_SITES][5];

	op.action = on ? KTEXT_ACTION_ENABLE : KTEXT_ACTION_DISABLE;
	begin_op(&op);
	for (size_t done = 0, nr; done < op.sites; done += nr) {
		nr = op.sites - done < BATCH_SITES ? op.sites - done : BATCH_SITES;
		for (size_t i = 0; i < nr; i++) {
			uint64_t addr = sites[done + i];
			uint32_t offset = opcode == 0xe8 ? PROGRAMS - addr - 5 : 5 * (addr % 7);

			insns[i][0] = opcode;
			memcpy(&insns[i][1], &offset, sizeof(offset));
			changes[i] = (struct change){ addr, 5, 0, on ? nop : insns[i],
						      on ? insns[i] : nop };
		}
		check(sink->batch(sink, &(struct batch){ seq, now(), op.id, changes, nr }));
		seq++;
		op.sync_rounds += 3;
	}
	end_op(&op);
}

static void add_storms(void)
{
	static uint64_t sites[NR_FUNCTIONS];
	struct op op = { .cause = KTEXT_CAUSE_FTRACE, .subject = "tracer", .sites = NR_FUNCTIONS };

	for (size_t i = 0; i < NR_FUNCTIONS; i++)
		sites[i] = TEXT + i * FUNCTION_SIZE;
	for (bool on = true; nr_changes < total; on = !on)
		add_op(op, sites, 0xe8, on);
}

static void add_flips(void)
{
	static uint64_t sites[NR_KEYS][KEY_SITES];
	bool on[NR_KEYS] = {};
	char name[16];

	for (size_t key = 0; key < NR_KEYS; key++) {
		for (size_t i = 0; i < KEY_SITES; i++) {
			size_t function = i * 600 + rand_r(&seed) % 600;

			if (key < 2 && i == HOT / 600)
				function = key ? WARM : HOT;
			sites[key][i] = TEXT + function * FUNCTION_SIZE + 9 + 5 * key;
		}
	}
	while (nr_changes < total) {
		int key = rand_r(&seed) % 2 ? 0 : rand_r(&seed) % NR_KEYS;
		struct op op = { .cause = KTEXT_CAUSE_STATIC_KEY, .subject = name };

		snprintf(name, sizeof(name), "key%d", key);
		op.sites = KEY_SITES;
		on[key] = !on[key];
		add_op(op, sites[key], 0xe9, on[key]);
	}
}

static void add_packs(size_t live)
{
	uint8_t *filler = memset(xmalloc(PACK_SIZE), 0xcc, PACK_SIZE);

	for (uint64_t at = 0; at < live * FILTER_SIZE; at += PACK_SIZE) {
		struct region pack = REGION_WITH_ID(++region_id);

		pack.kind = KTEXT_REGION_BPF;
		pack.flags = KTEXT_REGION_CONTAINER;
		pack.addr = pack.map_addr = FILTERS + at;
		pack.size = pack.map_size = PACK_SIZE;
		pack.name = "bpf_prog_pack";
		check(sink->region(sink, &pack));
		check(sink->image(sink, &(struct image){ IMAGE_SNAPSHOT, 0, 0, pack.addr, PACK_SIZE,
							 filler }));
	}
	free(filler);
}

/* Makes the filter in place @i if that is empty, and otherwise frees it. */
static void toggle_filter(struct region *filter, size_t i)
{
	static const uint8_t code[] = { 0x55, 0x48, 0x89, 0xe5, 0xb8, 0, 0, 0, 0, 0xc9, 0xc3 };
	struct op op = { .cause = KTEXT_CAUSE_BPF, .subject = "seccomp", .sites = 1 };
	uint8_t filler[FILTER_SIZE], body[FILTER_SIZE];
	uint64_t addr = FILTERS + i * FILTER_SIZE;
	bool birth = !filter->id;
	char name[32];

	op.action = birth ? KTEXT_ACTION_CREATE : KTEXT_ACTION_DESTROY;
	begin_op(&op);
	if (birth) {
		*filter = REGION_WITH_ID(++region_id);
		filter->kind = KTEXT_REGION_BPF;
		filter->addr = addr + 8 + 4 * (uint64_t)(rand_r(&seed) % 14);
		filter->size = sizeof(code);
		filter->born_ns = now();
		filter->born_op = op.id;
		filter->born_seq = seq++;
	} else {
		filter->born_op = filter->born_seq = UNKNOWN;
		filter->died_ns = now();
		filter->died_op = op.id;
		filter->died_seq = seq++;
	}
	snprintf(name, sizeof(name), "seccomp:runc[%u]", (unsigned int)filter->id);
	filter->name = name;
	check(sink->region(sink, filter));
	filter->name = NULL;

	memset(filler, 0xcc, sizeof(filler));
	memcpy(body, filler, sizeof(body));
	memcpy(body + (filter->addr - addr), code, sizeof(code));
	memcpy(body + (filter->addr - addr) + 5, &filter->id, sizeof(uint32_t));
	check(sink->batch(sink, &(struct batch){ seq, now(), op.id,
						 &(struct change){ addr, FILTER_SIZE, 0,
								   birth ? filler : body,
								   birth ? body : filler },
						 1 }));
	seq++;
	end_op(&op);
	filter->id = birth ? filter->id : 0;
}

static void add_filters(size_t live)
{
	struct region *filters = xcalloc(live, sizeof(*filters));

	for (size_t i = 0; i < live; i++)
		toggle_filter(&filters[i], i);
	while (nr_changes < total) {
		size_t i = rand_r(&seed) % live;

		toggle_filter(&filters[i], i);
		toggle_filter(&filters[i], i);
	}
	free(filters);
}

/* Each sample has a chain of 16 frames, of which one in ten is in a BPF program. */
static int write_profile(uint64_t size, const char *recording)
{
	struct exporter exporter;
	struct perf_file file;
	struct perf_head head;
	uint64_t chain[16];

	check(export_open(&exporter, recording, STORE_ALL));
	profile_begin(&file, &head, &exporter, true);
	perf_file_mmap(&file, EXPORT_KERNEL_MAP, TEXT, TEXT_SIZE, TEXT, perf_build_id_of(NULL));
	while (file.header.data.size < size) {
		for (size_t i = 0; i < ARRAY_SIZE(chain); i++)
			chain[i] = rand_r(&seed) % 10 ?
					   TEXT + rand_r(&seed) % TEXT_SIZE :
					   PROGRAMS + rand_r(&seed) % NR_PROGRAMS * 4096ULL + 9;
		file.id.time = START_NS + NSEC_PER_SEC +
			       LENGTH_NS / 2 / size * file.header.data.size;
		profile_sample(&file, chain, ARRAY_SIZE(chain));
	}
	perf_file_end(&file);
	return fflush(stdout);
}

int main(int argc, char **argv)
{
	size_t live = argc == 5 ? strtoull(argv[2], NULL, 10) : 0;
	struct writer *writer;

	if (argc == 4 && !strcmp(argv[1], "profile"))
		return write_profile(strtoull(argv[2], NULL, 10), argv[3]);
	total = argc == 4 || live ? strtoull(argv[argc - 2], NULL, 10) : 0;
	total = live ? live + 2 * total : total;
	if (!total) {
		fputs("usage: synth storms|flips CHANGES FILE, or synth filters LIVE PAST FILE\n",
		      stderr);
		return 2;
	}
	writer = writer_create(argv[argc - 1], true, &(struct store_info){ .start_ns = START_NS });
	check(!writer);
	sink = writer_sink(writer);
	add_snapshot();
	add_packs(live);
	check(writer_listed(writer, 0));
	if (live)
		add_filters(live);
	else if (!strcmp(argv[1], "storms"))
		add_storms();
	else
		add_flips();
	check(writer_close(writer, STORE_COMPLETE));
	return 0;
}
