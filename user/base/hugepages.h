/* SPDX-License-Identifier: GPL-2.0 */
/* Turns transparent huge pages off for ktextctl; hugepages.c says why. */
#ifndef KTEXT_BASE_HUGEPAGES_H
#define KTEXT_BASE_HUGEPAGES_H

/* Keeps khugepaged away from this process. */
void hugepages_refuse(void);

/* Goes back to the setting that the process started with, for a child to inherit. */
void hugepages_restore(void);

#endif
