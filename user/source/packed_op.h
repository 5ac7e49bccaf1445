/* SPDX-License-Identifier: GPL-2.0 */
/* An operation as the attributes that the module sends it in, and that a recording keeps it in. */
#ifndef KTEXT_SOURCE_PACKED_OP_H
#define KTEXT_SOURCE_PACKED_OP_H

#include "source/decode.h"

/*
 * Returns false if the attributes are malformed. @op points into them, except for its stack, which
 * goes into @words.
 */
bool op_unpack(const struct packed_op *packed, struct op *op, struct bytes *words);

/* Puts the attributes into @room, in place of what it held. False if one would be too long. */
bool op_pack(const struct op *op, struct packed_op *packed, struct bytes *room);

#endif
