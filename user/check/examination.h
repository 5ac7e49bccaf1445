/* SPDX-License-Identifier: GPL-2.0 */
/* What the steps of holding a report against a history share. Errors are as in store.h. */
#ifndef KTEXT_CHECK_EXAMINATION_H
#define KTEXT_CHECK_EXAMINATION_H

#include "check/verdict.h"
#include "disk/disk.h"
#include "replay/doubt.h"

/* The files that code is compared with. Set the first two members, and zero the rest. */
struct originals {
	const char *const *paths;
	size_t nr_paths;
	bool tried;
	struct disk *disk;
	struct account *vmlinux;
};

struct examination {
	struct replay *replay;
	struct originals *originals;
	const struct oops *oops;
	bool is_own; /* the history's own log has this report */
	struct crash *crash;
	struct moment ends[2]; /* the report's time is known only to lie between these */
	uint64_t target; /* the address of the call that it names, or UNKNOWN */
	/* Why no verdict is certain, and why the lack of a suspect clears nothing; or NULL. */
	const char *doubt, *blind_spot;
};

static inline bool spot_is_live(const struct spot *spot)
{
	return spot->state >= CODE_UNCHANGED;
}

/* The fault for 0, and then each frame. NULL after the last. */
static inline struct spot *exam_spot(const struct examination *e, size_t i)
{
	return !i ? &e->crash->fault : i <= e->crash->nr_frames ? &e->crash->frames[i - 1] : NULL;
}

/* The next after spot @i that the kernel is sure of, or NULL. */
static inline const struct spot *exam_caller(const struct examination *e, size_t i)
{
	while (exam_spot(e, ++i) && exam_spot(e, i)->doubted)
		;
	return exam_spot(e, i);
}

#define for_each_spot(spot, e) for (size_t i_ = 0; ((spot) = exam_spot(e, i_)); i_++)

/* Says why the report is not of this history, and returns -EDOM. */
int exam_refuse(const struct examination *e, const char *why);

/* The doubt if the report lies outside the history, and that if a change lies too near it. */
const char *exam_doubt_of_time(const struct examination *e);
const char *exam_doubt_of_order(const struct examination *e);

/* Whether the history is whole from position @since to the report, for what else it @asks too. */
bool exam_is_whole(const struct examination *e, uint64_t since, uint64_t addr, unsigned int asks);
/* Why the owners that the history gives @addr from position @since on may be wrong, or NULL. */
const char *exam_doubt_of_owners(const struct examination *e, uint64_t since, uint64_t addr);

/* Decodes the instruction at @addr as it was at position @seq. Its length is 0 if that is unknown. */
int exam_decode(const struct examination *e, uint64_t seq, uint64_t addr, struct insn *insn);

/* Calls @fn for each instruction of the function at @location, and stops at a result that is not 0. */
int exam_each_insn(const struct examination *e, const struct location *location,
		   int (*fn)(void *arg, uint64_t addr, struct insn insn), void *arg);

/* Adds @suspect, or what it says to one for the same deed, and returns that. */
struct suspect *exam_suspect(const struct examination *e, struct suspect suspect);
/* Whether any suspect fits. */
bool exam_has_culprit(const struct examination *e);

#endif
