#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# check around a command that does nothing, beside verify --disk. $1 is the guest program.
set -eu

guest=$1
set -- -k "$KTEXT_VMLINUZ" -k "$KTEXT_MODULES"
insmod "$KTEXT_MODULES/ktext.ko"
ktextctl verify --disk "$@" >/dev/null
"$guest" once verify sh -c 'exec ktextctl verify --disk "$@" >/dev/null' sh "$@"
"$guest" once check sh -c 'exec ktextctl check "$@" -- true >/dev/null' sh "$@"
