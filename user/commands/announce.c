// SPDX-License-Identifier: GPL-2.0
/* ktextctl announce: has the module name its trampolines to a running perf. */
#include "commands/commands.h"
#include "source/source.h"

static int run_announce(struct args *args)
{
	struct source *source;
	int err;

	options_parse(args, NULL);
	doubt_heed(NO_DOUBT);
	source = source_open_kernel();
	if (!source)
		return STATUS_TROUBLE;
	err = source->ops->announce(source);
	source->ops->close(source);
	return err ? STATUS_TROUBLE : STATUS_OK;
}

const struct command announce_command = {
	.name = "announce",
	.summary = "name the module's trampolines to a running perf",
	.description = "Sends the perf events of the module's trampolines again, so that a perf\n"
		       "started after insmod shows samples in them as ktext_tramp_*.\n",
	.examples = "perf record -a -- sh -c 'ktextctl announce; ./workload'\n",
	.run = run_announce,
};
