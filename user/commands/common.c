// SPDX-License-Identifier: GPL-2.0
/* Opening a history, finding an address in it, and listing an operation. */
#include <inttypes.h>

#include "base/text.h"
#include "commands/commands.h"

struct replay *open_history(struct args *args, unsigned int needs)
{
	args->replay = replay_open(store_open(args->input, needs), WINDOW_NONE);
	if (!args->replay)
		command_exit(STATUS_TROUBLE);
	return args->replay;
}

void address_operand(const struct args *args, int *index, struct addr_spec *spec)
{
	const char *word = args->operands[(*index)++], *next = args->operands[*index];
	/* A program or a livepatch on a function stands for that function. */
	const char *at = strrchr(word, '@');
	const char *problem = addr_parse(at && !strchr(word, ':') ? at + 1 : word, spec);

	if (!problem && *spec->name && next && next[0] == '[' && next[1] != '<') {
		char *whole = xasprintf("%s %s", word, next);

		problem = addr_parse(whole, spec);
		free(whole);
		word = args->operands[(*index)++];
	}
	if (problem)
		usage_error(args, "'%s' is no address: %s", word, problem);
}

static void explain_misfit(struct addrmap *map, const struct addr_spec *spec,
			   const struct location *start)
{
	struct addr_spec sized = { .size = spec->size };
	struct file_location file;

	location_in_file(map, start, &file);
	if (addr_fits(map, &sized, start))
		msg_error(
			"'%s' is from the build %s, and this history has %s: use the history of that boot",
			spec->name, spec->build_id, file.build_id ?: "no ID for it");
	else
		msg_error(
			"'%s' does not have the size %#" PRIx64
			" in this history, so it is from another build: use the history of that boot",
			spec->name, spec->size);
}

static void explain_absence(struct addrmap *map, const struct addr_spec *spec, uint64_t seq)
{
	char born[TEXT_NUMBER_MAX], died[TEXT_NUMBER_MAX];
	struct location found = {};
	const struct region *last;

	if (addr_find_namesake(map, spec, seq, &found)) {
		explain_misfit(map, spec, &found);
		return;
	}
	addr_find_namesake(map, spec, ANY_POSITION, &found);
	last = found.region;
	if (!last) {
		msg_error("this history has no code called '%s'%s%s", spec->name,
			  *spec->module ? " in " : "", spec->module);
		return;
	}
	msg_error("'%s' is not there at that moment; it was from %s to %s (choose one with --at)",
		  spec->name, last->born_ns == UNKNOWN ? "start" : text_time(born, last->born_ns),
		  last->died_ns == UNKNOWN ? "end" : text_time(died, last->died_ns));
	if (spec->size && addr_find_stale(map, spec, seq, &found))
		msg_note(
			"in a later oops that name is stale, and stands for other code: see 'ktextctl explain'");
}

static bool any_lacks_symbols(struct addrmap *map, uint64_t seq)
{
	const struct region *region;

	for_each_region(region, &map->regions)
		if (region_lives_at(region, seq) && addrmap_lacks_symbols(map, region))
			return true;
	return false;
}

int find_address(struct replay *replay, const struct addr_spec *spec, const struct moment *moment,
		 struct locations *locations)
{
	bool may_be_inner = *spec->name && may_name_inner_region(spec->name);
	struct span addr = may_be_inner ? SPAN_ALL : SPAN_EMPTY;
	struct addrmap *map = replay->map;

	locations->nr = 0;
	if (may_be_inner && moment->seq == ANY_POSITION && replay_want(replay, WINDOW_ALL))
		return STATUS_TROUBLE;
	if (addr_find(map, spec, moment->seq, locations))
		return 0;
	/* A program may have any name. */
	if (map->error || (*spec->name && replay_want(replay, WINDOW_ALL)))
		return STATUS_TROUBLE;
	if (addr_find(map, spec, moment->seq, locations))
		return 0;
	explain_absence(map, spec, moment->seq);
	if (any_lacks_symbols(map, moment->seq))
		return msg_fail(STATUS_GAP, NO_SYMBOLS);
	if (!doubt_of(replay, owner_question(replay, moment, NULL, addr)).reason)
		return STATUS_TROUBLE;
	msg_note("the history is incomplete, which may hide it");
	return STATUS_GAP;
}
