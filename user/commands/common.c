// SPDX-License-Identifier: GPL-2.0
/* Opening a history, finding an address in it, and listing an operation. */
#include "base/alloc.h"
#include "base/message.h"
#include "base/text.h"
#include "commands/common.h"

struct replay *open_history(const struct args *args, unsigned int needs)
{
	struct store *store = store_open(args->input, needs);
	struct replay *replay = store ? replay_open(store) : NULL;

	if (store && !replay)
		store_close(store);
	return replay;
}

int close_history(struct replay *replay, int result)
{
	struct store *store = replay_store(replay);

	if (result < 0 || addrmap_error(replay_map(replay)))
		result = STATUS_TROUBLE;
	replay_close(replay);
	store_close(store);
	return result;
}

void address_operand(const struct args *args, int *index, struct addr_spec *spec)
{
	const char *word = args->operands[(*index)++], *next = args->operands[*index];
	const char *problem = addr_parse(word, spec);

	if (!problem && *spec->name && next && next[0] == '[' && next[1] != '<') {
		char *whole = xasprintf("%s %s", word, next);

		problem = addr_parse(whole, spec);
		free(whole);
		word = args->operands[(*index)++];
	}
	if (problem)
		usage_error(args, "'%s' is no address: %s", word, problem);
}

static int collect(void *arg, const struct location *location)
{
	struct locations *locations = arg;

	locations->items = xgrow(locations->items, &locations->room, locations->nr + 1,
				 sizeof(*location));
	locations->items[locations->nr++] = *location;
	return 0;
}

static int note_region(void *last, const struct location *location)
{
	*(const struct region **)last = location->region;
	return 0;
}

static void explain_absence(struct addrmap *map, const struct addr_spec *spec)
{
	char born[TEXT_NUMBER_MAX], died[TEXT_NUMBER_MAX];
	const struct region *last = NULL;

	location_each_named(map, spec->name, *spec->module ? spec->module : NULL, ANY_POSITION,
			    note_region, &last);
	if (!last) {
		msg_error("this history has no code called '%s'%s%s", spec->name,
			  *spec->module ? " in " : "", spec->module);
		return;
	}
	msg_error("'%s' is not there at that moment; it was from %s to %s (choose one with --at)",
		  spec->name, last->born_ns == UNKNOWN ? "start" : text_time(born, last->born_ns),
		  last->died_ns == UNKNOWN ? "end" : text_time(died, last->died_ns));
}

int find_address(struct replay *replay, const struct addr_spec *spec, const struct moment *moment,
		 struct locations *locations)
{
	struct addrmap *map = replay_map(replay);

	locations->nr = 0;
	if (addr_each(map, spec, moment->seq, collect, locations) > 0)
		return 0;
	if (addrmap_error(map))
		return STATUS_TROUBLE;
	explain_absence(map, spec);
	if (moment_owner_certain(replay, moment, NULL))
		return STATUS_TROUBLE;
	msg_note("a gap may hide it");
	return STATUS_GAP;
}

void take_listing_option(struct listing *listing, const struct args *args)
{
	if (args->option->id == LIST_STACK)
		listing->stack = true;
	else
		listing->changes = true;
	if (args->option->id == LIST_MATCHING)
		listing->only = args->filter;
}

static int list_batch(const struct batch *batch, void *listing)
{
	return listing_batch(listing, batch);
}

int list_op(struct listing *listing, struct store *store, const struct op *op, struct span addr)
{
	struct store_filter own = STORE_FILTER_ALL;
	int err;

	own.op = (struct span){ op->id, op->id };
	own.seq = (struct span){ op->first_seq, op->ended ? op->last_seq : UINT64_MAX };
	own.addr = addr;
	err = listing_op(listing, op);
	if (err || !listing->changes)
		return err;
	return store_batches(store, &own, list_batch, listing);
}
