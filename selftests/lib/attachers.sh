#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# usage: attachers.sh PROGRAM FUNCTIONS
# Prints lines of SETUP KPROBES WORKLOAD INSTRUCTIONS, with no kprobes and with 2,000 on that many
# functions. Taking them off is slow, so it leaves that to the end of the guest.
set -eu

measure()
{
	"$1" measure | sed "s/^/bare $2 /"
	insmod "$KTEXT_MODULES/ktext.ko"
	"$1" measure | sed "s/^/ktext $2 /"
	rmmod ktext
}

measure "$1" 0
held=$(mktemp -u)
mkfifo "$held"
"$1" hold 2000 "$2" >"$held" 2>&1 &
read -r word <"$held"
[ "$word" = held ] || { echo "$word" >&2; exit 1; }
measure "$1" 2000
