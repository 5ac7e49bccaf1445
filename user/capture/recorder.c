// SPDX-License-Identifier: GPL-2.0
/*
 * Decides when to commit, when to take another snapshot, and when to roll on to a new part. Each
 * part has a snapshot of its own, so that it needs none of those before it.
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
#define PART_CHANGES_MIN (1U << 20)
/* Beside a snapshot, a folder needs room for those changes and for the writer's margin. */
#define KEEP_ROOM_MIN (4U << 20)
/* A storm may fill a part before its snapshot is done. */
#define MAX_ROLLS 3
/* After a restart, operations that began this long before are still expected to end. */
#define OPEN_OPS_NS (600 * NSEC_PER_SEC)
/* From a stream's step: the part has reached its size. */
#define PART_DONE (-EAGAIN)

struct recorder {
	const struct record_request *request;
	struct output *output;
	struct writer *writer;
	struct capture capture;
	struct follow follow;
	bool progress, snapshotting;
	bool copying; /* the records that come meanwhile must not lead to a commit */
	uint64_t since_ns; /* operations that were over by then are left out */
	uint64_t end_ns; /* every record before this time has been taken */
	uint64_t seen_size;
	uint64_t snapshot_size;
	uint64_t roll_size; /* UNKNOWN while the part has no snapshot */
	uint64_t nr_told; /* the gaps that the user knows of */

	/* These are on the clock of monotonic_ns(). */
	uint64_t commit_ns; /* when the next commit is due; 0 if there is nothing to commit */
	uint64_t snapshot_ns; /* no new one before this */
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
	uint64_t nr = writer_totals(recorder->writer).gaps;
	const struct gap *gap = &recorder->capture.last_shortfall;
	uint64_t more = nr - recorder->nr_told - 1;
	char *words;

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
	ret = check_sight(recorder) ?: writer_commit(recorder->writer);
	recorder->commit_ns = 0;
	if (!ret)
		show_progress(recorder);
	return ret;
}

static int commit_if_due(void *arg)
{
	struct recorder *recorder = arg;
	uint64_t now = monotonic_ns();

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

	if (recorder->output->size == recorder->seen_size || recorder->copying)
		return 0;
	recorder->seen_size = recorder->output->size;
	writer_advance(recorder->writer, stream->seq, stream->time_ns);
	return recorder->seen_size >= recorder->roll_size ? PART_DONE :
							    writer_checkpoint(recorder->writer);
}

static int take_snapshot(struct recorder *recorder)
{
	uint64_t keep = recorder->request->keep_size, before;
	int ret = capture_drain(&recorder->capture, UNKNOWN);

	if (ret)
		return ret;
	before = recorder->output->size;
	recorder->snapshotting = recorder->copying = true;
	show_progress(recorder);
	ret = snapshot_all(&recorder->capture, commit_if_due, recorder);
	recorder->snapshotting = recorder->copying = false;
	ret = ret ?: commit(recorder);
	recorder->snapshot_size = recorder->output->size - before;
	if (!ret && keep)
		recorder->roll_size =
			MAX(MAX(keep / PARTS_BY_SIZE, MIN(2 * recorder->snapshot_size, keep / 2)),
			    recorder->output->size + PART_CHANGES_MIN);
	return ret;
}

static int no_room(const struct record_request *request)
{
	return msg_fail(-EFBIG, "the snapshot does not fit in %s: raise %s", request->path,
			request->keep ? "--keep" : "--max-size");
}

static int roll(struct recorder *recorder)
{
	for (int attempt = 0; attempt < MAX_ROLLS; attempt++) {
		struct output *next = keep_next_part(recorder->request->keep);
		int ret = writer_roll(recorder->writer, next);

		if (ret)
			return ret;
		recorder->output = next;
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
	if (age && info->end_seq > info->start_seq)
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

static int catch_up(struct follow *follow)
{
	struct recorder *recorder = container_of(follow, struct recorder, follow);
	struct source *source = recorder->capture.stream.source;
	struct keep *keep = recorder->request->keep;
	uint64_t now = source->ops->now(source), wake, expiry;
	int ret = capture_drain(&recorder->capture, UNKNOWN);

	recorder->copying = true;
	ret = ret ?: snapshot_repair(&recorder->capture) ?: commit_if_due(recorder);
	recorder->copying = false;
	if (ret ? keep && (ret == PART_DONE || ret == -ECANCELED) :
		  recorder->output->size >= recorder->roll_size ||
			    monotonic_ns() >= snapshot_due(recorder))
		ret = renew_snapshot(recorder);
	if (ret)
		return ret;
	recorder->end_ns = now;
	expiry = keep ? keep_expire(keep) : UNKNOWN;
	wake = MIN(snapshot_due(recorder), recorder->commit_ns ?: UNKNOWN);
	wake = MIN(wake, expiry);
	follow->wake_ns = wake == UNKNOWN ? 0 : MAX(wake, 1);
	return 0;
}

static int first_snapshot(struct recorder *recorder)
{
	const struct record_request *request = recorder->request;
	char size[TEXT_NUMBER_MAX];
	/* An old file is replaced only once the new one has a whole snapshot. */
	int ret = request->force ? 0 : writer_publish(recorder->writer);

	ret = ret ?: check_sight(recorder) ?: take_snapshot(recorder);
	/* The module's history may have taken the room. */
	if (ret == -ECANCELED && request->keep && writer_totals(recorder->writer).ops)
		ret = roll(recorder);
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
	/* Without a last snapshot, the text since the last gap would stay unknown. */
	ret = recorder->capture.stale ? renew_snapshot(recorder) : check_sight(recorder);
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
	if (state == STORE_SIZE_LIMIT)
		msg_warn(
			"%s has reached --max-size, and ends there: --keep would drop the oldest instead",
			request->path);
	if (!request->quiet && (state == STORE_COMPLETE || state == STORE_SIZE_LIMIT))
		recorder_summary(request->path, totals);
	return STATUS_OK;
}

/* An operation's last record may come long after its last change. */
static int take_op_since(struct sink *sink, const struct op *op)
{
	const struct recorder *recorder = container_of(sink, struct recorder, capture.sink);

	if (op->time_ns + (op->ended ? op->duration_ns : 0) < recorder->since_ns)
		return 0;
	return writer_sink(sink->arg)->op(sink, op);
}

/* The history so far, if the folder has one of this load that can be read. */
static struct store *open_past(struct keep *keep, const struct store_info *now)
{
	struct store *past = keep && keep_load(keep) ? store_open_file(keep_load(keep)) : NULL;
	const struct store_info *info = past ? store_info(past) : NULL;

	if (info && info->instance == now->instance && info->end_seq <= now->end_seq &&
	    store_some_regions(past, WINDOW_NONE))
		return past;
	if (keep)
		keep_end_load(keep);
	store_close(past);
	return NULL;
}

static int reopen_op(const struct op *op, void *sink)
{
	return op->ended ? 0 : ((struct sink *)sink)->op(sink, op);
}

static int resume(struct recorder *recorder, struct store *past)
{
	struct store_filter recent = STORE_FILTER_ALL;
	uint64_t end_ns = store_info(past)->end_ns;

	recent.time.first = end_ns - MIN(end_ns, OPEN_OPS_NS);
	return capture_resume(&recorder->capture, past) ?:
		       store_ops(past, &recent, reopen_op, writer_sink(recorder->writer));
}

static int start(struct recorder *recorder, struct source *source)
{
	const struct record_request *request = recorder->request;
	struct store *past = open_past(request->keep, &source->info);
	struct store_info info = source->info;
	int err = -EIO;

	info.holds |= STORE_UNLISTED;
	info.start_seq = past ? store_info(past)->end_seq : request->start_seq;
	info.start_ns = past ? store_info(past)->end_ns : request->start_ns;
	recorder->output = request->keep ? keep_next_part(request->keep) :
					   output_create(request->path, request->force);
	recorder->writer = writer_new(recorder->output, &info);
	if (recorder->writer) {
		writer_limit(recorder->writer, request->max_size ?: request->keep_size);
		capture_init(&recorder->capture, source, recorder->writer,
			     STORE_ALL | STORE_ATTACHMENTS);
		recorder->capture.repairs = true;
		recorder->capture.stream.step = after_record;
		if (!past && info.start_seq && info.start_ns < source->info.start_ns) {
			recorder->since_ns = info.start_ns;
			recorder->capture.sink.op = take_op_since;
		}
		err = past ? resume(recorder, past) : 0;
	}
	store_close(past);
	return err;
}

int recorder_run(const struct record_request *request, struct source *source, int *cmd_status)
{
	bool to_stdout = !strcmp(request->path, "-");
	struct recorder recorder = {
		.request = request,
		.progress = !request->quiet && isatty(STDERR_FILENO) && strcmp(getenv("TERM") ?: "", "dumb") != 0,
		.roll_size = UNKNOWN,
		.part_ns = monotonic_ns(),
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
	status = start(&recorder, source) ? STATUS_TROUBLE : record(&recorder, &state);
	if (recorder.writer) {
		status = status_worse(status, finish(&recorder, state));
		capture_exit(&recorder.capture);
	}
	*cmd_status = recorder.follow.cmd_status;
	return status;
}
