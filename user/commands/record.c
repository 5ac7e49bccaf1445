// SPDX-License-Identifier: GPL-2.0
/* ktextctl record: writes a snapshot to a file, and then every change as it comes. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "capture/follow.h"
#include "commands/commands.h"
#include "print/code.h"

/* A record reaches the disk within this and the time that a commit takes. */
#define COMMIT_DELAY_NS (250 * NSEC_PER_MSEC)
/* The snapshots after gaps take at most 1/SNAPSHOT_SHARE of the recorder's time. */
#define SNAPSHOT_SHARE 5
#define MAX_SIZE_MIN (4U << 20)

struct recorder {
	const char *path;
	bool force, quiet;
	uint64_t max_size;

	struct writer *writer;
	struct capture capture;
	struct follow follow;
	bool progress, snapshotting;
	uint64_t end_ns; /* every record before this time has been taken */
	uint64_t commit_ns; /* when the next commit is due; 0 if there is nothing to commit */
	uint64_t snapshot_ns; /* no new one before this */
	uint64_t nr_told; /* the gaps that the user knows of */
};

static void describe(const struct recorder *recorder, char *line, size_t size)
{
	struct writer_totals totals = writer_totals(recorder->writer);
	char bytes[TEXT_NUMBER_MAX];

	snprintf(line, size, "%" PRIu64 " operation%s, %" PRIu64 " change%s, %" PRIu64 " gap%s, %s",
		 totals.ops, text_plural(totals.ops), totals.changes, text_plural(totals.changes),
		 totals.gaps, text_plural(totals.gaps), text_size(bytes, totals.size));
}

/* The cursor goes back to the line's start, so that any other output replaces it. */
static void show_progress(const struct recorder *recorder)
{
	char line[128];

	if (!recorder->progress)
		return;
	describe(recorder, line, sizeof(line));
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
	char since[TEXT_NUMBER_MAX], until[TEXT_NUMBER_MAX];
	uint64_t more = nr - recorder->nr_told - 1;

	if (nr == recorder->nr_told)
		return;
	recorder->nr_told = nr;
	hide_progress(recorder);
	if (more)
		msg_warn("%" PRIu64 " gap%s, and then another", more, text_plural(more));
	if (!gap_hides_changes(gap))
		msg_warn("gap: from %s, %s", text_time(until, gap->until_ns), gap_words(gap));
	else if (gap->missed)
		msg_warn("gap: the module missed %" PRIu64 " event%s at %s", gap->lost,
			 text_plural(gap->lost), text_time(until, gap->until_ns));
	else
		msg_warn("gap: %" PRIu64
			 " record%s lost between %s and %s; a larger ring_kb may help",
			 gap->lost, text_plural(gap->lost), text_time(since, gap->since_ns),
			 text_time(until, gap->until_ns));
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
		recorder->commit_ns = now + COMMIT_DELAY_NS;
	return recorder->commit_ns && now >= recorder->commit_ns ? commit(recorder) : 0;
}

static int take_snapshot(struct recorder *recorder)
{
	int ret;

	recorder->snapshotting = true;
	show_progress(recorder);
	ret = snapshot_all(&recorder->capture, commit_if_due, recorder);
	recorder->snapshotting = false;
	return ret ? ret : commit(recorder);
}

static int catch_up(struct follow *follow)
{
	struct recorder *recorder = container_of(follow, struct recorder, follow);
	struct source *source = recorder->capture.stream.source;
	uint64_t now = source->ops->now(source);
	int ret = capture_drain(&recorder->capture, UNKNOWN);

	if (ret)
		return ret;
	recorder->end_ns = now;
	ret = snapshot_repair(&recorder->capture) ?: commit_if_due(recorder);
	now = monotonic_ns();
	if (!ret && recorder->capture.stale && now >= recorder->snapshot_ns) {
		ret = take_snapshot(recorder);
		recorder->snapshot_ns = now + SNAPSHOT_SHARE * (monotonic_ns() - now);
	}
	follow->wake_ns = recorder->commit_ns;
	if (recorder->capture.stale &&
	    (!follow->wake_ns || recorder->snapshot_ns < follow->wake_ns))
		follow->wake_ns = recorder->snapshot_ns;
	return ret;
}

/* Returns an enum status, and says in @state how the recording ended. */
static int record(struct recorder *recorder, enum store_state *state)
{
	struct follow *follow = &recorder->follow;
	int status, ret;

	/* An old file is replaced only once the new one has a whole snapshot. */
	if (!recorder->force && writer_publish(recorder->writer))
		return STATUS_TROUBLE;
	ret = take_snapshot(recorder);
	if (ret == -ECANCELED)
		msg_error("the snapshot does not fit in %s: raise --max-size", recorder->path);
	if (ret || (recorder->force && writer_publish(recorder->writer)))
		return STATUS_TROUBLE;
	hide_progress(recorder);
	if (!recorder->quiet && !(follow->cmd && *follow->cmd))
		msg_note("recording to %s until interrupted", recorder->path);
	show_progress(recorder);

	status = follow_run(follow);
	if (follow->end == FOLLOW_FAILED)
		return status;
	if (follow->end == FOLLOW_STOPPED) {
		*state = STORE_SIZE_LIMIT;
		return status;
	}
	writer_advance(recorder->writer, recorder->capture.stream.seq, recorder->end_ns);
	if (follow->end == FOLLOW_UNLOADED) {
		*state = STORE_UNLOADED;
		return status;
	}
	/* Without a last snapshot, the text since the last gap would stay unknown. */
	ret = recorder->capture.stale ? take_snapshot(recorder) : check_sight(recorder);
	if (ret && ret != -ECANCELED)
		return STATUS_TROUBLE;
	*state = ret ? STORE_SIZE_LIMIT : STORE_COMPLETE;
	return status;
}

static int finish(struct recorder *recorder, enum store_state state)
{
	char line[128];
	int ret;

	tell_gaps(recorder);
	hide_progress(recorder);
	writer_commit(recorder->writer);
	describe(recorder, line, sizeof(line));
	ret = writer_close(recorder->writer, state);
	if (ret)
		return STATUS_TROUBLE;
	if (state == STORE_SIZE_LIMIT)
		msg_warn("%s has reached --max-size, and ends there", recorder->path);
	if (!recorder->quiet && (state == STORE_COMPLETE || state == STORE_SIZE_LIMIT))
		msg_note("%s: %s", recorder->path, line);
	return STATUS_OK;
}

static int record_from(struct recorder *recorder, struct source *source)
{
	enum store_state state = STORE_CUT_SHORT;
	int status;

	coverage_warn(&source->info, NULL);
	recorder->writer = writer_prepare(recorder->path, recorder->force, &source->info);
	if (!recorder->writer)
		return STATUS_TROUBLE;
	writer_limit(recorder->writer, recorder->max_size);

	capture_init(&recorder->capture, source, recorder->writer, STORE_ALL | STORE_ATTACHMENTS);
	recorder->capture.repairs = true;
	recorder->follow.capture = &recorder->capture;
	recorder->follow.catch_up = catch_up;
	status = record(recorder, &state);
	status = status_worse(status, finish(recorder, state));
	capture_exit(&recorder->capture);
	return status;
}

static void parse(struct recorder *recorder, struct args *args)
{
	bool limited = false;
	const struct option_spec options[] = {
		{ 'o', "output", "FILE", "the recording to make", .text = &recorder->path },
		{ 0, "force", NULL, "replace FILE if it exists", &recorder->force },
		{ 0, "max-size", "SIZE", "stop before FILE outgrows SIZE (K, M or G)", &limited,
		  .size = &recorder->max_size },
		{ 'q', "quiet", NULL, "show no progress and no summary", &recorder->quiet },
		{},
	};

	options_parse(args, options);
	if (limited && recorder->max_size < MAX_SIZE_MIN)
		usage_error(args, "--max-size is too small for a snapshot: try 64M");
	if (!recorder->path || !*recorder->path)
		usage_error(args, "name the file to record to with -o FILE");
	if (!strcmp(recorder->path, "-"))
		usage_error(args, "a recording cannot go to standard output: name a file");
	recorder->follow.cmd = args->operands;
	recorder->follow.settle_ns = args->settle_ns;
}

static int run(struct args *args)
{
	struct recorder recorder = {};
	const char *term = getenv("TERM");
	struct source *source;
	int status;

	parse(&recorder, args);
	recorder.progress = !recorder.quiet && isatty(STDERR_FILENO) &&
			    !(term && !strcmp(term, "dumb"));
	follow_hold_signals();
	source = source_open_kernel();
	if (!source)
		return STATUS_TROUBLE;
	status = record_from(&recorder, source);
	source->ops->close(source);
	args->cmd_status = recorder.follow.cmd_status;
	return status;
}

const struct command record_command = {
	.name = "record",
	.summary = "save the kernel's text and every change to it",
	.synopsis = "-o FILE [OPTION...] [-- CMD...]",
	.description = "Saves a snapshot of all text and symbols, and then every change until CMD\n"
		       "ends or a signal comes. Other commands read the file with -i FILE.\n",
	.examples = "ktextctl record -o test.ktext -- ./run-tests\n"
		    "ktextctl record -o boot.ktext --force --max-size 256M\n",
	.takes = TAKES_CMD,
	.run = run,
};
