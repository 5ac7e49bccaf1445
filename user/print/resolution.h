/* SPDX-License-Identifier: GPL-2.0 */
/* What "resolve" has found out about an address, and its printing. */
#ifndef KTEXT_PRINT_RESOLUTION_H
#define KTEXT_PRINT_RESOLUTION_H

#include "symbols/location.h"

struct answer {
	uint64_t time_ns;
	struct location location;
	struct file_location file;
	struct location origin; /* addr is 0 outside a kprobe's slot or detour */
	struct location was; /* the last owner of a vacant address; its region is NULL if none */
	bool is_return;
	bool has_frame;
	struct frame frame;
	bool certain;
};

/* Prints one line, and returns stdout_check(). */
int answer_print(const struct answer *answer, bool json);

#endif
