// SPDX-License-Identifier: GPL-2.0
/*
 * Decides when to commit, when to take another snapshot, and when to roll on to a new part. Each
 * part has a snapshot of its own, so that it needs none of those before it. The exception is one
 * that is split off for the sake of filters, which are dropped by copying a part without them.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "base/when.h"
#include "capture/recorder.h"

/* A record reaches a file within this and the time that a commit takes, and a pipe at once. */
#define COMMIT_DELAY_NS (250 * NSEC_PER_MSEC)
/* The snapshots after gaps take at most 1/SNAPSHOT_SHARE of the recorder's time. */
#define SNAPSHOT_SHARE 5
/* A part has about this share of the size, or of the time, that is kept. */
#define PARTS_BY_SIZE 8
#define PARTS_BY_AGE 4
/* Beside a snapshot, a folder needs room for some changes and for the writer's margin. */
#define KEEP_ROOM_MIN (4U << 20)
/* A part that is done may grow by this much as the recorder catches up for the last time. */
#define PART_OVERRUN (256U << 10)
/* A storm may fill a part before its snapshot is done. */
#define MAX_ROLLS 3
/* After a restart, operations that began this long before are still expected to end. */
#define OPEN_OPS_NS (600 * NSEC_PER_SEC)
/* From a stream's step: the part has reached its size, or it is to be split. */
#define PART_DONE (-EAGAIN)
#define SPLIT_DUE (-EINPROGRESS)

struct recorder {
	const struct record_request *request;
	struct output *output;
	struct writer *writer;
	struct capture capture;
	struct follow follow;
	bool progress, snapshotting;
	bool moved; /* the user knows that the file is no longer at its path */
	bool told_of_filters;
	bool thinned; /* since the filters were listed, so that list may have gone */
	bool may_split; /* the part has its snapshot, and is not being ended */
	bool copying; /* the records that come meanwhile must not lead to a commit */
	uint64_t since_ns; /* operations that were over by then are left out */
	uint64_t end_ns; /* every record before this time has been taken */
	uint64_t seen_size;
	uint64_t filters_seq; /* the position after the last list of the filters */
	uint64_t snapshot_size;
	uint64_t roll_size; /* UNKNOWN while the part has no snapshot */
	uint64_t end_size; /* of the file, while the part is being ended; else UNKNOWN */
	uint64_t nr_told; /* the gaps that the user knows of */

	/* These are on the clock of monotonic_ns(). */
	uint64_t commit_ns; /* when the next commit is due; 0 if there is nothing to commit */
	uint64_t snapshot_ns; /* no new one before this */
	uint64_t filters_ns; /* nor a new copy of the filters alone before this */
	uint64_t part_ns; /* when the part was begun */
};

static void describe(struct writer_totals totals, char *line, size_t size)
{
	char bytes[TEXT_NUMBER_MAX];

	snprintf(line, size, "%" PRIu64 " operation%s, %" PRIu64 " change%s, %" PRIu64 " gap%s, %s",
		 totals.ops, text_plural(totals.ops), totals.changes, text_plural(totals.changes),
		 totals.gaps, text_plural(totals.gaps), text_size(bytes, totals.size));
}

void recorder_summary(const char *path, struct writer_totals totals)
{
	char line[128];

	describe(totals, line, sizeof(line));
	msg_note("%s: %s", strcmp(path, "-") != 0 ? path : "standard output", line);
}

/* The cursor goes back to the line's start, so that any other output replaces it. */
static void show_progress(const struct recorder *recorder)
{
	char line[128];

	if (!recorder->progress)
		return;
	describe(writer_totals(recorder->writer), line, sizeof(line));
	fprintf(stderr, "\033[K%s: %s\r", recorder->snapshotting ? "snapshot" : "recording", line);
}

static void hide_progress(const struct recorder *recorder)
{
	if (recorder->progress)
		fputs("\033[K", stderr);
}

static void tell_gaps(struct recorder *recorder)
{
	struct writer_totals totals = writer_totals(recorder->writer);
	const struct gap *gap = &recorder->capture.last_shortfall;
	uint64_t nr = totals.gaps - totals.filter_gaps;
	uint64_t more = nr - recorder->nr_told - 1;
	char *words;

	/* Any user can cause these, and so must not be able to flood a log with them. */
	if (totals.filter_gaps && !recorder->told_of_filters) {
		recorder->told_of_filters = true;
		hide_progress(recorder);
		msg_warn("gap: filters came faster than they could be kept; all else is recorded");
	}
	if (nr == recorder->nr_told)
		return;
	recorder->nr_told = nr;
	hide_progress(recorder);
	if (more)
		msg_warn("%" PRIu64 " gap%s, and then another", more, text_plural(more));
	words = gap_describe(gap);
	msg_warn("gap: %s%s", words, gap->missed ? "" : "; a larger ring_kb may help");
	free(words);
}

/* Nothing tells when ftrace dies, so this is asked before the recording vouches for more. */
static int check_sight(struct recorder *recorder)
{
	struct source *source = recorder->capture.stream.source;
	bool was_blind = writer_info(recorder->writer)->blind;
	struct module_status status;
	int ret = source->ops->status(source, &status);

	if (ret)
		return ret;
	capture_status(&recorder->capture, &status);
	if (status.blind && !was_blind)
		msg_warn("ftrace has shut itself down, which blinds ktext until a reboot");
	return 0;
}

static int commit(struct recorder *recorder)
{
	int ret;

	hide_progress(recorder);
	ret = check_sight(recorder);
	if (!ret)
		ret = writer_commit(recorder->writer);
	recorder->commit_ns = 0;
	recorder->capture.has_new_log = false;
	if (!ret)
		show_progress(recorder);
	return ret;
}

/*
 * The size of the part, with those that it was split from. Filters do not count, or a flood would
 * bring new snapshots, and those would push out the rest.
 */
static uint64_t part_size(const struct recorder *recorder)
{
	const struct keep *keep = recorder->request->keep;

	return recorder->output->size - recorder->output->filter_size +
	       (keep ? keep_earlier_size(keep, false) : 0);
}

static void limit_part(struct recorder *recorder)
{
	const struct record_request *request = recorder->request;
	uint64_t taken = keep_earlier_size(request->keep, true);

	if (request->keep_size)
		writer_limit(recorder->writer,
			     request->keep_size - MIN(taken, request->keep_size - 1));
}

static int next_part(struct recorder *recorder, bool continues)
{
	struct output *next = keep_next_part(recorder->request->keep, continues);
	struct writer *writer = recorder->writer;
	int ret = continues ? writer_split(writer, next) : writer_roll(writer, next);

	recorder->output = writer_output(writer);
	limit_part(recorder);
	return ret;
}

/* The part that ends may be read alone, so it must not lack what no tap has seen. */
static int end_part(struct recorder *recorder)
{
	int ret;

	recorder->may_split = false;
	recorder->end_size = recorder->output->size + PART_OVERRUN;
	ret = capture_unseen(&recorder->capture);
	recorder->end_size = UNKNOWN;
	return ret == PART_DONE || ret == -ECANCELED ? 0 : ret;
}

static bool is_split_due(const struct recorder *recorder)
{
	return recorder->may_split &&
	       keep_wants_split(recorder->request->keep, recorder->output, 0);
}

static int split(struct recorder *recorder)
{
	int ret = end_part(recorder);

	recorder->may_split = true;
	if (!ret)
		ret = writer_flush(recorder->writer);
	if (ret)
		return ret;
	keep_count_filters(recorder->request->keep, recorder->output);
	return next_part(recorder, true);
}

static int thin_if_due(struct recorder *recorder)
{
	struct keep *keep = recorder->request->keep;
	int ret;

	if (!keep || !keep_has_excess(keep, recorder->output))
		return 0;
	ret = writer_commit(recorder->writer);
	if (ret || !keep_has_excess(keep, recorder->output))
		return ret;
	hide_progress(recorder);
	recorder->thinned |= keep_thin(keep, recorder->output);
	limit_part(recorder);
	return 0;
}

static int commit_if_due(void *arg)
{
	struct recorder *recorder = arg;
	int ret = is_split_due(recorder) ? split(recorder) : 0;
	uint64_t now = monotonic_ns();

	if (!ret)
		ret = thin_if_due(recorder);
	if (ret)
		return ret;
	tell_gaps(recorder);
	if (writer_full(recorder->writer))
		return -ECANCELED;
	if (!recorder->commit_ns && writer_totals(recorder->writer).dirty)
		recorder->commit_ns = now + (recorder->output->is_file ? COMMIT_DELAY_NS : 0);
	if (recorder->commit_ns && now >= recorder->commit_ns)
		return commit(recorder);
	return writer_checkpoint(recorder->writer);
}

static int after_record(struct stream *stream)
{
	struct recorder *recorder = container_of(stream, struct recorder, capture.stream);
	const struct keep *keep = recorder->request->keep;
	int ret;

	/* Old filters cannot be dropped without a commit, so new ones are. */
	stream->drops_filters = recorder->copying && keep &&
				keep_is_flooded(keep, recorder->output);
	if (recorder->output->size == recorder->seen_size ||
	    (recorder->copying && recorder->end_size == UNKNOWN))
		return 0;
	recorder->seen_size = recorder->output->size;
	writer_advance(recorder->writer, stream->seq, stream->time_ns);
	if (recorder->end_size != UNKNOWN)
		return recorder->seen_size >= recorder->end_size ? PART_DONE : 0;
	if (part_size(recorder) >= recorder->roll_size)
		return PART_DONE;
	if (is_split_due(recorder))
		return SPLIT_DUE;
	ret = thin_if_due(recorder);
	return ret ? ret : writer_checkpoint(recorder->writer);
}

/* After a step that gave @ret, lists the filters again if thinning may have taken their list. */
static int relist_filters(struct recorder *recorder, int ret)
{
	struct capture *capture = &recorder->capture;

	if (!ret && recorder->thinned && !capture->filters_stale)
		ret = capture_filters(capture);
	recorder->thinned = false;
	recorder->filters_seq = capture->stream.seq;
	return ret;
}

/* Says when to roll on, now that the part has its snapshot. */
static void plan_part(struct recorder *recorder)
{
	struct keep *keep = recorder->request->keep;
	uint64_t room;

	keep_has_snapshot(keep, recorder->snapshot_size);
	room = keep_room(keep);
	recorder->roll_size =
		MAX(MAX(room / PARTS_BY_SIZE, MIN(2 * recorder->snapshot_size, room / 2)),
		    part_size(recorder) + PART_CHANGES_MIN);
	recorder->may_split = true;
}

static int copy_all(struct recorder *recorder)
{
	uint64_t before = part_size(recorder);
	int ret = snapshot_all(&recorder->capture, commit_if_due, recorder);

	if (!ret)
		ret = commit(recorder);
	recorder->snapshot_size = part_size(recorder) - MIN(before, part_size(recorder));
	if (ret)
		return ret;
	if (recorder->request->keep)
		plan_part(recorder);
	ret = snapshot_filter_mappings(&recorder->capture, commit_if_due, recorder);
	ret = relist_filters(recorder, ret);
	return ret || !writer_totals(recorder->writer).dirty ? ret : commit(recorder);
}

static int take_snapshot(struct recorder *recorder)
{
	struct keep *keep = recorder->request->keep;
	int ret = capture_drain(&recorder->capture, UNKNOWN);

	/* A snapshot may be of any size, and would then keep earlier filters from being dropped. */
	if (!ret && keep && keep_wants_split(keep, recorder->output, INT64_MAX))
		ret = next_part(recorder, false);
	if (ret)
		return ret;
	recorder->snapshotting = recorder->copying = true;
	show_progress(recorder);
	ret = copy_all(recorder);
	recorder->snapshotting = recorder->copying = false;
	return ret;
}

static int no_room(const struct record_request *request)
{
	return msg_fail(-EFBIG, "the snapshot does not fit in %s: raise %s", request->path,
			request->keep ? "--keep" : "--max-size");
}

static int roll(struct recorder *recorder)
{
	int ret = end_part(recorder);

	if (ret)
		return ret;
	for (int attempt = 0; attempt < MAX_ROLLS; attempt++) {
		ret = next_part(recorder, false);
		if (ret)
			return ret;
		recorder->may_split = false;
		recorder->part_ns = monotonic_ns();
		recorder->roll_size = UNKNOWN;
		recorder->capture.nr_saved = 0;
		ret = take_snapshot(recorder);
		if (ret != -ECANCELED)
			return ret;
	}
	return no_room(recorder->request);
}

/* When the next snapshot is due, or UNKNOWN. A part in which nothing has happened does not age. */
static uint64_t snapshot_due(const struct recorder *recorder)
{
	const struct store_info *info = writer_info(recorder->writer);
	uint64_t age = recorder->request->keep_ns / PARTS_BY_AGE;

	if (recorder->capture.stale)
		return recorder->snapshot_ns;
	if (age &&
	    (info->end_seq > info->start_seq || keep_earlier_size(recorder->request->keep, true)))
		return MAX(recorder->snapshot_ns, recorder->part_ns + age);
	return UNKNOWN;
}

static int renew_snapshot(struct recorder *recorder)
{
	uint64_t start = monotonic_ns();
	int ret = recorder->request->keep ? roll(recorder) : take_snapshot(recorder);

	recorder->snapshot_ns = start + SNAPSHOT_SHARE * (monotonic_ns() - start);
	return ret;
}

/* Thinning alone is not worth a copy of their code, which would push out more of their history. */
static int renew_filters(struct recorder *recorder)
{
	struct capture *capture = &recorder->capture;
	uint64_t start = monotonic_ns();
	int ret = 0;

	recorder->copying = true;
	if (capture->filters_stale) {
		recorder->thinned = false;
		ret = snapshot_filters(capture, commit_if_due, recorder);
	}
	ret = relist_filters(recorder, ret);
	recorder->copying = false;
	recorder->filters_ns = start + SNAPSHOT_SHARE * (monotonic_ns() - start);
	return ret ? ret : commit(recorder);
}

/* When renew_filters() is due, or UNKNOWN. It must not follow on its own thinning for ever. */
static uint64_t filters_due(const struct recorder *recorder)
{
	const struct capture *capture = &recorder->capture;
	bool thinned = recorder->thinned && capture->stream.seq > recorder->filters_seq;

	return (capture->filters_stale || thinned) && !capture->stale ? recorder->filters_ns :
									UNKNOWN;
}

/* An operation's last record may come long after its last change. */
static int take_op_since(struct sink *sink, const struct packed_op *op)
{
	const struct recorder *recorder = container_of(sink, struct recorder, capture.sink);

	if (op->info->time + op->info->duration < recorder->since_ns)
		return 0;
	return writer_sink(sink->arg)->packed_op(sink, op);
}

/*
 * Moves the start in @info to the end of the history so far, if the folder has one of this load
 * that can be read. Returns whether it has.
 */
static bool find_past(struct keep *keep, struct store_info *info, enum store_state *state)
{
	struct store *past = keep_load(keep) ? store_open_file(keep_load(keep)) : NULL;
	const struct store_info *old = past ? store_info(past) : NULL;
	bool found = old && old->instance == info->instance && old->end_seq <= info->end_seq &&
		     store_some_regions(past, WINDOW_NONE);

	if (found) {
		info->start_seq = old->end_seq;
		info->start_ns = old->end_ns;
		*state = old->state;
	} else {
		keep_end_load(keep);
	}
	store_close(past);
	return found;
}

static int reopen_op(const struct op *op, void *sink)
{
	return op->ended ? 0 : ((struct sink *)sink)->op(sink, op);
}

/* The past is opened anew, since a full disk may have taken some of it for the new part. */
static int resume(struct recorder *recorder)
{
	struct store *past = store_open_file(keep_load(recorder->request->keep));
	struct store_filter recent = STORE_FILTER_ALL;
	uint64_t end_ns;
	int err;

	if (!past)
		return -EIO;
	end_ns = store_info(past)->end_ns;
	recent.time.first = end_ns - MIN(end_ns, OPEN_OPS_NS);
	err = capture_resume(&recorder->capture, past);
	if (!err)
		err = store_ops(past, &recent, reopen_op, writer_sink(recorder->writer));
	store_close(past);
	return err;
}

/* Opens the file or the next part. @now has the module's latest position and time as its end. */
static int start(struct recorder *recorder, struct source *source, struct store_info now)
{
	const struct record_request *request = recorder->request;
	enum store_state past_state = STORE_CUT_SHORT;
	struct keep *keep = request->keep;
	struct store_info info = now;
	bool has_past;

	now.start_ns = source->load_time_ns;
	if (keep && keep_scan(keep, &now))
		return -EIO;
	info.holds |= STORE_UNLISTED | STORE_LOG;
	info.start_seq = request->start_seq;
	info.start_ns = request->start_ns;
	has_past = keep && find_past(keep, &info, &past_state);
	recorder->output = keep ? keep_next_part(keep, false) :
				  output_create(request->path, request->force);
	recorder->writer = writer_new(recorder->output, &info);
	if (!recorder->writer)
		return -EIO;

	writer_limit(recorder->writer, request->max_size ?: request->keep_size);
	if (keep)
		writer_sort_filters(recorder->writer);
	capture_init(&recorder->capture, source, recorder->writer, info.holds);
	recorder->capture.skips_old_log = true;
	recorder->capture.copy_ns = now.end_ns;
	recorder->capture.repairs = true;
	recorder->capture.stream.step = after_record;
	recorder->roll_size = recorder->end_size = UNKNOWN;
	recorder->may_split = false;
	recorder->part_ns = monotonic_ns();
	recorder->nr_told = 0;
	if (!has_past && info.start_seq && info.start_ns < source->info.start_ns) {
		recorder->since_ns = info.start_ns;
		recorder->capture.sink.packed_op = take_op_since;
	}

	/* An old file is replaced only once the new one has a whole snapshot. */
	if (!request->force && writer_publish(recorder->writer))
		return -EIO;
	if (past_state == STORE_COMPLETE)
		keep_mark_sequel(keep, info.instance);
	return has_past ? resume(recorder) : 0;
}

/* The module's history may take the room of a part, and then the snapshot goes into the next. */
static int opening_snapshot(struct recorder *recorder)
{
	int ret = check_sight(recorder);

	if (!ret)
		ret = take_snapshot(recorder);
	if (ret == -ECANCELED && recorder->request->keep && writer_totals(recorder->writer).ops)
		ret = roll(recorder);
	return ret;
}

/* Gives up the part at hand, and goes on from what is on the disk, as a new recorder would. */
static int start_again(struct recorder *recorder)
{
	struct source *source = recorder->capture.stream.source;
	struct store_info now = source->info;
	int ret;

	now.end_seq = recorder->capture.stream.seq;
	now.end_ns = source->ops->now(source);
	writer_abandon(recorder->writer);
	recorder->writer = NULL;
	capture_exit(&recorder->capture);
	if (start(recorder, source, now))
		return -EIO;
	ret = opening_snapshot(recorder);
	return ret == -ECANCELED ? no_room(recorder->request) : ret;
}

/* A single file that was only renamed is still worth writing. */
static int check_file(struct recorder *recorder)
{
	enum output_place place = output_place(recorder->output);

	if (place == OUTPUT_IN_PLACE)
		return 0;
	hide_progress(recorder);
	if (place == OUTPUT_LOST)
		return msg_fail(-ENOENT,
				"%s was removed or overwritten while it was being recorded",
				recorder->output->path);
	if (!recorder->moved)
		msg_warn("%s was renamed, and the recording goes on under its new name",
			 recorder->output->path);
	recorder->moved = true;
	return 0;
}

/*
 * Checks that what was written is still where the user will look for it, after a step whose result
 * was @ret. A rolling recorder recovers if it is not, or if the part at hand has filled the disk.
 */
static int recover(struct recorder *recorder, int ret)
{
	const struct output *output = recorder->output;

	if (!recorder->request->keep)
		return ret ? ret : check_file(recorder);
	if (ret == -ENODEV)
		return ret;
	if (output_place(output) != OUTPUT_IN_PLACE || !keep_is_in_place(recorder->request->keep)) {
		hide_progress(recorder);
		msg_warn(
			"%s was removed or replaced: recording anew, with what the module still holds",
			output->path);
		return start_again(recorder);
	}
	/* If the part has no snapshot yet, all older ones were dropped for that in vain. */
	if (ret && output->disk_full && recorder->roll_size != UNKNOWN) {
		msg_note("going on in a new part");
		return start_again(recorder);
	}
	return ret;
}

static int drain(struct recorder *recorder)
{
	int ret;

	recorder->capture.stream.drops_filters = false;
	ret = capture_drain(&recorder->capture, UNKNOWN);
	while (ret == SPLIT_DUE) {
		ret = split(recorder);
		if (!ret)
			ret = capture_drain(&recorder->capture, UNKNOWN);
	}
	return ret;
}

static int take_news(struct recorder *recorder)
{
	int ret = drain(recorder);

	/* A report can be explained only by a history that reaches beyond it. */
	if (!ret && recorder->capture.has_new_log)
		writer_advance(recorder->writer, 0, recorder->capture.copy_ns);
	recorder->copying = true;
	if (!ret)
		ret = snapshot_repair(&recorder->capture);
	if (!ret)
		ret = commit_if_due(recorder);
	recorder->copying = false;
	if (!ret && monotonic_ns() >= filters_due(recorder))
		ret = renew_filters(recorder);
	if (ret ? recorder->request->keep && (ret == PART_DONE || ret == -ECANCELED) :
		  part_size(recorder) >= recorder->roll_size ||
			    monotonic_ns() >= snapshot_due(recorder))
		ret = renew_snapshot(recorder);
	return ret;
}

static int catch_up(struct follow *follow)
{
	struct recorder *recorder = container_of(follow, struct recorder, follow);
	struct source *source = recorder->capture.stream.source;
	struct keep *keep = recorder->request->keep;
	uint64_t now = source->ops->now(source), wake, expiry;
	/* The file is looked for before and after a commit, and not at each wake-up in between. */
	int ret = recorder->commit_ns ? 0 : recover(recorder, 0);

	recorder->capture.copy_ns = now;
	if (!ret)
		ret = capture_log(&recorder->capture);
	if (!ret)
		ret = take_news(recorder);
	if (ret || !recorder->commit_ns)
		ret = recover(recorder, ret);
	if (ret)
		return ret;
	recorder->end_ns = now;
	expiry = keep ? keep_expire(keep) : UNKNOWN;
	wake = MIN(snapshot_due(recorder), recorder->commit_ns ?: UNKNOWN);
	wake = MIN(wake, filters_due(recorder));
	wake = MIN(wake, expiry);
	follow->wake_ns = wake == UNKNOWN ? 0 : MAX(wake, 1);
	return 0;
}

static int first_snapshot(struct recorder *recorder)
{
	const struct record_request *request = recorder->request;
	char size[TEXT_NUMBER_MAX];
	int ret = opening_snapshot(recorder);

	if (ret == -ECANCELED || (!ret && request->keep_size &&
				  recorder->snapshot_size + KEEP_ROOM_MIN > request->keep_size))
		return no_room(request);
	if (ret || writer_publish(recorder->writer))
		return -EIO;

	hide_progress(recorder);
	if (request->keep_size && request->keep_size < 3 * recorder->snapshot_size)
		msg_warn(
			"each snapshot takes %s, so at times little history will be left: raise --keep",
			text_size(size, recorder->snapshot_size));
	if (!request->quiet && !request->ends_now && !(request->cmd && *request->cmd))
		msg_note("recording to %s until interrupted",
			 request->keep ? request->path : recorder->output->path);
	show_progress(recorder);
	return 0;
}

static int follow(struct recorder *recorder)
{
	int ret;

	if (!recorder->request->ends_now)
		return follow_run(&recorder->follow);
	ret = catch_up(&recorder->follow);
	recorder->follow.end = !ret		 ? FOLLOW_SETTLED :
			       ret == -ECANCELED ? FOLLOW_STOPPED :
						   FOLLOW_FAILED;
	return recorder->follow.end == FOLLOW_FAILED ? STATUS_TROUBLE : STATUS_OK;
}

/*
 * Text that has changed unseen shows only in a copy. After a gap all of it is unknown, and needs a
 * whole snapshot. Otherwise it is enough to copy what differs. A recording that does not wait
 * has only just taken its snapshot.
 */
static int last_look(struct recorder *recorder)
{
	int ret;

	recorder->copying = true;
	ret = capture_unseen(&recorder->capture);
	if (!ret && recorder->capture.filters_stale)
		ret = capture_filters(&recorder->capture);
	if (!ret && !recorder->capture.stale && !recorder->request->ends_now)
		ret = relist_filters(recorder, snapshot_mappings(&recorder->capture, commit_if_due,
								 recorder));
	recorder->copying = false;
	if (ret ? ret == -ECANCELED && recorder->request->keep : recorder->capture.stale)
		ret = renew_snapshot(recorder);
	return ret ? ret : commit(recorder);
}

/* Returns an enum status, and says in @state how the recording ended. */
static int record(struct recorder *recorder, enum store_state *state)
{
	int status, ret;

	if (first_snapshot(recorder))
		return STATUS_TROUBLE;
	status = follow(recorder);
	if (recorder->follow.end == FOLLOW_FAILED)
		return status;
	if (recorder->follow.end == FOLLOW_STOPPED) {
		*state = STORE_SIZE_LIMIT;
		return status;
	}
	writer_advance(recorder->writer, recorder->capture.stream.seq, recorder->end_ns);
	if (recorder->follow.end == FOLLOW_UNLOADED) {
		*state = STORE_UNLOADED;
		return status;
	}
	ret = recover(recorder, last_look(recorder));
	if (ret && ret != -ECANCELED)
		return STATUS_TROUBLE;
	*state = ret ? STORE_SIZE_LIMIT : STORE_COMPLETE;
	return status;
}

static int finish(struct recorder *recorder, enum store_state state)
{
	const struct record_request *request = recorder->request;
	struct writer_totals totals;

	tell_gaps(recorder);
	hide_progress(recorder);
	writer_commit(recorder->writer);
	totals = writer_totals(recorder->writer);
	if (writer_close(recorder->writer, state))
		return STATUS_TROUBLE;
	if (recorder->moved)
		return msg_fail(STATUS_TROUBLE, "the recording is no longer at %s", request->path);
	if (state == STORE_SIZE_LIMIT)
		msg_warn(
			"%s has reached --max-size, and ends there: --keep would drop the oldest instead",
			request->path);
	if (!request->quiet && (state == STORE_COMPLETE || state == STORE_SIZE_LIMIT))
		recorder_summary(request->path, totals);
	return STATUS_OK;
}

int recorder_run(const struct record_request *request, struct source *source)
{
	bool to_stdout = !strcmp(request->path, "-");
	struct recorder recorder = {
		.request = request,
		.progress = !request->quiet && isatty(STDERR_FILENO) && strcmp(getenv("TERM") ?: "", "dumb") != 0,
		.follow = {
			.capture = &recorder.capture,
			.cmd = request->cmd,
			.settle_ns = request->settle_ns,
			.prints = to_stdout,
			.owns_stdout = to_stdout,
			.catch_up = catch_up,
		},
	};
	enum store_state state = STORE_CUT_SHORT;
	int status;

	coverage_warn(&source->info, NULL);
	if (to_stdout)
		follow_watch_stdout(STATUS_TROUBLE);
	status = start(&recorder, source, source->info) ? STATUS_TROUBLE :
							  record(&recorder, &state);
	if (recorder.writer) {
		status = status_worse(status, finish(&recorder, state));
		capture_exit(&recorder.capture);
	}
	return status;
}
