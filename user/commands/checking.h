/* SPDX-License-Identifier: GPL-2.0 */
/* The options and the steps that check and report share. */
#ifndef KTEXT_COMMANDS_CHECKING_H
#define KTEXT_COMMANDS_CHECKING_H

#include "capture/follow.h"
#include "check/audit.h"
#include "commands/options.h"

/* Start with a zeroed one. */
struct checking {
	struct audit audit;
	struct findings findings;
	struct follow follow;
	struct texts allowed;
	struct when since;
	bool has_since;
};

/* clang-format off */
#define SINCE_OPTION(c) { 0, "since", "WHEN", "take that moment for the start of a run", \
	&(c)->has_since, .when = &(c)->since }
#define ALLOW_OPTION(c) { 0, "allow", "GLOB", "a subject, symbol or module that is no problem", \
	.texts = &(c)->allowed, .is_no_input = true }
#define LOG_OPTION(c) { 0, "log", "FILE", "also explain the crashes in this copy of the log", \
	.text = &(c)->audit.log, .once = "join them with cat" }
#define FILES_OPTION(args) { 'k', "kernel", "FILE", "a file or folder to compare the code with", \
	.texts = &(args)->files }
/* clang-format on */

/* Call this once the options are parsed. Exits on a usage error. */
void checking_prepare(struct checking *checking, struct args *args);
/* Opens the history, runs any CMD and gathers the findings. Returns an enum status. */
int checking_run(struct checking *checking, struct args *args);
void checking_free(struct checking *checking);

#endif
