/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_EXPORT_SAME_BOOT_H
#define KTEXT_EXPORT_SAME_BOOT_H

#include "export/profile.h"

/* Fails, and says why, if anything in @profile shows that it is not of its history's boot. */
int check_same_boot(struct profile *profile);

#endif
