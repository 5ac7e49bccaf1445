// SPDX-License-Identifier: GPL-2.0
/* "ktextctl sites": lists the static keys and static calls of a history or an ELF file. */
#include <inttypes.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "check/site_key.h"
#include "commands/commands.h"
#include "symbols/finder.h"

#define NAME_WIDTH 48

struct wanted {
	bool calls, keys, changed, all, list, json;
	const char *elf;
	struct texts files; /* to take defaults from */
	char **globs;
};

static bool is_named(const struct wanted *wanted, const struct site_key *key)
{
	if (!(key->call ? wanted->calls : wanted->keys))
		return false;
	for (char **glob = wanted->globs; *glob; glob++) {
		if (name_matches(*glob, key->name) || name_matches(*glob, key->symbol))
			return true;
	}
	return !wanted->globs[0];
}

static void json_answer(struct json *json, const char *name, enum answer answer)
{
	if (answer == ANSWER_UNKNOWN)
		json_null(json, name);
	else
		json_bool(json, name, answer == ANSWER_YES);
}

static void key_json(const struct site_table *table, const struct site_key *key)
{
	struct json json;

	json_begin(&json, key->call ? "static_call" : "static_key");
	json_string(&json, "name", key->name);
	if (key->call)
		json_string(&json, "target", key->target);
	else
		json_answer(&json, "enabled", key->enabled);
	json_uint(&json, "sites", key->nr_patched);
	json_uint(&json, "init_sites", key->nr_init);
	if (!key->call) {
		json_answer(&json, "default", key->enabled_by_default);
		json_bool(&json, "dynamic_debug", key->dynamic_debug);
	}
	json_answer(&json, "changed", key->changed);
	json_string(&json, "tracepoint", key->tracepoint);
	json_addr(&json, "addr", site_table_addr(table, key->addr));
	json_string(&json, "symbol", key->symbol);
	json_string(&json, "module", key->module);
	if (key->call)
		json_string(&json, "default_target", key->default_target);
	if (key->call)
		json_bool(&json, "dangling", key->dangles);
	else
		json_uint(&json, "count", key->count);
	json_end(&json);
}

static const char *state_text(const struct site_key *key)
{
	if (key->foreign)
		return "(defined elsewhere)";
	if (key->hidden)
		return "(hidden by a gap)";
	if (key->call)
		return key->target;
	return key->enabled == ANSWER_YES ? "on" : "off";
}

static void key_print(const struct site_key *key)
{
	char *name = xasprintf("%s%s%s%s%s", key->name,
			       key->call	  ? "" :
			       key->tracepoint	  ? " (tracepoint)" :
			       key->dynamic_debug ? " (dynamic debug)" :
						    "",
			       key->module ? " [" : "", key->module ?: "", key->module ? "]" : "");

	printf("%-4s  %5zu  ", key->call ? "call" : "key", key->nr_patched);
	text_pad(stdout, name, NAME_WIDTH);
	printf("  %s", key->changed == ANSWER_YES ? color(COLOR_YELLOW) : "");
	text_put(stdout, state_text(key));
	if (key->count > 1 && key->count != UNKNOWN)
		printf(", count %" PRIu64, key->count);
	if (key->dangles)
		text_printf(stdout, ", dangling: %s has been freed",
			    key->was.module ?: "that code");
	if (key->changed == ANSWER_YES) {
		text_printf(stdout, " (changed%s%s)", key->default_target ? " from " : "",
			    key->default_target ?: "");
		color_set(COLOR_RESET);
	}
	putchar('\n');
	free(name);
}

static const char *const role_names[] = {
	[SITE_BRANCH] = "branch",
	[SITE_CALL] = "call",
	[SITE_TAIL_CALL] = "tail_call",
	[SITE_TRAMPOLINE] = "trampoline",
};

static void site_print(struct site_table *table, const struct site_key *key,
		       const struct site *site, bool as_json)
{
	bool trampoline = site->type == KTEXT_ENTRY_TRAMPOLINE;
	uint64_t addr = site_table_addr(table, site->addr);
	const char *module = site->object->module;
	bool init = site->flags & KTEXT_SITE_INIT;
	struct location location = { .addr = site->addr };
	char buf[LOCATION_TEXT_MAX];
	struct json json;

	if (trampoline && key->foreign)
		return;
	/* The kernel has freed its init text, and other code may stand there now. */
	if (!init || !table->store || !module)
		site_table_location(table, site->addr, site->object, trampoline ? "__SCT__" : "",
				    &location);

	if (!as_json) {
		printf("%13s0x%016" PRIx64 "  %-10s  ", "", addr,
		       role_names[site_role(site->type, site->flags)]);
		text_printf(stdout, "%s%s%s%s%s\n", location_text(&location, buf) ?: "?",
			    module ? " [" : "", module ?: "", module ? "]" : "",
			    init ? " (init)" : "");
		return;
	}
	json_begin(&json, "site");
	json_string(&json, "name", key->name);
	json_string(&json, "role", role_names[site_role(site->type, site->flags)]);
	json_addr(&json, "addr", addr);
	json_string(&json, "section", site_table_section(table, site->addr));
	json_string(&json, "symbol", location_text(&location, buf));
	json_string(&json, "module", module);
	json_bool(&json, "init", init);
	json_end(&json);
}

static int compare_names(const void *a, const void *b)
{
	const struct site_key *x = a, *y = b;

	if (x->call != y->call)
		return y->call - x->call;
	return strverscmp(x->name, y->name) ?: compare_u64(x->addr, y->addr);
}

/* Most keys that differ from their defaults were set as the kernel booted. */
static bool is_folded(const struct wanted *wanted, const struct site_key *key)
{
	return wanted->changed && !wanted->all && !wanted->json && !wanted->globs[0] &&
	       !key->call && !key->op && (key->count <= 1 || key->count == UNKNOWN);
}

static int print_keys(const struct wanted *wanted, struct site_table *table, struct site_key *keys,
		      size_t nr)
{
	size_t named = 0, shown = 0, hidden = 0, undecided = 0, folded = 0;

	qsort(keys, nr, sizeof(*keys), compare_names);
	for (const struct site_key *key = keys; key < keys + nr && !stdout_check(); key++) {
		if (!is_named(wanted, key))
			continue;
		named++;
		hidden += key->hidden;
		undecided += wanted->changed && !key->hidden && key->changed == ANSWER_UNKNOWN;
		if (wanted->changed && key->changed != ANSWER_YES && !key->dangles)
			continue;
		if (is_folded(wanted, key)) {
			folded++;
			continue;
		}

		if (!shown++ && !wanted->json)
			printf("%sTYPE  SITES  %-*s  STATE%s\n", color(COLOR_BOLD), NAME_WIDTH,
			       "NAME", color(COLOR_RESET));
		if (wanted->json)
			key_json(table, key);
		else
			key_print(key);
		for (size_t i = 0; wanted->list && i < key->nr; i++)
			site_print(table, key, &key->sites[i], wanted->json);
	}

	if (table->map->error)
		return STATUS_TROUBLE;
	if (!named && wanted->globs[0])
		msg_note("no static %s has such a name", !wanted->keys	? "call" :
							 !wanted->calls ? "key" :
									  "key or call");
	if (folded)
		msg_note(
			"folded %zu key%s set before this history, mostly at boot: --all shows them",
			folded, text_plural(folded));
	if (hidden)
		msg_warn("a gap near the end of the recording hides the state of %zu of them",
			 hidden);
	if (undecided)
		msg_warn(
			"cannot tell whether %zu of them have changed, as no file gives their defaults",
			undecided);
	return hidden || undecided || table->nr_missing ? STATUS_GAP : STATUS_OK;
}

/* "verify -k" can show such a site, but a listing would only mislead. */
static int check_sound(const struct site_table *table, const char *path)
{
	for (const struct site *site = table->sites; site < table->sites + table->nr_sites; site++)
		if (!site->len && site->type != KTEXT_ENTRY_TRAMPOLINE)
			return msg_fail(
				-1,
				"%s is damaged: its %s table has a site outside the code (see 'ktextctl verify -k')",
				path, site->type == KTEXT_ENTRY_JUMP ? "jump" : "static-call");
	return 0;
}

static int read_defaults(const struct wanted *wanted, struct site_table *table,
			 struct site_key *keys, size_t nr)
{
	char *absent = NULL;
	struct disk *disk;
	int err = 0;

	if (!table->store || !(wanted->files.nr || (wanted->calls && wanted->changed)))
		return 0;
	disk = disk_open(table->replay, wanted->files.items, wanted->files.nr, &absent);
	if (disk)
		err = site_keys_read_defaults(table, keys, nr, disk);
	else if (absent)
		msg_note("the calls' defaults are not known: %s", absent);
	else
		err = -1;
	free(absent);
	disk_close(disk);
	return err;
}

static int list_table(const struct wanted *wanted, struct site_table *table)
{
	struct site_key *keys = NULL;
	size_t nr = 0;
	int status;

	if (table && !(wanted->elf && check_sound(table, wanted->elf)))
		keys = site_keys_new(table, &nr);
	status = keys && !read_defaults(wanted, table, keys, nr) ?
			 print_keys(wanted, table, keys, nr) :
			 STATUS_TROUBLE;
	if (!status && table->store)
		doubt_report(table->replay, QUESTION(ASKS_MAPPINGS));
	else
		doubt_heed(NO_DOUBT);
	site_keys_free(keys, nr);
	site_table_free(table);
	return status;
}

static int sites_run(struct args *args)
{
	struct wanted wanted = {};
	unsigned int needs;
	const struct option_spec options[] = {
		{ 0, "calls", NULL, "only static calls", &wanted.calls },
		{ 0, "keys", NULL, "only static keys", &wanted.keys },
		{ 0, "changed", NULL, "only those that differ from their default",
		  &wanted.changed },
		ALL_OPTION(&wanted.all),
		{ 'l', "list", NULL, "also list each site", &wanted.list },
		{ 'k', "kernel", "FILE", "read a vmlinux or a .ko; with -i, take defaults from it",
		  .texts = &args->files },
		{},
	};

	options_parse(args, options);
	wanted.files = args->files;
	if (wanted.files.nr > 1 && !args->input)
		usage_error(args, "--kernel was given twice: list one file at a time");
	wanted.elf = wanted.files.nr && !args->input ? *wanted.files.items : NULL;
	if (wanted.elf && wanted.changed)
		usage_error(
			args,
			"nothing in a file has changed: drop -k to ask the running kernel, or add -i to take a recording's defaults from the file");
	if (!wanted.calls && !wanted.keys)
		wanted.calls = wanted.keys = true;
	wanted.json = args->json;
	wanted.globs = args->operands;

	if (wanted.elf)
		return list_table(&wanted, site_table_from_elf(finder_open_one(wanted.elf)));
	needs = wanted.changed || wanted.files.nr ? STORE_ALL | STORE_ATTACHMENTS : STORE_TABLES;
	return list_table(&wanted, site_table_from_replay(open_history(args, needs), false));
}

const struct command sites_command = {
	.name = "sites",
	.summary = "list static keys and static calls, with their states",
	.synopsis = "[--calls|--keys] [--changed [--all]] [-l] [-i FILE] [-k FILE] [GLOB...]\n",
	.description = "Lists static calls with their targets and static keys with their states:\n"
		       "now, at the end of a recording, or as a file was built.\n",
	.examples = "ktextctl sites --changed\n"
		    "ktextctl sites --calls '*resched'\n"
		    "ktextctl sites -l sched_schedstats\n"
		    "ktextctl sites -k kvm.ko.xz\n",
	.takes = TAKES_INPUT | TAKES_JSON | TAKES_OPERANDS | TAKES_WIDE | TAKES_PAGER,
	.run = sites_run,
};
