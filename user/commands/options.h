/* SPDX-License-Identifier: GPL-2.0 */
/* A command's description, from which both its parsing and its help come. */
#ifndef KTEXT_COMMANDS_OPTIONS_H
#define KTEXT_COMMANDS_OPTIONS_H

#include "base/status.h"
#include "select/filter.h"

struct texts {
	const char **items;
	size_t nr;
};

/* A table of these ends with {}. The members after @help say where the value goes. */
struct option_spec {
	char letter; /* or 0 */
	const char *name;
	const char *value; /* its name in the help; NULL if the option takes none */
	const char *help;

	bool *given; /* may go with any of the rest */
	/* A file that @text or @texts names is an input, unless the option is --output. */
	const char **text;
	const char *once; /* if @text may be given only once, what to do instead */
	struct texts *texts; /* for an option that may be repeated */
	uint64_t *number;
	uint64_t min, max; /* of @number; a @max of 0 means none */
	uint64_t *size; /* bytes, or with K, M or G for powers of 1024 */
	uint64_t *duration; /* nanoseconds */
	struct when *when;
	int *choice; /* its index in @choices, which NULL ends */
	const char *const *choices;
	bool is_no_input; /* @text names something else that the command writes to */
};

/* What a command takes besides its own options, -h and --color. */
#define TAKES_INPUT 0x01 /* -i FILE */
#define TAKES_JSON 0x02 /* -j */
#define TAKES_FILTERS 0x04
#define TAKES_CMD 0x08 /* --settle, and -- CMD as its operands */
#define TAKES_OPERANDS 0x10
#define TAKES_TIME 0x20 /* --time */
#define TAKES_WIDE 0x40 /* --wide, without which its rows fit a terminal */
#define TAKES_PAGER 0x80 /* --no-pager */

struct args;

struct command {
	const char *name;
	const char *summary; /* a few words in lower case */
	const char *synopsis; /* what follows the name; a line for each form */
	const char *description; /* whole lines */
	const char *examples; /* whole lines */
	unsigned int takes;
	bool prints_no_addresses; /* a file on standard output keeps its mode, whatever it gets */
	bool shows_gaps; /* it prints a gap and goes on, and that does not change its status */
	/* Returns a negative error or an enum status, which doubt_status() has the last word on. */
	int (*run)(struct args *args);
};

struct args {
	const struct command *command;
	int argc;
	char **argv;

	/* options_parse() fills in these. */
	const char *input; /* NULL for the running kernel */
	bool json;
	/* An option of the command's own may set these two as well. */
	bool wide, no_pager;
	struct filter filter;
	uint64_t settle_ns;
	char **operands; /* ended by NULL */
	int nr_operands;

	/* A command may fill in these, and command_run() frees them. */
	struct texts files; /* of -k */
	struct replay *replay;
};

/* Runs @command, whose name is argv[0]. */
int command_run(const struct command *command, int argc, char **argv);

/* Finds out whether @argv has a CMD or asks for KTAP, even if it cannot be parsed. */
void command_guess_form(char **argv);

/* Finishes the output, and exits with the number that stands for @status. */
void command_exit(enum status status) __attribute__((noreturn));

/* Takes the command's own @options, if any, and the shared ones. Exits after -h or a usage error. */
void options_parse(struct args *args, const struct option_spec *options);

/* Says what is wrong and where the help is, and exits with STATUS_TROUBLE. */
void usage_error(const struct args *args, const char *format, ...)
	__attribute__((noreturn, format(printf, 2, 3)));

#endif
