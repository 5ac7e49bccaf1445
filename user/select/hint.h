/* SPDX-License-Identifier: GPL-2.0 */
/* Hints about filters that can match nothing, and so are probably mistakes. */
#ifndef KTEXT_SELECT_HINT_H
#define KTEXT_SELECT_HINT_H

#include "select/selection.h"

/* Warns of each subject that no operation has had so far, and that names nothing in the kernel. */
void hint_subjects(const struct selection *selection);

/* Warns if the filter asks for CPUs that the machine did not have, and returns whether it did. */
bool hint_cpus(const struct selection *selection);

#endif
