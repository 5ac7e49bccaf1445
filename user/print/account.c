// SPDX-License-Identifier: GPL-2.0
/* Says by what each object differs from its file, and what code has no file. */
#include <inttypes.h>

#include "base/json.h"
#include "base/message.h"
#include "base/text.h"
#include "print/account.h"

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

static void print_unchecked(const struct account_printer *printer, const char *object,
			    uint64_t bytes, const char *why)
{
	struct json json;

	if (!printer->json) {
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

int account_print(struct account_printer *printer, const struct account *account)
{
	const char *object = account->module ?: "vmlinux";

	if (account->why_not) {
		print_unchecked(printer, object, account->region->map_size, account->why_not);
		return stdout_check();
	}
	for (enum patcher by = BY_NOTHING + 1; by < NR_PATCHERS; by++) {
		if (printer->json) {
			tally_json(object, by, account->exact[by], true);
			tally_json(object, by, account->legal[by], false);
		} else if (account->module) {
			printer->exact[by].bytes += account->exact[by].bytes;
			printer->exact[by].sites += account->exact[by].sites;
			printer->legal[by].bytes += account->legal[by].bytes;
			printer->legal[by].sites += account->legal[by].sites;
		}
	}
	if (!printer->json && account->module) {
		printer->nr_modules++;
		printer->bytes += account->region->map_size;
	} else if (!printer->json) {
		text_printf(stdout, "vmlinux, %" PRIu32 " bytes, against %s\n",
			    account->region->map_size, account->path);
		print_tallies(account->exact, account->legal);
	}
	if (account->unsure)
		print_unchecked(printer, object, account->unsure, account->object.why_unsure);
	return stdout_check();
}

int account_print_modules(struct account_printer *printer)
{
	if (printer->nr_modules) {
		printf("%" PRIu64 " module%s, %" PRIu64 " bytes\n", printer->nr_modules,
		       text_plural(printer->nr_modules), printer->bytes);
		print_tallies(printer->exact, printer->legal);
	}
	printer->nr_modules = 0;
	return stdout_check();
}

int generated_print(struct account_printer *printer, const struct generated *generated)
{
	struct json json;

	if (printer->json) {
		json_begin(&json, "generated");
		json_string(&json, "kind", kind_name(generated->kind));
		json_string(&json, "owner", generated->owner);
		json_uint(&json, "regions", generated->regions);
		json_uint(&json, "bytes", generated->bytes);
		return json_end(&json);
	}
	account_print_modules(printer);
	if (!printer->has_generated)
		printf("code that is in no file, and was not checked\n  %s%9s %7s  %-7s %s%s\n",
		       color(COLOR_BOLD), "BYTES", "REGIONS", "KIND", "OWNER", color(COLOR_RESET));
	printer->has_generated = true;
	text_printf(stdout, "  %9" PRIu64 " %7" PRIu64 "  %-7s %s\n", generated->bytes,
		    generated->regions, kind_name(generated->kind), generated->owner);
	return stdout_check();
}
