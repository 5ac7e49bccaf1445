// SPDX-License-Identifier: GPL-2.0
#include "commands/commands.h"
#include "source/netlink/client.h"

static int run_announce(struct args *args)
{
	struct client *client;
	int err;

	option_next(args);
	client = client_open();
	if (!client)
		return STATUS_TROUBLE;
	err = client_announce(client);
	client_close(client);
	return err ? STATUS_TROUBLE : STATUS_OK;
}

const struct command announce_command = {
	.name = "announce",
	.summary = "name the module's trampolines to a running perf",
	.description = "Sends the perf events of the module's trampolines again, so that a perf\n"
		       "started after insmod shows samples in them as ktext_tramp_*.\n",
	.examples = "perf record -a --kcore -- sh -c 'ktextctl announce; ./workload'\n",
	.run = run_announce,
};
