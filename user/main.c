// SPDX-License-Identifier: GPL-2.0
/* ktextctl's entry point, which finds the command and runs it. */
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/features.h"
#include "base/message.h"
#include "base/text.h"
#include "capture/follow.h"
#include "commands/commands.h"

#define KTEXTCTL_VERSION "0.3.0"

static const struct command *const commands[] = {
	&watch_command,	 &record_command,  &query_command,    &stat_command,	&dis_command,
	&diff_command,	 &resolve_command, &explain_command,  &regions_command, &hooks_command,
	&sites_command,	 &verify_command,  &check_command,    &report_command,	&export_command,
	&inject_command, &status_command,  &announce_command,
};

static void print_help(FILE *out)
{
	fputs("Usage: ktextctl COMMAND [OPTION...]\n"
	      "\n"
	      "Shows every change to the kernel's code, as the ktext module saw it.\n"
	      "\n"
	      "Commands:\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\n"
	      "Examples:\n"
	      "  ktextctl watch                            what is patching the kernel now?\n"
	      "  ktextctl hooks                            what is hooked, and by whom?\n"
	      "  ktextctl query --since -5m --isolated     what has just hit an isolated CPU?\n"
	      "  ktextctl check -- ./test                  does it leave the kernel as it was?\n"
	      "  ktextctl report -o run.html -- ./test     the same, with a page to look at\n"
	      "  ktextctl explain                          whose code was it that crashed?\n"
	      "  ktextctl record -o run.ktext -- ./test    keep it all for later\n"
	      "  ktextctl stat --max-ops 0 -- ./test       fail if anything is patched\n"
	      "\n"
	      "'ktextctl COMMAND --help' describes a command; --version prints the version.\n",
	      out);
}

static int run(int argc, char **argv)
{
	struct suggestion best = {};

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(argv[0], commands[i]->name))
			return command_run(commands[i], argc, argv);
		text_suggest(&best, argv[0], strlen(argv[0]), commands[i]->name);
	}
	command_guess_form(argv);
	if (argv[0][0] == '-')
		msg_error("the command comes first: ktextctl COMMAND %s (see 'ktextctl --help')",
			  argv[0]);
	else if (best.text)
		msg_error("there is no command '%s': did you mean '%s'?", argv[0], best.text);
	else
		msg_error("there is no command '%s' (see 'ktextctl --help')", argv[0]);
	return STATUS_TROUBLE;
}

static bool is_help(const char *word)
{
	return !strcmp(word, "help") || !strcmp(word, "--help") || !strcmp(word, "-h");
}

int main(int argc, char **argv)
{
	int status = STATUS_OK;

	hugepages_refuse();
	stdout_init();
	if (argc < 2) {
		print_help(stderr);
		status = STATUS_TROUBLE;
	} else if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
		printf("ktextctl " KTEXTCTL_VERSION "\nfeatures: " FEATURES_ALWAYS "%s\n",
		       IS_STATIC ? "\nleft out: " FEATURES_HEAVY : " " FEATURES_HEAVY);
	} else if (!is_help(argv[1])) {
		status = run(argc - 1, argv + 1);
	} else if (argc > 2 && !is_help(argv[2])) {
		status = run(2, (char *[]){ argv[2], "--help", NULL });
	} else {
		print_help(stdout);
	}
	command_exit(status);
}
