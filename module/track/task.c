// SPDX-License-Identifier: GPL-2.0
/*
 * Each task that comes to a tap gets a slot from a pool, which holds its one operation and its
 * notes, and gives it back as it leaves the kernel. A worker enlarges the pool ahead of need, up to
 * a limit. When the pool is used up, the slot whose loss does the least harm is taken over, and any
 * harm is recorded. ktext_lock guards the slots.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/delay.h>
#include <linux/hashtable.h>
#include <linux/pid_namespace.h>
#include <linux/workqueue.h>

#include "kernel/memory.h"
#include "log/record.h"
#include "track/subject.h"
#include "track/task.h"

#define NR_SLOTS 1280
/* The pool grows by groups, so that this many slots have never been used. */
#define NR_FRESH 256
#define GROUP 64
/* The longest that an operation is kept open for the TLB flushes that may follow it. */
#define LINGER_NS (2 * NSEC_PER_SEC)

struct slot {
	const struct task_struct *task; /* only to be compared, as it may be gone */
	u64 start_time;
	u64 used;
	struct hlist_node link; /* in by_task or in vacant */
	struct ktext_op op;
	enum ktext_cause flush_cause; /* of an operation for early TLB flushes alone */

	/* @waiter will run @work as it leaves the kernel, and cannot exit before it has. */
	struct task_struct *waiter;
	struct callback_head work;
	struct ktext_exit_work exit_work;
	u64 request;

	u8 notes[] __aligned(sizeof(long)); /* followed by the counts of hits and flushes */
};

static struct slot *slots[NR_SLOTS], *last;
static unsigned int nr_slots; /* that have ever been used */
static unsigned int nr_allocated;
static bool counts_flushes;
static DEFINE_HASHTABLE(by_task, 9);
static HLIST_HEAD(vacant);
static size_t notes_size;
static u64 crowded_until; /* the end of the last record that there are too many tasks */
void (*ktext_exit_handler)(const struct ktext_exit_work *work) __ro_after_init;
static u64 use_clock, last_request;
static u64 own_request; /* that loads ktext, whose cost lies outside the history */

/* Slots are only ever added, so a walk needs no lock. */
static struct slot *used_slot(unsigned int index)
{
	/* This pairs with the release in add_fresh_slot(). */
	return index < smp_load_acquire(&nr_slots) ? slots[index] : NULL;
}

#define for_each_slot(slot) for (unsigned int i = 0; (slot = used_slot(i)); i++)

static bool pool_is_short(void)
{
	return nr_allocated < min_t(unsigned int, READ_ONCE(nr_slots) + NR_FRESH, NR_SLOTS);
}

static bool add_group(void)
{
	size_t size = ALIGN(sizeof(struct slot) + notes_size + 3 * nr_cpu_ids * sizeof(u32),
			    __alignof__(struct slot));
	void *group = ktext_memory_alloc(GROUP * size);
	unsigned int i;

	if (!group)
		return false;
	raw_spin_lock_irq(&ktext_lock);
	for (i = 0; i < GROUP; i++)
		slots[nr_allocated++] = group + i * size;
	raw_spin_unlock_irq(&ktext_lock);
	return true;
}

static void grow_pool(struct work_struct *work)
{
	while (pool_is_short() && add_group())
		continue;
}

static DECLARE_WORK(growth, grow_pool);

static void place_counts(struct slot *slot)
{
	slot->op.hits = (u32 *)(slot->notes + notes_size);
	slot->op.early_flushes = slot->op.hits + nr_cpu_ids;
	slot->op.flushes = counts_flushes ? slot->op.early_flushes + nr_cpu_ids : NULL;
}

static noinline void add_fresh_slot(void)
{
	if (nr_slots < nr_allocated) {
		place_counts(slots[nr_slots]);
		hlist_add_head(&slots[nr_slots]->link, &vacant);
		/* This pairs with the acquire in used_slot(). */
		smp_store_release(&nr_slots, nr_slots + 1);
	}
	if (pool_is_short())
		ktext_queue_growth(&growth);
}

/* What a task loses if its slot is taken, from the least to the most. */
enum harm {
	HARM_NOTES,
	HARM_REQUEST,
	HARM_OPERATION,
	HARM_BATCH
};

static enum harm harm(const struct slot *slot)
{
	if (!slot->op.open)
		return slot->waiter ? HARM_REQUEST : HARM_NOTES;
	if (!ktext_op_is_busy(&slot->op))
		return HARM_REQUEST;
	/* Only the few that hold a lock may be halfway through a batch. */
	if (slot->op.expected.end && ktext_mutex_owner(ktext_kernel.text_mutex) != slot->op.task)
		return HARM_OPERATION;
	return HARM_BATCH;
}

static struct slot *least_harmed(void)
{
	struct slot *slot, *victim = slots[0];
	unsigned int least = UINT_MAX;

	for_each_slot(slot) {
		unsigned int cost = harm(slot);

		if (cost < least || (cost == least && slot->used < victim->used)) {
			victim = slot;
			least = cost;
		}
	}
	return victim;
}

static void vacate(struct slot *slot)
{
	slot->task = NULL;
	hlist_del(&slot->link);
	hlist_add_head(&slot->link, &vacant);
}

static void evict(void)
{
	int tries = NR_SLOTS;
	struct slot *victim;
	bool harmed;

	/* Choose again if the victim's task has come back to its mechanism meanwhile. */
	do {
		victim = least_harmed();
		harmed = harm(victim) != HARM_NOTES;
	} while (!ktext_op_try_end(&victim->op) && harm(victim) == HARM_BATCH && --tries);

	if (harmed && ktext_records_tick() >= crowded_until) {
		crowded_until = ktext_records_tick() + KTEXT_MISSED_TASKS_NS;
		ktext_record_missed_part(KTEXT_MISSED_TASKS);
	}
	ktext_op_end(&victim->op);
	vacate(victim);
}

static struct slot *take_slot(void)
{
	struct slot *slot;

	if (hlist_empty(&vacant))
		add_fresh_slot();
	if (hlist_empty(&vacant))
		evict();
	slot = hlist_entry(vacant.first, struct slot, link);
	hlist_del(&slot->link);
	hash_add(by_task, &slot->link, (unsigned long)current);

	memset(slot->notes, 0, notes_size);
	slot->op.has_early_flushes = false;
	slot->task = current;
	slot->start_time = current->start_time;
	slot->request = 0;
	return slot;
}

static bool is_current(const struct slot *slot)
{
	return slot->task == current && slot->start_time == current->start_time;
}

static struct slot *find_slot(void)
{
	struct slot *slot;

	hash_for_each_possible(by_task, slot, link, (unsigned long)current)
		if (is_current(slot))
			break;
	return slot;
}

static struct slot *current_slot(void)
{
	lockdep_assert_held(&ktext_lock);
	if (likely(is_current(last)))
		return last;
	last = find_slot() ?: take_slot();
	last->used = ++use_clock;
	return last;
}

void *ktext_task_notes(const struct ktext_notes *notes)
{
	return current_slot()->notes + notes->offset;
}

static void tell_flushes(enum ktext_cause cause, const struct ktext_stack *stack)
{
	struct ktext_op *op = ktext_op_prepare(cause, KTEXT_ACTION_UPDATE, NULL, stack);

	ktext_subject_set(op, KTEXT_SUBJECT_UPKEEP, "tlb_flush");
	op->detail = "sent";
	ktext_op_publish(op);
}

static void left_kernel(struct callback_head *work)
{
	struct slot *slot = container_of(work, struct slot, work);
	static const struct ktext_stack no_stack;
	struct ktext_exit_work exit_work;

	raw_spin_lock_irq(&ktext_lock);
	if (is_current(slot) && slot->op.has_early_flushes)
		tell_flushes(slot->flush_cause, &no_stack);
	if (is_current(slot))
		ktext_op_end(&slot->op);
	exit_work = slot->exit_work;
	slot->exit_work = (struct ktext_exit_work){};
	if (exit_work.restock || exit_work.first_claim) {
		raw_spin_unlock_irq(&ktext_lock);
		ktext_exit_handler(&exit_work);
		raw_spin_lock_irq(&ktext_lock);
	}
	if (is_current(slot)) {
		ktext_op_end(&slot->op);
		slot->request = 0;
		vacate(slot);
	}
	slot->waiter = NULL;
	raw_spin_unlock_irq(&ktext_lock);
}

/*
 * A request is one system call, or one piece of work of an io_uring worker. Nothing marks where one
 * action of a kernel thread, or of a task in the last steps of its exit, ends and the next begins,
 * so there each operation is a request of its own.
 */
static u64 current_request(struct slot *slot)
{
	if (slot->request)
		return slot->request;

	last_request++;
	if (!slot->waiter && !(current->flags & PF_KTHREAD)) {
		init_task_work(&slot->work, left_kernel);
		if (!ktext_task_work_add(&slot->work))
			slot->waiter = current;
	}
	if (slot->waiter == current)
		slot->request = last_request;
	return last_request;
}

struct ktext_exit_work *ktext_exit_work(void)
{
	struct slot *slot = current_slot();

	current_request(slot);
	if (!slot->request)
		return NULL;
	slot->exit_work.request = slot->request;
	return &slot->exit_work;
}

bool ktext_request_lasts(u64 request)
{
	struct slot *slot;

	for_each_slot(slot)
		if (slot->request == request)
			return true;
	return false;
}

struct ktext_op *ktext_op_last(void)
{
	struct ktext_op *op = &current_slot()->op;

	return op->open ? op : NULL;
}

struct ktext_op *ktext_op_current(enum ktext_cause cause)
{
	struct ktext_op *op = ktext_op_last();

	return op && op->cause == cause ? op : NULL;
}

struct ktext_op *ktext_op_prepare(enum ktext_cause cause, enum ktext_action action,
				  struct mutex *lock, const struct ktext_stack *stack)
{
	struct slot *slot = current_slot();

	ktext_op_open(&slot->op, current_request(slot), cause, stack);
	slot->op.action = action;
	slot->op.lock = lock;
	return &slot->op;
}

/* Most interrupts have nothing to do with text, so this takes no slot. */
static struct ktext_op *op_under_way(void)
{
	struct slot *slot = find_slot();

	/* A worker's operation may have outlasted its work. */
	return slot && slot->op.live_id && slot->op.item == current_work() ? &slot->op : NULL;
}

bool ktext_op_add_flush(void)
{
	struct ktext_op *op = op_under_way();

	if (op)
		ktext_op_count_flush(op->flushes, &op->flushed);
	return op;
}

void ktext_op_add_round(void)
{
	struct ktext_op *op = op_under_way();

	if (!op)
		return;
	ktext_op_count_round(op);
	ktext_op_lasted(op);
}

void ktext_op_keep_flush(enum ktext_cause cause, const struct ktext_stack *stack)
{
	struct slot *slot = current_slot();

	if (current_request(slot) == own_request)
		return;
	ktext_op_count_flush(slot->op.early_flushes, &slot->op.has_early_flushes);
	slot->flush_cause = cause;
	/* One that is prepared and not published must not be ended by this. */
	if (!slot->request && !ktext_op_is_busy(&slot->op)) {
		tell_flushes(cause, stack);
		slot->op.lingers = true;
	}
}

void __init ktext_ops_count_flushes(void)
{
	struct slot *slot;

	lockdep_assert_held(&ktext_lock);
	counts_flushes = true;
	for_each_slot(slot)
		place_counts(slot);
}

/* Whether its task is still at the work that this operation is part of. */
static bool is_lingering(const struct slot *slot)
{
	const struct ktext_op *op = &slot->op;
	const struct task_struct *task;
	bool at_work;

	if (!op->lingers || ktext_records_tick() - op->last_time > LINGER_NS)
		return false;
	if (slot->request)
		return true;
	rcu_read_lock();
	task = pid_task(find_pid_ns(op->tid, &init_pid_ns), PIDTYPE_PID);
	at_work = task == op->task && !task->exit_state &&
		  !(READ_ONCE(task->__state) & (TASK_INTERRUPTIBLE | TASK_NOLOAD));
	rcu_read_unlock();
	return at_work;
}

bool ktext_ops_reap(void)
{
	struct slot *slot;
	bool busy = false;

	/* No reader waits for an unpublished one, and its first write will wake the worker. */
	for_each_slot(slot) {
		if (!READ_ONCE(slot->op.live_id))
			continue;
		raw_spin_lock_irq(&ktext_lock);
		if (slot->op.live_id && (is_lingering(slot) || !ktext_op_try_end(&slot->op)))
			busy = true;
		raw_spin_unlock_irq(&ktext_lock);
	}
	return busy;
}

void __init ktext_ops_restart(void)
{
	struct slot *slot;

	for_each_slot(slot) {
		ktext_op_end(&slot->op);
		slot->op.has_early_flushes = false;
	}
	crowded_until = 0;
	own_request = current_request(current_slot());
	ktext_op_ids_restart();
}

/* A task that has already taken our work off its list cannot be stopped from running it. */
static bool release_tasks(bool cancel)
{
	bool released = true;
	struct slot *slot;

	raw_spin_lock_irq(&ktext_lock);
	for_each_slot(slot) {
		ktext_op_end(&slot->op);
		if (cancel && slot->waiter && ktext_task_work_cancel(slot->waiter, &slot->work))
			slot->waiter = NULL;
		released &= !slot->waiter;
	}
	raw_spin_unlock_irq(&ktext_lock);
	return released;
}

void ktext_ops_stop(void)
{
	if (release_tasks(false))
		return;
	ktext_imports_link_cancel();
	while (!release_tasks(true))
		msleep(20);
}

int __init ktext_ops_init(void)
{
	const struct ktext_mechanism *mechanism;

	ktext_for_each_mechanism(mechanism) {
		if (mechanism->notes) {
			mechanism->notes->offset = notes_size;
			notes_size += ALIGN(mechanism->notes->size, sizeof(long));
		}
	}
	while (nr_allocated < NR_FRESH + GROUP) {
		if (!add_group()) {
			pr_err("no memory to spare for tasks: free some\n");
			return -ENOMEM;
		}
	}
	last = slots[0];
	return 0;
}

void ktext_ops_exit(void)
{
	unsigned int i;

	/* A task may have been preempted on its way out of left_kernel(). */
	synchronize_rcu_tasks();
	cancel_work_sync(&growth);
	for (i = 0; i < nr_allocated; i += GROUP)
		ktext_memory_free(slots[i]);
}
