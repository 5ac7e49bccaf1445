// SPDX-License-Identifier: GPL-2.0
/*
 * The time of a report is known only to within some blur, so a finding is certain only if every
 * moment in that gives the same.
 */
#include <errno.h>

#include "base/alloc.h"
#include "base/message.h"
#include "check/examination.h"
#include "replay/owners.h"

int exam_refuse(const struct examination *e, const char *why)
{
	return msg_fail(
		-EDOM,
		"the report at line %lu is from another boot or another build, or is garbled: %s; give -i the history of that boot",
		e->oops->line, why);
}

const char *exam_doubt_of_time(const struct examination *e)
{
	if (e->ends[0].doubt == MOMENT_TOO_EARLY)
		return "the report is from before the history";
	if (e->ends[1].doubt == MOMENT_TOO_LATE)
		return "the history ends before the report";
	return NULL;
}

const char *exam_doubt_of_order(const struct examination *e)
{
	return e->crash->timed ?
		       "the code changed too near the report's time to tell which came first" :
		       "the log has no time that can be placed, and the code has changed in this history";
}

bool exam_is_whole(const struct examination *e, uint64_t since, uint64_t addr, unsigned int asks)
{
	struct question question = moments_question(e->replay, &e->ends[0], &e->ends[1],
						    ASKS_RECORDS | asks);

	question.addr = (struct span){ addr, addr };
	question.seq.first = since;
	question.time.first = MIN(question.time.first, store_info(e->replay->store)->start_ns);
	return !doubt_of(e->replay, question).reason;
}

const char *exam_doubt_of_owners(const struct examination *e, uint64_t since, uint64_t addr)
{
	struct location data[2] = {};

	if (exam_doubt_of_time(e))
		return exam_doubt_of_time(e);
	if (!exam_is_whole(e, MIN(since, e->ends[0].seq), addr, ASKS_OWNERS))
		return DOUBT_INCOMPLETE;
	for (size_t i = 0; i < ARRAY_SIZE(data); i++)
		location_find_data(e->replay->map, addr, e->ends[i].seq, &data[i]);
	if (data[0].region != data[1].region || !moments_agree(e->replay, e->ends, addr))
		return exam_doubt_of_order(e);
	return NULL;
}

int exam_decode(const struct examination *e, uint64_t seq, uint64_t addr, struct insn *insn)
{
	struct excerpt text;
	int err;

	*insn = (struct insn){};
	excerpt_init(&text, addr, INSN_MAX_LEN, false);
	err = replay_fetch_text(e->replay, seq, &text);
	if (!err && text_known(&text, 0, text.size))
		*insn = e->replay->map->arch->decode(addr, text.bytes,
						     text_known(&text, 0, text.size));
	excerpt_free(&text);
	return err;
}

int exam_each_insn(const struct examination *e, const struct location *location,
		   int (*fn)(void *arg, uint64_t addr, struct insn insn), void *arg)
{
	struct excerpt text;
	int ret;

	excerpt_init(&text, location->start, location->symbol ? location->size : 0, false);
	ret = text.size ? replay_fetch_text(e->replay, e->crash->moment.seq, &text) : 0;
	for (size_t at = 0, known; !ret && (known = text_known(&text, at, INSN_MAX_LEN));) {
		struct insn insn = e->replay->map->arch->decode(text.addr + at, text.bytes + at,
								known);

		ret = fn(arg, text.addr + at, insn);
		at += insn.len;
	}
	excerpt_free(&text);
	return ret;
}

static bool is_same_deed(const struct suspect *a, const struct suspect *b)
{
	if (a->attachment || b->attachment)
		return a->attachment == b->attachment;
	if (a->why <= WHY_REUSED_ADDRESS && b->why <= WHY_REUSED_ADDRESS)
		return a->location.region && b->location.region &&
		       a->location.region->id == b->location.region->id;
	return a->why == b->why && a->op == b->op &&
	       (a->op != UNKNOWN || a->location.start == b->location.start);
}

struct suspect *exam_suspect(const struct examination *e, struct suspect suspect)
{
	struct crash *crash = e->crash;
	struct suspect *known;

	for (size_t i = 0; i < crash->nr_suspects; i++) {
		known = &crash->suspects[i];
		if (!is_same_deed(known, &suspect))
			continue;
		if (suspect.fits && !known->fits) {
			memcpy(suspect.registers, known->registers, sizeof(suspect.registers));
			*known = suspect;
		}
		return known;
	}
	known = array_push(crash->suspects, crash->nr_suspects);
	*known = suspect;
	return known;
}

bool exam_has_culprit(const struct examination *e)
{
	for (size_t i = 0; i < e->crash->nr_suspects; i++)
		if (e->crash->suspects[i].fits)
			return true;
	return false;
}
