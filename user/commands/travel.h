/* SPDX-License-Identifier: GPL-2.0 */
/* The steps that dis, diff, resolve, regions and verify share. Errors are as in message.h. */
#ifndef KTEXT_COMMANDS_TRAVEL_H
#define KTEXT_COMMANDS_TRAVEL_H

#include "history/addr.h"
#include "history/moment.h"
#include "options.h"

/* Opens -i FILE or the running kernel, with what STORE_* flags @needs. */
struct replay *travel_open(const struct args *args, unsigned int needs);
/* Closes the store too, and turns an enum status or an error into the exit status. */
int travel_close(struct replay *replay, int result);

/*
 * Parses the ADDR at operand *@index and moves on, past a "[module]" that the
 * shell has split off. Exits on a usage error.
 */
void travel_operand(const struct args *args, int *index, struct addr_spec *spec);

/* Starts out zeroed; free items. */
struct places {
	struct place *items;
	size_t nr;
	size_t room;
};

/*
 * Makes @places all that @spec means at @moment. If that is nothing, says so and
 * when the name was there, and returns STATUS_TROUBLE or STATUS_GAP.
 */
int travel_find(struct replay *replay, const struct addr_spec *spec, const struct moment *moment,
		struct places *places);

#endif
