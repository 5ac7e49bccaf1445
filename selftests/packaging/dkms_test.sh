#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# DKMS skips the kernels that the module refuses to be built for, and no others.
# Its status for a skip is 77. dpkg goes on after that, and stops after any other failure.
# runs: host
# kernels: once
# time: 5
. selftests/lib/ktap.sh
PATH=$PATH:/usr/sbin

config=$(selftests/vm/kernel dir "$KERNEL")/config
mkdir -p "$TMP"/{src/ktext-1,dkms,kernel/include}
cp Kbuild "$TMP/src/ktext-1"
sed 's/@VERSION@/1/' user/packaging/dkms.conf.in >"$TMP/src/ktext-1/dkms.conf"
printf '%%:\n\t@echo "kbuild has run" >%s; false\n' "$TMP/ran" >"$TMP/kernel/Makefile"

# verdict RELEASE [SED-SCRIPT]: what DKMS does with that kernel and the edited configuration.
verdict()
{
	rm -f "$TMP/ran"
	sed "${2-}" "$config" >"$TMP/kernel/.config"
	sign_file=/dev/null run dkms build ktext/1 -k "$1" --dkmstree "$TMP/dkms" \
		--sourcetree "$TMP/src" --kernelsourcedir "$TMP/kernel"
	if [[ -e $TMP/ran ]]; then
		echo builds
	elif ((status == 77)); then
		echo skips
	else
		cat "$OUT" "$ERR"
	fi
}

for release in 4.19.0-27-amd64 5.10.0-36-amd64 5.19.17 6.0.0-6-amd64; do
	check_eq "$release is skipped" skips "$(verdict $release)"
done
for release in 6.1.0-40-amd64 6.10.0 6.18.3+deb13-amd64 7.0.0-rc1 10.0.1; do
	check_eq "$release is built for" builds "$(verdict $release)"
done

# Each option that a guard before an #error tests, and the state that is refused.
refusals=$(grep -rh -B1 '^#error' module | grep -v X86_64 | sed -n \
	-e 's/^#ifndef \(CONFIG_\w*\)/\1=n/p' -e 's/^#ifdef \(CONFIG_\w*\)/\1=y/p')
[[ $refusals ]] || die 'finding the options that the module needs'
for option in $refusals; do
	check_eq "$option is skipped" skips "$(verdict 6.12.0 "/\b${option%=*}\b/d; 1i $option")"
done
finish
