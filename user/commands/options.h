/* SPDX-License-Identifier: GPL-2.0 */
/* A command's description, from which both its parsing and its help come. */
#ifndef KTEXT_COMMANDS_OPTIONS_H
#define KTEXT_COMMANDS_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/when.h"

/* An option's id is its letter, or a number from OPTION_LONG on if it has none. */
#define OPTION_LONG 256

struct option_spec {
	int id;
	const char *name;
	const char *value; /* its name in the help; NULL if the option takes none */
	const char *help;
};

/* What a command takes besides its own options, -h and --color. */
#define TAKES_INPUT 0x01 /* -i FILE */
#define TAKES_JSON 0x02 /* -j */
#define TAKES_FILTERS 0x04
#define TAKES_CMD 0x08 /* --settle, and -- CMD as its operands */
#define TAKES_OPERANDS 0x10

struct args;
struct filter;

struct command {
	const char *name;
	const char *summary; /* a few words in lower case */
	const char *synopsis; /* what follows the name; a line for each form */
	const char *description; /* whole lines, or NULL */
	const char *examples; /* whole lines */
	const struct option_spec *options; /* ended by {}, or NULL */
	unsigned int takes;
	/* Returns an enum status. */
	int (*run)(struct args *args);
};

struct args {
	const struct command *command;

	/* Of the option that option_next() has just returned. */
	const struct option_spec *option;
	const char *value;

	/* These are complete once option_next() has returned 0. */
	const char *input; /* NULL for the running kernel */
	bool json;
	struct filter *filter;
	uint64_t settle_ns;
	char **operands; /* ended by NULL */
	int nr_operands;

	struct parser *parser;
};

/* Runs @command, whose name is argv[0]. */
int command_run(const struct command *command, int argc, char **argv);

/*
 * Returns the id of the command's next own option, or 0 after the last. Every
 * command calls it until then. It deals with the shared options, and exits after
 * -h or a usage error.
 */
int option_next(struct args *args);

/* args->value, converted. Each exits with a usage error if it is unfit. */
uint64_t option_number(const struct args *args, uint64_t min, uint64_t max);
/* Bytes, or with K, M or G for powers of 1024. */
uint64_t option_size(const struct args *args);
/* Nanoseconds, from seconds or a number with ms, s, m or h. */
uint64_t option_duration(const struct args *args);
struct when option_when(const struct args *args);
/* The index in @choices, which NULL ends. */
int option_choice(const struct args *args, const char *const *choices);

/* Says what is wrong and where the help is, and exits with STATUS_TROUBLE. */
void usage_error(const struct args *args, const char *format, ...)
	__attribute__((noreturn, format(printf, 2, 3)));

#endif
