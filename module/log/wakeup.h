/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_LOG_WAKEUP_H
#define KTEXT_LOG_WAKEUP_H

int ktext_wakeup_init(void);
void ktext_wakeup_exit(void);

/* With ktext_lock: there is a new record. */
void ktext_wakeup_kick(void);

/* The worker runs only between these. */
void ktext_wakeup_start(void);
void ktext_wakeup_stop(void);

#endif
