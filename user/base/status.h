/* SPDX-License-Identifier: GPL-2.0 */
/* What a command has found, and the exit status that stands for it. */
#ifndef KTEXT_BASE_STATUS_H
#define KTEXT_BASE_STATUS_H

#include <stdbool.h>

/* These are also the exit statuses, unless there is a CMD or the output is KTAP. */
enum status {
	STATUS_OK = 0,
	STATUS_CHECK_FAILED = 1,
	STATUS_TROUBLE = 2,
	STATUS_GAP = 3, /* cannot tell, because a gap touches the answer */
	STATUS_CMD_FAILED = 4,
};

/* Returns the status to exit with when both apply. From the worst down: 2, 1, 4, 3, 0. */
enum status status_worse(enum status a, enum status b);

/* Notes whether the command line has a CMD, and whether it asks for KTAP. */
void status_set_form(bool has_cmd, bool ktap);
bool status_is_ktap(void);

/* Notes that CMD has ended, with its status as a shell gives it. */
void status_cmd_ended(int code);
/* Notes that CMD would not start, with the errno that says why. */
void status_cmd_not_started(int error);
/* Whether CMD has said that it skips, in kselftest's way. */
bool status_cmd_skipped(void);

/* The number to give to exit(). A signal handler may call this. */
int status_code(enum status status);

#endif
