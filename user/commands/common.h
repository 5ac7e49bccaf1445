/* SPDX-License-Identifier: GPL-2.0 */
/* The steps that several commands share. Errors are as in message.h. */
#ifndef KTEXT_COMMANDS_COMMON_H
#define KTEXT_COMMANDS_COMMON_H

#include "commands/options.h"
#include "print/listing.h"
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

/* The options that watch and query share, for their tables. */
enum {
	LIST_CHANGES = OPTION_LONG,
	LIST_MATCHING,
	LIST_STACK,
	LIST_END
};

/* clang-format off */
#define CHANGES_OPTION { LIST_CHANGES, "changes", NULL, "add each site, old and new" }
#define MATCHING_OPTION { LIST_MATCHING, "matching", NULL, "add only the sites that filters name" }
#define STACK_OPTION { LIST_STACK, "stack", NULL, "add the kernel stack" }
/* clang-format on */

/* Takes the current option of @args, which is one of those. */
void take_listing_option(struct listing *listing, const struct args *args);

/* Lists @op, and if @listing asks for them, its changes at the addresses @addr. */
int list_op(struct listing *listing, struct store *store, const struct op *op, struct span addr);

#endif
