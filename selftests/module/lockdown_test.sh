#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# What each lockdown mode leaves of ktext. Only a reboot lowers the mode again.
# runs: host
# kernels: 6.12
# time: 10
. selftests/lib/ktap.sh

cat >"$TMP/guest.sh" <<'END'
set -e
cd "$KTEXT_SHARE"
insmod "$KTEXT_MODULES/ktext.ko"
echo integrity >/sys/kernel/security/lockdown
sysctl -q kernel.sched_schedstats=1
ktextctl query --subject sched_schedstats >integrity
echo confidentiality >/sys/kernel/security/lockdown
ktextctl query --changes >confidentiality 2>error || echo $? >status
rmmod ktext
END
check_status 'the guest locks down, and ktext unloads' 0 \
	selftests/vm/run --share "$TMP" -- sh "$TMP/guest.sh"
check_grep 'integrity: it works' 'static_key +sched_schedstats on' "$TMP/integrity"
check_empty 'confidentiality: nothing is shown' "$TMP/confidentiality"
check_eq 'the command fails' 2 "$(cat "$TMP/status")"
check_grep 'and says why' 'locked down for confidentiality' "$TMP/error"
finish
