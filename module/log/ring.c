// SPDX-License-Identifier: GPL-2.0
/*
 * The history is a ring of numbered records, of which the newest overwrite the oldest.
 * They are kept as the netlink attributes that readers get. A reader asks for records by
 * their number, so the ring keeps no state for it.
 *
 * Shortly after new records, a single work item runs the function that wakes the readers.
 * While nothing is patched, it never runs.
 */

#include <linux/moduleparam.h>
#include <linux/sched/isolation.h>
#include <linux/workqueue.h>
#include <net/netlink.h>

#include "kernel/memory.h"
#include "log/ring.h"

/* Long enough to spare readers a wake-up for each batch, and too short to notice. */
#define DELAY_MS 10

/* Hardly any record is shorter, so the index seldom fills before the ring. */
#define BYTES_PER_RECORD 64

static unsigned int ring_kb = 16384;
module_param(ring_kb, uint, 0444);
MODULE_PARM_DESC(ring_kb, "KiB of history to keep, from 64 to 1048576 (default 16384)");

DEFINE_RAW_SPINLOCK(ktext_lock);

static struct ktext_buffer buffer;
static u32 *offsets; /* of each record held, by its number modulo nr_offsets */
static u32 nr_offsets;
static u64 tail, head; /* the oldest record and the next */
static size_t used, head_offset;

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

static size_t offset_of(u64 seq)
{
	return offsets[seq % nr_offsets];
}

/* Records and the buffer's size are multiples of four, so a header never wraps. */
static size_t size_of(u64 seq)
{
	return NLA_ALIGN(((const struct nlattr *)(buffer.data + offset_of(seq)))->nla_len);
}

void ktext_ring_append(const struct nlattr *record, enum ktext_lane lane)
{
	size_t size = NLA_ALIGN(record->nla_len);

	lockdep_assert_held(&ktext_lock);
	while (used + size > buffer.size || head - tail == nr_offsets)
		used -= size_of(tail++);
	/* At a crash, a dump must find whole records from the tail to the head. */
	barrier();
	offsets[head % nr_offsets] = head_offset;
	ktext_buffer_write(&buffer, head_offset, record, size);
	head_offset = (head_offset + size) % buffer.size;
	used += size;
	barrier();
	WRITE_ONCE(head, head + 1);
	kick();
}

void __init ktext_ring_clear(void)
{
	lockdep_assert_held(&ktext_lock);
	head = 0;
	tail = 0;
	used = 0;
}

u64 ktext_ring_head(void)
{
	return READ_ONCE(head);
}

u64 ktext_ring_tail(void)
{
	lockdep_assert_held(&ktext_lock);
	return tail;
}

struct ktext_usage ktext_ring_usage(void)
{
	lockdep_assert_held(&ktext_lock);
	return (struct ktext_usage){ used, buffer.size };
}

size_t ktext_ring_read(u64 *seq, void *dst, size_t room)
{
	size_t start = offset_of(*seq), size = 0;

	lockdep_assert_held(&ktext_lock);
	for (; *seq < head && size + size_of(*seq) <= room; ++*seq)
		size += size_of(*seq);
	ktext_buffer_read(&buffer, start, dst, size);
	return size;
}

bool ktext_ring_peek(u64 age, struct nlattr *record)
{
	u64 newest = READ_ONCE(head), seq = newest - 1 - age;
	size_t size;

	if (age >= newest - READ_ONCE(tail))
		return false;
	size = clamp_t(size_t, size_of(seq), NLA_HDRLEN, KTEXT_RECORD_MAX);
	ktext_buffer_read(&buffer, offset_of(seq), record, size);
	record->nla_len = size;
	return true;
}

void __init ktext_ring_describe(struct ktext_anchor_ring *ring)
{
	ring->data = (unsigned long)buffer.data;
	ring->size = buffer.size;
	ring->offsets = (unsigned long)offsets;
	ring->nr_slots = nr_offsets;
	ring->tail = (unsigned long)&tail;
	ring->head = (unsigned long)&head;
}

int __init ktext_ring_init(void)
{
	int err = ktext_buffer_init(&buffer, "ring_kb", ring_kb);

	if (err)
		return err;
	nr_offsets = buffer.size / BYTES_PER_RECORD;
	offsets = ktext_memory_reserve(nr_offsets * sizeof(*offsets));
	queue = offsets ? alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND, 0) : NULL;
	return queue ? 0 : -ENOMEM;
}

void ktext_ring_exit(void)
{
	if (queue)
		destroy_workqueue(queue);
	ktext_memory_free(offsets);
	ktext_memory_free(buffer.data);
}
