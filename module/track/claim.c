// SPDX-License-Identifier: GPL-2.0
/*
 * A hook sees a task set out to attach or detach something, but not whether the kernel lets it.
 * So a hook only makes a claim: it notes the task, the time and a clue, such as the address of
 * the kprobe. The kernel's own lists are scanned afterwards, and what has really come or gone
 * takes its task and its time from the claim that fits it.
 *
 * A task does that scan itself as it leaves the kernel, and its claims last until then. Nothing
 * says when a kernel thread has finished, so for those a worker scans several times, at growing
 * intervals, and their claims last until the last of them.
 */

#include <linux/hashtable.h>
#include <linux/workqueue.h>

#include "kernel/memory.h"
#include "log/record.h"
#include "track/claim.h"

/* One system call can switch every tracepoint on. Beyond this, the oldest claims are lost. */
#define NR_CLAIMS 8192
#define FIRST_DELAY_MS 10
#define LAST_DELAY_MS 2560
#define WORKER_CLAIM_NS (4 * NSEC_PER_SEC)

/* ktext_lock guards all of this. */
static struct ktext_claim *claims;
static u64 nr_made;
static DEFINE_HASHTABLE(by_clue, 10);

static void scan_for_threads(struct work_struct *work);
static DECLARE_DELAYED_WORK(worker, scan_for_threads);
static void (*scanner)(unsigned int kinds);
static unsigned int worker_kinds, delay_ms;

static void scan_for_threads(struct work_struct *work)
{
	void (*scan)(unsigned int kinds);
	unsigned int kinds;

	raw_spin_lock_irq(&ktext_lock);
	scan = scanner;
	kinds = worker_kinds;
	delay_ms *= 4;
	if (scan && delay_ms <= LAST_DELAY_MS)
		ktext_queue_work(&worker, delay_ms);
	else
		worker_kinds = 0;
	raw_spin_unlock_irq(&ktext_lock);
	if (scan)
		scan(kinds);
}

void ktext_claims_set_scanner(void (*scan)(unsigned int kinds))
{
	raw_spin_lock_irq(&ktext_lock);
	scanner = scan;
	raw_spin_unlock_irq(&ktext_lock);
	if (!scan)
		cancel_delayed_work_sync(&worker);
}

static void scan_soon(unsigned int kinds)
{
	if (!scanner)
		return;
	worker_kinds |= kinds;
	/* A scan that is pending may be seconds away. */
	if (delay_ms != FIRST_DELAY_MS)
		cancel_delayed_work(&worker);
	delay_ms = FIRST_DELAY_MS;
	ktext_queue_work(&worker, delay_ms);
}

struct ktext_claim *ktext_claim(unsigned int kinds, unsigned long clue)
{
	struct ktext_claim *claim = &claims[nr_made++ % NR_CLAIMS];

	hash_del(&claim->link);
	*claim = (struct ktext_claim){
		.clue = clue,
		.request = ktext_request_add_chores(kinds),
		.time = ktext_records_tick(),
		.who = ktext_current_process(),
		.task = current,
	};
	hash_add(by_clue, &claim->link, clue);
	if (!claim->request)
		scan_soon(kinds);
	return claim;
}

void ktext_claim_finish(struct ktext_claim *claim, unsigned int kinds)
{
	/* The claim may have been reused. */
	if (claim->task != current || !claim->under_way)
		return;
	claim->under_way = false;
	if (!claim->request)
		scan_soon(kinds);
}

void ktext_claim_await(struct ktext_claim *claim, enum ktext_via via)
{
	ktext_task_awaited()[via] = claim;
}

static void offer(struct ktext_claim **awaiting, const struct ktext_op *op)
{
	struct ktext_claim *claim = *awaiting;

	/* The claim may be from an earlier request, or have been reused. */
	if (claim && claim->task == current && (!claim->request || claim->request == op->request)) {
		claim->op = op->id;
		claim->time = op->time;
	}
	*awaiting = NULL;
}

void ktext_claims_offer(const struct ktext_op *op)
{
	struct ktext_claim **awaited = ktext_task_awaited();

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

static bool lasts(const struct ktext_claim *claim)
{
	if (claim->request)
		return ktext_request_lasts(claim->request);
	return ktext_records_tick() - claim->time < WORKER_CLAIM_NS;
}

bool ktext_claim_find(const struct ktext_attachment *attachment, struct ktext_claim *found)
{
	const struct ktext_claim *claim;
	unsigned int i;

	for (i = 0; i < KTEXT_CLUES; i++) {
		unsigned long clue = attachment->clues[i];

		/* The newest comes first. What came before the attachment cannot explain its going. */
		hash_for_each_possible(by_clue, claim, link, clue)
			if (claim->clue == clue)
				break;
		if (clue && claim && claim->time > attachment->since && lasts(claim)) {
			*found = *claim;
			return true;
		}
	}
	return false;
}

int __init ktext_claims_init(void)
{
	claims = ktext_memory_reserve(NR_CLAIMS * sizeof(*claims));
	return claims ? 0 : -ENOMEM;
}

void ktext_claims_exit(void)
{
	ktext_memory_free(claims);
}
