// SPDX-License-Identifier: GPL-2.0
/* Decides how a history falls short, and puts that into words. */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/text.h"
#include "model/coverage.h"

/* What ended a history before its user meant it to, or NULL if it did not. */
static const char *early_end(enum store_state state)
{
	switch (state) {
	case STORE_CUT_SHORT:
		return "a recorder that was killed or could not write, or by a partial copy";
	case STORE_SIZE_LIMIT:
		return "its size limit";
	case STORE_UNLOADED:
		return "the unloading of the module";
	default:
		return NULL;
	}
}

bool gap_touches(const struct gap *gap, struct question question)
{
	struct span time = { gap->since_ns == UNKNOWN ? 0 : gap->since_ns, gap->until_ns };
	unsigned int spoils = ASKS_CHANGES | ASKS_OPS;

	if (gap_is_of_filters(gap) &&
	    question.spares >= (gap->what == GAP_FILTERS ? SPARES_FILTERS : SPARES_PROGRAMS))
		return false;
	if (gap->what == KTEXT_MISSED_ATTACHMENT) {
		time.first = time.last - MIN(KTEXT_MISSED_ATTACHMENT_NS, time.last);
		time.last += MIN(KTEXT_MISSED_ATTACHMENT_NS, UINT64_MAX - time.last);
		return (question.asks == ASKS_ALL || (question.asks & ASKS_ATTACHMENTS)) &&
		       span_meets(time, question.time);
	}
	if (gap->what == KTEXT_MISSED_TASKS) {
		time.last += MIN(KTEXT_MISSED_TASKS_NS, UINT64_MAX - time.last);
		spoils = ASKS_OPS;
	}
	if (gap->what == GAP_DAMAGED_OPS || gap->what == GAP_DAMAGED_COPIES)
		spoils = gap->what == GAP_DAMAGED_OPS ? ASKS_OPS : ASKS_IMAGES;
	/* This gap hides no change. The untracked region has the addresses in doubt. */
	if (gap->what == KTEXT_MISSED_REGIONS)
		spoils = question.asks == ASKS_ALL ? ASKS_ALL : 0;
	return (question.asks & spoils) && gap_end(gap) > question.seq.first &&
	       gap->first_seq <= question.seq.last && time.last >= question.time.first &&
	       time.first <= question.time.last;
}

char *gap_describe(const struct gap *gap)
{
	char since[TEXT_NUMBER_MAX], until[TEXT_NUMBER_MAX];

	text_time(since, gap->since_ns);
	text_time(until, gap->until_ns);
	if (gap->what == KTEXT_MISSED_REGIONS)
		return xasprintf(
			"from %s, some new code has no region; a larger max_regions may help",
			until);
	if (gap->what == KTEXT_MISSED_TASKS)
		return xasprintf(
			"from %s, too many tasks patch at once, and operations may be split",
			until);
	if (gap->what == KTEXT_MISSED_ATTACHMENT)
		return xasprintf(
			"near %s, an attachment was too brief to be seen, or found no memory",
			until);
	if (gap_is_of_filters(gap))
		return xasprintf("records of filters%s, and no others, lost between %s and %s",
				 gap->what == GAP_PROGRAMS ? " and unprivileged programs" : "",
				 since, until);
	if (gap_is_damage(gap))
		return xasprintf("the recording is damaged, and lacks %s between %s and %s",
				 gap->what == GAP_DAMAGED ?
					 "records" :
				 gap->what == GAP_DAMAGED_OPS ?
					 "operations" :
					 "copies of code, symbols or attachments",
				 since, until);
	return xasprintf("%" PRIu64 " %s%s %s between %s and %s", gap->lost,
			 gap->missed ? "event" : "record", text_plural(gap->lost),
			 gap->missed ? "missed by the module" : "lost", since, until);
}

static bool marker_touches(const struct region *marker, struct question question)
{
	unsigned int spoils = ASKS_OWNERS |
			      (marker->kind == KTEXT_REGION_OTHER ? ASKS_MAPPINGS : 0);

	/* The largest size stands for any that is larger. */
	return (question.asks & spoils) &&
	       (marker->size == UINT32_MAX ||
		span_clip(&question.addr, marker->addr, marker->size)) &&
	       span_meets(region_seqs(marker), question.seq) &&
	       span_meets(region_times(marker), question.time);
}

static void weigh(struct coverage *coverage, const struct shortfalls *all, struct question question)
{
	for (size_t i = 0;
	     (question.asks & (ASKS_CHANGES | ASKS_OPS | ASKS_ATTACHMENTS)) && i < all->nr_gaps;
	     i++) {
		const struct gap *gap = &all->gaps[i];

		if (!gap_touches(gap, question))
			continue;
		coverage->nr_gaps++;
		coverage->nr_damaged += gap_is_damage(gap);
		coverage->nr_of_filters += gap_is_of_filters(gap);
		if (!gap_is_damage(gap) && !gap_is_of_filters(gap))
			*(gap->missed ? &coverage->missed : &coverage->lost) += gap->lost;
	}
	for (size_t i = 0; i < all->nr_markers; i++)
		coverage->untracked |= marker_touches(all->markers[i], question);
	for (size_t i = 0; (question.asks & ASKS_IMAGES) && i < all->nr_lost_images; i++) {
		const struct image *image = &all->lost_images[i];
		struct span addr = question.addr;

		coverage->lost_images += span_has(question.seq, image->seq) &&
					 span_clip(&addr, image->addr, image->size);
	}
}

static bool is_outside(const struct store_info *info, uint64_t ns)
{
	return ns + PRINTED_NS <= info->start_ns || ns >= info->end_ns + PRINTED_NS;
}

struct coverage coverage_of(const struct store_info *info, const struct shortfalls *shortfalls,
			    struct question question)
{
	struct span time = question.time;
	struct coverage coverage = {
		.outside = (time.first && is_outside(info, time.first)) ||
			   (time.last != UNKNOWN && is_outside(info, time.last)),
		.cut_short = early_end(info->state) && time.last >= info->end_ns + PRINTED_NS,
		.starts_late = (info->holds & STORE_EARLIER) && !time.first &&
			       question.seq.first <= info->start_seq,
		.unlisted = (info->holds & STORE_UNLISTED) &&
			    (question.asks & (ASKS_MAPPINGS | ASKS_OWNERS)),
		.blind = info->blind && time.last >= info->sighted_ns,
	};

	if (shortfalls)
		weigh(&coverage, shortfalls, question);
	for (size_t i = 0; question.asks == ASKS_ALL && i < info->nr_taps; i++)
		coverage.missing_taps += !info->taps[i].active;
	coverage.incomplete = coverage.nr_gaps || coverage.outside || coverage.cut_short ||
			      coverage.starts_late || coverage.blind || coverage.unlisted ||
			      coverage.untracked || coverage.lost_images;
	return coverage;
}

size_t coverage_describe(struct coverage coverage, const struct store_info *info, char ***lines)
{
	uint64_t lost = coverage.lost + coverage.missed;
	char start[TEXT_NUMBER_MAX], end[TEXT_NUMBER_MAX];
	size_t nr_gaps = coverage.nr_gaps - coverage.nr_damaged - coverage.nr_of_filters, nr = 0;

	*lines = NULL;
	if (nr_gaps)
		*array_push(*lines,
			    nr) = xasprintf("incomplete: %" PRIu64 " record%s lost in %zu gap%s",
					    lost, text_plural(lost), nr_gaps, text_plural(nr_gaps));
	if (coverage.nr_of_filters)
		*array_push(*lines, nr) =
			xasprintf("incomplete: records of filters lost in %zu gap%s",
				  coverage.nr_of_filters, text_plural(coverage.nr_of_filters));
	if (coverage.nr_damaged)
		*array_push(*lines, nr) = xasprintf(
			"incomplete: the recording is damaged in %zu place%s: copy it again",
			coverage.nr_damaged, text_plural(coverage.nr_damaged));
	if (coverage.outside)
		*array_push(*lines, nr) = xasprintf(
			"incomplete: that reaches outside the history, which runs from %s to %s",
			text_time(start, info->start_ns), text_time(end, info->end_ns));
	if (coverage.untracked)
		*array_push(*lines, nr) = xstrdup(
			"incomplete: the module had no room to name some code: raise max_regions");
	if (coverage.lost_images)
		*array_push(*lines, nr) =
			xasprintf("incomplete: %zu image%s of code could not be kept%s",
				  coverage.lost_images, text_plural(coverage.lost_images),
				  info->state == STORE_DUMPED ? ", by the module or by the dump" :
								": raise images_kb");
	if (coverage.cut_short)
		*array_push(*lines,
			    nr) = xasprintf("incomplete: the recording was cut short at %s by %s",
					    text_time(end, info->end_ns), early_end(info->state));
	if (coverage.starts_late)
		*array_push(*lines, nr) = xasprintf(
			"incomplete: what was recorded before %s is %s",
			text_time(start, info->start_ns),
			info->holds & STORE_EARLIER_PART ?
				"in a part that is empty, damaged, compressed or a link" :
				"of an earlier load of ktext: name each load's folder in turn");
	if (coverage.unlisted)
		*array_push(*lines, nr) = xstrdup(
			"incomplete: the recording lacks the list of the code that was there at its start");
	if (coverage.blind)
		*array_push(*lines, nr) = xstrdup(
			"incomplete: ftrace had shut itself down, which blinds ktext until a reboot");
	for (size_t i = 0; coverage.missing_taps && i < info->nr_taps; i++)
		if (!info->taps[i].active)
			*array_push(*lines, nr) = xasprintf("reduced coverage: no tap on %s (%s)",
							    info->taps[i].name,
							    info->taps[i].purpose);
	return nr;
}

static void warn(struct coverage coverage, const struct store_info *info, const char *path)
{
	char **lines;
	size_t nr = coverage_describe(coverage, info, &lines);

	for (size_t i = 0; i < nr; i++) {
		msg_warn("%s%s%s", path ?: "", path ? ": " : "", lines[i]);
		free(lines[i]);
	}
	free(lines);
}

void coverage_warn(const struct store_info *info, const char *path)
{
	warn(coverage_of(info, NULL, QUESTION_ALL), info, path);
}

void coverage_explain(struct coverage coverage, const struct store_info *info)
{
	struct coverage rest = { .outside = coverage.outside,
				 .untracked = coverage.untracked,
				 .lost_images = coverage.lost_images };

	warn(rest, info, NULL);
}
