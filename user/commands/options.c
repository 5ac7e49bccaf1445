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
#include "base/newfile.h"
#include "base/private.h"
#include "base/terminal.h"
#include "base/text.h"
#include "commands/options.h"
#include "model/event.h"
#include "print/report.h"
#include "replay/doubt.h"

#define OPTIONS_MAX 48
#define DEFAULT_SETTLE_NS (2 * NSEC_PER_SEC)

/* What getopt returns for an option with no letter is this, plus its index. */
#define NO_LETTER 256

enum {
	COLOR_AUTO,
	COLOR_ALWAYS,
	COLOR_NEVER
};

/* The command's own options come first in @specs, then the shared, then the filters. */
struct parser {
	struct args *args;
	const struct option_spec *specs[OPTIONS_MAX];
	struct option longs[OPTIONS_MAX + 1];
	char shorts[2 * OPTIONS_MAX + 3];
	int nr, first_filter;
	bool invert_next; /* the last option was --not */
	const char *output; /* the value of --output, or NULL */
	bool ktap;

	const struct option_spec *option; /* the one at hand */
	const char *value;
};

static const struct option_spec filter_options[] = {
	[TERM_CAUSE] = { 0, "cause", "CAUSE", "static_key, static_call, ftrace, bpf, ..." },
	[TERM_VIA] = { 0, "via", "USER", "tracepoint, kprobe, bpf, livepatch, ..." },
	[TERM_SUBJECT] = { 0, "subject", "GLOB", "the key, call, probe or program" },
	[TERM_PID] = { 0, "pid", "PID", "the process that did it, or asked for it" },
	[TERM_COMM] = { 0, "comm", "GLOB", "the same, by name" },
	[TERM_ISOLATED] = { 0, "isolated", NULL, "it hit an isolated or nohz_full CPU" },
	[TERM_CPU] = { 0, "cpu", "LIST", "it interrupted one of these CPUs, such as 2-5,8" },
	[TERM_SYMBOL] = { 0, "symbol", "GLOB", "it changed such a function" },
	[TERM_MODULE] = { 0, "module", "NAME", "it changed this module, or vmlinux" },
	[TERM_ADDR] = { 0, "addr", "A[-B]", "it changed a byte from A to B" },
	[TERM_SINCE] = { 0, "since", "WHEN", "it began then or later" },
	[TERM_UNTIL] = { 0, "until", "WHEN", "it began then or earlier" },
	[NR_TERM_KINDS] = { 0, "not", NULL, "leave out what the next filter matches" },
};

void command_exit(enum status status)
{
	if (status == STATUS_TROUBLE && status_is_ktap())
		ktap_print_trouble(msg_last());
	if (stdout_finish() || terminal_finish())
		status = STATUS_TROUBLE;
	exit(status_code(status));
}

void usage_error(const struct args *args, const char *format, ...)
{
	char problem[1024];
	va_list list;

	va_start(list, format);
	vsnprintf(problem, sizeof(problem), format, list);
	va_end(list);
	msg_error("%s (see 'ktextctl %s --help')", problem, args->command->name);
	command_exit(STATUS_TROUBLE);
}

static void __attribute__((noreturn)) bad_value(const struct parser *parser, const char *wanted)
{
	usage_error(parser->args, "--%s takes %s, not '%s'", parser->option->name, wanted,
		    parser->value);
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

static uint64_t option_number(const struct parser *parser, uint64_t min, uint64_t max)
{
	uint64_t number;
	const char *end = parse_number(parser->value, &number);
	char wanted[80];

	if (end && !*end && number >= min && number <= max)
		return number;
	if (max >= INT64_MAX)
		snprintf(wanted, sizeof(wanted), "a whole number from %" PRIu64 " up", min);
	else
		snprintf(wanted, sizeof(wanted), "a whole number from %" PRIu64 " to %" PRIu64, min,
			 max);
	bad_value(parser, wanted);
}

static uint64_t option_size(const struct parser *parser)
{
	static const char units[] = "KMG";
	uint64_t size;
	const char *end = parse_number(parser->value, &size);
	const char *unit = end && *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
	long shift = unit ? 10 * (unit - units + 1) : 0;

	if (!end || end[unit ? 1 : 0] || size > UINT64_MAX >> shift)
		bad_value(parser, "a size such as 4096, 64K, 100M or 2G");
	return size << shift;
}

static struct span option_cpus(const struct parser *parser)
{
	struct span cpus = {};
	const char *end = parse_number(parser->value, &cpus.first);

	cpus.last = cpus.first;
	if (end && *end == '-')
		end = parse_number(end + 1, &cpus.last);
	if (!end || *end || cpus.first > cpus.last || cpus.last >= KERNEL_CPUS_MAX)
		bad_value(parser, "CPUs such as 3, 2-5 or 2-5,8");
	return cpus;
}

static struct when option_when(const struct parser *parser)
{
	struct when when;

	if (!when_parse(parser->value, &when))
		bad_value(parser, WHEN_FORMS);
	return when;
}

static bool is_choice(const char *value, const char *choice)
{
	for (; *value && *choice; value++, choice++)
		if ((*value == '-' ? '_' : tolower((unsigned char)*value)) != *choice &&
		    *value != *choice)
			return false;
	return *value == *choice;
}

/*
 * This goes by the words alone. An unknown option, or one that lacks its value because a shell
 * variable was empty, must not hide what comes after it.
 */
void command_guess_form(char **argv)
{
	bool ktap = false;

	for (; *argv; argv++) {
		if (!strcmp(*argv, "--"))
			break;
		if (text_after(*argv, "--format="))
			ktap = is_choice(*argv + strlen("--format="), "ktap");
		else if (!strcmp(*argv, "--format") && argv[1])
			ktap = is_choice(argv[1], "ktap");
	}
	status_set_form(*argv, ktap);
}

static int option_choice(const struct parser *parser, const char *const *choices)
{
	struct suggestion best = {};
	char wanted[256] = "";

	/* The shell's completion asks in this way. */
	if (getenv("KTEXTCTL_COMPLETE")) {
		while (*choices)
			puts(*choices++);
		exit(STATUS_OK);
	}
	for (int i = 0; choices[i]; i++) {
		const char *before = choices[i + 1] ? ", " : " or ";
		size_t len = strlen(wanted);

		if (is_choice(parser->value, choices[i]))
			return i;
		snprintf(wanted + len, sizeof(wanted) - len, "%s%s", i ? before : "", choices[i]);
		text_suggest(&best, parser->value, strlen(parser->value), choices[i]);
	}
	if (best.text)
		usage_error(parser->args, "--%s takes %s, not '%s': did you mean '%s'?",
			    parser->option->name, wanted, parser->value, best.text);
	bad_value(parser, wanted);
}

static void print_option(const struct option_spec *spec)
{
	int width = spec->letter ? printf("  -%c, ", spec->letter) : printf("      ");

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

	printf("\n%s\nOptions:\n", command->description);
	for (int i = 0; i < parser->nr; i++) {
		if (i == parser->first_filter)
			printf("\nFilters (all must match; a list such as a,b matches any):\n");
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
	int id = spec->letter ?: NO_LETTER + parser->nr;
	char *end = strchr(parser->shorts, '\0');

	if (parser->nr == OPTIONS_MAX)
		abort();
	parser->longs[parser->nr] = (struct option){ spec->name, !!spec->value, NULL, id };
	parser->specs[parser->nr++] = spec;
	end[0] = spec->letter;
	end[1] = spec->letter && spec->value ? ':' : '\0';
}

static int find_option(const struct parser *parser, int id)
{
	int index = parser->nr - 1;

	while (index >= 0 && parser->longs[index].val != id)
		index--;
	return index;
}

static void __attribute__((noreturn)) bad_option(const struct parser *parser, bool lacks_value)
{
	const struct args *args = parser->args;
	const char *word = args->argv[optind - 1];
	int index = find_option(parser, optopt);
	struct suggestion best = {};

	if (index >= 0 && lacks_value)
		usage_error(args, "--%s needs a value: %s", parser->specs[index]->name,
			    parser->specs[index]->value);
	if (index >= 0)
		usage_error(args, "--%s takes no value", parser->specs[index]->name);
	if (optopt)
		usage_error(args, "%s has no option -%c", args->command->name, optopt);
	if (!strcmp(word, "--preserve-status"))
		usage_error(args, "CMD's status is always passed on now: leave out %s", word);
	for (int i = 0; i < parser->nr; i++)
		text_suggest(&best, word + 2, strcspn(word + 2, "="), parser->specs[i]->name);
	if (best.text)
		usage_error(args, "%s has no option %s: did you mean --%s?", args->command->name,
			    word, best.text);
	usage_error(args, "%s has no option %s", args->command->name, word);
}

/* getopt accepts any unique prefix, but a new option could make that ambiguous in a script. */
static void refuse_abbreviation(const struct parser *parser)
{
	char **argv = parser->args->argv;
	const char *word = argv[optind - (optarg == argv[optind - 1] ? 2 : 1)];
	int len = (int)strcspn(word, "=");

	if (len != (int)strlen(parser->option->name) + 2)
		usage_error(parser->args, "write %.*s in full, as --%s", len, word,
			    parser->option->name);
}

static void take_value(const struct parser *parser, const struct option_spec *spec)
{
	if (spec->given)
		*spec->given = true;
	if (spec->once && *spec->text)
		usage_error(parser->args, "--%s was given twice: %s", spec->name, spec->once);
	if (spec->text)
		*spec->text = parser->value;
	if (spec->texts)
		*array_push(spec->texts->items, spec->texts->nr) = parser->value;
	if (spec->number)
		*spec->number = option_number(parser, spec->min, spec->max ?: UINT64_MAX);
	if (spec->size)
		*spec->size = option_size(parser);
	if (spec->duration && !duration_parse(parser->value, spec->duration))
		bad_value(parser, "a time such as 500ms, 2s, 5m or 1h");
	if (spec->when)
		*spec->when = option_when(parser);
	if (spec->choice)
		*spec->choice = option_choice(parser, spec->choices);
}

/* Notes what the option at hand means for the output files and the exit status. */
static void note_purpose(struct parser *parser, const struct option_spec *spec)
{
	if (!strcmp(spec->name, "output")) {
		parser->output = parser->value;
	} else if (!strcmp(spec->name, "format")) {
		parser->ktap = is_choice(parser->value, "ktap");
	} else if ((spec->text || spec->texts) && !spec->is_no_input &&
		   strcmp(parser->value, "-") != 0) {
		newfile_add_input(parser->value);
	}
}

static void refuse_pending_not(const struct parser *parser)
{
	if (parser->invert_next)
		usage_error(parser->args,
			    "--not needs a filter right after it, as in --not --cause bpf");
}

/* Spells @text as the name that it is of the values 0 to @last. Exits if it is none of them. */
static void take_name(const struct parser *parser, char *text, const char *(*name_of)(uint32_t),
		      uint32_t last)
{
	const char *names[16] = {};

	for (uint32_t i = 0; i <= last && i < ARRAY_SIZE(names) - 1; i++)
		names[i] = name_of(i) ?: "none";
	memcpy(text, names[option_choice(parser, names)], strlen(text));
}

/* Takes over @text, which is NULL for a filter without a value. */
static void add_term(struct parser *parser, enum term_kind kind, char *text)
{
	struct term term = { kind, parser->invert_next, text };
	const char *problem;

	parser->value = text;
	switch (term.kind) {
	case TERM_CAUSE:
		take_name(parser, text, cause_name, KTEXT_CAUSE_ALTERNATIVE);
		break;
	case TERM_VIA:
		take_name(parser, text, via_name, KTEXT_VIA_KTEXT);
		break;
	case TERM_PID:
		term.number = option_number(parser, 0, INT32_MAX);
		break;
	case TERM_CPU:
		term.cpus = option_cpus(parser);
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
			usage_error(parser->args, "--addr '%s': %s", term.text, problem);
		break;
	case TERM_SINCE:
	case TERM_UNTIL:
		term.when = option_when(parser);
		break;
	default:
		break;
	}
	filter_add(&parser->args->filter, &term);
}

static void filter_option(struct parser *parser, enum term_kind kind)
{
	const char *rest = parser->value;
	bool is_list = rest && strchr(rest, ',') && rest[strspn(rest, ",")] && kind < TERM_ADDR;

	if (kind == NR_TERM_KINDS) {
		refuse_pending_not(parser);
		parser->invert_next = true;
		return;
	}
	/* A subject or a task may have a comma in its own name. */
	if (!is_list || kind == TERM_SUBJECT || kind == TERM_COMM)
		add_term(parser, kind, xstrdup(rest));
	while (is_list && *rest) {
		size_t len = strcspn(rest, ",");

		if (len || kind == TERM_CAUSE || kind == TERM_VIA || kind == TERM_PID ||
		    kind == TERM_CPU)
			add_term(parser, kind, xasprintf("%.*s", (int)len, rest));
		rest += len + !!rest[len];
	}
	parser->invert_next = false;
}

static bool terminal_wants_color(void)
{
	const char *no_color = getenv("NO_COLOR"), *term = getenv("TERM");

	return isatty(STDOUT_FILENO) && !(no_color && *no_color) && strcmp(term ?: "", "dumb") != 0;
}

static void take_options(struct parser *parser)
{
	for (;;) {
		int index = -1;
		int id = getopt_long(parser->args->argc, parser->args->argv, parser->shorts,
				     parser->longs, &index);
		bool is_long = index >= 0;

		if (id < 0)
			break;
		if (id == '?' || id == ':')
			bad_option(parser, id == ':');
		index = find_option(parser, id);
		parser->option = parser->specs[index];
		parser->value = optarg;
		if (is_long)
			refuse_abbreviation(parser);

		if (index >= parser->first_filter) {
			filter_option(parser, index - parser->first_filter);
			continue;
		}
		refuse_pending_not(parser);
		take_value(parser, parser->option);
		note_purpose(parser, parser->option);
		if (id == 'h') {
			print_help(parser->args->command, parser);
			command_exit(STATUS_OK);
		}
	}
	refuse_pending_not(parser);
}

static void take_operands(const struct parser *parser)
{
	struct args *args = parser->args;
	unsigned int takes = args->command->takes;

	args->operands = args->argv + optind;
	args->nr_operands = args->argc - optind;
	if (args->nr_operands && !(takes & (TAKES_OPERANDS | TAKES_CMD)))
		usage_error(args, "unexpected argument '%s'%s", args->operands[0],
			    takes & TAKES_INPUT ? ": a recording goes after -i" : "");
	if ((takes & TAKES_CMD) && !args->nr_operands && !strcmp(args->argv[optind - 1], "--"))
		usage_error(args, "no command follows '--'");
	status_set_form((takes & TAKES_CMD) && args->nr_operands, parser->ktap);
	for (int i = 0; parser->output && (takes & TAKES_OPERANDS) && args->operands[i]; i++)
		newfile_add_input(args->operands[i]);
}

static void protect_stdout(const struct parser *parser)
{
	/* Even a report of the trouble would go into the input. */
	if (newfile_check_stdout())
		exit(status_code(STATUS_TROUBLE));
	if (parser->args->command->prints_no_addresses)
		return;
	private_guard_stdout();
	if (parser->output && !strcmp(parser->output, "-") && private_stdout())
		command_exit(STATUS_TROUBLE);
}

void options_parse(struct args *args, const struct option_spec *options)
{
	static const char *const modes[] = { "auto", "always", "never", NULL };
	static const char *const clocks[] = { "boot", "wall", NULL };
	static const unsigned int needs[] = { TAKES_INPUT, TAKES_CMD,	TAKES_JSON, TAKES_TIME,
					      TAKES_WIDE,  TAKES_PAGER, 0,	    0 };
	unsigned int takes = args->command->takes;
	struct parser parser = { .args = args };
	int color = COLOR_AUTO, dates = false;
	bool settle = false;
	const struct option_spec shared[ARRAY_SIZE(needs)] = {
		{ 'i', "input", "FILE", "read a recording, not the running kernel",
		  .text = &args->input, .once = "name one recording" },
		{ 0, "settle", "TIME", "go on this long after CMD ends (2s)", &settle,
		  .duration = &args->settle_ns },
		{ 'j', "json", NULL, "print one JSON object a line", &args->json },
		{ 0, "time", "CLOCK", "show seconds since boot, or wall for dates",
		  .choice = &dates, clocks },
		{ 0, "wide", NULL, "do not fit rows to the terminal", &args->wide },
		{ 0, "no-pager", NULL, "do not page long output", &args->no_pager },
		{ 0, "color", "MODE", "auto, always or never", .choice = &color, modes },
		{ 'h', "help", NULL, "print this help" },
	};

	/* With "+", the options of CMD are left alone even if "--" was forgotten. */
	snprintf(parser.shorts, sizeof(parser.shorts), takes & TAKES_CMD ? "+:" : ":");
	for (; options && options->name; options++)
		add_option(&parser, options);
	for (size_t i = 0; i < ARRAY_SIZE(shared); i++)
		if (!(needs[i] & ~takes))
			add_option(&parser, &shared[i]);
	parser.first_filter = parser.nr;
	for (size_t i = 0; (takes & TAKES_FILTERS) && i < ARRAY_SIZE(filter_options); i++)
		add_option(&parser, &filter_options[i]);
	take_options(&parser);
	take_operands(&parser);
	if (settle && !args->nr_operands)
		usage_error(args, "--settle needs a command: add -- CMD");

	private_guard_stderr();
	protect_stdout(&parser);
	color_enable(!args->json &&
		     (color == COLOR_AUTO ? terminal_wants_color() : color == COLOR_ALWAYS));
	if (dates)
		text_use_dates();
	if (!args->json)
		terminal_start((takes & TAKES_WIDE) && !args->wide,
			       (takes & TAKES_PAGER) && !args->no_pager);
}

int command_run(const struct command *command, int argc, char **argv)
{
	struct args args = { command, argc, argv, .settle_ns = DEFAULT_SETTLE_NS };
	int status;

	if (!(command->takes & TAKES_OPERANDS))
		command_guess_form(argv);
	status = command->run(&args);
	if (status < 0 || (args.replay && args.replay->map->error))
		status = STATUS_TROUBLE;
	replay_close(args.replay);
	free(args.files.items);
	filter_free(&args.filter);
	return doubt_status(status, command->shows_gaps);
}
