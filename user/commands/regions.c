// SPDX-License-Identifier: GPL-2.0
/* "ktextctl regions": lists regions, with the times of their birth and death. */
#include <inttypes.h>

#include "base/text.h"
#include "commands/commands.h"
#include "model/event.h"
#include "print/code.h"
#include "replay/owners.h"

struct region_list {
	struct replay *replay;
	struct moment moment; /* at ANY_POSITION without --at */
	bool json;
	const struct region **regions;
	size_t nr;
	struct span addr; /* that has been asked about */
};

static int collect(void *arg, const struct region *region)
{
	struct region_list *list = arg;

	*array_push(list->regions, list->nr) = region;
	return 0;
}

static int collect_owners(struct region_list *list, const struct addr_spec *spec)
{
	struct locations locations = {};
	int ret = find_address(list->replay, spec, &list->moment, &locations);

	list->addr = SPAN_EMPTY;
	for (size_t i = 0; !ret && i < locations.nr; i++) {
		struct span addr = { locations.items[i].addr, locations.items[i].addr };

		span_add(&list->addr, addr.first, addr.last);
		ret = replay_each_region(list->replay, addr, list->moment.seq, collect, list);
	}
	free(locations.items);
	return ret;
}

/* UNKNOWN wraps round to 0, so what is older than the history comes first. */
static int by_birth(const void *left, const void *right)
{
	const struct region *a = *(const struct region *const *)left;
	const struct region *b = *(const struct region *const *)right;

	if (a->born_ns != b->born_ns)
		return compare_u64(a->born_ns + 1, b->born_ns + 1);
	if (a->addr != b->addr)
		return compare_u64(a->addr, b->addr);
	return compare_u64(b->size, a->size) ?: compare_u64(a->id, b->id);
}

static int print_region(const struct region_list *list, const struct region *region)
{
	char born[TEXT_NUMBER_MAX] = "-", died[TEXT_NUMBER_MAX + 1] = "-";
	int width = text_time_width() + 1;
	struct location origin;

	if (list->json)
		return region_json(list->replay, region, NULL);

	if (region->born_ns != UNKNOWN)
		text_time(born, region->born_ns);
	if (region->died_seq != UNKNOWN) {
		died[0] = '<';
		text_time(died + region_died_in_gap(list->replay, region), region->died_ns);
	}
	printf("0x%016" PRIx64 " %9" PRIu32 "  %-7s  %-*s %-*s ", region->addr, region->size,
	       kind_name(region->kind), width, born, width, died);
	region_put_name(stdout, region);
	if (region->origin) {
		location_find(list->replay->map, region->origin,
			      region->born_seq == UNKNOWN ? ANY_POSITION : region->born_seq,
			      &origin);
		fputs(" for ", stdout);
		location_put(stdout, &origin);
	}
	putchar('\n');
	return stdout_check();
}

static int print_list(struct region_list *list)
{
	int width = text_time_width() + 1, err = 0;

	array_sort(list->regions, list->nr, by_birth);
	if (!list->json)
		printf("%s%-18s %9s  %-7s  %-*s %-*s NAME%s\n", color(COLOR_BOLD), "ADDRESS",
		       "SIZE", "KIND", width, "BORN", width, "DIED", color(COLOR_RESET));
	for (size_t i = 0; !err && i < list->nr; i++)
		if (!i || list->regions[i] != list->regions[i - 1])
			err = print_region(list, list->regions[i]);
	return err;
}

static int judge(const struct region_list *list, bool by_address)
{
	struct question question = QUESTION(ASKS_OWNERS | ASKS_RECORDS);
	struct replay *replay = list->replay;

	question.addr = list->addr;
	if (by_address && list->nr == 1 && list->regions[0]->kind == KTEXT_REGION_VMLINUX)
		question = owner_question(replay, &list->moment, list->regions[0], list->addr);
	else if (list->moment.seq != ANY_POSITION)
		question = owner_question(replay, &list->moment, NULL, list->addr);
	if (!doubt_report(replay, question).is_gap)
		return 0;
	return gaps_print(replay, 0, replay->end, list->json);
}

static int run(struct args *args)
{
	struct region_list list = { .moment = { .seq = ANY_POSITION, .is_end = true },
				    .addr = SPAN_ALL };
	struct addr_spec spec;
	struct when when;
	bool at = false;
	int ret, index = 0;
	const struct option_spec options[] = {
		{ 0, "at", "WHEN", "only those that were alive then", &at, .when = &when },
		{},
	};

	options_parse(args, options);
	if (args->nr_operands)
		address_operand(args, &index, &spec);
	if (index < args->nr_operands)
		usage_error(args, "give only one address");

	list.json = args->json;
	list.replay = open_history(args, STORE_TABLES | (at ? STORE_CHANGES : 0));
	ret = at ? moment_find_within(list.replay, &when, &list.moment) : 0;
	if (!ret && args->nr_operands)
		ret = collect_owners(&list, &spec);
	else if (!ret)
		ret = replay_each_region(list.replay, SPAN_ALL, list.moment.seq, collect, &list);
	if (!ret)
		ret = print_list(&list);
	if (!ret)
		ret = judge(&list, args->nr_operands);
	free(list.regions);
	return ret;
}

const struct command regions_command = {
	.name = "regions",
	.summary = "list executable memory and its lifetimes",
	.synopsis = "[-i FILE] [--at WHEN] [ADDR]",
	.description =
		"Lists regions in order of birth. With ADDR, lists every owner it has had.\n",
	.examples = "ktextctl regions --at end\n"
		    "ktextctl regions -i run.ktext 0xffffffffc0001040\n",
	.takes = TAKES_INPUT | TAKES_JSON | TAKES_OPERANDS | TAKES_TIME | TAKES_WIDE | TAKES_PAGER,
	.run = run,
};
