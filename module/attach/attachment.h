/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_ATTACH_ATTACHMENT_H
#define KTEXT_ATTACH_ATTACHMENT_H

#include "attach/claim.h"

struct ktext_anchor_attachments;
struct sk_buff;

/* The most addresses that one nest has of an attachment. */
#define KTEXT_ADDRS_MAX 1024U

void ktext_attachments_exit(void);
void ktext_attachments_describe(struct ktext_anchor_attachments *described);

/*
 * Compares the attachments that @clue leads to, or for NULL all of them, with the kernel's lists,
 * and records what differs.
 */
void ktext_attachments_scan(const struct ktext_clue *clue);

/*
 * Puts attachments into @skb from *@cursor on, which is 0 at first, until it has more than @size
 * bytes. *@cursor is then where to go on, or 0 if all have been put. Sleeps.
 */
int ktext_attachments_put(struct sk_buff *skb, size_t size, u64 *cursor, u64 *head);

/* Counts the attachments whose handlers are in @mod, which is going, and describes the @first. */
unsigned int ktext_attachments_left_by(const struct module *mod, char *first, size_t size);

/*
 * The livepatch that was last seen at @site. That is @likely if it has a function there, or if
 * none has. This needs ktext_lock, for as long as the result is used.
 */
const char *ktext_attachment_patch_at(unsigned long site, const char *likely);
/* An attachment that has @clue, or NULL. This needs ktext_lock likewise. */
const struct ktext_attachment *ktext_attachment_with_clue(struct ktext_clue clue);

/*
 * The rest are for a mechanism's scan(), which calls ktext_attachment_found() for each of its
 * attachments. That returns NULL if it is known already, or if there is no memory. Otherwise the
 * caller fills in the result, with @nr_addrs addresses and its clues, and passes it to
 * ktext_attachment_add().
 */
struct ktext_attachment *ktext_attachment_found(enum ktext_attachment_kind kind,
						struct ktext_identity identity,
						unsigned int nr_addrs);
/* Takes all that is known at @home as found, and returns false if nothing is. */
bool ktext_attachments_unchanged(struct ktext_clue home);

/* For a livepatch that is known already. */
void ktext_attachment_set_transition(struct ktext_identity identity, bool in_transition);

/* A target that is left empty is named after the addresses. */
void ktext_attachment_add(struct ktext_attachment *attachment);
/* For one that has gone before it could be described. */
void ktext_attachment_discard(struct ktext_attachment *attachment);

void ktext_attachment_add_clue(struct ktext_attachment *attachment, struct ktext_clue clue);
/* Adds that clue too. It must be given once. */
void ktext_attachment_set_home(struct ktext_attachment *attachment, struct ktext_clue home);
/* These two name the handler. */
void ktext_attachment_set_function(struct ktext_attachment *attachment, const void *function);
void ktext_attachment_set_program(struct ktext_attachment *attachment, const struct bpf_prog *prog);

#endif
