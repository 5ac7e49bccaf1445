// SPDX-License-Identifier: GPL-2.0
/*
 * When khugepaged makes a huge page of a process's heap it interrupts every CPU,
 * isolated ones too. A tool that hunts such interrupts must not cause them.
 */
#include <stdbool.h>
#include <sys/prctl.h>

#include "base/hugepages.h"

static bool refused;

void hugepages_refuse(void)
{
	if (!prctl(PR_GET_THP_DISABLE, 0UL, 0UL, 0UL, 0UL))
		refused = !prctl(PR_SET_THP_DISABLE, 1UL, 0UL, 0UL, 0UL);
}

void hugepages_restore(void)
{
	if (refused)
		prctl(PR_SET_THP_DISABLE, 0UL, 0UL, 0UL, 0UL);
	refused = false;
}
