// SPDX-License-Identifier: GPL-2.0
/* The layout of records: operations, changes and regions as netlink attributes. */

#include <linux/sched/isolation.h>
#include <linux/timekeeping.h>
#include <net/netlink.h>

#include "log/attr.h"
#include "log/image.h"
#include "log/record.h"
#include "log/ring.h"
#include "log/wakeup.h"
#include "track/operation.h"
#include "track/region.h"

/* Neighbours that were hit alike share an entry, so this covers any real machine. */
#define MAX_CPU_RUNS 1024

/*
 * The record being made, under ktext_lock. It has room for the longest, so what
 * is put into it cannot fail.
 */
static struct sk_buff *scratch;
static struct ktext_cpus cpu_runs[MAX_CPU_RUNS];
static u64 last_time;

static atomic64_t missed;
static u64 missed_recorded;

static_assert(sizeof(struct ktext_op) + sizeof(cpu_runs) + 512 <= KTEXT_RECORD_MAX);

/* For these, zero and the empty string mean unknown. */
static int put_known(struct sk_buff *skb, int type, u64 value)
{
	return value ? ktext_put_u64(skb, type, value) : 0;
}

static int put_name(struct sk_buff *skb, int type, const char *name)
{
	return *name ? nla_put_string(skb, type, name) : 0;
}

static void put_who(int pid_type, int comm_type, const struct ktext_who *who)
{
	if (!who->pid)
		return;
	nla_put_u32(scratch, pid_type, who->pid);
	nla_put_string(scratch, comm_type, who->comm);
}

/* The fast clock may step back a little when timekeeping is adjusted. */
u64 ktext_records_tick(void)
{
	lockdep_assert_held(&ktext_lock);
	last_time = max(last_time, ktime_get_mono_fast_ns());
	return last_time;
}

static void open_record(enum ktext_record_type type, u64 op)
{
	__skb_trim(scratch, 0);
	nla_nest_start(scratch, KTEXT_A_RECORD);
	nla_put_u32(scratch, KTEXT_A_RECORD_TYPE, type);
	ktext_put_u64(scratch, KTEXT_A_RECORD_TIME, last_time);
	put_known(scratch, KTEXT_A_RECORD_OP_ID, op);
}

static void append(const struct nlattr *record)
{
	ktext_ring_append(record);
	ktext_wakeup_kick();
}

static void commit_record(void)
{
	struct nlattr *record = (struct nlattr *)scratch->data;

	nla_nest_end(scratch, record);
	append(record);
}

static noinline void record_missed_up_to(u64 total)
{
	open_record(KTEXT_RECORD_MISSED, 0);
	ktext_put_u64(scratch, KTEXT_A_RECORD_COUNT, total - missed_recorded);
	commit_record();
	missed_recorded = total;
}

static void record_missed(void)
{
	u64 total = atomic64_read(&missed);

	if (unlikely(total != missed_recorded))
		record_missed_up_to(total);
}

static void start_record(enum ktext_record_type type, u64 op)
{
	/* These two carry their own time, which the caller has just taken. */
	if (type != KTEXT_RECORD_BEGIN && type != KTEXT_RECORD_BIRTH)
		ktext_records_tick();
	record_missed();
	open_record(type, op);
}

void ktext_record_missed(unsigned int count)
{
	atomic64_add(count, &missed);
}

u64 ktext_records_sync(void)
{
	ktext_records_tick();
	record_missed();
	return ktext_ring_head();
}

void __init ktext_records_restart(void)
{
	ktext_ring_clear();
	missed_recorded = 0;
}

u64 ktext_records_total_missed(void)
{
	return missed_recorded;
}

static u16 cpu_flags(unsigned int cpu)
{
	return (housekeeping_test_cpu(cpu, HK_TYPE_DOMAIN) ? 0 : KTEXT_CPUS_ISOLATED) |
	       (housekeeping_test_cpu(cpu, HK_TYPE_TICK) ? 0 : KTEXT_CPUS_NOHZ_FULL);
}

static void put_cpus(const u32 *hits)
{
	struct ktext_cpus *run = NULL;
	unsigned int cpu, nr = 0;

	for (cpu = 0; cpu < nr_cpu_ids; cpu++) {
		struct ktext_cpus one = { .first = cpu, .count = 1, .hits = hits[cpu] };

		if (!one.hits)
			continue;
		one.flags = cpu_flags(cpu);
		if (run && run->first + run->count == cpu && run->hits == one.hits &&
		    run->flags == one.flags) {
			run->count++;
		} else if (nr < MAX_CPU_RUNS) {
			run = &cpu_runs[nr++];
			*run = one;
		} else {
			return; /* absent is unknown, and half a list would be wrong */
		}
	}
	nla_put(scratch, KTEXT_A_OP_CPUS, nr * sizeof(*cpu_runs), cpu_runs);
}

static void put_cost(const struct ktext_op *op)
{
	u64 cross_calls = 0;
	unsigned int cpu;

	for (cpu = 0; cpu < nr_cpu_ids; cpu++)
		cross_calls += op->hits[cpu];
	ktext_put_u64(scratch, KTEXT_A_OP_DURATION, op->last_time - op->time);
	nla_put_u32(scratch, KTEXT_A_OP_SITES, op->sites);
	nla_put_u32(scratch, KTEXT_A_OP_SYNC_ROUNDS, op->rounds);
	ktext_put_u64(scratch, KTEXT_A_OP_CROSS_CALLS, cross_calls);
	put_cpus(op->hits);
}

void ktext_record_op(enum ktext_record_type type, const struct ktext_op *op)
{
	struct nlattr *nest;

	start_record(type, op->id);
	nest = nla_nest_start(scratch, KTEXT_A_RECORD_OP);
	ktext_put_u64(scratch, KTEXT_A_OP_REQUEST, op->request);
	ktext_put_u64(scratch, KTEXT_A_OP_TIME, op->time);
	nla_put_u32(scratch, KTEXT_A_OP_CAUSE, op->cause);
	nla_put_u32(scratch, KTEXT_A_OP_ACTION, op->action);
	nla_put_u32(scratch, KTEXT_A_OP_VIA, op->via);
	put_name(scratch, KTEXT_A_OP_SUBJECT, op->subject);
	put_known(scratch, KTEXT_A_OP_KEY, op->key);
	put_name(scratch, KTEXT_A_OP_OLD_TARGET, op->old_target);
	put_name(scratch, KTEXT_A_OP_NEW_TARGET, op->new_target);
	put_who(KTEXT_A_OP_PID, KTEXT_A_OP_COMM, &op->who);
	nla_put_u32(scratch, KTEXT_A_OP_TID, op->tid);
	nla_put_u32(scratch, KTEXT_A_OP_CPU, op->cpu);
	put_who(KTEXT_A_OP_PARENT_PID, KTEXT_A_OP_PARENT_COMM, &op->parent);
	put_name(scratch, KTEXT_A_OP_CGROUP, op->cgroup);
	put_name(scratch, KTEXT_A_OP_WORK, op->work);
	put_who(KTEXT_A_OP_ASKER_PID, KTEXT_A_OP_ASKER_COMM, &op->asker);
	nla_put(scratch, KTEXT_A_OP_STACK, op->stack.nr * sizeof(u64), op->stack.entries);
	if (type == KTEXT_RECORD_END)
		put_cost(op);
	nla_nest_end(scratch, nest);
	commit_record();
}

void __init ktext_changes_record_init(struct ktext_changes_record *record)
{
	record->record_attr.nla_type = KTEXT_A_RECORD | NLA_F_NESTED;
	record->type_attr = (struct nlattr){ nla_attr_size(sizeof(u32)), KTEXT_A_RECORD_TYPE };
	record->type = KTEXT_RECORD_CHANGES;
	record->time_attr = (struct nlattr){ nla_attr_size(sizeof(u64)), KTEXT_A_RECORD_TIME };
	record->op_attr = (struct nlattr){ nla_attr_size(sizeof(u64)), KTEXT_A_RECORD_OP_ID };
	record->changes_attr.nla_type = KTEXT_A_RECORD_CHANGES;
}

void ktext_record_changes(struct ktext_changes_record *record, size_t size)
{
	record->time = ktext_records_tick();
	record_missed();
	record->changes_attr.nla_len = nla_attr_size(size);
	record->record_attr.nla_len = offsetof(typeof(*record), changes) + size;
	append((struct nlattr *)record);
}

int ktext_put_region(struct sk_buff *skb, int type, const struct ktext_region *region)
{
	const struct ktext_range *extent = &region->extent, *code = &region->code;
	struct nlattr *nest = nla_nest_start(skb, type);

	if (!nest)
		return -EMSGSIZE;
	if (ktext_put_u64(skb, KTEXT_A_REGION_ID, region->id) ||
	    nla_put_u32(skb, KTEXT_A_REGION_KIND, region->kind) ||
	    nla_put_u32(skb, KTEXT_A_REGION_FLAGS, region->flags) ||
	    ktext_put_u64(skb, KTEXT_A_REGION_ADDR, code->start) ||
	    nla_put_u32(skb, KTEXT_A_REGION_SIZE, code->end - code->start) ||
	    put_name(skb, KTEXT_A_REGION_NAME, region->name) ||
	    put_known(skb, KTEXT_A_REGION_OBJECT, region->object) ||
	    put_known(skb, KTEXT_A_REGION_ORIGIN, region->origin) ||
	    put_known(skb, KTEXT_A_REGION_BORN, region->born))
		goto full;
	if (region->mapped &&
	    (ktext_put_u64(skb, KTEXT_A_REGION_MAP_ADDR, extent->start) ||
	     nla_put_u32(skb, KTEXT_A_REGION_MAP_SIZE, extent->end - extent->start)))
		goto full;
	nla_nest_end(skb, nest);
	return 0;

full:
	nla_nest_cancel(skb, nest);
	return -EMSGSIZE;
}

static void put_image(const struct ktext_image *image)
{
	if (image->state == KTEXT_IMAGE_KEPT) {
		ktext_put_u64(scratch, KTEXT_A_RECORD_IMAGE, image->pos);
		nla_put_u32(scratch, KTEXT_A_RECORD_IMAGE_SIZE, image->size);
	} else if (image->state == KTEXT_IMAGE_FILLED) {
		nla_put_u8(scratch, KTEXT_A_RECORD_FILL, image->fill);
	}
}

void ktext_record_region(enum ktext_record_type type, const struct ktext_region *region,
			 const struct ktext_op *op, const struct ktext_image *image)
{
	start_record(type, op ? op->id : 0);
	ktext_put_region(scratch, KTEXT_A_RECORD_REGION, region);
	if (image)
		put_image(image);
	commit_record();
}

void ktext_record_table(u64 object, const struct ktext_image *image)
{
	start_record(KTEXT_RECORD_TABLE, 0);
	ktext_put_u64(scratch, KTEXT_A_RECORD_OBJECT, object);
	put_image(image);
	commit_record();
}

int __init ktext_records_init(void)
{
	scratch = alloc_skb(KTEXT_RECORD_MAX, GFP_KERNEL);
	return scratch ? 0 : -ENOMEM;
}

void ktext_records_exit(void)
{
	consume_skb(scratch);
}
