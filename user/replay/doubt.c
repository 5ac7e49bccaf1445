// SPDX-License-Identifier: GPL-2.0
/* Decides whether an answer is certain, and what that means for the exit status. */
#include "base/message.h"
#include "replay/doubt.h"

static bool has_asked, has_doubted;

/* An operation may have begun before the history, and is within it all the same. */
static uint64_t time_of(const struct store_info *info, const struct moment *moment)
{
	if (moment->doubt >= MOMENT_TOO_EARLY)
		return MAX(moment->ns, 1);
	return MIN(MAX(moment->ns, info->start_ns), info->end_ns);
}

struct question moments_question(const struct replay *replay, const struct moment *since,
				 const struct moment *until, unsigned int asks)
{
	const struct store_info *info = store_info(replay->store);
	struct question question = { SPAN_ALL, { since->seq, until->seq }, SPAN_ALL, asks, until };

	question.time.first = time_of(info, since);
	if (!until->is_end)
		question.time.last = time_of(info, until);
	return question;
}

static bool is_vacant(const struct region *owner)
{
	return !owner || (owner->flags & KTEXT_REGION_CONTAINER);
}

struct question owner_question(const struct replay *replay, const struct moment *moment,
			       const struct region *owner, struct span addr)
{
	unsigned int asks = ASKS_OWNER | (is_vacant(owner) ? ASKS_OWNERS : 0);
	struct question question = moments_question(replay, moment, moment, asks);

	question.addr = addr;
	question.region = owner;
	return question;
}

static bool is_listed(const struct replay *replay, uint64_t seq)
{
	return !replay_inside_gap(replay, seq) && replay->listed[replay_gaps_before(replay, seq)];
}

/* Whether no gap of either kind hides a record from position @first up to @last. */
static bool has_all_records(const struct replay *replay, uint64_t first, uint64_t last)
{
	return first >= last || !(replay_gap_between(replay, first, last) ||
				  replay_lacks_filters(replay, first, last - 1));
}

/* Whether the filters at @seq are known as well as all other regions are. */
static bool are_filters_listed(const struct replay *replay, uint64_t seq)
{
	size_t nr, nr_apart;
	const uint64_t *seqs = store_listings(replay->store, LISTED_ALL, &nr);
	size_t next = bisect(i, nr, seqs[i] <= seq);

	/* A history with no list at all is judged by its gaps alone. */
	store_listings(replay->store, LISTED_APART, &nr_apart);
	if (!replay->nr_filter_gaps && !nr_apart)
		return true;
	return !replay_lacks_filters(replay, seq, seq) &&
	       ((next && has_all_records(replay, seqs[next - 1], seq)) ||
		(next < nr && has_all_records(replay, seq, seqs[next])));
}

static bool no_filter_intervenes(const struct replay *replay, const struct region *owner,
				 uint64_t seq)
{
	if (region_is_apart_from_filters(owner) || are_filters_listed(replay, seq))
		return true;
	if (is_vacant(owner) || replay_lacks_filters(replay, seq, seq))
		return false;
	return (owner->born_seq != UNKNOWN && has_all_records(replay, owner->born_seq, seq)) ||
	       (owner->died_seq != UNKNOWN && has_all_records(replay, seq, owner->died_seq + 1));
}

/* This leaves aside the gaps of filters. */
static bool is_owner_known(const struct replay *replay, const struct region *owner, uint64_t seq)
{
	if ((!replay->nr_gaps && !(store_info(replay->store)->holds & STORE_UNLISTED)) ||
	    (owner && owner->kind == KTEXT_REGION_VMLINUX))
		return true;
	if (!owner || (owner->flags & KTEXT_REGION_CONTAINER))
		return seq <= replay->first_missed && is_listed(replay, seq);
	if (is_listed(replay, seq))
		return true;

	/* Otherwise the region's own birth or death must be recorded, with no gap in between. */
	if (owner->born_seq != UNKNOWN && !replay_gap_between(replay, owner->born_seq, seq))
		return true;
	return owner->died_seq != UNKNOWN && !replay_gap_between(replay, seq, owner->died_seq + 1);
}

bool replay_owner_certain(const struct replay *replay, const struct region *owner, uint64_t seq)
{
	return is_owner_known(replay, owner, seq) && no_filter_intervenes(replay, owner, seq);
}

static bool owns_for_certain(const struct replay *replay, const struct region *owner,
			     const struct moment *moment)
{
	/* Within a gap, an owner is certain if it was born before the moment and is seen after. */
	bool was_born = moment->doubt == MOMENT_IN_GAP && moment->ns != UNKNOWN &&
			!is_vacant(owner) &&
			(owner->born_ns == UNKNOWN || owner->born_ns <= moment->ns);

	return (moment->doubt == MOMENT_EXACT || was_born) &&
	       is_owner_known(replay, owner, moment->seq);
}

static bool rests_on_lost_filters(const struct replay *replay, struct question question)
{
	if (question.spares == SPARES_PROGRAMS)
		return false;
	if ((question.asks & ASKS_RECORDS) &&
	    replay_lacks_filters(replay, question.seq.first, question.seq.last))
		return true;
	if ((question.asks & ASKS_LISTING) && !are_filters_listed(replay, question.seq.last))
		return true;
	return (question.asks & ASKS_OWNER) &&
	       !no_filter_intervenes(replay, question.region, question.moment->seq);
}

/* Whether one region that is no filter has all of the question's addresses, all of the time. */
static bool is_apart_from_filters(const struct replay *replay, struct question question)
{
	const struct region *owner;

	if (!replay->nr_filter_gaps)
		return false;
	owner = addrmap_owner(replay->map, question.addr.first, question.seq.last);
	return region_is_apart_from_filters(owner) && region_holds(owner, question.addr.first) &&
	       region_holds(owner, question.addr.last) &&
	       span_has(region_seqs(owner), question.seq.first) &&
	       span_has(region_seqs(owner), question.seq.last);
}

static bool is_hidden_by_gap(const struct replay *replay, struct question question)
{
	if ((question.asks & ASKS_RECORDS) &&
	    replay_gap_between(replay, question.seq.first, question.seq.last))
		return true;
	if ((question.asks & ASKS_LISTING) && !is_listed(replay, question.seq.last))
		return true;
	if ((question.asks & ASKS_OWNER) &&
	    !owns_for_certain(replay, question.region, question.moment))
		return true;
	return rests_on_lost_filters(replay, question);
}

static int run_touches(const struct batch *run, void *arg)
{
	const struct span *addr = arg;

	for (const struct change *change = run->changes; change < run->changes + run->nr; change++)
		if (span_meets(*addr,
			       (struct span){ change->addr, change->addr + change->len - 1 }))
			return true;
	return false;
}

/* A history that cannot be read cannot vouch either. */
static bool splits_run(struct store *store, struct question q)
{
	return (q.asks & ASKS_RECORDS) &&
	       (store_run_at(store, q.seq.first, q.time.first, run_touches, &q.addr) ||
		store_run_at(store, q.seq.last, q.time.last, run_touches, &q.addr));
}

/* The time at which attachments are looked up, for which UNKNOWN is the end. */
static uint64_t attachment_time(const struct replay *replay, const struct moment *moment)
{
	return moment->is_end || moment->ns >= store_info(replay->store)->end_ns ? UNKNOWN :
										   moment->ns;
}

/* The time of one that came or went unseen is only the latest that it can have been. */
bool attachment_may_cross(const struct replay *replay, const struct attachment *attachment,
			  const struct moment *moment)
{
	uint64_t ns = attachment_time(replay, moment);

	/* No answer rests on these, which are never seen to come or go. */
	if (attachment->flags & KTEXT_ATTACHED_UNPRIVILEGED)
		return false;
	if ((attachment->flags & KTEXT_ATTACHED_CAME_UNSEEN) && attachment->since_ns > ns)
		return true;
	return (attachment->flags & KTEXT_ATTACHED_WENT_UNSEEN) &&
	       attachment_stands_at(attachment, ns) &&
	       !replay_gap_between(replay, moment->seq, replay->end);
}

static const char *doubt_attachments(const struct replay *replay, const struct moment *moment,
				     const char **list)
{
	const struct attachment_set *set = store_attachments(replay->store);
	const struct store_info *info = store_info(replay->store);
	const struct attachment *damage;
	struct span time = SPAN_ALL;

	if (!(info->holds & STORE_ATTACHMENTS))
		return "this history has no attachments, as the older ktext that made it did not record them";
	if (!set)
		return UNSURE_ATTACHMENTS;
	if (moment)
		time.first = time.last = attachment_time(replay, moment);
	damage = attachments_damage(set->items, set->nr, time);
	if (damage) {
		*list = damage->target ?: "?";
		return "one of the kernel's lists is damaged";
	}
	return attachments_are_unsure(info) ? UNSURE_ATTACHMENTS : NULL;
}

struct doubt doubt_of(const struct replay *replay, struct question question)
{
	const struct region *region = question.region;
	struct doubt doubt = {};

	if (is_apart_from_filters(replay, question))
		question = apart_from_filters(question);
	/* The kernel's own text has one owner for ever, whatever a history lacks. */
	if (!(question.asks & ASKS_OWNER) || !region || region->kind != KTEXT_REGION_VMLINUX) {
		doubt.coverage = store_coverage(replay->store, question);
		doubt.is_gap = doubt.coverage.nr_gaps || is_hidden_by_gap(replay, question);
	}
	if (question.asks & ASKS_ATTACHMENTS)
		doubt.reason = doubt_attachments(replay, question.moment, &doubt.list);
	if (doubt.reason)
		return doubt;
	if ((question.asks & ASKS_NAMES) && addrmap_lacks_symbols(replay->map, region))
		doubt.reason = NO_SYMBOLS;
	else if (doubt.coverage.outside)
		doubt.reason = "the history does not cover that time";
	else if (doubt.coverage.incomplete || doubt.is_gap)
		doubt.reason = DOUBT_INCOMPLETE;
	else if (splits_run(replay->store, question))
		doubt.reason = DOUBT_RUN;
	return doubt;
}

bool doubt_heed(struct doubt doubt)
{
	has_asked = true;
	has_doubted |= !!doubt.reason;
	return doubt.reason;
}

struct doubt doubt_report(const struct replay *replay, struct question question)
{
	struct doubt doubt = doubt_of(replay, question);

	if (!doubt_heed(doubt))
		return doubt;
	coverage_explain(doubt.coverage, store_info(replay->store));
	if (doubt.coverage.cut_short)
		msg_warn("the recording's end is not the machine's: more may have happened");
	if (doubt.coverage.blind)
		msg_warn("the code may have changed while ktext was blind");
	if (doubt.list)
		msg_warn(DAMAGED_LIST, doubt.list);
	else if (!doubt.coverage.incomplete || (question.asks & (ASKS_ATTACHMENTS | ASKS_NAMES)))
		msg_warn("%s", doubt.reason);
	return doubt;
}

enum status doubt_status(enum status status, bool shows_gaps)
{
	if (!has_asked && status == STATUS_OK)
		return msg_fail(
			STATUS_GAP,
			"this command has not asked how the history falls short, so its answer is not certain: report that as a bug");
	return has_doubted && !shows_gaps ? status_worse(status, STATUS_GAP) : status;
}
