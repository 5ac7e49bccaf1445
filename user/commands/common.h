/* SPDX-License-Identifier: GPL-2.0 */
/* The steps that dis, diff, resolve, regions and verify share. Errors are as in message.h. */
#ifndef KTEXT_COMMANDS_COMMON_H
#define KTEXT_COMMANDS_COMMON_H

#include "commands/options.h"
#include "replay/moment.h"
#include "symbols/addr_spec.h"

/* Opens -i FILE or the running kernel, with what STORE_* flags @needs. */
struct replay *open_history(const struct args *args, unsigned int needs);
/* Closes the store too, and turns an enum status or an error into the exit status. */
int close_history(struct replay *replay, int result);

/*
 * Parses the ADDR at operand *@index and moves on, past a "[module]" that the
 * shell has split off. Exits on a usage error.
 */
void address_operand(const struct args *args, int *index, struct addr_spec *spec);

/* Starts out zeroed; free items. */
struct locations {
	struct location *items;
	size_t nr;
	size_t room;
};

/*
 * Makes @locations all that @spec means at @moment. If that is nothing, says so and
 * when the name was there, and returns STATUS_TROUBLE or STATUS_GAP.
 */
int find_address(struct replay *replay, const struct addr_spec *spec, const struct moment *moment,
		 struct locations *locations);

#endif
