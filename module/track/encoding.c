// SPDX-License-Identifier: GPL-2.0
/* Lays out operations, regions and tables as the attributes of a record. */

#include "kernel/isolation.h"
#include "track/encoding.h"
#include "track/trace.h"

/* Neighbours that were hit alike share an entry, so this covers any real machine. */
#define MAX_CPU_RUNS 512

static struct ktext_cpus cpu_runs[MAX_CPU_RUNS]; /* ktext_lock guards it */

static_assert(sizeof(struct ktext_op) + sizeof(struct ktext_subject) + 2 * sizeof(cpu_runs) + 512 <=
	      KTEXT_RECORD_MAX);

const char *ktext_cause_name(u32 cause)
{
	static const char *const names[] = {
		[KTEXT_CAUSE_UNKNOWN] = "unknown",	   [KTEXT_CAUSE_STATIC_KEY] = "static_key",
		[KTEXT_CAUSE_STATIC_CALL] = "static_call", [KTEXT_CAUSE_FTRACE] = "ftrace",
		[KTEXT_CAUSE_KPROBE] = "kprobe",	   [KTEXT_CAUSE_BPF] = "bpf",
		[KTEXT_CAUSE_MODULE] = "module",	   [KTEXT_CAUSE_LIVEPATCH] = "livepatch",
		[KTEXT_CAUSE_ALTERNATIVE] = "alternative",
	};

	return cause < ARRAY_SIZE(names) ? names[cause] : "?";
}

const char *ktext_action_name(u32 action)
{
	static const char *const names[] = {
		[KTEXT_ACTION_UPDATE] = "update",   [KTEXT_ACTION_ENABLE] = "enable",
		[KTEXT_ACTION_DISABLE] = "disable", [KTEXT_ACTION_RETARGET] = "retarget",
		[KTEXT_ACTION_CREATE] = "create",   [KTEXT_ACTION_DESTROY] = "destroy",
	};

	return action < ARRAY_SIZE(names) ? names[action] : "?";
}

/* A task's name is padded with zeroes, so its last word that has any bits tells its length. */
static __always_inline void put_comm(struct sk_buff *skb, int type, const struct ktext_who *who)
{
	u64 words[2];
	struct nlattr *attr = (struct nlattr *)skb_tail_pointer(skb);
	int bits;

	static_assert(sizeof(words) == sizeof(who->comm));
	if (!who->pid)
		return;
	memcpy(words, who->comm, sizeof(words));
	memcpy(nla_data(attr), words, sizeof(words));
	bits = words[1] ? BITS_PER_TYPE(u64) + fls64(words[1]) : fls64(words[0]);
	ktext_reserve(skb, type, BITS_TO_BYTES(bits) + 1);
}

static struct sk_buff *start_record(enum ktext_record_type type, u64 op, enum ktext_lane lane)
{
	/* These two repeat a time of their own, for which the caller has just read the clock. */
	if (type != KTEXT_RECORD_BEGIN && type != KTEXT_RECORD_BIRTH)
		ktext_records_tick();
	return ktext_record_start(type, op, lane);
}

int ktext_put_cpus(struct sk_buff *skb, int type, const u32 *hits)
{
	struct ktext_cpus *run = NULL;
	unsigned int cpu, nr = 0;

	lockdep_assert_held(&ktext_lock);
	for (cpu = 0; cpu < nr_cpu_ids; cpu++) {
		struct ktext_cpus one = { .first = cpu, .count = 1, .hits = hits ? hits[cpu] : 0 };

		if (hits ? !one.hits : !cpu_online(cpu))
			continue;
		one.flags = ktext_cpu_flags(cpu);
		if (run && run->first + run->count == cpu && run->hits == one.hits &&
		    run->flags == one.flags) {
			run->count++;
		} else if (nr < MAX_CPU_RUNS) {
			run = &cpu_runs[nr++];
			*run = one;
		} else {
			return 0; /* no list means unknown, while half a list would be wrong */
		}
	}
	return ktext_put(skb, type, cpu_runs, nr * sizeof(*cpu_runs));
}

static u64 sum(const u32 *hits)
{
	unsigned int cpu;
	u64 total = 0;

	for (cpu = 0; cpu < nr_cpu_ids; cpu++)
		total += hits[cpu];
	return total;
}

static void put_cost(struct sk_buff *skb, struct ktext_op_info *info, const struct ktext_op *op)
{
	info->duration = op->last_time - op->time;
	info->sites = op->sites;
	info->sync_rounds = op->rounds;
	info->cross_calls = sum(op->hits);
	ktext_put_cpus(skb, KTEXT_A_OP_CPUS, op->hits);
	if (!op->flushes)
		return;
	info->tlb_flushes = op->flushed ? sum(op->flushes) : 0;
	if (op->flushed)
		ktext_put_cpus(skb, KTEXT_A_OP_FLUSHED_CPUS, op->flushes);
}

/* This is the one place that makes the name by which a subject is shown. */
static const char *shown_name(const struct ktext_subject *subject)
{
	static char shown[sizeof(*subject)]; /* ktext_lock guards it */

	if (!*subject->function)
		return subject->name;
	snprintf(shown, sizeof(shown), "%s@%s", subject->name, subject->function);
	return shown;
}

static void put_subject(struct sk_buff *skb, const struct ktext_subject *subject)
{
	ktext_put_name(skb, KTEXT_A_OP_SUBJECT, shown_name(subject));
	if (!*subject->function)
		return;
	ktext_put_string(skb, KTEXT_A_OP_NAME, subject->name);
	ktext_put_string(skb, KTEXT_A_OP_FUNCTION, subject->function);
}

void ktext_record_op(enum ktext_record_type type, const struct ktext_op *op)
{
	struct sk_buff *skb = start_record(type, op->id, op->lane);
	struct nlattr *nest = ktext_nest_start(skb, KTEXT_A_RECORD_OP);
	struct ktext_op_info *info = ktext_reserve(skb, KTEXT_A_OP_INFO, sizeof(*info));

	*info = (struct ktext_op_info){
		.time = op->time,
		.request = op->request,
		.log_offset = op->log_offset,
		.wall_offset = op->wall_offset,
		.key = op->key,
		.tlb_flushes = U64_MAX,
		.cause = op->cause,
		.action = op->action,
		.via = op->via,
		.subject_kind = op->subject.kind,
		.pid = op->who.pid,
		.tid = op->tid,
		.parent_pid = op->parent.pid,
		.asker_pid = op->asker.pid,
		.cpu = op->cpu,
	};
	put_subject(skb, &op->subject);
	ktext_put_name(skb, KTEXT_A_OP_DETAIL, op->detail ?: "");
	ktext_put_name(skb, KTEXT_A_OP_OWNER, op->owner);
	ktext_put_name(skb, KTEXT_A_OP_OLD_TARGET, op->old_target);
	ktext_put_name(skb, KTEXT_A_OP_NEW_TARGET, op->new_target);
	put_comm(skb, KTEXT_A_OP_COMM, &op->who);
	put_comm(skb, KTEXT_A_OP_PARENT_COMM, &op->parent);
	put_comm(skb, KTEXT_A_OP_ASKER_COMM, &op->asker);
	ktext_put_name(skb, KTEXT_A_OP_CGROUP, op->cgroup);
	ktext_put_name(skb, KTEXT_A_OP_WORK, op->work);
	ktext_put(skb, KTEXT_A_OP_STACK, op->stack.entries, op->stack.nr * sizeof(u64));
	if (type == KTEXT_RECORD_END)
		put_cost(skb, info, op);
	nla_nest_end(skb, nest);
	ktext_record_commit();
	if (trace_op_enabled() && type == KTEXT_RECORD_END)
		trace_op(op, ktext_cause_name(op->cause), ktext_action_name(op->action),
			 shown_name(&op->subject), sum(op->hits));
}

int ktext_put_region(struct sk_buff *skb, int type, const struct ktext_region *region)
{
	const struct ktext_range *extent = &region->extent, *code = &region->code;
	struct nlattr *nest = ktext_nest_start(skb, type);

	if (!nest || ktext_put_u64(skb, KTEXT_A_REGION_ID, region->id) ||
	    ktext_put_u32(skb, KTEXT_A_REGION_KIND, region->kind) ||
	    ktext_put_u32(skb, KTEXT_A_REGION_FLAGS, region->flags) ||
	    ktext_put_u64(skb, KTEXT_A_REGION_ADDR, code->start) ||
	    ktext_put_u32(skb, KTEXT_A_REGION_SIZE, min_t(u64, code->end - code->start, U32_MAX)) ||
	    ktext_put_name(skb, KTEXT_A_REGION_NAME, region->name) ||
	    ktext_put_known(skb, KTEXT_A_REGION_OBJECT, region->object) ||
	    ktext_put_known(skb, KTEXT_A_REGION_ORIGIN, region->origin) ||
	    ktext_put_known(skb, KTEXT_A_REGION_BORN, region->born))
		return -EMSGSIZE;
	if (region->mapped &&
	    (ktext_put_u64(skb, KTEXT_A_REGION_MAP_ADDR, extent->start) ||
	     ktext_put_u32(skb, KTEXT_A_REGION_MAP_SIZE, extent->end - extent->start)))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static void put_image(struct sk_buff *skb, const struct ktext_image *image)
{
	if (image->state == KTEXT_IMAGE_KEPT) {
		ktext_put_u64(skb, KTEXT_A_RECORD_IMAGE, image->pos);
		ktext_put_u32(skb, KTEXT_A_RECORD_IMAGE_SIZE, image->size);
	} else if (image->state == KTEXT_IMAGE_FILLED) {
		ktext_put_u32(skb, KTEXT_A_RECORD_FILL_WORD, image->fill);
	}
}

void ktext_record_region(enum ktext_record_type type, const struct ktext_region *region,
			 const struct ktext_op *op, const struct ktext_image *image)
{
	enum ktext_lane lane = region->flags & KTEXT_REGION_FILTER ? KTEXT_LANE_FILTER :
								     KTEXT_LANE_MAIN;
	struct sk_buff *skb = start_record(type, op ? op->id : 0, lane);

	ktext_put_region(skb, KTEXT_A_RECORD_REGION, region);
	if (image)
		put_image(skb, image);
	ktext_record_commit();
}

void ktext_record_table(u64 object, const struct ktext_image *image)
{
	struct sk_buff *skb = start_record(KTEXT_RECORD_TABLE, 0, KTEXT_LANE_MAIN);

	ktext_put_u64(skb, KTEXT_A_RECORD_OBJECT, object);
	put_image(skb, image);
	ktext_record_commit();
}
