/* SPDX-License-Identifier: GPL-2.0 */
/* What recordings of formats 1 and 2 lay out in another way than today's. As in pack.h. */
#ifndef KTEXT_FORMAT_FORMAT2_H
#define KTEXT_FORMAT_FORMAT2_H

#include "format/pack.h"

#define FORMAT2 2

/* @in has the fields of one item. */
void format2_unpack_op(struct cursor *in, struct op *op, struct arrays *arrays);

#endif
