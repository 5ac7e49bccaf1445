// SPDX-License-Identifier: GPL-2.0
/* ktextctl query: lists the past operations that match, or runs SQL on a history. */
#include "base/alloc.h"
#include "commands/commands.h"
#include "commands/common.h"
#include "select/selection.h"
#include "sql/sql.h"

enum {
	OPTION_SQL = LIST_END
};

struct query {
	struct selection selection;
	struct listing listing;
	uint64_t limit; /* 0 for none */
	struct listed *ops;
	size_t nr_ops, room;
	/* The gaps that are still to be printed. */
	const struct gap *gaps;
	size_t nr_gaps;
	/* With -n, a gap before the first operation shown hides nothing. */
	uint64_t first_seq;
};

static int collect(const struct op *op, void *arg)
{
	struct query *query = arg;

	query->ops = xgrow(query->ops, &query->room, query->nr_ops + 1, sizeof(*query->ops));
	query->ops[query->nr_ops++] = (struct listed){ .id = op->id, .request = op->request };
	if (!query->listing.json)
		op_table_fit(&query->listing.table, op);
	if (query->nr_ops != query->limit)
		return 0;
	query->first_seq = op->first_seq;
	return 1;
}

static int find_ops(struct query *query)
{
	int ret = selection_ops(&query->selection, query->limit, collect, query);

	for (size_t i = 0; query->limit && i < query->nr_ops / 2; i++) {
		struct listed *mirror = &query->ops[query->nr_ops - 1 - i], op = *mirror;

		*mirror = query->ops[i];
		query->ops[i] = op;
	}
	listing_arrange(&query->listing, query->ops, query->nr_ops);
	return ret < 0 ? ret : 0;
}

static int print_gaps_before(struct query *query, uint64_t seq)
{
	int err = 0;

	for (; query->nr_gaps && query->gaps->first_seq < seq && !err; query->nr_gaps--) {
		const struct gap *gap = query->gaps++;
		/* A gap that ends right at the first operation shown has swallowed its start. */
		uint64_t end = gap_end(gap);

		if (end >= query->first_seq &&
		    gap_touches(gap, filter_question(query->selection.filter)))
			err = listing_gap(&query->listing, gap);
	}
	return err;
}

static int print_op(struct query *query, uint64_t id)
{
	const struct filter *only = query->listing.only;
	struct store *store = query->selection.store;
	struct op op;
	int ret = store_op(store, id, &op);

	if (ret <= 0)
		return ret;
	ret = print_gaps_before(query, op.first_seq);
	if (ret)
		return ret;
	return list_op(&query->listing, store, &op, only ? filter_addresses(only) : SPAN_ALL);
}

static int print_all(struct query *query)
{
	int err = find_ops(query);

	if (!err)
		err = store_gaps(query->selection.store, &query->gaps, &query->nr_gaps);
	query->listing.map = query->selection.map;
	query->listing.replay = query->selection.replay;
	for (size_t i = 0; i < query->nr_ops && !err; i++)
		err = print_op(query, query->ops[i].id);
	if (!err)
		err = print_gaps_before(query, UINT64_MAX);
	if (err)
		return err;
	if (!query->listing.json && !query->listing.table.started)
		msg_note("no operations%s", query->selection.filter->nr ? " match" : "");
	return query->listing.map ? addrmap_error(query->listing.map) : 0;
}

static int run_sql(const struct args *args, const char *sql)
{
	struct store *store = store_open(args->input, STORE_CHANGES | STORE_TABLES);
	int err;

	if (!store)
		return STATUS_TROUBLE;
	err = sql_run(store, sql, args->json);
	store_close(store);
	return err < 0 ? STATUS_TROUBLE : STATUS_OK;
}

static int run_query(struct args *args)
{
	struct query query = {};
	const char *sql = NULL;
	unsigned int needs = 0;
	int id, err;

	while ((id = option_next(args))) {
		if (id == 'n')
			query.limit = option_number(args, 1, UINT64_MAX);
		else if (id == OPTION_SQL && sql)
			usage_error(args, "--sql was given twice: run one statement at a time");
		else if (id == OPTION_SQL)
			sql = args->value;
		else
			take_listing_option(&query.listing, args);
	}
	query.listing.json = args->json;
	if (query.listing.stack)
		needs |= STORE_TABLES;
	if (query.listing.changes)
		needs |= STORE_ALL;
	if (sql && (needs || query.limit || args->filter->nr))
		usage_error(args,
			    "--sql goes only with -i and -j: use WHERE and LIMIT for the rest");
	if (sql)
		return run_sql(args, sql);

	err = selection_open(&query.selection, args->input, needs, args->filter);
	if (!err)
		err = print_all(&query);
	selection_close(&query.selection);
	free(query.ops);
	return err ? STATUS_TROUBLE : STATUS_OK;
}

static const struct option_spec options[] = {
	{ 'n', "count", "N", "only the last N operations" },
	CHANGES_OPTION,
	MATCHING_OPTION,
	STACK_OPTION,
	{ OPTION_SQL, "sql", "SELECT", "query the views ops, changes, regions and gaps" },
	{},
};

const struct command query_command = {
	.name = "query",
	.summary = "list past operations",
	.synopsis = "[-i FILE] [OPTION...] [FILTER...]\n"
		    "[-i FILE] [-j] --sql SELECT",
	.description =
		"Lists the operations that the module has kept since it was loaded, or those\n"
		"of a recording.\n",
	.examples = "ktextctl query --since -10m\n"
		    "ktextctl query -n 1 --changes --stack\n"
		    "ktextctl query -i run.ktext --symbol vfs_read --matching\n"
		    "ktextctl query --sql 'SELECT comm, sum(cross_calls) FROM ops GROUP BY 1'\n",
	.options = options,
	.takes = TAKES_INPUT | TAKES_JSON | TAKES_FILTERS,
	.run = run_query,
};
