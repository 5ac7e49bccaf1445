/* SPDX-License-Identifier: GPL-2.0 */
/* The version that ktextctl reports. */
#ifndef KTEXT_BASE_VERSION_H
#define KTEXT_BASE_VERSION_H

#define KTEXTCTL_VERSION "0.1.0"

#endif
