/* SPDX-License-Identifier: GPL-2.0 */
/* ktextctl's exit statuses. */
#ifndef KTEXT_BASE_STATUS_H
#define KTEXT_BASE_STATUS_H

enum status {
	STATUS_OK = 0,
	STATUS_CHECK_FAILED = 1,
	STATUS_TROUBLE = 2,
	STATUS_GAP = 3, /* cannot tell, because a gap touches the answer */
	STATUS_CMD_FAILED = 4,
};

#endif
