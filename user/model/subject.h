/* SPDX-License-Identifier: GPL-2.0 */
/* The names of what operations are about, and how a user's pattern is held against a name. */
#ifndef KTEXT_MODEL_SUBJECT_H
#define KTEXT_MODEL_SUBJECT_H

#include "model/event.h"

/* No program or livepatch has a longer name, with its terminator. */
#define SUBJECT_NAME_MAX 160

/* NULL for KTEXT_SUBJECT_UNKNOWN. */
const char *subject_kind_name(uint32_t kind);

/* Whether @name fits @glob, or is @glob itself, as "seccomp:sshd[205]" only looks like a pattern. */
bool name_matches(const char *glob, const char *name);

/* The name of the program whose code has the @symbol "bpf_prog_TAG_NAME", or else NULL. */
const char *program_of_symbol(const char *symbol);

/* Whether @glob fits the name of a BPF @program, or is a name that other tools have for it. */
bool program_matches(const char *glob, const char *program);

/* Whether @glob fits the subject of @op as it is shown, its name or its function. */
bool subject_matches(const char *glob, const struct op *op);

/*
 * ktext 0.2 gave only the subject as it is shown. This works out the rest from that and from the
 * cause. The name may then lie in @buf.
 */
void subject_derive(struct op *op, char buf[SUBJECT_NAME_MAX]);

/* Whether libbpf loads @program only to find out what the kernel can do. */
bool is_feature_probe(const char *program);
/* Whether @op makes or frees such a program, or frees a module's init text. */
bool op_is_routine(const struct op *op);

#endif
