// SPDX-License-Identifier: GPL-2.0
/* Parses a command's options, including the shared ones and the filters, and prints its help. */
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/stdout.h"
#include "base/text.h"
#include "commands/options.h"
#include "model/names.h"
#include "select/filter.h"

#define OPTIONS_MAX 48
#define DEFAULT_SETTLE_NS (2 * NSEC_PER_SEC)

enum {
	OPTION_COLOR = 2 * OPTION_LONG,
	OPTION_SETTLE,
	OPTION_NOT,
	TERM_OPTION /* plus an enum term_kind */
};
enum {
	COLOR_AUTO,
	COLOR_ALWAYS,
	COLOR_NEVER
};

/* The command's own options come first in @specs, then the shared, then the filters. */
struct parser {
	int argc;
	char **argv;
	const struct option_spec *specs[OPTIONS_MAX];
	struct option longs[OPTIONS_MAX + 1];
	char shorts[2 * OPTIONS_MAX + 3];
	int nr, nr_own, first_filter;
	int color;
	bool settle;
	bool invert_next; /* the last option was --not */
};

static const struct {
	unsigned int needs;
	struct option_spec spec;
} shared[] = {
	{ TAKES_INPUT, { 'i', "input", "FILE", "read a recording, not the running kernel" } },
	{ TAKES_CMD, { OPTION_SETTLE, "settle", "TIME", "go on this long after CMD ends (2s)" } },
	{ TAKES_JSON, { 'j', "json", NULL, "print one JSON object a line" } },
	{ 0, { OPTION_COLOR, "color", "MODE", "auto, always or never" } },
	{ 0, { 'h', "help", NULL, "print this help" } },
};

static const struct option_spec filter_options[] = {
	{ TERM_OPTION + TERM_CAUSE, "cause", "CAUSE", "static_key, static_call, ftrace, bpf, ..." },
	{ TERM_OPTION + TERM_VIA, "via", "USER", "tracepoint, kprobe, bpf, livepatch, ..." },
	{ TERM_OPTION + TERM_SUBJECT, "subject", "GLOB", "the key, call, probe or program" },
	{ TERM_OPTION + TERM_PID, "pid", "PID", "the process that did it, or asked for it" },
	{ TERM_OPTION + TERM_COMM, "comm", "GLOB", "the same, by name" },
	{ TERM_OPTION + TERM_ISOLATED, "isolated", NULL, "it hit an isolated or nohz_full CPU" },
	{ TERM_OPTION + TERM_SYMBOL, "symbol", "GLOB", "it changed such a function" },
	{ TERM_OPTION + TERM_MODULE, "module", "NAME", "it changed this module, or vmlinux" },
	{ TERM_OPTION + TERM_ADDR, "addr", "A[-B]", "it changed a byte from A to B" },
	{ TERM_OPTION + TERM_SINCE, "since", "WHEN", "it began then or later" },
	{ TERM_OPTION + TERM_UNTIL, "until", "WHEN", "it began then or earlier" },
	{ OPTION_NOT, "not", NULL, "leave out what the next filter matches" },
	{}
};

void usage_error(const struct args *args, const char *format, ...)
{
	char problem[1024];
	va_list list;

	va_start(list, format);
	vsnprintf(problem, sizeof(problem), format, list);
	va_end(list);
	msg_error("%s (see 'ktextctl %s --help')", problem, args->command->name);
	exit(STATUS_TROUBLE);
}

static void __attribute__((noreturn)) bad_value(const struct args *args, const char *wanted)
{
	usage_error(args, "--%s takes %s, not '%s'", args->option->name, wanted, args->value);
}

/* Returns what follows the digits, or NULL. */
static const char *parse_number(const char *text, uint64_t *number)
{
	bool hex = text[0] == '0' && tolower((unsigned char)text[1]) == 'x';
	char *end;

	if (!isdigit((unsigned char)*text))
		return NULL;
	errno = 0;
	*number = strtoull(text, &end, hex ? 16 : 10);
	return errno ? NULL : end;
}

uint64_t option_number(const struct args *args, uint64_t min, uint64_t max)
{
	uint64_t number;
	const char *end = parse_number(args->value, &number);
	char wanted[80];

	if (end && !*end && number >= min && number <= max)
		return number;
	if (max >= INT64_MAX)
		snprintf(wanted, sizeof(wanted), "a whole number from %" PRIu64 " up", min);
	else
		snprintf(wanted, sizeof(wanted), "a whole number from %" PRIu64 " to %" PRIu64, min,
			 max);
	bad_value(args, wanted);
}

uint64_t option_size(const struct args *args)
{
	static const char units[] = "KMG";
	uint64_t size;
	const char *end = parse_number(args->value, &size);
	const char *unit = end && *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
	long shift = unit ? 10 * (unit - units + 1) : 0;

	if (!end || end[unit ? 1 : 0] || size > UINT64_MAX >> shift)
		bad_value(args, "a size such as 4096, 64K, 100M or 2G");
	return size << shift;
}

uint64_t option_duration(const struct args *args)
{
	uint64_t ns;

	if (!duration_parse(args->value, &ns))
		bad_value(args, "a time such as 500ms, 2s, 5m or 1h");
	return ns;
}

struct when option_when(const struct args *args)
{
	struct when when;

	if (!when_parse(args->value, &when))
		bad_value(args, WHEN_FORMS);
	return when;
}

int option_choice(const struct args *args, const char *const *choices)
{
	char wanted[256] = "";

	for (int i = 0; choices[i]; i++) {
		const char *before = choices[i + 1] ? ", " : " or ";
		size_t len = strlen(wanted);

		if (!strcmp(args->value, choices[i]))
			return i;
		snprintf(wanted + len, sizeof(wanted) - len, "%s%s", i ? before : "", choices[i]);
	}
	bad_value(args, wanted);
}

static void print_option(const struct option_spec *spec)
{
	int width = spec->id < OPTION_LONG ? printf("  -%c, ", spec->id) : printf("      ");

	width += printf("--%s %s", spec->name, spec->value ?: "");
	printf("%*s %s\n", width < 26 ? 26 - width : 0, "", spec->help);
}

static void print_help(const struct command *command, const struct parser *parser)
{
	const char *line = command->synopsis ?: "", *lead = "Usage:";
	int len;

	do {
		len = (int)strcspn(line, "\n");
		printf("%6s ktextctl %s%s%.*s\n", lead, command->name, len ? " " : "", len, line);
		line += len + !!line[len];
		lead = "or:";
	} while (*line);

	if (command->description)
		printf("\n%s", command->description);
	else
		printf("\n%c%s.\n", toupper(command->summary[0]), command->summary + 1);
	printf("\nOptions:\n");
	for (int i = 0; i < parser->nr; i++) {
		if (i == parser->first_filter)
			printf("\nFilters (all must match; a repeated one matches any):\n");
		print_option(parser->specs[i]);
	}

	printf("\nExamples:\n");
	for (line = command->examples; *line; line += len + !!line[len]) {
		len = (int)strcspn(line, "\n");
		printf("%s%.*s\n", len && *line != ' ' ? "  " : "", len, line);
	}
	printf("\nSee ktextctl-%s(1), and ktextctl(1) for WHEN, ADDR and the exit status.\n",
	       command->name);
}

static void add_option(struct parser *parser, const struct option_spec *spec)
{
	char *end = strchr(parser->shorts, '\0');

	if (parser->nr == OPTIONS_MAX)
		abort();
	parser->longs[parser->nr] = (struct option){ spec->name, !!spec->value, NULL, spec->id };
	parser->specs[parser->nr++] = spec;
	if (spec->id < OPTION_LONG) {
		end[0] = (char)spec->id;
		end[1] = spec->value ? ':' : '\0';
	}
}

static int find_option(const struct parser *parser, int id)
{
	for (int i = 0; i < parser->nr; i++) {
		if (parser->specs[i]->id == id)
			return i;
	}
	return -1;
}

static void __attribute__((noreturn)) bad_option(const struct args *args, bool lacks_value)
{
	const struct parser *parser = args->parser;
	int index = find_option(parser, optopt);

	if (index >= 0 && lacks_value)
		usage_error(args, "--%s needs a value: %s", parser->specs[index]->name,
			    parser->specs[index]->value);
	if (index >= 0)
		usage_error(args, "--%s takes no value", parser->specs[index]->name);
	if (optopt)
		usage_error(args, "%s has no option -%c", args->command->name, optopt);
	usage_error(args, "%s has no option %s", args->command->name, parser->argv[optind - 1]);
}

/* getopt accepts any unique prefix, but a new option could make that ambiguous in a script. */
static void refuse_abbreviation(const struct args *args)
{
	char **argv = args->parser->argv;
	const char *word = argv[optind - (optarg == argv[optind - 1] ? 2 : 1)];
	int len = (int)strcspn(word, "=");

	if (len != (int)strlen(args->option->name) + 2)
		usage_error(args, "write %.*s in full, as --%s", len, word, args->option->name);
}

static void shared_option(struct args *args)
{
	static const char *const modes[] = { "auto", "always", "never", NULL };

	switch (args->option->id) {
	case 'i':
		if (args->input)
			usage_error(args, "-i was given twice: name one recording");
		args->input = args->value;
		break;
	case 'j':
		args->json = true;
		break;
	case OPTION_SETTLE:
		args->settle_ns = option_duration(args);
		args->parser->settle = true;
		break;
	case OPTION_COLOR:
		args->parser->color = option_choice(args, modes);
		break;
	default:
		print_help(args->command, args->parser);
		exit(stdout_finish() ? STATUS_TROUBLE : STATUS_OK);
	}
}

static void refuse_pending_not(const struct args *args)
{
	if (args->parser->invert_next)
		usage_error(args, "--not needs a filter right after it, as in --not --cause bpf");
}

/* Exits unless the option's value is one of the names of the values 0 to @last. */
static void check_name(const struct args *args, const char *(*name_of)(uint32_t), uint32_t last)
{
	const char *names[16] = {};

	for (uint32_t i = 0; i <= last && i < ARRAY_SIZE(names) - 1; i++)
		names[i] = name_of(i) ?: "none";
	option_choice(args, names);
}

static void filter_option(const struct args *args)
{
	struct parser *parser = args->parser;
	struct term term = { .inverted = parser->invert_next, .text = args->value };
	const char *problem;

	if (args->option->id == OPTION_NOT) {
		refuse_pending_not(args);
		parser->invert_next = true;
		return;
	}
	term.kind = args->option->id - TERM_OPTION;
	switch (term.kind) {
	case TERM_CAUSE:
		check_name(args, cause_name, KTEXT_CAUSE_ALTERNATIVE);
		break;
	case TERM_VIA:
		check_name(args, via_name, KTEXT_VIA_KTEXT);
		break;
	case TERM_PID:
		term.number = option_number(args, 0, INT32_MAX);
		break;
	case TERM_SYMBOL:
		term.scope = scope_symbol(term.text);
		break;
	case TERM_MODULE:
		term.scope = scope_module(term.text);
		break;
	case TERM_ADDR:
		term.scope = scope_addr(term.text, &problem);
		if (!term.scope)
			usage_error(args, "--addr '%s': %s", term.text, problem);
		break;
	case TERM_SINCE:
	case TERM_UNTIL:
		term.when = option_when(args);
		break;
	default:
		break;
	}
	filter_add(args->filter, &term);
	parser->invert_next = false;
}

static bool terminal_wants_color(void)
{
	const char *no_color = getenv("NO_COLOR"), *term = getenv("TERM");

	return isatty(STDOUT_FILENO) && !(no_color && *no_color) && strcmp(term ?: "", "dumb") != 0;
}

static void finish(struct args *args)
{
	const struct parser *parser = args->parser;

	args->operands = parser->argv + optind;
	args->nr_operands = parser->argc - optind;
	if (args->nr_operands && !(args->command->takes & (TAKES_OPERANDS | TAKES_CMD)))
		usage_error(args, "unexpected argument '%s'%s", args->operands[0],
			    args->command->takes & TAKES_INPUT ? ": a recording goes after -i" :
								 "");
	if (parser->settle && !args->nr_operands)
		usage_error(args, "--settle needs a command: add -- CMD");
	refuse_pending_not(args);
	color_enable(!args->json && (parser->color == COLOR_AUTO ? terminal_wants_color() :
								   parser->color == COLOR_ALWAYS));
}

int option_next(struct args *args)
{
	struct parser *parser = args->parser;

	for (;;) {
		int index = -1;
		int id = getopt_long(parser->argc, parser->argv, parser->shorts, parser->longs,
				     &index);
		bool is_long = index >= 0;

		if (id < 0) {
			finish(args);
			return 0;
		}
		if (id == '?' || id == ':')
			bad_option(args, id == ':');
		if (!is_long)
			index = find_option(parser, id);
		args->option = parser->specs[index];
		args->value = optarg;
		if (is_long)
			refuse_abbreviation(args);

		if (index >= parser->first_filter) {
			filter_option(args);
			continue;
		}
		refuse_pending_not(args);
		if (index < parser->nr_own)
			return id;
		shared_option(args);
	}
}

int command_run(const struct command *command, int argc, char **argv)
{
	struct parser parser = { .argc = argc, .argv = argv };
	struct args args = { .command = command,
			     .settle_ns = DEFAULT_SETTLE_NS,
			     .parser = &parser };
	const struct option_spec *spec;
	int status;

	/* With "+", the options of CMD are left alone even if "--" was forgotten. */
	snprintf(parser.shorts, sizeof(parser.shorts), command->takes & TAKES_CMD ? "+:" : ":");
	for (spec = command->options; spec && spec->name; spec++)
		add_option(&parser, spec);
	parser.nr_own = parser.nr;
	for (size_t i = 0; i < ARRAY_SIZE(shared); i++) {
		if (!(shared[i].needs & ~command->takes))
			add_option(&parser, &shared[i].spec);
	}
	parser.first_filter = parser.nr;
	if (command->takes & TAKES_FILTERS) {
		args.filter = filter_new();
		for (spec = filter_options; spec->name; spec++)
			add_option(&parser, spec);
	}

	optind = 0;
	status = command->run(&args);
	filter_free(args.filter);
	return status;
}
