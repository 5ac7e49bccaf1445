/* SPDX-License-Identifier: GPL-2.0 */
/* The features that "make STATIC=1" leaves out, since their libraries are heavy. */
#ifndef KTEXT_BASE_FEATURES_H
#define KTEXT_BASE_FEATURES_H

#include <errno.h>

#include "base/message.h"

/* Code behind a test of this is still compiled. The linker then drops it, with its library. */
#ifndef IS_STATIC
#define IS_STATIC 0
#endif

#define FEATURES_ALWAYS "capture recordings disk exports x86-disassembly"
#define FEATURES_HEAVY "sql format-1 dumps source-lines arm64-disassembly"

#define LACKS(feature)                                     \
	"this static ktextctl lacks the feature '" feature \
	"': use one that is built without STATIC=1"

#endif
