/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whether a history can vouch for an answer. A command puts what its answer rests on into a
 * question, and heeds the doubt that comes back. Its exit status is then chosen from all that it
 * has heeded, so one that never asks cannot exit with 0.
 */
#ifndef KTEXT_REPLAY_DOUBT_H
#define KTEXT_REPLAY_DOUBT_H

#include "base/status.h"
#include "replay/replay.h"

#define DOUBT_INCOMPLETE "the history is incomplete"
#define DOUBT_RUN \
	"sites were being patched one by one at that moment, and it is not known which were done: op:N is exact"
#define NO_SYMBOLS "some code has no symbols, as the history has lost them: raise images_kb"

struct doubt {
	const char *reason; /* NULL if the answer is certain */
	bool is_gap; /* the reason is a gap, which the command may want to show */
	const char *list; /* the kernel's list whose damage is the reason, or NULL */
	struct coverage coverage;
};

/* The first reason counts. */
static inline void add_doubt(const char **doubt, const char *reason)
{
	if (!*doubt)
		*doubt = reason;
}

/* This is for an answer that takes nothing from a history. */
#define NO_DOUBT ((struct doubt){})

/* The question about all addresses from @since to @until. It points to @until. */
struct question moments_question(const struct replay *replay, const struct moment *since,
				 const struct moment *until, unsigned int asks);
/* The question whether @owner, or nothing for NULL, had @addr at @moment. */
struct question owner_question(const struct replay *replay, const struct moment *moment,
			       const struct region *owner, struct span addr);

struct doubt doubt_of(const struct replay *replay, struct question question)
	__attribute__((warn_unused_result));

/* The same without a replay, for a question that keeps within ASKS_ALL. */
static inline struct doubt doubt_of_store(struct store *store, struct question question)
{
	return doubt_of(&(struct replay){ .store = store }, question);
}

/* Whether gaps leave it certain that @owner, or nothing for NULL, is right at @seq. */
bool replay_owner_certain(const struct replay *replay, const struct region *owner, uint64_t seq);

/* Whether @attachment came or went unseen, and may have done so on the other side of @moment. */
bool attachment_may_cross(const struct replay *replay, const struct attachment *attachment,
			  const struct moment *moment);

/* Makes @doubt count towards the exit status, and returns whether it has a reason. */
bool doubt_heed(struct doubt doubt);
/* Asks @question, heeds the doubt and warns of it. */
struct doubt doubt_report(const struct replay *replay, struct question question);

/*
 * Returns @status, or STATUS_GAP if that is worse and the command has heeded a doubt or has never
 * asked. One that @shows_gaps and goes on has to ask too, but keeps its status.
 */
enum status doubt_status(enum status status, bool shows_gaps);

#endif
