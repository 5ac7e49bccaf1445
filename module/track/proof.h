/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_TRACK_PROOF_H
#define KTEXT_TRACK_PROOF_H

/* Call it while the hooks are on trial. It sleeps, and logs why if it returns -EOPNOTSUPP. */
int ktext_prove(void);

#endif
