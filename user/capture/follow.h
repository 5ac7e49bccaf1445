/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Following a stream as it grows, until a signal comes or a command has run.
 * While nothing is patched and nothing is due, the process does not wake.
 */
#ifndef KTEXT_CAPTURE_FOLLOW_H
#define KTEXT_CAPTURE_FOLLOW_H

#include "source/stream.h"

enum follow_end {
	FOLLOW_FAILED,
	FOLLOW_SETTLED, /* CMD ended, and the time to settle has passed */
	FOLLOW_SIGNAL, /* SIGINT, SIGTERM or SIGHUP, which CMD gets too */
	FOLLOW_STOPPED, /* the sink or caught_up() returned -ECANCELED */
	FOLLOW_UNLOADED, /* the module left; what could not be read came as a gap */
};

struct follow {
	struct stream *stream;
	char **cmd; /* NULL or empty for none */
	uint64_t settle_ns;
	/*
	 * Ends when the reader of standard output goes, without waiting for a
	 * write; and after a signal, exits with 0 if the reader has stalled.
	 */
	bool prints;
	/*
	 * If set, it is called after each drain, the place to flush or commit. A
	 * negative return ends the run. It may use the client and the stream.
	 */
	int (*caught_up)(struct follow *follow);
	/* caught_up() may set this, on CLOCK_MONOTONIC, to be called by then. Reset to 0 before. */
	uint64_t wake_ns;

	enum follow_end end;
	uint64_t end_ns; /* every record before this time was delivered */
};

/*
 * Holds back the signals that end a run, for follow_run() to find. Call it
 * before any preparation that should not be cut short.
 */
void follow_hold_signals(void);

/*
 * Starts CMD, follows, and drains a last time. If the run ends early other than
 * by a signal, it still waits for CMD. Returns STATUS_OK, or after a message
 * STATUS_CMD_FAILED or STATUS_TROUBLE (an error, CMD would not start, the
 * module left).
 */
int follow_run(struct follow *follow);

#endif
