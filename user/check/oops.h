/* SPDX-License-Identifier: GPL-2.0 */
/* What one report in a kernel's log says. */
#ifndef KTEXT_CHECK_OOPS_H
#define KTEXT_CHECK_OOPS_H

#include "source/log/reports.h"
#include "symbols/addr_spec.h"

#define OOPS_CODE_MAX 64

struct oops_frame {
	struct addr_spec spec;
	bool doubted; /* the kernel has marked it with "?", or it is of an earlier time */
};

/* A register, or with an empty name any other address that the report gives. */
struct oops_value {
	uint64_t value;
	char name[4];
};

/* An operation, as the module's own lines give it. */
struct oops_op {
	uint64_t id, time_ns;
};

/* Strings are NULL, and numbers UNKNOWN, where the log does not give them. */
struct oops {
	unsigned long line;
	const char *title;
	unsigned int flags; /* the SIGN_* of its lines */
	struct when stamp, date; /* as in its first message */
	/* Why what it says may be misread, and why it may not be all; or NULL. */
	const char *unsound, *incomplete;

	/* The code that it is about: the program counter, unless the report names a site. */
	bool has_place;
	struct addr_spec place;
	uint64_t place_addr; /* beside a name, which may be stale */
	bool has_target;
	struct addr_spec target;
	uint64_t data_addr;
	/* The bytes that the kernel found, of which the one at @code_index is the place's. */
	uint8_t code[OOPS_CODE_MAX];
	size_t code_size, code_index;

	struct oops_frame *frames;
	struct oops_value *values;
	uint64_t *pids;
	size_t nr_frames, nr_values, nr_pids;

	/* What tells which boot it is from. These point into the report. */
	const char *task_line, *modules;
	uint64_t text_addr;
	struct oops_op *ops;
	size_t nr_ops;
	uint64_t unfinished_op;
};

void oops_parse(const struct arch *arch, const struct log_report *report, struct oops *oops);
void oops_free(struct oops *oops);

#endif
