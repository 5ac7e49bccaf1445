// SPDX-License-Identifier: GPL-2.0
/*
 * Making records. Each is a netlink attribute that starts with its type, its time and
 * its operation. Events that could not be recorded are counted, and the count goes into
 * the ring as a record of its own, ahead of whichever comes next.
 */

#include <linux/irq_work.h>
#include <linux/ktime.h>

#include "kernel/memory.h"
#include "log/record.h"

/* No instruction is this long, so such a change is a body of code. */
#define BODY_MIN 32

/* ktext_lock guards these. */
static struct sk_buff *scratch;
static enum ktext_lane scratch_lane;
static u64 last_time;
static u64 missed_recorded, missed_in_part;
static s64 unseen_writes = S64_MAX; /* as last counted; the maximum while there is no history */

static atomic64_t missed;

/*
 * The changes of a batch make one record, so that ktext_lock is taken once for them all.
 * A static call makes such a record for each of its sites, so it is laid out in place and
 * copied only once. text_mutex guards it, and it is empty whenever that is free. Or else, for lone
 * changes, ktext_lock does.
 */
static struct {
	struct nlattr record_attr;
	struct nlattr type_attr;
	u32 type;
	struct nlattr time_attr;
	u64 time;
	struct nlattr op_attr;
	u64 op;
	struct nlattr changes_attr;
	u8 changes[KTEXT_CHANGE_SIZE(KTEXT_CHANGE_MAX)];
	struct nlattr room_for_flag;
} __packed __aligned(4) batch;
static size_t batch_used;
static enum ktext_lane batch_lane;
unsigned int ktext_changes_held;

static_assert(sizeof(batch) <= KTEXT_RECORD_MAX);
static_assert(sizeof(batch.changes) >= KTEXT_SITES_MAX * KTEXT_CHANGE_SIZE(sizeof(u64)));

int ktext_put_string(struct sk_buff *skb, int type, const char *text)
{
	return ktext_put(skb, type, text, strlen(text) + 1);
}

/* The fast clock may step back a little when timekeeping is adjusted. */
u64 ktext_records_tick(void)
{
	lockdep_assert_held(&ktext_lock);
	last_time = max(last_time, ktime_get_mono_fast_ns());
	return last_time;
}

static void open_record(enum ktext_record_type type, u64 op, enum ktext_lane lane)
{
	scratch_lane = lane;
	__skb_trim(scratch, 0);
	ktext_nest_start(scratch, KTEXT_A_RECORD);
	ktext_put_u32(scratch, KTEXT_A_RECORD_TYPE, type);
	ktext_put_u64(scratch, KTEXT_A_RECORD_TIME, last_time);
	if (op)
		ktext_put_u64(scratch, KTEXT_A_RECORD_OP_ID, op);
	if (lane != KTEXT_LANE_MAIN)
		ktext_put(scratch, KTEXT_A_RECORD_FILTER, "", 0);
}

void ktext_record_commit(void)
{
	struct nlattr *record = (struct nlattr *)scratch->data;

	nla_nest_end(scratch, record);
	ktext_ring_append(record, scratch_lane);
}

static noinline void record_missed_up_to(u64 total)
{
	open_record(KTEXT_RECORD_MISSED, 0, KTEXT_LANE_MAIN);
	ktext_put_u64(scratch, KTEXT_A_RECORD_COUNT, total - missed_recorded);
	ktext_record_commit();
	missed_recorded = total;
}

static void record_missed(void)
{
	s64 unseen = ktext_arch_unseen_writes();
	u64 total;

	if (unlikely(unseen > unseen_writes)) {
		atomic64_add(unseen - unseen_writes, &missed);
		unseen_writes = unseen;
	}
	total = atomic64_read(&missed);
	if (unlikely(total != missed_recorded))
		record_missed_up_to(total);
}

static __always_inline void append_batch(void)
{
	batch.changes_attr.nla_len = nla_attr_size(batch_used);
	batch.record_attr.nla_len = offsetof(typeof(batch), changes) + batch_used;
	if (batch_lane != KTEXT_LANE_MAIN) {
		*(struct nlattr *)(batch.changes + batch_used) =
			(struct nlattr){ NLA_HDRLEN, KTEXT_A_RECORD_FILTER };
		batch.record_attr.nla_len += NLA_HDRLEN;
	}
	batch_used = 0;
	ktext_ring_append((struct nlattr *)&batch, batch_lane);
}

static noinline void append_held(void)
{
	append_batch();
	ktext_changes_held = 0;
}

static void catch_up(void)
{
	if (ktext_changes_held)
		append_held();
	record_missed();
}

struct sk_buff *ktext_record_start(enum ktext_record_type type, u64 op, enum ktext_lane lane)
{
	catch_up();
	open_record(type, op, lane);
	return scratch;
}

void ktext_record_missed_part(enum ktext_missed what)
{
	struct sk_buff *skb;

	ktext_records_tick();
	skb = ktext_record_start(KTEXT_RECORD_MISSED, 0, KTEXT_LANE_MAIN);
	ktext_put_u64(skb, KTEXT_A_RECORD_COUNT, 1);
	ktext_put_u32(skb, KTEXT_A_RECORD_WHAT, what);
	ktext_record_commit();
	missed_in_part++;
}

static void commit_batch(void)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	batch.time = ktext_records_tick();
	record_missed();
	append_batch();
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

static __always_inline void copy_code(struct ktext_change *change, const u8 *old, const u8 *new,
				      size_t len)
{
	unsafe_memcpy(change->bytes, old, len, "the caller has made room");
	unsafe_memcpy(change->bytes + len, new, len, "likewise");
}

static bool is_filler(const u8 *bytes, size_t len)
{
	return !memcmp(bytes, bytes + sizeof(u32), len - sizeof(u32));
}

/* A body of code is written over filler, and is wiped with it, so half of its change can go. */
static noinline void copy_body(struct ktext_change *change, const u8 *old, const u8 *new)
{
	size_t len = change->len;
	bool comes = is_filler(old, len);

	if (!comes && !is_filler(new, len)) {
		copy_code(change, old, new, len);
		return;
	}
	change->flags |= comes ? KTEXT_CHANGE_OLD_FILLER : KTEXT_CHANGE_NEW_FILLER;
	batch_used -= KTEXT_CHANGE_SIZE(len) - KTEXT_CHANGE_STRIDE(change);
	*(u32 *)(batch.changes + batch_used - sizeof(u32)) = 0; /* any padding */
	unsafe_memcpy(change->bytes, comes ? old : new, sizeof(u32), "the caller has made room");
	unsafe_memcpy(change->bytes + sizeof(u32), comes ? new : old, len, "likewise");
}

static __always_inline bool fits_batch(u64 op, size_t len)
{
	return batch.op == op && batch_used + KTEXT_CHANGE_SIZE(len) <= sizeof(batch.changes);
}

static __always_inline void add_to_batch(u64 op, void *addr, const u8 *old, const u8 *new,
					 size_t len, unsigned long flags)
{
	struct ktext_change *change = (struct ktext_change *)(batch.changes + batch_used);
	size_t size = KTEXT_CHANGE_SIZE(len);

	batch.op = op;
	batch_used += size;

	*(u32 *)((u8 *)change + size - sizeof(u32)) = 0; /* any padding */
	change->addr = (unsigned long)addr;
	change->len = len;
	change->flags = flags & KTEXT_POKE_DORMANT ? KTEXT_CHANGE_DORMANT : 0;
	/* Nearly every lone change has one of these lengths, where a call costs more than the copy. */
	if (len == sizeof(u32))
		copy_code(change, old, new, sizeof(u32));
	else if (len == sizeof(u64))
		copy_code(change, old, new, sizeof(u64));
	else if (len < BODY_MIN)
		copy_code(change, old, new, len);
	else
		copy_body(change, old, new);
}

void ktext_record_change(u64 op, enum ktext_lane lane, void *addr, const u8 *old, const u8 *new,
			 size_t len, unsigned long flags)
{
	batch_lane = lane;
	add_to_batch(op, addr, old, new, len, flags);
	commit_batch();
}

void *ktext_record_sites_start(void)
{
	return batch.changes;
}

void ktext_record_sites_commit(u64 op, void *end)
{
	batch.op = op;
	batch_lane = KTEXT_LANE_MAIN;
	batch_used = (u8 *)end - batch.changes;
	commit_batch();
}

u64 ktext_record_lone_change(u64 op, enum ktext_lane lane, void *addr, const u8 *old, const u8 *new,
			     size_t len, unsigned long flags)
{
	if (!ktext_changes_held || !fits_batch(op, len))
		catch_up();
	batch_lane = lane;
	add_to_batch(op, addr, old, new, len, flags);
	batch.time = ktext_records_tick();
	if (++ktext_changes_held == KTEXT_HELD_MAX || !(flags & KTEXT_POKE_MORE))
		append_held();
	return last_time;
}

static void flush_missed(struct irq_work *work)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	ktext_records_sync();
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

static DEFINE_IRQ_WORK(missed_work, flush_missed);

/* No other record may come for a long time, and readers must not wait that long to learn of it. */
void ktext_record_missed(unsigned int count)
{
	atomic64_add(count, &missed);
	irq_work_queue(&missed_work);
}

u64 ktext_records_sync(void)
{
	ktext_records_tick();
	catch_up();
	return ktext_ring_head();
}

u64 ktext_records_head(void)
{
	u64 head;

	raw_spin_lock_irq(&ktext_lock);
	head = ktext_records_sync();
	raw_spin_unlock_irq(&ktext_lock);
	return head;
}

u64 ktext_records_total_missed(void)
{
	return missed_recorded + missed_in_part;
}

void __init ktext_records_restart(void)
{
	ktext_ring_clear();
	missed_recorded = 0;
	missed_in_part = 0;
	unseen_writes = ktext_arch_unseen_writes();
}

void ktext_records_stop(void)
{
	ktext_records_sync();
	unseen_writes = S64_MAX;
}

void __init ktext_records_describe(struct ktext_anchor_ring *ring)
{
	ktext_ring_describe(ring);
	ring->missed = (unsigned long)&missed;
	ring->missed_recorded = (unsigned long)&missed_recorded;
}

int __init ktext_records_init(void)
{
	batch.record_attr.nla_type = KTEXT_A_RECORD | NLA_F_NESTED;
	batch.type_attr = (struct nlattr){ nla_attr_size(sizeof(u32)), KTEXT_A_RECORD_TYPE };
	batch.type = KTEXT_RECORD_CHANGES;
	batch.time_attr = (struct nlattr){ nla_attr_size(sizeof(u64)), KTEXT_A_RECORD_TIME };
	batch.op_attr = (struct nlattr){ nla_attr_size(sizeof(u64)), KTEXT_A_RECORD_OP_ID };
	batch.changes_attr.nla_type = KTEXT_A_RECORD_CHANGES;

	scratch = alloc_skb(KTEXT_RECORD_MAX, KTEXT_GFP);
	return scratch ? 0 : -ENOMEM;
}

void ktext_records_exit(void)
{
	irq_work_sync(&missed_work);
	consume_skb(scratch);
}
