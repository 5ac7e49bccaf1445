// SPDX-License-Identifier: GPL-2.0
/*
 * Gathers what the three checks of "verify" find, and the operations of unknown cause. One write may
 * show in all of those, so an address is reported only by the first, which knows the most.
 */
#include <errno.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"
#include "check/disk_check.h"
#include "check/foreign.h"
#include "check/replay_check.h"
#include "check/site_check.h"
#include "replay/attached.h"
#include "replay/doubt.h"

struct gathering {
	struct replay *replay;
	struct findings *findings;
	uint64_t since_ns;
	struct span_set reported; /* addresses */
	const struct op *op;
	size_t nr_without_files;

	struct replay_check replay_check;
	struct site_check sites;
	struct disk_check disk;
};

/* Returns false if some of those bytes have been reported already. */
static bool is_news(struct gathering *g, uint64_t addr, size_t len)
{
	struct span bytes = { addr, addr + MAX(len, 1) - 1 };
	bool news = true;

	for (size_t i = 0; news && i < g->reported.nr; i++)
		news = !span_meets(g->reported.items[i], bytes);
	span_set_add(&g->reported, bytes);
	return news;
}

static void add_inline(struct gathering *g, const struct attachment *hook)
{
	char *code = code_name(hook->handler, hook->module);

	is_news(g, *hook->addrs, 1);
	findings_add(g->findings,
		     (struct finding){ FINDING_FOREIGN, true, hook->target, hook->handler,
				       hook->module, hook->op, hook->since_ns, hook->task },
		     "%s jumps to %s, written", hook->target ?: "unnamed code", code);
	free(code);
}

/* @found has its operation, its time and its task already. */
static void add_at(struct gathering *g, struct finding found, uint64_t addr, uint64_t seq,
		   const char *what)
{
	char text[LOCATION_TEXT_MAX], *code;
	struct location location;

	location_find(g->replay->map, addr, seq, &location);
	if (location.region && location.region->died_ns < g->since_ns)
		return;
	found.kind = FINDING_FOREIGN;
	found.problem = true;
	found.subject = location_text(&location, text);
	found.symbol = location.symbol;
	found.module = location.module;
	code = code_name(found.subject, found.module);
	findings_add(g->findings, found, "%s %s", code, what);
	free(code);
}

static int add_batch(const struct batch *batch, void *arg)
{
	struct gathering *g = arg;
	struct task task = op_requester(g->op);

	for (const struct change *c = batch->changes; c < batch->changes + batch->nr; c++)
		if (is_news(g, c->addr, c->len))
			add_at(g, (struct finding){ .op = g->op->id, batch->time_ns, task },
			       c->addr, batch->seq,
			       "was written through no mechanism of the kernel's,");
	return 0;
}

static int add_op(const struct op *op, void *arg)
{
	struct store_filter own = STORE_FILTER_ALL;
	struct gathering *g = arg;

	if (op->cause != KTEXT_CAUSE_UNKNOWN)
		return 0;
	g->op = op;
	own.op = (struct span){ op->id, op->id };
	own.seq.first = op->first_seq;
	return store_batches(g->replay->store, &own, add_batch, g);
}

static void add_difference(struct gathering *g, const struct difference *d, uint64_t seq,
			   const char *what)
{
	uint64_t addr = d->before->addr + d->first;

	if (is_news(g, addr, d->last - d->first + 1))
		add_at(g, (struct finding){ .op = UNKNOWN, UNKNOWN }, addr, seq, what);
}

static int add_discrepancy(struct replay_check *check, const struct discrepancy *discrepancy)
{
	struct gathering *g = container_of(check, struct gathering, replay_check);

	if (discrepancy->certain)
		add_difference(
			g, discrepancy->difference, discrepancy->seq,
			"has changed with no write that ktext saw, as through a stray pointer");
	return 0;
}

static int add_mismatch(struct site_check *check, const struct mismatch *m)
{
	struct gathering *g = container_of(check, struct gathering, sites);
	char *what = xasprintf("is not as the table of %s has it", m->subject ?: "its key");

	if (is_news(g, m->addr, m->expected_len))
		add_at(g, (struct finding){ .op = UNKNOWN, UNKNOWN }, m->addr, g->replay->end,
		       what);
	free(what);
	return 0;
}

static int add_unexplained(struct disk_check *check, const struct difference *difference)
{
	struct gathering *g = container_of(check, struct gathering, disk);

	if (check->certain)
		add_difference(g, difference, check->seq, "differs from its file");
	else
		add_doubt(
			&g->findings->doubt,
			"some code differs from its file, in a series that ktext has not been run on");
	return 0;
}

/* The replay has all bytes of a module that came during the history. */
static int note_account(struct disk_check *check, const struct account *account)
{
	struct gathering *g = container_of(check, struct gathering, disk);

	g->nr_without_files += account->why_not && account->region->born_seq == UNKNOWN;
	if (account->unsure)
		add_doubt(&g->findings->doubt, account->object.why_unsure);
	return 0;
}

static int compare_all(struct gathering *g, struct disk *disk)
{
	struct site_table *table;
	int err = replay_check_run(&g->replay_check);

	replay_check_free(&g->replay_check);
	table = !err && store_feed(g->replay->store) ? site_table_from_replay(g->replay, false) :
						       NULL;
	if (table)
		err = site_check_table(&g->sites, table);
	site_table_free(table);
	return err || !disk ? err : disk_check_run(&g->disk, disk);
}

static int add_recorded(struct gathering *g)
{
	const struct attachment_set *set = replay_attachments(g->replay, true);
	struct store_filter since = STORE_FILTER_ALL;

	if (!set)
		return -EBADMSG;
	for (size_t i = 0; i < set->nr; i++)
		if (set->items[i]->kind == ATTACHMENT_INLINE && set->items[i]->until_ns == UNKNOWN)
			add_inline(g, set->items[i]);
	since.time.first = g->since_ns;
	return store_ops(g->replay->store, &since, add_op, g);
}

int find_foreign(struct replay *replay, struct findings *findings, uint64_t since_ns,
		 const char *const *paths, size_t nr_paths)
{
	struct gathering g = { replay,
			       findings,
			       since_ns,
			       .replay_check = { replay, add_discrepancy },
			       .sites = { add_mismatch },
			       .disk = { replay, note_account, add_unexplained } };
	char *absent = NULL;
	struct disk *disk = disk_open(replay, paths, nr_paths, &absent);
	/* With its files, the text of a running kernel has just been read. */
	int err = disk ? 0 : absent ? replay_fetch(replay, 0, UINT64_MAX) : -EINVAL;

	if (!err)
		err = add_recorded(&g);
	if (!err)
		err = compare_all(&g, disk);
	if (!disk)
		findings_add_unseen(
			findings,
			xstrdup("older damage to the code, for which give -k the kernel's files"));
	else if (g.nr_without_files)
		findings_add_unseen(
			findings,
			xasprintf("older damage to %zu module%s whose files were not found",
				  g.nr_without_files, text_plural(g.nr_without_files)));
	disk_close(disk);
	free(absent);
	free(g.reported.items);
	return err;
}
