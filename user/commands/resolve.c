// SPDX-License-Identifier: GPL-2.0
/* ktextctl resolve: says what each address was at some moment. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/json.h"
#include "base/lines.h"
#include "commands/commands.h"
#include "print/resolution.h"
#include "replay/owners.h"
#include "replay/frame_cache.h"
#include "symbols/debuginfo.h"
#include "symbols/pasted.h"

struct resolver {
	struct replay *replay;
	struct debuginfo debuginfo;
	struct frame_cache *frames;
	struct locations locations;
	struct when when;
	struct moment moment; /* of when */
	bool has_when;
	struct sample sample;
	bool json;
	bool asked, doubted;
	int status;
};

static int find_frame(struct resolver *r, const struct moment *moment, struct answer *answer)
{
	struct location *location = &answer->location;
	int ret = -ENODATA;

	if (moment->doubt == MOMENT_EXACT)
		ret = frame_cache_find(r->frames, location->region, moment->seq, location->addr,
				       &answer->frame);
	if (ret == -ENODATA)
		answer->certain = false;
	else if (ret < 0)
		return ret;
	answer->has_frame = ret > 0;
	/* Fetching live text may have brought the region a better name. */
	if (location->symbol)
		location->symbol = location->region->name;
	return 0;
}

/* A name tells its owner, so only a number depends on all the moments that a stamp may mean. */
static int check_blur(struct resolver *r, const struct moment *moment, struct answer *answer)
{
	struct moment ends[2];
	int err = moment_ends(r->replay, moment, ends);

	answer->certain &= !err && moments_agree(r->replay, ends,
						 answer->location.addr - answer->is_return);
	return err;
}

/* The line of a return address is that of its call. */
static int find_source(struct resolver *r, struct answer *answer)
{
	struct file_location *file = &answer->file;
	int back = answer->is_return, ret;

	answer->location.addr -= back;
	location_in_file(r->replay->map, &answer->location, file);
	ret = debuginfo_find(&r->debuginfo, file);
	answer->location.addr += back;
	file->addr += file->addr == UNKNOWN ? 0 : back;
	return ret < 0 ? -EINVAL : 0;
}

static bool is_data(const struct region *region)
{
	return region && (region->flags & REGION_DATA);
}

static int answer_location(struct resolver *r, const struct moment *moment,
			   const struct addr_spec *spec, const struct location *location)
{
	struct addrmap *map = r->replay->map;
	const struct region *region = location->region;
	struct span addr = { location->addr, location->addr };
	struct question question = owner_question(r->replay, moment, region, addr);
	struct answer answer = {
		.time_ns = moment->ns,
		.location = *location,
		.is_return = spec->is_return,
	};
	int err;

	/* The init text of vmlinux has no region, as it was freed before any history began. */
	question.asks |= location->symbol ? 0 : ASKS_NAMES;
	answer.certain = !doubt_heed(location->symbol && !region ? NO_DOUBT :
								   doubt_of(r->replay, question));
	/* Outside the history, the owner at its nearest end would be a guess. */
	if (!answer.certain && moment->doubt >= MOMENT_TOO_EARLY) {
		answer.location = (struct location){ .addr = location->addr };
		region = NULL;
	}
	err = find_source(r, &answer);
	if (!err && moment->blur_ns && !*spec->name)
		err = check_blur(r, moment, &answer);
	if (!err && location_is_vacant(location) && !is_data(region) &&
	    moment->doubt < MOMENT_TOO_EARLY)
		err = MIN(replay_last_owner(r->replay, location->addr - spec->is_return,
					    moment->seq, &answer.was),
			  0);
	answer.was.addr = location->addr;
	if (!err && region && region_has_frames(region))
		err = find_frame(r, moment, &answer);
	if (region && region->origin)
		location_find(map, region->origin, moment->seq, &answer.origin);

	r->doubted |= !answer.certain;
	return err ? err : answer_print(&answer, r->json);
}

/* A program may be waiting for one line of output, so even a bad line is answered. */
static int answer_error(struct resolver *r, unsigned long line, int status)
{
	struct json json;

	r->status = status_worse(r->status, status);
	if (!line)
		return 0;
	if (!r->json) {
		puts("?");
		return stdout_check();
	}
	json_begin(&json, "error");
	json_uint(&json, "line", line);
	json_string(&json, "message", msg_last());
	return json_end(&json);
}

/* A name stands for a module's variable only if no code has it. */
static int find_code_or_variable(struct resolver *r, const struct addr_spec *spec,
				 const struct moment *moment)
{
	struct addrmap *map = r->replay->map;

	if (addr_find(map, spec, moment->seq, &r->locations))
		return 0;
	free(r->locations.items);
	r->locations = locations_of_data(map, spec->name, spec->module, moment->seq);
	for (size_t i = 0; i < r->locations.nr; i++) {
		struct location *data = &r->locations.items[i];

		location_by_symbol(map, data->region, data->addr + spec->offset, data);
	}
	return r->locations.nr ? 0 : find_address(r->replay, spec, moment, &r->locations);
}

/* @line is 0 for an operand. */
static int answer_addr(struct resolver *r, const struct moment *moment,
		       const struct addr_spec *spec, unsigned long line)
{
	int ret = find_code_or_variable(r, spec, moment);

	r->asked |= !ret;
	if (ret)
		return answer_error(r, line, ret);
	for (size_t i = 0; !ret && i < r->locations.nr; i++) {
		struct location *location = &r->locations.items[i];

		if (!location->region && !location->symbol)
			location_find_data(r->replay->map, location->addr, moment->seq, location);
		ret = answer_location(r, moment, spec, location);
	}
	return ret;
}

/*
 * A log's name for code that is not there at its time is stale, or the stamp is a little off, or
 * it is outside the history. In the last case the name still tells what is meant.
 */
static int place_name(struct resolver *r, struct addr_spec *spec, struct moment *moment)
{
	struct addrmap *map = r->replay->map;
	struct moment ends[2];
	struct location once;
	int err;

	if (moment->doubt >= MOMENT_TOO_EARLY) {
		*moment = r->moment;
		return 0;
	}
	if (addr_find(map, spec, moment->seq, &r->locations))
		return 0;
	err = moment_ends(r->replay, moment, ends);
	for (size_t i = 0; !err && i < ARRAY_SIZE(ends); i++) {
		if (addr_find(map, spec, ends[i].seq, &r->locations)) {
			*moment = ends[i];
			return 0;
		}
	}
	if (err || !addr_find_stale(map, spec, ends[0].seq, &once))
		return err;
	msg_warn("the log's name %s is stale: that code had been freed", spec->name);
	*spec = (struct addr_spec){ once.addr, .is_return = spec->is_return };
	return 0;
}

static int answer_line(struct resolver *r, char *line, const char *problem, unsigned long number)
{
	struct sample *sample = &r->sample;
	struct moment moment = r->moment;
	char start[81];
	int err = 0;

	*(char *)mempcpy(start, line, strnlen(line, sizeof(start) - 1)) = '\0';
	if (!problem)
		problem = sample_parse(line, sample);
	if (problem) {
		msg_error("line %lu: cannot use '%s': %s", number, start, problem);
		return answer_error(r, number, STATUS_TROUBLE);
	}
	if (sample->blank)
		return 0;

	if (sample->stamp.timed && !(sample->stamp.logged && r->has_when))
		err = moment_find(r->replay, &sample->stamp.when, &moment);
	if (err == -ENOENT || err == -EDOM)
		return answer_error(r, number, STATUS_TROUBLE);
	if (!err && sample->stamp.logged && *sample->addr.name &&
	    (sample->stamp.timed || r->has_when))
		err = place_name(r, &sample->addr, &moment);
	return err ? err : answer_addr(r, &moment, &sample->addr, number);
}

/*
 * Forgets what the module itself has overwritten, but not the moment of --at.
 * That walks all that stays, so it waits until a fifth of the history can go.
 */
static int forget_old(struct resolver *r)
{
	uint64_t start = r->replay->start, seq = live_oldest(r->replay->store);

	seq = MIN(seq, r->moment.seq);
	if (seq <= start || seq - start < (r->replay->end - start) / 5)
		return 0;
	return replay_forget(r->replay, seq);
}

/* The lines that have just come may be about code that is newer than the last ones. */
static int catch_up(struct resolver *r)
{
	struct store *store = r->replay->store;
	int err = store_refresh(store);

	if (!err && store_info(store)->end_seq != r->replay->end)
		err = replay_update(r->replay);
	if (!err && r->when.kind == WHEN_END)
		err = moment_find(r->replay, &r->when, &r->moment);
	return err ? err : forget_old(r);
}

static int answer_input(struct resolver *r)
{
	struct line_reader reader = { .fd = STDIN_FILENO, .cr_ends_line = true };
	const char *problem;
	char *line;
	int ret = stdout_flush();

	if (!ret)
		ret = replay_want(r->replay, WINDOW_ALL);
	while (!ret) {
		ret = line_reader_fill(&reader);
		if (ret < 0)
			msg_error("cannot read standard input: %s", strerror(-ret));
		if (ret <= 0)
			break;
		ret = catch_up(r);
		while (!ret && (line = line_reader_next(&reader, &problem)))
			ret = answer_line(r, line, problem, reader.number);
		if (!ret)
			ret = stdout_flush();
	}
	/* Input with no address has no answer to doubt. */
	if (!r->asked)
		doubt_heed(NO_DOUBT);
	return ret;
}

static bool is_stdin(const char *operand)
{
	return !strcmp(operand, "-");
}

static int answer_operands(struct resolver *r, const struct args *args)
{
	struct addr_spec spec;
	int err = moment_find_within(r->replay, &r->when, &r->moment);

	for (int i = 0; !err && i < args->nr_operands;) {
		if (is_stdin(args->operands[i])) {
			err = answer_input(r);
			i++;
		} else {
			address_operand(args, &i, &spec);
			err = answer_addr(r, &r->moment, &spec, 0);
		}
	}
	if (err || !r->doubted)
		return err ? err : r->status;
	msg_warn("some answers are uncertain: the history is incomplete, or they are outside it");
	return status_worse(r->status, STATUS_GAP);
}

static void check_operands(const struct args *args)
{
	struct addr_spec spec;

	if (!args->nr_operands)
		usage_error(args, "give addresses, or - to read them from standard input");
	for (int i = 0; i < args->nr_operands;) {
		if (!is_stdin(args->operands[i]))
			address_operand(args, &i, &spec);
		else if (args->input && is_stdin(args->input))
			usage_error(
				args,
				"standard input cannot be both the recording and the addresses");
		else
			i++;
	}
}

static int run(struct args *args)
{
	struct resolver r = {};
	const struct option_spec options[] = {
		{ 0, "at", "WHEN", "the moment, in place of a log's stamps (default: end)",
		  &r.has_when, .when = &r.when },
		DEBUG_OPTION(&args->files),
		{},
	};
	int ret;

	options_parse(args, options);
	check_operands(args);

	r.json = args->json;
	r.sample.ignores_stamps = r.has_when;
	r.replay = open_history(args, STORE_ALL);
	r.debuginfo.finder = finder_new(store_info(r.replay->store)->release, DEBUG_DIR,
					args->files.items, args->files.nr);
	if (!r.debuginfo.finder)
		return -EINVAL;
	r.frames = frame_cache_new(r.replay);
	ret = answer_operands(&r, args);
	if (ret >= 0)
		finder_warn_unused(r.debuginfo.finder, r.replay->map);

	free(r.locations.items);
	frame_cache_free(r.frames);
	debuginfo_free(&r.debuginfo);
	return ret;
}

const struct command resolve_command = {
	.name = "resolve",
	.summary = "say what an address was at any moment",
	.synopsis = "[-i FILE] [--at WHEN] [-k FILE] ADDR...\n"
		    "[-i FILE] [--at WHEN] [-k FILE] -",
	.description =
		"Gives the region, symbol, build ID, address in the ELF file, source line and\n"
		"frame state. With -, reads lines of ADDR or WHEN ADDR, or as dmesg, perf and\n"
		"other tools print them, and answers each at once.\n",
	.examples = "ktextctl resolve --at -10s 0xffffffffc0001040\n"
		    "ktextctl resolve -k vmlinux 'schedule+0x27/0xd0'\n"
		    "ktextctl resolve -i run.ktext -j - < samples.txt\n",
	.takes = TAKES_INPUT | TAKES_JSON | TAKES_OPERANDS,
	.run = run,
};
