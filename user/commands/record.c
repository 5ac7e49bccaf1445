// SPDX-License-Identifier: GPL-2.0
/* ktextctl record: saves a history as it happens, after the fact, or out of another recording. */
#include <string.h>

#include "capture/recorder.h"
#include "commands/commands.h"
#include "replay/cut.h"

#define SIZE_MIN (4U << 20)

struct record_options {
	struct record_request request;
	struct when since, until;
	bool has_since, has_until, rolls;
};

static void parse(struct record_options *options, struct args *args)
{
	struct record_request *request = &options->request;
	bool limited = false, by_size = false, by_age = false;
	const struct option_spec specs[] = {
		{ 'o', "output", "FILE", "the recording to make, or - for standard output",
		  .text = &request->path },
		{ 0, "since", "WHEN", "start in the past", &options->has_since,
		  .when = &options->since },
		{ 0, "until", "WHEN", "end there, and do not wait for more", &options->has_until,
		  .when = &options->until },
		{ 0, "keep", "SIZE", "roll through the folder FILE, within SIZE", &by_size,
		  .size = &request->keep_size },
		{ 0, "keep-for", "TIME", "the same, dropping what is older than TIME", &by_age,
		  .duration = &request->keep_ns },
		{ 0, "force", NULL, "replace FILE if it exists", &request->force },
		{ 0, "max-size", "SIZE", "stop before FILE outgrows SIZE (K, M or G)", &limited,
		  .size = &request->max_size },
		{ 'q', "quiet", NULL, "show no progress and no summary", &request->quiet },
		{},
	};

	options->since.kind = WHEN_START;
	options_parse(args, specs);
	options->rolls = by_size || by_age;
	if (!request->path || !*request->path)
		usage_error(args, "name the file to record to with -o FILE");
	if (limited && request->max_size < SIZE_MIN)
		usage_error(args, "--max-size is too small for a snapshot: try 64M");
	if (by_size && request->keep_size < 2 * SIZE_MIN)
		usage_error(args, "--keep is too small for a snapshot: try 256M");
	if (by_age && request->keep_ns < NSEC_PER_SEC)
		usage_error(args, "--keep-for takes a second or more: try 7d");
	if (options->rolls && (limited || request->force || args->input || options->has_until))
		usage_error(
			args,
			"a rolling recording never ends or replaces, so it takes no --max-size, --force, --until or -i");
	if (options->rolls && !strcmp(request->path, "-"))
		usage_error(args, "a rolling recording needs a folder: name one with -o");
	if ((args->input || options->has_until) && args->nr_operands)
		usage_error(args, "with %s there is nothing to wait for, so no command is run",
			    args->input ? "-i" : "--until");
	if (limited && (args->input || (options->has_until && options->until.kind != WHEN_END)))
		usage_error(args,
			    "--max-size does not limit a cut: narrow it with --since and --until");
	request->ends_now = options->has_until;
	request->cmd = args->operands;
	request->settle_ns = args->settle_ns;
}

static int cut(const struct record_options *options, struct args *args)
{
	const struct record_request *request = &options->request;
	struct replay *replay =
		replay_open(store_open(args->input, STORE_ALL | STORE_ATTACHMENTS | STORE_LOG),
			    WINDOW_ALL);
	struct writer_totals totals;
	struct stretch stretch;
	int err;

	if (!replay)
		return STATUS_TROUBLE;
	err = stretch_find(replay, &options->since, &options->until, &stretch);
	if (!err)
		err = cut_write(replay, stretch, output_create(request->path, request->force),
				&totals);
	if (!err)
		doubt_heed(doubt_of(replay, (struct question){ stretch.time, stretch.seq, SPAN_ALL,
							       ASKS_OPS }));
	if (!err && totals.gaps)
		msg_warn("the history has gaps there, which 'ktextctl query' shows");
	if (!err && !request->quiet)
		recorder_summary(request->path, totals);
	args->replay = replay;
	return err;
}

static int find_start(struct record_options *options, const struct source *source)
{
	struct record_request *request = &options->request;
	bool from_now = !options->has_since && !options->has_until;
	struct stretch stretch;
	struct replay *replay;
	int err;

	request->start_seq = from_now ? source->info.start_seq : 0;
	request->start_ns = from_now ? source->info.start_ns : source->load_time_ns;
	if (from_now || options->since.kind == WHEN_START)
		return 0;
	replay = replay_open(store_open(NULL, STORE_CHANGES | LIVE_QUIET), WINDOW_ALL);
	if (!replay)
		return -ENODEV;
	err = stretch_find(replay, &options->since, &options->until, &stretch);
	if (!err) {
		request->start_seq = stretch.seq.first;
		request->start_ns = stretch.time.first;
	}
	replay_close(replay);
	return err;
}

/* A rolling recording outlasts the module, and has all of each later load. */
static int record(struct record_options *options, struct args *args, struct source *source)
{
	for (;;) {
		int status = find_start(options, source) ? STATUS_TROUBLE :
							   recorder_run(&options->request, source);
		uint64_t instance = source->info.instance;
		bool goes_on = source->gone && options->rolls && !args->nr_operands;

		source->ops->close(source);
		if (!goes_on)
			return status;
		msg_note("waiting until ktext is loaded again");
		source = source_await_kernel(instance, follow_wait);
		if (!source && !keep_is_in_place(options->request.keep))
			return msg_fail(STATUS_TROUBLE, "%s was removed or replaced",
					options->request.path);
		if (!source)
			return follow_was_stopped() ? STATUS_OK : STATUS_TROUBLE;
		options->has_since = true;
		options->since.kind = WHEN_START;
	}
}

static int run(struct args *args)
{
	struct record_options options = {};
	struct record_request *request = &options.request;
	struct source *source;
	int status;

	parse(&options, args);
	if (args->input || options.until.kind != WHEN_END)
		return cut(&options, args);

	/* A recorder gives no answer, and what it misses becomes a gap in its file. */
	doubt_heed(NO_DOUBT);
	follow_hold_signals();
	source = source_open_kernel();
	if (!source)
		return STATUS_TROUBLE;
	request->keep = options.rolls ?
				keep_open(request->path, request->keep_size, request->keep_ns) :
				NULL;
	if (options.rolls && !request->keep) {
		source->ops->close(source);
		return STATUS_TROUBLE;
	}
	status = record(&options, args, source);
	keep_close(request->keep);
	return status;
}

const struct command record_command = {
	.name = "record",
	.summary = "save the kernel's text and every change to it",
	.synopsis = "-o FILE [--since WHEN] [OPTION...] [-- CMD...]\n"
		    "-o FILE [-i INPUT] [--since WHEN] --until WHEN\n"
		    "-o DIR [--keep SIZE] [--keep-for TIME]",
	.description = "Saves a snapshot of all text and symbols, and then every change until CMD\n"
		       "ends or a signal comes. Other commands read the result with -i.\n",
	.examples = "ktextctl record -o test.ktext -- ./run-tests\n"
		    "ktextctl record --since start --until end -o incident.ktext\n"
		    "ktextctl record --since start --keep 256M -o /var/log/ktext/now\n"
		    "ktextctl record -i /var/log/ktext/now --since -10m -o last.ktext\n"
		    "ktextctl record -o - | ssh archive 'umask 077; cat >host.ktext'\n",
	.takes = TAKES_CMD | TAKES_INPUT,
	.shows_gaps = true,
	.run = run,
};
