/* SPDX-License-Identifier: GPL-2.0 */
/* What a history says of the machine that it was made on. */
#ifndef KTEXT_CAPTURE_MACHINE_H
#define KTEXT_CAPTURE_MACHINE_H

#include <sys/utsname.h>

#include "source/netlink/client.h"
#include "store/codec.h"
#include "store/store.h"

/* Holds what the info points to. */
struct machine {
	struct utsname names;
	struct hook *hooks;
	size_t nr_hooks;
	struct bytes cpus;
};

/* Describes this machine, for a history that starts and ends at @status's head. */
void machine_describe(struct machine *machine, const struct module_status *status,
		      struct store_info *info);
void machine_free(struct machine *machine);

#endif
