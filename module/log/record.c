// SPDX-License-Identifier: GPL-2.0
/*
 * Making records. Each is a netlink attribute that starts with its time, its operation and
 * its type. Events that could not be recorded are counted, and the count goes into
 * the ring as a record of its own, ahead of whichever comes next.
 */

#include <linux/irq_work.h>
#include <linux/ktime.h>
#include <linux/math64.h>

#include "kernel/memory.h"
#include "log/record.h"

#define NO_RUN U64_MAX

/* ktext_lock guards these. */
static struct sk_buff *scratch;
static enum ktext_lane scratch_lane;
static u64 last_time, last_ticks;
static u64 missed_recorded, missed_in_part;
static s64 unseen_writes = S64_MAX; /* as last counted; the maximum while there is no history */

static atomic64_t missed;

/* A CHANGES record is laid out here, and copied only once. ktext_lock guards all of this too. */
static struct {
	struct nlattr record_attr;
	struct nlattr info_attr;
	struct ktext_record_info info;
	struct nlattr span_attr;
	struct ktext_span span;
	struct nlattr packed_attr;
	u8 packed[KTEXT_PACKED_MAX(KTEXT_CHANGE_MAX)];
} changes;

/* While @changes holds a run, this is the number that it will get. */
static u64 run_seq = NO_RUN;
static struct {
	struct ktext_packer packer;
	struct ktext_last_word words[2];
	u64 first_ticks, ticks; /* at its start, and at its last site */
	u64 *time;
} run;

static_assert(sizeof(changes) <= KTEXT_RECORD_MAX);
static_assert(sizeof(changes.packed) >= KTEXT_BATCH_MAX * KTEXT_PACKED_MAX(KTEXT_SITE_MAX));

/* This copies by the word, where strlen() would first go over @text by the byte. */
int ktext_put_string(struct sk_buff *skb, int type, const char *text)
{
	struct nlattr *attr = (struct nlattr *)skb_tail_pointer(skb);
	int room = skb_tailroom(skb) - NLA_HDRLEN - NLA_ALIGNTO;
	ssize_t len = room > 0 ? strscpy(nla_data(attr), text, room) : -E2BIG;

	if (len < 0)
		return -EMSGSIZE;
	memset(nla_data(attr) + len, 0, NLA_ALIGNTO);
	*attr = (struct nlattr){ nla_attr_size(len + 1), type };
	__skb_put(skb, nla_total_size(len + 1));
	return 0;
}

/* The fast clock may step back a little when timekeeping is adjusted. */
u64 ktext_records_tick(void)
{
	lockdep_assert_held(&ktext_lock);
	last_time = max(last_time, ktime_get_mono_fast_ns());
	last_ticks = ktext_arch_ticks();
	return last_time;
}

static struct ktext_record_info info_of(enum ktext_record_type type, u64 op, enum ktext_lane lane)
{
	u32 flags = lane == KTEXT_LANE_MAIN ? 0 : KTEXT_RECORD_F_FILTER;

	return (struct ktext_record_info){ last_time, op, type, flags };
}

static void open_record(enum ktext_record_type type, u64 op, enum ktext_lane lane)
{
	struct ktext_record_info info = info_of(type, op, lane);

	scratch_lane = lane;
	__skb_trim(scratch, 0);
	ktext_nest_start(scratch, KTEXT_A_RECORD);
	ktext_put(scratch, KTEXT_A_RECORD_INFO, &info, sizeof(info));
}

void ktext_record_commit(void)
{
	struct nlattr *record = (struct nlattr *)scratch->data;

	nla_nest_end(scratch, record);
	ktext_ring_append(record, scratch_lane);
}

static void set_changes_end(const u8 *end)
{
	changes.packed_attr.nla_len = nla_attr_size(end - changes.packed);
}

static size_t changes_size(void)
{
	return offsetof(typeof(changes), packed_attr) + NLA_ALIGN(changes.packed_attr.nla_len);
}

static void append_changes(enum ktext_lane lane)
{
	memset(changes.packed + nla_len(&changes.packed_attr), 0, NLA_ALIGNTO - 1);
	changes.record_attr.nla_len = changes_size();
	ktext_ring_append(&changes.record_attr, lane);
}

/* The clock was read only at its start and just now. The ticks tell where its last site lies. */
static noinline void end_run(void)
{
	u64 ticks = READ_ONCE(run.ticks), since = changes.span.since;
	u64 part = ticks - min(ticks, run.first_ticks), whole = last_ticks - run.first_ticks;

	changes.info.time = last_time;
	/* A site that is still being patched has no ticks yet. */
	if (ticks && part < whole)
		changes.info.time = since + mul_u64_u64_div_u64(last_time - since, part, whole);
	*run.time = max(*run.time, changes.info.time);
	append_changes(KTEXT_LANE_MAIN);
	WRITE_ONCE(run_seq, NO_RUN);
}

static __always_inline bool has_missed_more(void)
{
	s64 unseen = KTEXT_AUDITS_WRITES ? ktext_arch_unseen_writes() : S64_MIN;

	if (unlikely(unseen > unseen_writes)) {
		atomic64_add(unseen - unseen_writes, &missed);
		unseen_writes = unseen;
	}
	return unlikely(atomic64_read(&missed) != missed_recorded);
}

static noinline void record_missed(void)
{
	u64 total = atomic64_read(&missed);

	open_record(KTEXT_RECORD_MISSED, 0, KTEXT_LANE_MAIN);
	ktext_put_u64(scratch, KTEXT_A_RECORD_COUNT, total - missed_recorded);
	ktext_record_commit();
	missed_recorded = total;
}

static void catch_up(void)
{
	if (run_seq != NO_RUN)
		end_run();
	if (has_missed_more())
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

u8 *ktext_record_batch_start(void)
{
	ktext_records_tick();
	catch_up();
	return changes.packed;
}

static void describe_changes(u64 op, enum ktext_lane lane, struct ktext_range range,
			     unsigned int count)
{
	changes.info = info_of(KTEXT_RECORD_CHANGES, op, lane);
	changes.span = (struct ktext_span){ last_time, range.start, range.end - 1, count };
}

void ktext_record_batch_commit(u64 op, const u8 *end, struct ktext_range range, unsigned int count)
{
	describe_changes(op, KTEXT_LANE_MAIN, range, count);
	set_changes_end(end);
	append_changes(KTEXT_LANE_MAIN);
}

u64 ktext_record_change(u64 op, enum ktext_lane lane, unsigned long addr, const u8 *old,
			const u8 *new, size_t len, unsigned int flags)
{
	struct ktext_packer packer = KTEXT_PACKER(ktext_record_batch_start());

	ktext_pack_change(&packer, addr, len, flags, old, new);
	describe_changes(op, lane, (struct ktext_range){ addr, addr + len }, 1);
	set_changes_end(packer.at);
	append_changes(lane);
	return last_time;
}

void ktext_record_run(u64 op, u64 *time, unsigned long addr)
{
	u8 *start = ktext_record_batch_start();

	describe_changes(op, KTEXT_LANE_MAIN, (struct ktext_range){ addr, addr + 1 }, 0);
	set_changes_end(start);
	run = (typeof(run)){ KTEXT_PACKER(start), .first_ticks = last_ticks, .time = time };
	/* A crash from here on finds the run. */
	barrier();
	WRITE_ONCE(run_seq, ktext_ring_head());
}

bool ktext_record_site(u64 op, unsigned long addr, u64 old, u64 new, unsigned int len, u64 ticks)
{
	struct ktext_span *span = &changes.span;

	if (unlikely(run_seq == NO_RUN || changes.info.op != op || span->count == KTEXT_BATCH_MAX ||
		     (has_missed_more() && span->count)))
		return false;
	run.ticks = ticks;
	if (unlikely(addr < span->first))
		span->first = addr;
	if (addr + len > span->last)
		span->last = addr + len - 1;
	span->count++;
	if (!KTEXT_PATCHES_WORDS)
		ktext_pack_site(&run.packer, addr, KTEXT_CALL_SIZE, 0, old, new);
	else if (len == sizeof(u32))
		ktext_pack_word(&run.packer, &run.words[0], addr, sizeof(u32), old, new);
	else
		ktext_pack_word(&run.packer, &run.words[1], addr, sizeof(u64), old, new);
	/* A crash finds this site whole, or not at all. */
	barrier();
	set_changes_end(run.packer.at);
	return true;
}

/* If another CPU ends the run meanwhile, that has read the clock about now in any case. */
bool ktext_record_site_lasted(u64 op)
{
	if (READ_ONCE(run_seq) == NO_RUN || READ_ONCE(changes.info.op) != op)
		return false;
	WRITE_ONCE(run.ticks, ktext_arch_ticks());
	return true;
}

bool ktext_records_peek(u64 age, struct nlattr *record)
{
	bool has_run = READ_ONCE(run_seq) == ktext_ring_head();
	size_t size = min(changes_size(), sizeof(changes));

	if (age || !has_run)
		return ktext_ring_peek(age - has_run, record);
	unsafe_memcpy(record, &changes, size, "the caller has room for any record");
	record->nla_len = size;
	return true;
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
	run_seq = NO_RUN;
	missed_recorded = 0;
	missed_in_part = 0;
	unseen_writes = ktext_arch_unseen_writes();
}

void ktext_records_stop(void)
{
	ktext_records_sync();
	unseen_writes = S64_MAX;
}

void __init ktext_records_describe(struct ktext_anchor *anchor)
{
	ktext_ring_describe(&anchor->ring);
	anchor->ring.missed = (unsigned long)&missed;
	anchor->ring.missed_recorded = (unsigned long)&missed_recorded;
	anchor->batch.run = (unsigned long)&changes;
	anchor->batch.run_seq = (unsigned long)&run_seq;
}

int __init ktext_records_init(void)
{
	changes.record_attr.nla_type = KTEXT_A_RECORD | NLA_F_NESTED;
	changes.info_attr = (struct nlattr){ nla_attr_size(sizeof(changes.info)),
					     KTEXT_A_RECORD_INFO };
	changes.span_attr = (struct nlattr){ nla_attr_size(sizeof(changes.span)),
					     KTEXT_A_RECORD_SPAN };
	changes.packed_attr.nla_type = KTEXT_A_RECORD_CHANGES;

	scratch = alloc_skb(KTEXT_RECORD_MAX, KTEXT_GFP);
	return scratch ? 0 : -ENOMEM;
}

void ktext_records_exit(void)
{
	irq_work_sync(&missed_work);
	consume_skb(scratch);
}
