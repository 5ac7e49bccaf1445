// SPDX-License-Identifier: GPL-2.0
/* ktextctl verify: compares the text with its site tables, its replay or its files. */
#include <errno.h>
#include <inttypes.h>

#include "base/text.h"
#include "check/dangling.h"
#include "check/disk_check.h"
#include "check/replay_check.h"
#include "check/site_check.h"
#include "commands/commands.h"
#include "print/code.h"
#include "print/finding.h"
#include "symbols/finder.h"

struct verify {
	struct site_check sites;
	struct replay_check replay_check;
	struct disk_check disk;
	bool json, all;
	/* With --disk, text has a table for vmlinux, and these sums for all modules together. */
	struct tally exact[NR_PATCHERS], legal[NR_PATCHERS];
	uint64_t nr_modules, module_bytes, generated_bytes;
	bool has_generated;
};

static int mismatch_json(const struct mismatch *m)
{
	struct json json;

	json_begin(&json, m->certain ? "mismatch" : "unknown_change");
	json_addr(&json, "addr", m->addr);
	json_string(&json, "symbol", m->symbol);
	json_string(&json, "module", m->module);
	json_hex(&json, "expected", m->expected, m->expected_len);
	json_hex(&json, "found", m->found, m->found_len);
	json_string(&json, "expected_insn", m->expected_insn);
	json_string(&json, "found_insn", m->found_insn);
	json_string(&json, "cause", m->cause);
	json_string(&json, "subject", m->subject);
	json_string(&json, "seen_in", m->seen_in);
	json_uint(&json, "time_ns", m->time_ns);
	json_uint(&json, "op", m->op);
	return json_end(&json);
}

static void put_side(const char *label, const uint8_t *bytes, size_t len, const char *insn)
{
	printf("  %-9s ", label);
	text_hex(stdout, bytes, len);
	text_printf(stdout, "  %s\n", insn ?: "");
}

static int mismatch_print(const struct mismatch *m, bool json)
{
	char time[TEXT_NUMBER_MAX];

	if (json)
		return mismatch_json(m);
	printf("%s%s%s 0x%016" PRIx64 " ", color(m->certain ? COLOR_RED : COLOR_YELLOW),
	       m->certain ? "mismatch" : "unknown change", color(COLOR_RESET), m->addr);
	text_put(stdout, m->symbol);
	if (m->module)
		text_printf(stdout, " [%s]", m->module);
	if (m->cause)
		text_printf(stdout, ", a site of %s %s\n", m->cause, m->subject ?: "?");
	else if (!strcmp(m->seen_in, "disk") && m->op != UNKNOWN)
		printf(", which op %" PRIu64 " wrote through no mechanism\n", m->op);
	else if (!strcmp(m->seen_in, "disk"))
		puts(", which nothing explains");
	else if (m->op != UNKNOWN)
		printf(", in the old bytes of op %" PRIu64 "\n", m->op);
	else
		printf(", in the %s image after %s\n", m->seen_in, text_time(time, m->time_ns));
	put_side("expected", m->expected, m->expected_len, m->expected_insn);
	put_side("found", m->found, m->found_len, m->found_insn);
	return stdout_check();
}

static int print_site(struct site_check *check, const struct mismatch *m)
{
	return mismatch_print(m, container_of(check, struct verify, sites)->json);
}

static int print_difference(struct replay *replay, const struct discrepancy *discrepancy, bool json)
{
	const struct difference *d = discrepancy->difference;
	char symbol[LOCATION_TEXT_MAX], expected[INSN_TEXT_SIZE], found[INSN_TEXT_SIZE];
	struct addrmap *map = replay->map;
	struct location location;
	struct mismatch m;

	location_find(map, d->before->addr + d->first, discrepancy->seq, &location);
	code_format(expected, map, discrepancy->seq, d->before, d->start, d->end);
	code_format(found, map, discrepancy->seq, d->after, d->start, d->end);
	m = (struct mismatch){
		.certain = discrepancy->certain,
		.seen_in = discrepancy->seen_in,
		.op = discrepancy->op,
		.addr = location.addr,
		.symbol = location_text(&location, symbol),
		.module = location.module,
		.expected = d->before->bytes + d->first,
		.expected_len = d->last - d->first + 1,
		.found = d->after->bytes + d->first,
		.found_len = d->last - d->first + 1,
		.expected_insn = expected,
		.found_insn = found,
	};
	if (store_time_at(replay->store, discrepancy->seq, &m.time_ns))
		return -EBADMSG;
	return mismatch_print(&m, json);
}

static int print_discrepancy(struct replay_check *check, const struct discrepancy *discrepancy)
{
	return print_difference(check->replay, discrepancy,
				container_of(check, struct verify, replay_check)->json);
}

static int print_unexplained(struct disk_check *check, const struct difference *difference)
{
	struct discrepancy discrepancy = { difference, check->certain, "disk", check->seq,
					   UNKNOWN };
	struct byte_history byte = { difference->before->addr + difference->first };
	struct store *store = check->replay->store;
	struct op op;

	if (check->seq &&
	    replay_byte_histories(check->replay, (struct span){ 0, check->seq - 1 }, &byte, 1))
		return -EBADMSG;
	if (byte.op && byte.last == difference->after->bytes[difference->first] &&
	    store_op(store, byte.op, &op) > 0 && op.cause == KTEXT_CAUSE_UNKNOWN)
		discrepancy.op = op.id;
	return print_difference(check->replay, &discrepancy,
				container_of(check, struct verify, disk)->json);
}

static void tally_json(const char *object, enum patcher by, struct tally tally, bool exact)
{
	struct json json;

	if (!tally.bytes && (exact || !tally.sites))
		return;
	json_begin(&json, "explained");
	json_string(&json, "object", object);
	json_string(&json, "by", patcher_name(by));
	json_uint(&json, "bytes", tally.bytes);
	json_uint(&json, "sites", tally.sites);
	json_bool(&json, "exact", exact);
	json_end(&json);
}

static void print_tallies(const struct tally *exact, const struct tally *legal)
{
	printf("  %s%9s %7s  %s%s\n", color(COLOR_BOLD), "BYTES", "SITES", "EXPLAINED BY",
	       color(COLOR_RESET));
	for (enum patcher by = BY_NOTHING + 1; by < NR_PATCHERS; by++) {
		if (exact[by].bytes)
			printf("  %9" PRIu64 " %7" PRIu64 "  %s\n", exact[by].bytes,
			       exact[by].sites, patcher_name(by));
		if (legal[by].sites)
			printf("  %9" PRIu64 " %7" PRIu64 "  %s (a legal form)\n", legal[by].bytes,
			       legal[by].sites, patcher_name(by));
	}
}

static void print_unchecked(const struct verify *verify, const char *object, uint64_t bytes,
			    const char *why)
{
	struct json json;

	if (!verify->json) {
		color_set(COLOR_YELLOW);
		text_printf(stdout, "not checked: %" PRIu64 " byte%s of %s, as %s", bytes,
			    text_plural(bytes), object, why);
		printf("%s\n", color(COLOR_RESET));
		return;
	}
	json_begin(&json, "unchecked");
	json_string(&json, "object", object);
	json_uint(&json, "bytes", bytes);
	json_string(&json, "reason", why);
	json_end(&json);
}

static int print_account(struct disk_check *check, const struct account *account)
{
	struct verify *verify = container_of(check, struct verify, disk);
	const char *object = account->module ?: "vmlinux";

	if (account->why_not) {
		print_unchecked(verify, object, account->region->map_size, account->why_not);
		return stdout_check();
	}
	for (enum patcher by = BY_NOTHING + 1; by < NR_PATCHERS; by++) {
		if (verify->json) {
			tally_json(object, by, account->exact[by], true);
			tally_json(object, by, account->legal[by], false);
		} else if (account->module) {
			verify->exact[by].bytes += account->exact[by].bytes;
			verify->exact[by].sites += account->exact[by].sites;
			verify->legal[by].bytes += account->legal[by].bytes;
			verify->legal[by].sites += account->legal[by].sites;
		}
	}
	if (!verify->json && verify->all && account->module) {
		verify->nr_modules++;
		verify->module_bytes += account->region->map_size;
	} else if (!verify->json && verify->all) {
		text_printf(stdout, "vmlinux, %" PRIu32 " bytes, against %s\n",
			    account->region->map_size, account->path);
		print_tallies(account->exact, account->legal);
	}
	if (account->unsure)
		print_unchecked(verify, object, account->unsure, account->object.why_unsure);
	return stdout_check();
}

/* Prints the table of the modules, unless that has been done. */
static int print_modules(struct verify *verify)
{
	if (verify->nr_modules) {
		printf("%" PRIu64 " module%s, %" PRIu64 " bytes\n", verify->nr_modules,
		       text_plural(verify->nr_modules), verify->module_bytes);
		print_tallies(verify->exact, verify->legal);
	}
	verify->nr_modules = 0;
	return stdout_check();
}

static int print_generated(struct disk_check *check, const struct generated *generated)
{
	struct verify *verify = container_of(check, struct verify, disk);
	struct json json;

	if (verify->json) {
		json_begin(&json, "generated");
		json_string(&json, "kind", kind_name(generated->kind));
		json_string(&json, "owner", generated->owner);
		json_uint(&json, "regions", generated->regions);
		json_uint(&json, "bytes", generated->bytes);
		return json_end(&json);
	}
	verify->generated_bytes += generated->bytes;
	if (!verify->all)
		return 0;
	print_modules(verify);
	if (!verify->has_generated)
		printf("code that is in no file, and was not checked\n  %s%9s %7s  %-7s %s%s\n",
		       color(COLOR_BOLD), "BYTES", "REGIONS", "KIND", "OWNER", color(COLOR_RESET));
	verify->has_generated = true;
	text_printf(stdout, "  %9" PRIu64 " %7" PRIu64 "  %-7s %s\n", generated->bytes,
		    generated->regions, kind_name(generated->kind), generated->owner);
	return stdout_check();
}

struct outcome {
	const char *mode;
	uint64_t sites, changes, bytes;
	uint64_t mismatches, unknown_changes, unchecked;
	uint64_t legal_bytes;
	uint64_t dangling; /* these are among the mismatches */
	struct doubt doubt;
};

static int check_dangling(const struct verify *verify, struct replay *replay,
			  struct outcome *totals)
{
	struct findings findings = {};
	int err = find_dangling(replay, &findings);

	for (size_t i = 0; !err && i < findings.nr; i++) {
		totals->dangling++;
		totals->mismatches++;
		err = finding_print(&findings.items[i], verify->json);
	}
	findings_free(&findings);
	return err;
}

static int conclude(const struct outcome *t, bool as_json)
{
	bool on_disk = !strcmp(t->mode, "disk");
	bool idle = t->sites != UNKNOWN ? !t->sites : !t->changes && !t->bytes;
	bool doubt = idle || t->unknown_changes || t->unchecked || t->doubt.reason;
	uint64_t gaps = t->doubt.coverage.nr_gaps;
	const char *result = t->mismatches ? "mismatch" : doubt ? "cannot tell" : "clean";
	int status = t->mismatches ? STATUS_CHECK_FAILED : doubt ? STATUS_GAP : STATUS_OK;
	struct json json;

	if (idle && !t->mismatches && !on_disk)
		msg_warn("there was nothing to compare%s",
			 t->sites != UNKNOWN ? "" :
					       ": --live compares a recording with the kernel");
	if (as_json) {
		json_begin(&json, "verify");
		json_string(&json, "mode", t->mode);
		json_string(&json, "result", status == STATUS_GAP ? "unknown" : result);
		json_uint(&json, "sites", t->sites);
		json_uint(&json, "changes", t->changes);
		json_uint(&json, "bytes", t->bytes);
		json_uint(&json, "mismatches", t->mismatches);
		json_uint(&json, "unknown_changes", t->unknown_changes);
		json_uint(&json, "unchecked", t->unchecked);
		json_uint(&json, "gaps", gaps);
		json_uint(&json, "legal_bytes", on_disk ? t->legal_bytes : UNKNOWN);
		json_uint(&json, "dangling", t->dangling);
		return json_end(&json) ? STATUS_TROUBLE : status;
	}

	if (t->mismatches)
		printf("%" PRIu64 " mismatch%s: ", t->mismatches, t->mismatches == 1 ? "" : "es");
	else
		printf("%s: ", result);
	if (on_disk)
		printf("compared %" PRIu64 " byte%s with their files, of which %" PRIu64
		       " are only in a legal form",
		       t->bytes, text_plural(t->bytes), t->legal_bytes);
	else if (t->sites != UNKNOWN)
		printf("compared %" PRIu64
		       " site%s with their tables; other bytes were not checked%s",
		       t->sites, text_plural(t->sites),
		       strcmp(t->mode, "elf") ?
			       "" :
			       "\nonly the file was looked at: --disk compares the running kernel with it");
	else
		printf("compared %" PRIu64 " change%s and %" PRIu64
		       " byte%s of images with the replay",
		       t->changes, text_plural(t->changes), t->bytes, text_plural(t->bytes));
	if (gaps)
		printf("; %" PRIu64 " gap%s, %" PRIu64 " unknown change%s", gaps, text_plural(gaps),
		       t->unknown_changes, text_plural(t->unknown_changes));
	if (t->unchecked)
		printf("; %" PRIu64 " %s%s could not be checked", t->unchecked,
		       on_disk		   ? "byte" :
		       t->sites != UNKNOWN ? "site" :
					     "live byte",
		       text_plural(t->unchecked));
	puts(t->doubt.coverage.blind ? "; ftrace has shut down, so the module sees nothing" : "");
	return stdout_check() ? STATUS_TROUBLE : status;
}

/* @replay is NULL for the file @elf. */
static int check_sites(struct verify *verify, struct replay *replay, const char *elf)
{
	struct site_check *check = &verify->sites;
	struct outcome totals = { elf ? "elf" : "sites", .changes = UNKNOWN, .bytes = UNKNOWN };
	struct site_table *table = elf ? site_table_from_elf(finder_open_one(elf)) :
					 site_table_from_replay(replay, false);
	int err = table ? site_check_table(check, table) : -1;

	/* A mapping that the module does not know of has sites that it cannot list. */
	if (!err && replay)
		totals.doubt = doubt_report(replay, QUESTION(ASKS_MAPPINGS));
	else
		doubt_heed(NO_DOUBT);
	site_table_free(table);
	totals.sites = check->sites;
	totals.mismatches = check->mismatches;
	totals.unchecked = check->undecided;
	if (!err && replay)
		err = check_dangling(verify, replay, &totals);
	return err ? err : conclude(&totals, verify->json);
}

static int check_up_to_now(struct replay_check *check)
{
	int err = store_go_live(check->replay->store);

	if (!err)
		err = store_fetch_text(check->replay->store, 0, UINT64_MAX);
	if (!err)
		err = replay_update(check->replay);
	return err ? err : replay_check_run(check);
}

static int check_replay(struct verify *verify, bool live)
{
	struct replay_check *replay_check = &verify->replay_check;
	struct replay *replay = replay_check->replay;
	struct store *store = replay->store;
	struct outcome totals = { live ? "live" : "recording", .sites = UNKNOWN };
	struct question question = QUESTION(ASKS_CHANGES | ASKS_MAPPINGS | ASKS_IMAGES);
	int err = replay_check_run(replay_check);

	if (!err && live)
		err = check_up_to_now(replay_check);
	if (!err)
		err = gaps_print(replay, 0, replay->end, verify->json);
	/* Nothing is claimed about the time after the history's end. */
	question.time.last = store_info(store)->end_ns;
	totals.doubt = doubt_report(replay, question);

	totals.changes = replay_check->changes;
	totals.bytes = replay_check->bytes;
	totals.mismatches = replay_check->mismatches;
	totals.unknown_changes = replay_check->unknown;
	totals.unchecked = replay_check->unchecked;
	replay_check_free(replay_check);
	if (!err)
		err = check_dangling(verify, replay, &totals);
	return err ? err : conclude(&totals, verify->json);
}

static int check_disk(struct verify *verify, struct texts files)
{
	struct disk_check *check = &verify->disk;
	struct replay *replay = check->replay;
	struct outcome totals = { "disk", .changes = UNKNOWN };
	struct question question;
	struct moment end;
	struct disk *disk;
	int err;

	if (!disk_has_facts(replay)) {
		msg_warn(NO_FACTS);
		return conclude(&totals, verify->json);
	}
	disk = disk_open(replay, files.items, files.nr, NULL);
	err = disk ? disk_check_run(check, disk) : -EINVAL;
	disk_close(disk);
	if (!err)
		err = print_modules(verify);
	if (err)
		return err;
	/* Nothing is claimed about the time after the history's end. */
	end = (struct moment){ check->seq, store_info(replay->store)->end_ns };
	question = moments_question(replay, &end, &end, ASKS_MAPPINGS | ASKS_LISTING);
	totals.doubt = doubt_report(replay, apart_from_filters(question));
	if (!check->certain) {
		totals.doubt.reason =
			"ktext has not been run on this series of kernels, so its rules may not hold";
		msg_warn("%s", totals.doubt.reason);
	}
	totals.sites = check->sites;
	totals.bytes = check->bytes;
	totals.legal_bytes = check->legal_bytes;
	*(check->certain ? &totals.mismatches : &totals.unknown_changes) = check->unexplained;
	totals.unchecked = check->unchecked;
	err = check_dangling(verify, replay, &totals);
	if (!verify->json && !verify->all)
		printf("%" PRIu64
		       " bytes of code are in no file; --all lists them, and what has patched the rest\n",
		       verify->generated_bytes);
	return err ? err : conclude(&totals, verify->json);
}

static int run(struct args *args)
{
	struct verify verify = {
		.sites.mismatch = print_site,
		.replay_check.found = print_discrepancy,
		.disk = { NULL, print_account, print_unexplained, print_generated },
	};
	bool live = false, disk = false;
	const struct option_spec options[] = {
		{ 0, "disk", NULL, "compare all text with the kernel's and the modules' files",
		  &disk },
		{ 'k', "kernel", "FILE", "a file to check; with --disk, files or folders to use",
		  .texts = &args->files },
		{ 0, "live", NULL, "with -i: go on to now, and compare all live text", &live },
		ALL_OPTION(&verify.all),
		{},
	};

	options_parse(args, options);
	if (!disk && args->files.nr > 1)
		usage_error(args, "--kernel was given twice: check one file at a time");
	if (!disk && args->files.nr && args->input)
		usage_error(
			args,
			"-k checks an ELF file and -i a recording; give one of them, or add --disk");
	if (live && disk)
		usage_error(args,
			    "--disk checks the running kernel without -i, and takes no --live");
	if (live && !args->input)
		usage_error(args, "--live needs a recording to start from: add -i FILE");
	verify.json = args->json;
	if (!disk && args->files.nr)
		return check_sites(&verify, NULL, *args->files.items);
	if (!disk && !args->input)
		return check_sites(&verify,
				   open_history(args,
						STORE_CHANGES | STORE_TABLES | STORE_ATTACHMENTS),
				   NULL);
	verify.replay_check.replay = verify.disk.replay =
		open_history(args, STORE_ALL | STORE_ATTACHMENTS);
	return disk ? check_disk(&verify, args->files) : check_replay(&verify, live);
}

const struct command verify_command = {
	.name = "verify",
	.summary = "check that the text is what its tables, its history or its files say",
	.synopsis = "[-k FILE]\n"
		    "-i FILE [--live]\n"
		    "--disk [--all] [-i FILE] [-k FILE]...",
	.description =
		"Compares static key and static call sites with their tables, with -i all that a\n"
		"recording saw with its replay, and with --disk all text with vmlinuz and the\n"
		"modules' files. Exits with 1 after a mismatch or if something leads into freed\n"
		"code, and with 3 if it cannot tell. It is no defence against a hostile kernel.\n",
	.examples = "ktextctl verify\n"
		    "ktextctl verify -k vmlinux\n"
		    "ktextctl verify -i boot.ktext --live\n"
		    "ktextctl verify --disk\n",
	.takes = TAKES_INPUT | TAKES_JSON | TAKES_TIME,
	.run = run,
};
