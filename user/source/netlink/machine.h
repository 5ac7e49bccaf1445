/* SPDX-License-Identifier: GPL-2.0 */
/* What the module does not say about the running machine, read from the kernel itself. */
#ifndef KTEXT_SOURCE_NETLINK_MACHINE_H
#define KTEXT_SOURCE_NETLINK_MACHINE_H

#include <sys/utsname.h>

#include "source/source.h"

/* Holds what the info points to. Start with a zeroed one, and free @cpus. */
struct machine {
	struct utsname names;
	struct ktext_cpus *cpus;
	size_t nr_cpus, room;
};

/* Fills in @info for a history that starts and ends at the head of @status, and points into it. */
void machine_describe(struct machine *machine, const struct module_status *status,
		      struct store_info *info);

#endif
