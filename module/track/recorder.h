/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_TRACK_RECORDER_H
#define KTEXT_TRACK_RECORDER_H

void ktext_recorder_init(void);

#endif
