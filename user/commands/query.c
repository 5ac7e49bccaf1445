// SPDX-License-Identifier: GPL-2.0
/* ktextctl query: lists the past operations that match, or runs SQL on a history. */
#include "base/features.h"
#include "base/private.h"
#include "commands/commands.h"
#include "select/selection.h"
#include "sql/sql.h"

struct query {
	struct selection selection;
	struct listing listing;
	uint64_t limit; /* 0 for none */
	struct listed *ops;
	size_t nr_ops;
	size_t next_gap; /* the first that is still to be printed */
	/* With -n, a gap before the first operation shown hides nothing. */
	uint64_t first_seq;
	struct span seq; /* of all records of the operations */
};

static int collect(const struct op *op, void *arg)
{
	struct query *query = arg;

	if (listing_folds(&query->listing, op))
		return 0;
	*array_push(query->ops, query->nr_ops) = (struct listed){ .id = op->id,
								  .request = op->request };
	span_add(&query->seq, op->first_seq, op->ended ? op->last_seq : UINT64_MAX);
	if (!query->listing.json)
		listing_fit(&query->listing, op);
	if (query->nr_ops != query->limit)
		return 0;
	query->first_seq = op->first_seq;
	return 1;
}

static int find_ops(struct query *query)
{
	int ret = selection_ops(&query->selection, query->limit, collect, query);

	/* With -n they were found from the end. */
	array_sort(query->ops, query->nr_ops, compare_u64_at);
	listing_arrange(&query->listing, query->ops, query->nr_ops);
	if (ret < 0 || !query->selection.replay ||
	    !(query->listing.changes || query->listing.matching || query->listing.stack))
		return MIN(ret, 0);
	return replay_want(query->selection.replay,
			   (struct window){ SPAN_ALL, SPAN_EMPTY, query->seq });
}

static int print_gaps_before(struct query *query, uint64_t seq)
{
	size_t nr;
	const struct gap *gaps = store_gaps(query->selection.store, &nr);
	int err = 0;

	while (!err && query->next_gap < nr && gaps[query->next_gap].first_seq < seq) {
		const struct gap *gap = &gaps[query->next_gap++];

		/* A gap that ends right at the first operation shown has swallowed its start. */
		if (gap_end(gap) >= query->first_seq && selection_shows(&query->selection, gap))
			err = listing_gap(&query->listing, gap);
	}
	return err;
}

static int print_op(struct query *query, uint64_t id)
{
	struct op op;
	int ret = store_op(query->selection.store, id, &op);

	if (ret <= 0)
		return ret;
	ret = print_gaps_before(query, op.first_seq);
	return ret ? ret : listing_op(&query->listing, &op);
}

static int print_all(struct query *query)
{
	int err = find_ops(query);

	for (size_t i = 0; i < query->nr_ops && !err; i++)
		err = print_op(query, query->ops[i].id);
	if (!err)
		err = print_gaps_before(query, UINT64_MAX);
	if (err)
		return err;
	listing_tell_folded(&query->listing);
	if (!query->listing.json && !query->listing.started && !query->listing.nr_folded)
		msg_note("no operations%s", query->selection.filter->nr ? " match" : "");
	selection_explain(&query->selection);
	hint_subjects(&query->selection);
	if (!query->nr_ops)
		hint_cpus(&query->selection);
	return query->selection.map ? query->selection.map->error : 0;
}

static int run_query(struct args *args)
{
	struct query query = { .listing.selection = &query.selection, .seq = SPAN_EMPTY };
	const char *sql = NULL;
	unsigned int needs = 0;
	int err;
	const struct option_spec options[] = {
		{ 'n', "count", "N", "only the last N operations", .number = &query.limit, 1 },
		CHANGES_OPTION(&query.listing.changes),
		MATCHING_OPTION(&query.listing.matching),
		STACK_OPTION(&query.listing.stack),
		ALL_OPTION(&query.listing.all),
		{ 0, "sql", "SELECT", "query ops, changes, regions, attachments and gaps",
		  &args->wide, .text = &sql, .once = "run one statement at a time" },
		{},
	};

	options_parse(args, options);
	query.listing.json = args->json;
	if (query.listing.stack)
		needs |= STORE_TABLES;
	if (query.listing.changes || query.listing.matching)
		needs |= STORE_ALL;
	if (sql && (needs || query.limit || args->filter.nr))
		usage_error(args,
			    "--sql goes only with -i and -j: use WHERE and LIMIT for the rest");
	if (sql && IS_STATIC)
		return msg_fail(STATUS_TROUBLE, LACKS("sql"));
	/* A statement can spell an address in any way. */
	if (sql && private_stdout())
		return STATUS_TROUBLE;
	if (sql)
		return sql_run(open_history(args, STORE_CHANGES | STORE_TABLES | STORE_ATTACHMENTS),
			       sql, args->json);

	err = selection_open(&query.selection, args->input, needs, &args->filter);
	if (!err)
		err = print_all(&query);
	selection_close(&query.selection);
	free(query.ops);
	return err ? STATUS_TROUBLE : STATUS_OK;
}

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
	.takes = TAKES_INPUT | TAKES_JSON | TAKES_FILTERS | TAKES_TIME | TAKES_WIDE | TAKES_PAGER,
	.shows_gaps = true,
	.run = run_query,
};
