/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the reports in a kernel log: oopses, panics, warnings and those of the sanitizers. */
#ifndef KTEXT_CHECK_OOPS_H
#define KTEXT_CHECK_OOPS_H

#include "symbols/pasted.h"

#define OOPS_FRAMES_MAX 128
#define OOPS_CODE_MAX 128
#define OOPS_REGISTERS_MAX 64

struct oops_frame {
	struct addr_spec spec;
	bool doubted; /* the kernel has marked it with "?" */
};

/* Strings are NULL, and numbers UNKNOWN, where the log does not give them. */
struct oops {
	unsigned long line;
	const char *title;
	unsigned int flags; /* the SIGN_* of its lines */
	struct stamp stamp;

	/* The code that it is about: the program counter, unless the report names a site. */
	bool has_place;
	struct addr_spec place;
	uint64_t place_addr; /* beside a name, which may be stale */
	uint64_t data_addr;
	/* The bytes that the kernel found, of which the one at @code_index is the place's. */
	uint8_t code[OOPS_CODE_MAX];
	size_t code_size, code_index;

	struct oops_frame frames[OOPS_FRAMES_MAX];
	size_t nr_frames;
	uint64_t registers[OOPS_REGISTERS_MAX];
	size_t nr_registers;

	/* What tells which boot it is from. */
	char *cpu_line, *modules;
	uint64_t text_offset;
	/* From the module's own report: its last operation, and one that was halfway. */
	uint64_t last_op, last_op_ns, unfinished_op;
};

/* Set the first three members, and zero the rest. A negative result of @fn ends the reading. */
struct oops_reader {
	const struct arch *arch;
	int (*fn)(const struct oops *oops, void *arg);
	void *arg;
	unsigned long nr_reports;

	bool open, has_pc, in_trace, traced, code_is_next;
	struct oops oops;
};

/* Writes to @line. */
int oops_read_line(struct oops_reader *reader, char *line, unsigned long number);
/* Passes on the last report. Call it in any case. */
int oops_read_end(struct oops_reader *reader);

#endif
