/* SPDX-License-Identifier: GPL-2.0 */
/* The words for the module's enums, the same in text, JSON and SQL. */
#ifndef KTEXT_MODEL_NAMES_H
#define KTEXT_MODEL_NAMES_H

#include <stdint.h>

/* A value newer than this program is "unknown", or "other" for a kind. */
const char *cause_name(uint32_t cause);
const char *action_name(uint32_t action);
/* NULL for KTEXT_VIA_NONE. */
const char *via_name(uint32_t via);
const char *kind_name(uint32_t kind);

#endif
