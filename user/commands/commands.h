/* SPDX-License-Identifier: GPL-2.0 */
/* Each command is defined in the file of its name, and listed in main.c. */
#ifndef KTEXT_COMMANDS_H
#define KTEXT_COMMANDS_H

#include "base/message.h"
#include "capture/live.h"
#include "commands/options.h"

extern const struct command watch_command;
extern const struct command record_command;
extern const struct command query_command;
extern const struct command stat_command;
extern const struct command dis_command;
extern const struct command diff_command;
extern const struct command resolve_command;
extern const struct command regions_command;
extern const struct command sites_command;
extern const struct command verify_command;
extern const struct command export_command;
extern const struct command status_command;
extern const struct command announce_command;

#endif
