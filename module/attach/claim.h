/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_ATTACH_CLAIM_H
#define KTEXT_ATTACH_CLAIM_H

#include "attach/types.h"
#include "track/task.h"

int ktext_claims_init(void);
void ktext_claims_exit(void);

/*
 * Sets the function that scans for the attachments that a clue leads to, or for all if it gets
 * NULL. A @scan of NULL stops the scans, and waits for the worker's.
 */
void ktext_claims_set_scanner(void (*scan)(const struct ktext_clue *clue));

/* Claims @clue, and scans for all of the current task's claims before it leaves the kernel. */
void ktext_claims_follow_now(struct ktext_clue clue);

/* The rest need ktext_lock. */

/* The current task is about to attach or detach something with @clue. The kernel may yet refuse. */
struct ktext_claim *ktext_claim(struct ktext_clue clue);
/* The same, where it is known to be detaching. */
struct ktext_claim *ktext_claim_removal(struct ktext_clue clue);

/* The current task has done what its @claim said was under way. */
void ktext_claim_finish(struct ktext_claim *claim);

/*
 * Gives @claim the first operation, if any, by which this task switches something on or off
 * @via that mechanism. KTEXT_VIA_NONE stands for ftrace itself.
 */
void ktext_claim_await(struct ktext_claim *claim, enum ktext_via via);
/* Offers the current task's published operation to the claims that await one. */
void ktext_claims_offer(const struct ktext_op *op);

/* Publishes and ends @op, which has no effect, as the deed of the task that made @claim. */
void ktext_claim_tell(const struct ktext_claim *claim, struct ktext_op *op);

/* Copies the claim that explains why @attachment has come or gone. False if there is none. */
bool ktext_claim_find(const struct ktext_attachment *attachment, struct ktext_claim *found);
/* Whether the request that made @claim has made one with @clue too. */
bool ktext_claim_goes_with(const struct ktext_claim *claim, struct ktext_clue clue);

#endif
