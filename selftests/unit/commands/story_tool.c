// SPDX-License-Identifier: GPL-2.0
/*
 * "story_tool FILE [reduced]" writes a small recording, with "reduced" one that
 * lacked a tap. Its kernel is $STORY_RELEASE. Operation N starts at 100 + N seconds
 * and takes N microseconds:
 *
 *   1  key schedstats on, in alpha and beta, by sysctl; hits isolated CPU 2
 *   2  the key of tracepoint sched_switch, in beta, by perf
 *   3  module my_mod loaded, by modprobe
 *   4  the call of sched_switch, in my_mod, in the request of 2
 *   5  a kprobe in alpha, by a worker for perf
 *   6  key schedstats off, by a task with a hostile name
 *      a gap
 *   9  an ftrace update that never ends
 */
#include <string.h>

#include "../../lib/recording.h"
#include "base/alloc.h"
#include "base/when.h"

#define TEXT 0xffffffff81000000ULL
#define ALPHA TEXT
#define BETA (TEXT + 0x40)
#define MODULE 0xffffffffc0000000ULL
#define AT(seconds) ((100 + (seconds)) * NSEC_PER_SEC)
#define SITE(addr, old, new)                                                \
	((struct change){ addr, sizeof(old) - 1, 0, (const uint8_t *)(old), \
			  (const uint8_t *)(new) })

static struct sink *sink;
static uint64_t seq;

static void add_symbol(uint64_t object, uint64_t addr, const char *name)
{
	uint64_t buffer[8] = {};
	struct ktext_name *entry = (void *)buffer;

	entry->entry = (struct ktext_entry){ .size = sizeof(buffer), .type = KTEXT_ENTRY_TEXT };
	entry->addr = addr;
	entry->len = 0x40;
	memcpy(entry->name, name, strlen(name));
	sink->table(sink, &(struct table){ object, seq, buffer, sizeof(buffer) });
}

static void add_region(uint64_t id, uint32_t kind, uint64_t addr, const char *name, uint64_t op)
{
	struct region region = { id, kind, 0, addr, 0x80, addr, 0x80, name, id };

	region.born_seq = op ? seq++ : UNKNOWN;
	region.born_ns = op ? AT(op) : UNKNOWN;
	region.born_op = op ?: UNKNOWN;
	region.died_seq = UNKNOWN;
	region.died_ns = UNKNOWN;
	region.died_op = UNKNOWN;
	sink->region(sink, &region);
}

static void add_kernel(void)
{
	uint8_t text[0x80];

	memset(text, 0x90, sizeof(text));
	memcpy(text + 0x10, "\x48\x89\xe5", 3);
	add_region(KTEXT_OBJECT_VMLINUX, KTEXT_REGION_VMLINUX, TEXT, NULL, 0);
	add_symbol(KTEXT_OBJECT_VMLINUX, ALPHA, "alpha");
	add_symbol(KTEXT_OBJECT_VMLINUX, BETA, "beta.isra.0");
	sink->image(sink, &(struct image){ IMAGE_SNAPSHOT, 0, 0, TEXT, sizeof(text), text });
}

static struct op begin(uint64_t id, uint32_t cause, const char *subject, struct task task)
{
	static const uint64_t stack[] = { BETA, BETA + 9 };

	return (struct op){
		.id = id,
		.request = id,
		.time_ns = AT(id) + 500,
		.cause = cause,
		.action = KTEXT_ACTION_ENABLE,
		.subject = subject,
		.task = task,
		.tid = task.pid,
		.stack = stack,
		.nr_stack = ARRAY_SIZE(stack),
		.first_seq = seq,
		.last_seq = seq++,
	};
}

static void end(struct op *op, const struct change *changes, size_t nr)
{
	const struct ktext_cpus cpus[] = { { 1, 1, 0, 3 }, { 2, 1, KTEXT_CPUS_ISOLATED, 3 } };

	if (nr) {
		sink->batch(sink, &(struct batch){ seq++, op->time_ns, op->id, changes, nr });
		op->sync_rounds = 3;
		op->cpus = cpus;
		op->nr_cpus = op->id == 1 ? 2 : 1;
		op->cross_calls = 3 * op->nr_cpus;
	}
	op->ended = true;
	op->duration_ns = op->id * 1000;
	op->sites = nr;
	op->last_seq = seq++;
	sink->op(sink, op);
}

static void add_ops(void)
{
	const struct change both[] = { SITE(ALPHA + 4, "\x66\x90", "\xeb\x1a"),
				       SITE(BETA + 4, "\x66\x90", "\xeb\x02") };
	const struct task perf = { 20, "perf" };
	struct op op;

	op = begin(1, KTEXT_CAUSE_STATIC_KEY, "schedstats", (struct task){ 10, "sysctl" });
	op.parent = (struct task){ 1, "systemd" };
	op.cgroup = "/tuned.service";
	end(&op, both, 2);

	op = begin(2, KTEXT_CAUSE_STATIC_KEY, "sched_switch", perf);
	op.via = KTEXT_VIA_TRACEPOINT;
	end(&op, &SITE(BETA + 8, "\x66\x90", "\xeb\x02"), 1);

	op = begin(3, KTEXT_CAUSE_MODULE, "my_mod", (struct task){ 30, "a_very_long_nam" });
	op.action = KTEXT_ACTION_CREATE;
	add_region(2, KTEXT_REGION_MODULE, MODULE, "my_mod", 3);
	add_symbol(2, MODULE, "gamma");
	end(&op, NULL, 0);

	op = begin(4, KTEXT_CAUSE_STATIC_CALL, "sched_switch", perf);
	op.request = 2;
	op.via = KTEXT_VIA_TRACEPOINT;
	op.action = KTEXT_ACTION_RETARGET;
	op.old_target = "NULL";
	op.new_target = "alpha";
	end(&op, &SITE(MODULE, "\x0f\x1f\x44\x00\x00", "\xe8\xfb\xff\xff\xc0"), 1);

	op = begin(5, KTEXT_CAUSE_KPROBE, "keys[3]", (struct task){ 7, "kworker/0:1" });
	op.work = "kprobe_optimizer";
	op.asker = perf;
	end(&op, &SITE(ALPHA + 0x10, "\x48", "\xcc"), 1);

	op = begin(6, KTEXT_CAUSE_STATIC_KEY, "schedstats", (struct task){ 60, "\033[2J\"\n\xff" });
	op.action = KTEXT_ACTION_DISABLE;
	end(&op, &SITE(ALPHA + 4, "\xeb\x1a", "\x66\x90"), 1);

	sink->gap(sink, &(struct gap){ seq, 6, AT(7), AT(8), false });
	seq += 6;
	op = begin(9, KTEXT_CAUSE_FTRACE, NULL, (struct task){});
	sink->op(sink, &op);
}

int main(int argc, char **argv)
{
	static const struct tap taps[] = { { "here", "writes", true }, { "absent", "names" } };
	static const struct ktext_cpus cpus[] = { { 0, 2 }, { 2, 1, KTEXT_CPUS_ISOLATED } };
	const struct store_info info = {
		.instance = 0xabc,
		.release = getenv("STORY_RELEASE"),
		.start_ns = AT(0),
		/* The start is 2026-01-31 14:05:00 UTC. */
		.wall.offset_ns = 1769868300 * NSEC_PER_SEC - AT(0),
		.taps = taps,
		.nr_taps = argc > 2 ? 2 : 1,
		.cpus = cpus,
		.nr_cpus = ARRAY_SIZE(cpus),
	};
	struct writer *writer = argc > 1 ? writer_create(argv[1], false, &info) : NULL;

	if (!writer)
		return 1;
	sink = writer_sink(writer);
	add_kernel();
	add_ops();
	writer_advance(writer, seq, AT(10));
	return !!writer_close(writer, STORE_COMPLETE);
}
