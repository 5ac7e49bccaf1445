// SPDX-License-Identifier: GPL-2.0
/*
 * "hooks_tool FILE [gap]" writes a recording from 100 s to 110 s of these attachments:
 *
 *   1  ktext's own, on alpha
 *   2  a livepatch of alpha, from before the load
 *   3  a kprobe on beta from 101 s to 103 s, which is perf's until it gets its program's name
 *   4  an fprobe on alpha and beta from 102 s, whose addresses come one at a time
 *   5  a tracer on all but beta, from 104 s to 105 s, by a task with a hostile name
 *   6  a probe of a tracepoint that no hook saw come, and that was noticed at 106 s
 *
 * With "gap", records from 107 s to 108 s are lost, and 4 is missing from the list after them.
 */
#include <string.h>

#include "../../lib/recording.h"
#include "base/when.h"

#define ALPHA 0xffffffff81000000ULL
#define BETA (ALPHA + 0x40)
#define AT(seconds) ((100 + (seconds)) * NSEC_PER_SEC)

static const uint64_t sites[] = { ALPHA, BETA };
static struct attachment all[] = {
	{ 1,
	  KTEXT_ATTACHMENT_FTRACE,
	  KTEXT_ATTACHED_OWN,
	  "alpha",
	  "on_write",
	  "ktext",
	  UNKNOWN,
	  UNKNOWN,
	  UNKNOWN,
	  {},
	  sites,
	  1,
	  1 },
	{ 2,
	  KTEXT_ATTACHMENT_LIVEPATCH,
	  0,
	  "alpha",
	  "fixed_alpha",
	  "fix",
	  UNKNOWN,
	  UNKNOWN,
	  UNKNOWN,
	  {},
	  sites,
	  1,
	  1 },
	{ 3,
	  KTEXT_ATTACHMENT_KPROBE,
	  0,
	  "beta",
	  "perf",
	  NULL,
	  AT(1),
	  UNKNOWN,
	  7,
	  { 20, "agent" },
	  sites + 1,
	  1,
	  1 },
	{ 4,
	  KTEXT_ATTACHMENT_FPROBE,
	  0,
	  "*",
	  "a_program_with_a_rather_long_name_of_its_own",
	  NULL,
	  AT(2),
	  UNKNOWN,
	  8,
	  { 21, "bpftrace" },
	  sites,
	  1,
	  2 },
	{ 5,
	  KTEXT_ATTACHMENT_FTRACE,
	  KTEXT_ATTACHED_EVERYWHERE,
	  "*",
	  "function_trace_call",
	  NULL,
	  AT(4),
	  UNKNOWN,
	  9,
	  { 22, "\033[2J" },
	  sites + 1,
	  1,
	  1 },
	{ 6, KTEXT_ATTACHMENT_TRACEPOINT, KTEXT_ATTACHED_CAME_UNSEEN, "sched_switch", "spy", "spy",
	  AT(6), UNKNOWN, UNKNOWN },
};

static void add_kernel(struct sink *sink)
{
	struct region region = { 1, KTEXT_REGION_VMLINUX, 0, ALPHA, 0x80, ALPHA, 0x80, NULL, 1 };
	struct {
		struct ktext_entry entry;
		uint32_t len;
		uint64_t addr;
		char name[8];
	} names[] = { { { 24, KTEXT_ENTRY_TEXT }, 0x40, ALPHA, "alpha" },
		      { { 24, KTEXT_ENTRY_TEXT }, 0x40, BETA, "beta" } };
	uint8_t text[0x80];

	region.born_seq = region.born_ns = region.born_op = UNKNOWN;
	region.died_seq = region.died_ns = region.died_op = UNKNOWN;
	sink->region(sink, &region);
	sink->table(sink, &(struct table){ 1, 0, names, sizeof(names) });
	memset(text, 0x90, sizeof(text));
	sink->image(sink, &(struct image){ IMAGE_SNAPSHOT, 0, 0, ALPHA, sizeof(text), text });
}

static void list(struct sink *sink, const int *ids, uint64_t ns)
{
	for (; *ids; ids++) {
		struct attachment listed = all[*ids - 1];

		listed.listed = true;
		sink->attachment(sink, &listed);
	}
	sink->attachment(sink, &(struct attachment){ .until_ns = ns });
}

int main(int argc, char **argv)
{
	const struct store_info info = { .holds = STORE_ALL | STORE_ATTACHMENTS,
					 .start_ns = AT(0) };
	struct writer *writer = argc > 1 ? writer_create(argv[1], false, &info) : NULL;
	struct sink *sink;

	if (!writer)
		return 1;
	sink = writer_sink(writer);
	add_kernel(sink);
	writer_listed(writer, 0);
	list(sink, (int[]){ 1, 2, 0 }, 0);
	for (int i = 2; i < 6; i++)
		sink->attachment(sink, &all[i]);
	all[2].handler = "count_calls";
	all[2].until_ns = AT(3);
	all[3].first = 1;
	all[3].addrs++;
	all[4].until_ns = AT(5);
	for (int i = 2; i < 5; i++)
		sink->attachment(sink, &all[i]);
	if (argc > 2) {
		sink->gap(sink, &(struct gap){ 10, 5, AT(7), AT(8), false });
		writer_listed(writer, 15);
		list(sink, (int[]){ 1, 2, 6, 0 }, AT(8));
	}
	writer_advance(writer, 20, AT(10));
	return !!writer_close(writer, STORE_COMPLETE);
}
