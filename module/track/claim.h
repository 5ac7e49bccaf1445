/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_TRACK_CLAIM_H
#define KTEXT_TRACK_CLAIM_H

#include "track/operation.h"

#define KTEXT_KIND(name) BIT(KTEXT_ATTACHMENT_##name)
#define KTEXT_ALL_KINDS (KTEXT_CHORE_RESTOCK - 1)

int ktext_claims_init(void);
void ktext_claims_exit(void);

/* Sets the function that scans some kinds of attachments. NULL stops that, and waits for it. */
void ktext_claims_set_scanner(void (*scan)(unsigned int kinds));

/* The rest need ktext_lock. */

/*
 * The current task is about to attach or detach something of these @kinds, which has @clue
 * among its clues. The kernel may yet refuse.
 */
struct ktext_claim *ktext_claim(unsigned int kinds, unsigned long clue);

/* The current task has done what its @claim, of these @kinds, said was under way. */
void ktext_claim_finish(struct ktext_claim *claim, unsigned int kinds);

/*
 * Gives @claim the first operation, if any, by which this task switches something on or off
 * @via that mechanism. KTEXT_VIA_NONE stands for ftrace itself.
 */
void ktext_claim_await(struct ktext_claim *claim, enum ktext_via via);
/* Offers the current task's published operation to the claims that await one. */
void ktext_claims_offer(const struct ktext_op *op);

/* Copies the claim that explains why @attachment has come or gone. False if there is none. */
bool ktext_claim_find(const struct ktext_attachment *attachment, struct ktext_claim *found);

#endif
