// SPDX-License-Identifier: GPL-2.0
/*
 * The history is a series of numbered records, kept as the netlink attributes that readers get.
 * Those that any user can cause lie in one ring and all others in another, so the newest overwrite
 * only the oldest of their own kind. A reader asks for records by their number and gets those of
 * both rings in order, so the rings keep no state for it.
 *
 * An entry of a ring is a record's number and then the record. Each piece of a ring has a mark that
 * leads to its first entry. A search bisects the marks, and then walks the entries of one piece.
 *
 * Shortly after new records, a single work item runs the function that wakes the readers.
 * While nothing is patched, it never runs.
 */

#include <linux/moduleparam.h>
#include <linux/sched/isolation.h>
#include <linux/slab.h>
#include <net/netlink.h>
#include <uapi/linux/ktext.h>

#include "kernel/memory.h"
#include "log/ring.h"

/* Long enough to spare readers a wake-up for each batch, and too short to notice. */
#define DELAY_MS 20

/* The function tracer gives no worker a turn as it goes on, and takes a sixth of the first. */
#define MAIN_RESERVE SZ_1M
#define FILTERS_RESERVE SZ_512K

/* An entry reaches into the next piece at most, so one starts in every piece. */
static_assert(sizeof(u64) + KTEXT_RECORD_MAX <= KTEXT_PIECE_SIZE);

static unsigned int ring_kb = 16384;
module_param(ring_kb, uint, 0444);
MODULE_PARM_DESC(ring_kb, "Most KiB of history to keep, from 64 to 1048576 (default 16384)");

static unsigned int filters_kb = 16384;
module_param(filters_kb, uint, 0444);
MODULE_PARM_DESC(filters_kb, "The same for code that any user can make (default 16384)");

DEFINE_RAW_SPINLOCK(ktext_lock);

struct ring {
	struct ktext_buffer buffer;
	struct ktext_anchor_mark *marks; /* one for each slot of the buffer */
	u64 count, programs_start, programs_end; /* as in a mark, for all entries so far */
};

static struct ring main_ring, filter_ring;
static u64 head; /* the number of the next record */

static void ktext_wakeup_work(struct work_struct *work);
static DECLARE_DELAYED_WORK(wakeup, ktext_wakeup_work);
static struct workqueue_struct *queue;
static ktext_waker_t wake_readers; /* NULL while the worker is stopped */

static bool is_housekeeper(unsigned int cpu)
{
	return housekeeping_test_cpu(cpu, HK_TYPE_DOMAIN) &&
	       housekeeping_test_cpu(cpu, HK_TYPE_TIMER);
}

/* The workqueue is unbound, and so avoids isolated CPUs by itself. Its timer does not. */
static noinline unsigned int timer_cpu(void)
{
	unsigned int cpu;

	if (is_housekeeper(smp_processor_id()))
		return smp_processor_id();
	for_each_online_cpu(cpu)
		if (is_housekeeper(cpu))
			return cpu;
	return smp_processor_id();
}

void ktext_queue_work(struct delayed_work *work, unsigned int ms)
{
	lockdep_assert_held(&ktext_lock);
	queue_delayed_work_on(timer_cpu(), queue, work, msecs_to_jiffies(ms));
}

/* The worker takes ktext_lock after it stops being pending, so it misses no record. */
static void kick(void)
{
	if (wake_readers && !delayed_work_pending(&wakeup))
		ktext_queue_work(&wakeup, DELAY_MS);
}

static void ktext_wakeup_work(struct work_struct *work)
{
	ktext_waker_t wake = READ_ONCE(wake_readers);

	if (!wake || !wake())
		return;
	raw_spin_lock_irq(&ktext_lock);
	kick();
	raw_spin_unlock_irq(&ktext_lock);
}

void ktext_ring_set_waker(ktext_waker_t wake)
{
	raw_spin_lock_irq(&ktext_lock);
	WRITE_ONCE(wake_readers, wake);
	kick();
	raw_spin_unlock_irq(&ktext_lock);
	if (!wake)
		cancel_delayed_work_sync(&wakeup);
}

static struct ktext_anchor_mark *mark_of(const struct ring *ring, u64 piece)
{
	return &ring->marks[piece & ring->buffer.mask];
}

/* It tells of all that the ring has overwritten. */
static struct ktext_anchor_mark *first_mark(const struct ring *ring)
{
	return mark_of(ring, READ_ONCE(ring->buffer.first));
}

/* Entries are aligned, so neither a number nor a record's header is split between pieces. */
static size_t entry_size(size_t record_size)
{
	return sizeof(u64) + ALIGN(record_size, sizeof(u64));
}

static noinline void append_across(struct ring *ring, const struct nlattr *record, u64 end)
{
	struct ktext_buffer *buffer = &ring->buffer;

	ktext_buffer_extend(buffer, end);
	ktext_buffer_write(buffer, buffer->end + sizeof(u64), record, NLA_ALIGN(record->nla_len));
	*mark_of(ring, end / KTEXT_PIECE_SIZE) = (struct ktext_anchor_mark){
		end, head + 1, ring->count, ring->programs_start, ring->programs_end,
	};
}

void ktext_ring_append(const struct nlattr *record, enum ktext_lane lane)
{
	struct ring *ring = lane == KTEXT_LANE_MAIN ? &main_ring : &filter_ring;
	u64 pos = ring->buffer.end, *entry = ktext_buffer_at(&ring->buffer, pos);
	size_t size = entry_size(record->nla_len);

	lockdep_assert_held(&ktext_lock);
	if (unlikely(lane == KTEXT_LANE_PROGRAM)) {
		if (!ring->programs_end)
			ring->programs_start = head;
		ring->programs_end = head + 1;
	}
	ring->count++;
	*entry = head;
	if (likely(size < ktext_piece_left(pos)))
		memcpy(entry + 1, record, NLA_ALIGN(record->nla_len));
	else
		append_across(ring, record, pos + size);
	/* A crash must find whole entries up to the end, and all records up to the head. */
	smp_store_release(&ring->buffer.end, pos + size);
	barrier();
	WRITE_ONCE(head, head + 1);
	kick();
}

void ktext_ring_make_room(size_t len)
{
	/* That allows for both sides of each byte, and for the records around them. */
	size_t size = 2 * len + KTEXT_PIECE_SIZE;

	ktext_buffer_grow_now(&main_ring.buffer, size);
	ktext_buffer_grow_now(&filter_ring.buffer, size);
}

static void __init clear(struct ring *ring)
{
	ring->buffer.end = ktext_buffer_start(&ring->buffer);
	ring->count = 0;
	ring->programs_end = 0;
	*first_mark(ring) = (struct ktext_anchor_mark){ .pos = ring->buffer.end };
}

void __init ktext_ring_clear(void)
{
	lockdep_assert_held(&ktext_lock);
	clear(&main_ring);
	clear(&filter_ring);
	head = 0;
}

u64 ktext_ring_head(void)
{
	return READ_ONCE(head);
}

u64 ktext_ring_tail(void)
{
	lockdep_assert_held(&ktext_lock);
	return first_mark(&main_ring)->seq;
}

u64 ktext_ring_filters_overwritten(void)
{
	lockdep_assert_held(&ktext_lock);
	return first_mark(&filter_ring)->count;
}

struct ktext_usage ktext_ring_usage(enum ktext_lane lane)
{
	return ktext_buffer_usage(lane == KTEXT_LANE_MAIN ? &main_ring.buffer :
							    &filter_ring.buffer);
}

/* An entry of a ring. Past the last one, @seq is U64_MAX. */
struct cursor {
	const struct ktext_buffer *buffer;
	u64 pos, end;
	u64 seq;
	size_t size; /* of the record, with its padding */
};

static void move_to(struct cursor *cursor, u64 pos)
{
	const struct nlattr *record;

	cursor->pos = pos;
	cursor->seq = U64_MAX;
	if (pos >= cursor->end || cursor->end - pos <= sizeof(u64))
		return;
	record = ktext_buffer_at(cursor->buffer, pos + sizeof(u64));
	cursor->seq = *(u64 *)ktext_buffer_at(cursor->buffer, pos);
	cursor->size = NLA_ALIGN(record->nla_len);
}

static void step(struct cursor *cursor)
{
	move_to(cursor, cursor->pos + entry_size(cursor->size));
}

/* Finds the first entry from @seq on. Without ktext_lock it may go wrong, but it cannot fault. */
static struct cursor seek(const struct ring *ring, u64 seq)
{
	/* This pairs with the release in ktext_ring_append(). */
	struct cursor cursor = { &ring->buffer, .end = smp_load_acquire(&ring->buffer.end) };
	u64 low = READ_ONCE(ring->buffer.first), high = cursor.end / KTEXT_PIECE_SIZE;

	while (low < high) {
		u64 middle = high - (high - low) / 2;

		if (mark_of(ring, middle)->seq <= seq)
			low = middle;
		else
			high = middle - 1;
	}
	move_to(&cursor, mark_of(ring, low)->pos);
	while (cursor.seq < seq)
		step(&cursor);
	return cursor;
}

/* Stands for the overwritten records of filters from @start up to @end. */
static void put_skipped(struct nlattr *attr, u64 start, u64 end)
{
	bool programs = ktext_mark_has_programs(first_mark(&filter_ring), start, end);
	u64 count = end - start;

	attr->nla_type = programs ? KTEXT_A_SKIPPED_PROGRAMS : KTEXT_A_SKIPPED;
	attr->nla_len = nla_attr_size(sizeof(count));
	memcpy(nla_data(attr), &count, sizeof(count));
}

size_t ktext_ring_read(u64 *seq, void *dst, size_t room)
{
	struct cursor others = seek(&main_ring, *seq), filters = seek(&filter_ring, *seq);
	size_t used = 0;

	lockdep_assert_held(&ktext_lock);
	while (*seq < head) {
		struct cursor *next = others.seq < filters.seq ? &others : &filters;
		size_t size = next->seq == *seq ? next->size : nla_total_size(sizeof(u64));

		if (size > room - used)
			break;
		if (next->seq == *seq) {
			ktext_buffer_read(next->buffer, next->pos + sizeof(u64), dst + used, size);
			step(next);
			++*seq;
		} else {
			/* The newest record is always held, so there is a next one. */
			put_skipped(dst + used, *seq, next->seq);
			*seq = next->seq;
		}
		used += size;
	}
	return used;
}

bool ktext_ring_peek(u64 age, struct nlattr *record)
{
	u64 newest = READ_ONCE(head), seq = newest - 1 - age;
	struct cursor cursor;

	if (age >= newest)
		return false;
	cursor = seek(&main_ring, seq);
	if (cursor.seq != seq)
		cursor = seek(&filter_ring, seq);
	if (cursor.seq != seq || cursor.size < NLA_HDRLEN || cursor.size > KTEXT_RECORD_MAX ||
	    cursor.pos + entry_size(cursor.size) > cursor.end)
		return false;
	ktext_buffer_read(cursor.buffer, cursor.pos + sizeof(u64), record, cursor.size);
	record->nla_len = cursor.size;
	return true;
}

static struct ktext_anchor_entries __init describe(const struct ring *ring)
{
	return (struct ktext_anchor_entries){ ktext_buffer_describe(&ring->buffer),
					      (unsigned long)ring->marks };
}

void __init ktext_ring_describe(struct ktext_anchor_ring *ring)
{
	ring->main = describe(&main_ring);
	ring->filters = describe(&filter_ring);
	ring->head = (unsigned long)&head;
}

static void grow_ring(struct work_struct *work)
{
	ktext_buffer_grow(container_of(work, struct ktext_buffer, growth));
}

static int __init init_ring(struct ring *ring, size_t reserve, const char *param, unsigned int kb)
{
	int err;

	ring->buffer.lock = &ktext_lock;
	ring->buffer.reserve = reserve;
	err = ktext_buffer_init(&ring->buffer, param, kb);
	if (err)
		return err;
	ring->marks = kvcalloc(ring->buffer.mask + 1, sizeof(*ring->marks), KTEXT_GFP);
	return ring->marks ? 0 : -ENOMEM;
}

int __init ktext_ring_init(void)
{
	int err;

	INIT_WORK(&main_ring.buffer.growth, grow_ring);
	INIT_WORK(&filter_ring.buffer.growth, grow_ring);
	err = init_ring(&main_ring, MAIN_RESERVE, "ring_kb", ring_kb);
	if (!err)
		err = init_ring(&filter_ring, FILTERS_RESERVE, "filters_kb", filters_kb);
	if (err)
		return err;
	queue = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND, 0);
	return queue ? 0 : -ENOMEM;
}

void ktext_ring_exit(void)
{
	if (queue)
		destroy_workqueue(queue);
	ktext_buffer_exit(&main_ring.buffer);
	ktext_buffer_exit(&filter_ring.buffer);
	kvfree(main_ring.marks);
	kvfree(filter_ring.marks);
}
