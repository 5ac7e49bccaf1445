/* SPDX-License-Identifier: GPL-2.0 */
/* An answer of "resolve". */
#ifndef KTEXT_OUTPUT_ADDRESS_H
#define KTEXT_OUTPUT_ADDRESS_H

#include "history/frame.h"
#include "history/place.h"

struct answer {
	uint64_t time_ns;
	struct place place;
	struct file_place file;
	const char *source; /* NULL without debug info */
	unsigned int line;
	struct place origin; /* addr is 0 outside a kprobe's slot or detour */
	bool has_frame;
	struct frame frame;
	bool certain;
};

/* Prints one line, and returns stdout_check(). */
int answer_print(const struct answer *answer, bool json);

#endif
