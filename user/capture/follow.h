/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Following the running kernel as it is patched, until a signal comes or a command has run.
 * While nothing is patched and nothing is due, the process does not wake.
 */
#ifndef KTEXT_CAPTURE_FOLLOW_H
#define KTEXT_CAPTURE_FOLLOW_H

#include "capture/capture.h"

enum follow_end {
	FOLLOW_FAILED,
	FOLLOW_SETTLED, /* CMD ended, and the time to settle has passed */
	FOLLOW_SIGNAL, /* SIGINT, SIGTERM or SIGHUP, which CMD gets too */
	FOLLOW_STOPPED, /* catch_up() returned -ECANCELED */
	FOLLOW_UNLOADED, /* the module left; what could not be read came as a gap */
};

struct follow {
	struct capture *capture;
	char **cmd; /* NULL or empty for none */
	uint64_t settle_ns;
	/*
	 * Ends when the reader of standard output goes, without waiting for a
	 * write; and after a signal, exits with 0 if the reader has stalled.
	 */
	bool prints;
	bool owns_stdout; /* CMD writes to standard error instead */
	/*
	 * If set, it gets what CMD would have written to our standard output, to print it there.
	 * A @size of 0 marks the end.
	 */
	void (*relay)(const char *bytes, size_t size);
	/* Reads the new records, at the start and on each wake-up. An error ends the run. */
	int (*catch_up)(struct follow *follow);
	/* catch_up() may set this, on the clock of monotonic_ns(), to be called again by then. */
	uint64_t wake_ns;

	enum follow_end end;
	int cmd_status; /* as a shell gives it; 0 unless CMD has failed */
};

/*
 * Holds back the signals that end a run, for follow_run() to find. Call it
 * before any preparation that should not be cut short.
 */
void follow_hold_signals(void);
/* Whether one of them has come. */
bool follow_was_stopped(void);
/* Sleeps until @fd is readable. Returns false if one of them has come. */
bool follow_wait(int fd);
/* After one of them, exits with @status if the reader of standard output has stalled. */
void follow_watch_stdout(enum status status);

/*
 * Starts CMD, follows, and catches up a last time. If the run ends early other than by a signal,
 * it still waits for CMD. Returns STATUS_OK, or after a message STATUS_CMD_FAILED or STATUS_TROUBLE
 * (an error, CMD would not start, the module left). status_code() learns how CMD has ended.
 */
int follow_run(struct follow *follow);

/* Keeps khugepaged away from this process. */
void hugepages_refuse(void);

#endif
