/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_TRACK_PROOF_H
#define KTEXT_TRACK_PROOF_H

/* While the hooks are on trial. Sleeps. 0, or -EOPNOTSUPP with the reason in the log. */
int ktext_prove(void);

#endif
