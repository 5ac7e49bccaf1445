// SPDX-License-Identifier: GPL-2.0
/* "ktextctl diff": prints what check/net_change.c finds between two moments. */
#include <errno.h>
#include <inttypes.h>

#include "base/text.h"
#include "check/net_change.h"
#include "commands/commands.h"
#include "model/event.h"
#include "print/code.h"

struct diff {
	struct net_change net;
	bool json;
	const struct region *nameless; /* one that was edited, and whose symbols are lost */
	uint64_t function; /* the start of the one whose heading was printed last */
	int status;
};

static int print_region(struct net_change *net, const struct region *region, bool added)
{
	struct diff *diff = container_of(net, struct diff, net);

	if (diff->json)
		return region_json(net->replay, region, added ? "added" : "removed");
	printf("%s%c 0x%016" PRIx64 "  %s, %" PRIu32 " bytes: ",
	       color(added ? COLOR_GREEN : COLOR_RED), added ? '+' : '-', region->addr,
	       kind_name(region->kind), region->size);
	region_put_name(stdout, region);
	printf("%s\n", color(COLOR_RESET));
	return stdout_check();
}

static int print_edit(struct net_change *net, const struct difference *d, uint64_t op)
{
	struct diff *diff = container_of(net, struct diff, net);
	struct addrmap *map = net->replay->map;
	char old[INSN_TEXT_SIZE], new[INSN_TEXT_SIZE];
	struct location location;
	struct json json;
	int err = 0;

	location_find(map, d->after->addr + d->start, net->until, &location);
	if (addrmap_lacks_symbols(map, location.region))
		diff->nameless = location.region;
	code_format(old, map, net->since, d->before, d->start, d->end);
	code_format(new, map, net->until, d->after, d->start, d->end);
	if (diff->json) {
		json_begin(&json, "change");
		json_uint(&json, "op", op);
		location_json(&json, &location);
		json_hex(&json, "old", d->before->bytes + d->start, d->end - d->start);
		json_hex(&json, "new", d->after->bytes + d->start, d->end - d->start);
		json_string(&json, "old_insn", old);
		json_string(&json, "new_insn", new);
		return json_end(&json);
	}

	function_heading_print(&location, &diff->function);
	printf("  0x%016" PRIx64 "  +0x%-4" PRIx64 " %s", location.addr,
	       location.addr - location.start, color(COLOR_RED));
	text_put(stdout, old);
	printf("%s -> %s", color(COLOR_RESET), color(COLOR_GREEN));
	text_put(stdout, new);
	printf("%s  (", color(COLOR_RESET));
	if (op == UNKNOWN)
		fputs("cause unknown", stdout);
	else
		err = op_mark_put(net->replay->store, op);
	puts(")");
	return err ? err : stdout_check();
}

static int print_unknown(struct net_change *net, uint64_t addr, size_t size)
{
	struct diff *diff = container_of(net, struct diff, net);
	struct location location;

	diff->status = STATUS_GAP;
	diff->function = UNKNOWN;
	location_find(net->replay->map, addr, net->until, &location);
	return unknown_bytes_print(&location, size, diff->json);
}

/* The nearest moment that the history has stands in for one that it lacks. */
static int find_moment(struct diff *diff, const struct when *when, struct moment *moment)
{
	int err = moment_find(diff->net.replay, when, moment);

	if (!err && moment->doubt == MOMENT_IN_GAP) {
		msg_warn("a moment lies in a gap; the end of that gap stands in for it");
		diff->status = STATUS_GAP;
	}
	return err;
}

static int compare(struct diff *diff, const struct when *since, const struct when *until)
{
	struct net_change *net = &diff->net;
	struct moment first, last;
	struct question question;
	int err = find_moment(diff, since, &first);

	if (!err)
		err = find_moment(diff, until, &last);
	if (err)
		return err;
	net->since = first.seq;
	net->until = last.seq;
	if (net->since > net->until)
		return msg_fail(-EINVAL, "--since is later than --until; swap them");
	err = gaps_print(net->replay, net->since, net->until, diff->json);
	if (!err)
		err = net_change_each(net);
	if (err)
		return err;
	/* After an earlier gap, there may be code that the history does not know of. */
	question = moments_question(net->replay, &first, &last,
				    ASKS_OWNERS | ASKS_OWNER | ASKS_RECORDS | ASKS_NAMES);
	question.region = diff->nameless;
	doubt_report(net->replay, question);
	return diff->status;
}

static int run(struct args *args)
{
	struct when since = { .kind = WHEN_START }, until = { .kind = WHEN_END };
	struct diff diff = {
		.net = { .region = print_region, .edit = print_edit, .unknown = print_unknown },
		.function = UNKNOWN,
	};
	const struct option_spec options[] = {
		{ 0, "since", "WHEN", "the earlier moment (default: start)", .when = &since },
		{ 0, "until", "WHEN", "the later moment (default: end)", .when = &until },
		{},
	};

	options_parse(args, options);
	diff.json = args->json;
	diff.net.replay = open_history(args, STORE_ALL);
	return compare(&diff, &since, &until);
}

const struct command diff_command = {
	.name = "diff",
	.summary = "show the net change between two moments",
	.synopsis = "[-i FILE] [--since WHEN] [--until WHEN]",
	.description =
		"Lists the regions that came or went, and by function the instructions that\n"
		"differ. What was changed and changed back is not shown.\n",
	.examples = "ktextctl diff --since -5m\n"
		    "ktextctl diff -i run.ktext --since op:16 --until op:20\n",
	.takes = TAKES_INPUT | TAKES_JSON | TAKES_TIME | TAKES_PAGER,
	.run = run,
};
