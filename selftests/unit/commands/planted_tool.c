// SPDX-License-Identifier: GPL-2.0
/*
 * A ktextctl with faults that damage.py must find. Its "regions" never asks how the history falls
 * short, and with $PRETENDS it says that it has no need to. Its help lists a command that has no
 * question in damage.py.
 */
#include <string.h>

#include "commands/commands.h"
#include "print/code.h"
#include "replay/owners.h"

static int print_region(void *replay, const struct region *region)
{
	return region_json(replay, region, NULL);
}

static int run(struct args *args)
{
	struct moment moment = { ANY_POSITION };
	struct replay *replay;
	struct when when;
	bool at = false;
	const struct option_spec options[] = { { 0, "at", "WHEN", "", &at, .when = &when }, {} };
	int err = 0;

	options_parse(args, options);
	replay = open_history(args, STORE_ALL);
	if (getenv("PRETENDS"))
		doubt_heed(NO_DOUBT);
	if (at)
		err = moment_find_within(replay, &when, &moment);
	if (!err)
		err = replay_each_region(replay, SPAN_ALL, moment.seq, print_region, replay);
	return err;
}

int main(int argc, char **argv)
{
	const struct command planted = { "regions", .takes = TAKES_INPUT | TAKES_JSON, .run = run };

	if (argc > 1 && !strcmp(argv[1], planted.name))
		command_exit(command_run(&planted, argc - 1, argv + 1));
	puts("Commands:\n  regions   list regions\n  census    count them\n");
	return 0;
}
