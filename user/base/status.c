// SPDX-License-Identifier: GPL-2.0
/*
 * Turns a command's result into the exit status. A harness reads the status of a wrapped test as
 * the test's own, and to kselftest 2 is an expected failure and 4 is a skip. So around a CMD,
 * ktextctl uses the numbers of timeout(1) and env(1), and passes those of CMD on.
 */
#include <errno.h>

#include "base/status.h"

#define KSFT_SKIP 4
#define EXIT_WRAPPER_FAILED 125
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

static struct {
	bool has_cmd, ktap;
	int cmd_code;
	int trouble_code;
} outcome = { .trouble_code = EXIT_WRAPPER_FAILED };

enum status status_worse(enum status a, enum status b)
{
	static const int rank[] = {
		[STATUS_GAP] = 1,
		[STATUS_CMD_FAILED] = 2,
		[STATUS_CHECK_FAILED] = 3,
		[STATUS_TROUBLE] = 4,
	};

	return rank[a] > rank[b] ? a : b;
}

void status_set_form(bool has_cmd, bool ktap)
{
	outcome.has_cmd = has_cmd;
	outcome.ktap = ktap;
}

bool status_is_ktap(void)
{
	return outcome.ktap;
}

void status_cmd_ended(int code)
{
	outcome.cmd_code = code;
}

void status_cmd_not_started(int error)
{
	outcome.trouble_code = error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

bool status_cmd_skipped(void)
{
	return outcome.cmd_code == KSFT_SKIP;
}

int status_code(enum status status)
{
	if (outcome.ktap && status == STATUS_CMD_FAILED && status_cmd_skipped())
		return KSFT_SKIP;
	if (outcome.ktap)
		return status != STATUS_OK;
	if (outcome.has_cmd && status == STATUS_TROUBLE)
		return outcome.trouble_code;
	if (status == STATUS_CMD_FAILED)
		return outcome.cmd_code;
	return status;
}
