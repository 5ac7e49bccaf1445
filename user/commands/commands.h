/* SPDX-License-Identifier: GPL-2.0 */
/* The commands, each in the file of its name, and the steps that several of them share. */
#ifndef KTEXT_COMMANDS_H
#define KTEXT_COMMANDS_H

#include "base/alloc.h"
#include "base/message.h"
#include "commands/options.h"
#include "print/listing.h"
#include "replay/doubt.h"
#include "symbols/addr_spec.h"

extern const struct command watch_command;
extern const struct command record_command;
extern const struct command query_command;
extern const struct command stat_command;
extern const struct command dis_command;
extern const struct command diff_command;
extern const struct command resolve_command;
extern const struct command explain_command;
extern const struct command regions_command;
extern const struct command hooks_command;
extern const struct command sites_command;
extern const struct command verify_command;
extern const struct command check_command;
extern const struct command report_command;
extern const struct command export_command;
extern const struct command inject_command;
extern const struct command status_command;
extern const struct command announce_command;

/* Opens the history of -i lazily, as @args->replay. @needs is as for store_open(). Exits on failure. */
struct replay *open_history(struct args *args, unsigned int needs);

/*
 * Parses the ADDR at operand *@index and moves on, past a "[module]" that the
 * shell has split off. Exits on a usage error.
 */
void address_operand(const struct args *args, int *index, struct addr_spec *spec);

/*
 * Makes @locations all that @spec means at @moment. If that is nothing, says so and
 * when the name was there, and returns STATUS_TROUBLE or STATUS_GAP.
 */
int find_address(struct replay *replay, const struct addr_spec *spec, const struct moment *moment,
		 struct locations *locations);

/* The options that watch and query share. */
/* clang-format off */
#define CHANGES_OPTION(to) { 0, "changes", NULL, "add each site, old and new", to }
#define MATCHING_OPTION(to) { 0, "matching", NULL, "add only the sites that filters name", to }
#define STACK_OPTION(to) { 0, "stack", NULL, "add the kernel stack", to }
/* This is for any command whose text leaves out what is seldom of interest. */
#define ALL_OPTION(to) { 0, "all", NULL, "fold nothing", to }
/* The option that resolve and explain share. */
#define DEBUG_OPTION(to) { 'k', "kernel", "FILE", "a file or folder with debug info", .texts = (to) }
/* clang-format on */

#endif
