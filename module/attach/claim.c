// SPDX-License-Identifier: GPL-2.0
/*
 * A tap sees a task set out to attach or detach something, but not whether the kernel lets it.
 * So a tap only makes a claim: it notes the task, the time and a clue, such as the address of
 * the kprobe. The place in the kernel's lists that the clue leads to is scanned afterwards, and
 * what has really come or gone takes its task and its time from the claim that fits it.
 *
 * A task does that scan itself as it leaves the kernel, and its claims last until then. Nothing
 * says when a kernel thread has finished, so for those a worker scans several times, at growing
 * intervals, and their claims last until the last of them.
 */

#include <linux/hashtable.h>
#include <linux/workqueue.h>

#include "attach/claim.h"
#include "log/record.h"
#include "track/region.h"

/* One system call can switch every tracepoint on. Beyond this, the oldest claims are lost. */
#define NR_CLAIMS 8192
#define FIRST_DELAY_MS 10
#define LAST_DELAY_MS 2560
#define WORKER_CLAIM_NS KTEXT_MISSED_ATTACHMENT_NS

/* ktext_lock guards all of this. Claims count from 1. */
static struct ktext_claim *claims;
static u64 last_number;
static DEFINE_HASHTABLE(by_clue, 10);
static void (*scanner)(const struct ktext_clue *clue);

/* For each enum ktext_via, the task's claim that awaits an operation, or NULL. */
static struct ktext_notes awaiting = { (KTEXT_VIA_KTEXT + 1) * sizeof(struct ktext_claim *) };

static void scan_for_threads(struct work_struct *work);
static DECLARE_DELAYED_WORK(worker, scan_for_threads);
static u64 first_waiting; /* the oldest claim that waits for the worker, or 0 */
static unsigned long wake_time; /* of the worker, if a claim waits */

static void wake_worker_for(const struct ktext_claim *claim)
{
	if (scanner && (!first_waiting || time_before(claim->scan_time, wake_time))) {
		wake_time = claim->scan_time;
		cancel_delayed_work(&worker);
		ktext_queue_work(&worker, jiffies_to_msecs(max((long)(wake_time - jiffies), 0L)));
	}
	if (scanner)
		first_waiting = min_not_zero(first_waiting, claim->number);
}

static void scan_later(struct ktext_claim *claim, unsigned int delay_ms)
{
	claim->delay_ms = delay_ms <= LAST_DELAY_MS ? delay_ms : 0;
	claim->scan_time = jiffies + msecs_to_jiffies(delay_ms);
	if (claim->delay_ms)
		wake_worker_for(claim);
}

/* This also sees to it that the worker comes back, if the claim needs it to. */
static bool is_due(struct ktext_claim *claim)
{
	if (!claim->delay_ms)
		return false;
	if (time_before(jiffies, claim->scan_time)) {
		wake_worker_for(claim);
		return false;
	}
	scan_later(claim, 4 * claim->delay_ms);
	return true;
}

/* Scans for the claims from number @first on: those of @request or, for 0, those that are due. */
static void follow(u64 first, u64 request)
{
	u64 number, last = READ_ONCE(last_number);
	bool lost = false;

	for (number = first; number <= last; number++) {
		struct ktext_claim *claim = &claims[number % NR_CLAIMS];
		void (*scan)(const struct ktext_clue *clue);
		struct ktext_clue clue;
		bool wanted;

		raw_spin_lock_irq(&ktext_lock);
		clue = claim->clue;
		if (claim->number != number)
			wanted = !lost;
		else
			wanted = request ? claim->request == request : is_due(claim);
		scan = wanted ? scanner : NULL;
		lost = claim->number != number;
		raw_spin_unlock_irq(&ktext_lock);
		/* A claim that has been overwritten may have been for anything. */
		if (scan)
			scan(lost ? NULL : &clue);
	}
}

static void do_exit_work(const struct ktext_exit_work *work)
{
	if (work->restock)
		ktext_regions_restock(0);
	if (work->first_claim)
		follow(work->first_claim, work->request);
}

static void scan_for_threads(struct work_struct *work)
{
	u64 first;

	raw_spin_lock_irq(&ktext_lock);
	first = first_waiting;
	first_waiting = 0;
	raw_spin_unlock_irq(&ktext_lock);
	if (first)
		follow(first, 0);
}

void ktext_claims_set_scanner(void (*scan)(const struct ktext_clue *clue))
{
	raw_spin_lock_irq(&ktext_lock);
	scanner = scan;
	raw_spin_unlock_irq(&ktext_lock);
	if (!scan)
		cancel_delayed_work_sync(&worker);
}

struct ktext_claim *ktext_claim(struct ktext_clue clue)
{
	struct ktext_claim *claim = &claims[++last_number % NR_CLAIMS];
	struct ktext_exit_work *work = ktext_exit_work();

	hash_del(&claim->link);
	*claim = (struct ktext_claim){
		.clue = clue,
		.number = last_number,
		.request = work ? work->request : 0,
		.time = ktext_records_tick(),
		.who = ktext_process_of(current),
		.task = current,
	};
	hash_add(by_clue, &claim->link, ktext_clue_key(clue));
	if (!work)
		scan_later(claim, FIRST_DELAY_MS);
	else if (!work->first_claim)
		work->first_claim = claim->number;
	return claim;
}

void ktext_claim_finish(struct ktext_claim *claim)
{
	/* The claim may have been reused. */
	if (claim->task != current || !claim->under_way)
		return;
	claim->under_way = false;
	if (!claim->request)
		scan_later(claim, FIRST_DELAY_MS);
}

void ktext_claim_await(struct ktext_claim *claim, enum ktext_via via)
{
	struct ktext_claim **awaited = ktext_task_notes(&awaiting);

	awaited[via] = claim;
}

static void offer(struct ktext_claim **awaited, const struct ktext_op *op)
{
	struct ktext_claim *claim = *awaited;

	/* The claim may be from an earlier request, or have been reused. */
	if (claim && claim->task == current && (!claim->request || claim->request == op->request)) {
		claim->op = op->id;
		claim->time = op->time;
	}
	*awaited = NULL;
}

void ktext_claims_offer(const struct ktext_op *op)
{
	struct ktext_claim **awaited = ktext_task_notes(&awaiting);

	if (op->action != KTEXT_ACTION_ENABLE && op->action != KTEXT_ACTION_DISABLE &&
	    op->action != KTEXT_ACTION_RETARGET)
		return;
	if (op->cause == KTEXT_CAUSE_KPROBE)
		offer(&awaited[KTEXT_VIA_KPROBE], op);
	else if (op->cause == KTEXT_CAUSE_BPF)
		offer(&awaited[KTEXT_VIA_BPF], op);
	else if (op->via && (op->cause == KTEXT_CAUSE_FTRACE || op->via == KTEXT_VIA_TRACEPOINT))
		offer(&awaited[op->via], op);
	if (op->cause == KTEXT_CAUSE_FTRACE)
		offer(&awaited[KTEXT_VIA_NONE], op);
}

void ktext_claim_tell(const struct ktext_claim *claim, struct ktext_op *op)
{
	op->time = claim->time;
	op->request = claim->request ?: op->request;
	if (claim->task != current) {
		op->who = claim->who;
		op->tid = claim->who.pid;
		op->parent = (struct ktext_who){};
		op->cgroup[0] = '\0';
		op->work[0] = '\0';
	}
	ktext_op_publish(op);
	op->last_time = op->time;
	ktext_op_end(op);
}

static bool lasts(const struct ktext_claim *claim)
{
	if (claim->request)
		return ktext_request_lasts(claim->request);
	return ktext_records_tick() - claim->time < WORKER_CLAIM_NS;
}

/* The newest claim with @clue, if that still lasts. */
static struct ktext_claim *newest(struct ktext_clue clue)
{
	struct ktext_claim *claim;

	hash_for_each_possible(by_clue, claim, link, ktext_clue_key(clue))
		if (ktext_clue_is(claim->clue, clue))
			return lasts(claim) ? claim : NULL;
	return NULL;
}

/* A kernel thread may attach something and detach it again between two scans. */
struct ktext_claim *ktext_claim_removal(struct ktext_clue clue)
{
	struct ktext_claim *claim = newest(clue);

	if (claim && !claim->request && !claim->removes && !claim->has_fitted)
		ktext_record_missed_part(KTEXT_MISSED_ATTACHMENT);
	claim = ktext_claim(clue);
	claim->removes = true;
	return claim;
}

/* A claim on all fprobes names none, so it tells nothing while another task's is as fresh. */
static bool has_rival(const struct ktext_claim *claim)
{
	const struct ktext_claim *older = claim;

	if (claim->clue.type != KTEXT_CLUE_FPROBES)
		return false;
	hlist_for_each_entry_continue(older, link)
		if (ktext_clue_is(older->clue, claim->clue) && older->task != claim->task)
			return !older->has_fitted && lasts(older);
	return false;
}

bool ktext_claim_find(const struct ktext_attachment *attachment, struct ktext_claim *found)
{
	unsigned int i;

	for (i = 0; i < attachment->nr_clues; i++) {
		struct ktext_claim *claim = newest(attachment->clues[i].clue);

		/* What came before the attachment cannot explain its going. */
		if (claim && claim->time > attachment->since && !has_rival(claim)) {
			claim->has_fitted = true;
			*found = *claim;
			return true;
		}
	}
	return false;
}

bool ktext_claim_goes_with(const struct ktext_claim *claim, struct ktext_clue clue)
{
	const struct ktext_claim *other = newest(clue);

	return other && other->request && other->request == claim->request;
}

void ktext_claims_follow_now(struct ktext_clue clue)
{
	struct ktext_exit_work work = {};

	raw_spin_lock_irq(&ktext_lock);
	if (scanner && ktext_claim(clue)->request)
		work = *ktext_exit_work();
	raw_spin_unlock_irq(&ktext_lock);
	if (work.first_claim)
		follow(work.first_claim, work.request);
}

int __init ktext_claims_init(void)
{
	ktext_exit_handler = do_exit_work;
	claims = ktext_memory_reserve(NR_CLAIMS * sizeof(*claims));
	return claims ? 0 : -ENOMEM;
}

void ktext_claims_exit(void)
{
	ktext_memory_free(claims);
}

DEFINE_KTEXT_MECHANISM(claim) = { .notes = &awaiting };
