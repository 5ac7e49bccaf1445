#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A checkout whose path the shell would split is refused, with nothing touched.
# shellcheck source=selftests/lib/ktap.sh
. ../lib/ktap.sh

unset MAKEFLAGS
mkdir "$TMP/my"
ln -s nowhere "$TMP/my/link"

for name in 'my ktext' 'my;ktext' "my'ktext" 'my:ktext'; do
	mkdir "$TMP/$name"
	cp ../../Makefile "$TMP/$name"
	# With the kernel's script at hand, a build would get as far as deleting.
	install -D /bin/true "$TMP/$name/selftests/vm/kernel"
	for goal in all guest-module demo test; do
		run make -C "$TMP/$name" $goal
		check_eq "make $goal in \"$name\" is refused with the cure" '2 1' \
			"$status $(grep -c 'holds a space.*move the checkout' "$ERR")"
	done
done
check 'a link beside the checkout is still there' test -L "$TMP/my/link"
check_status 'what needs no kbuild still works there' 0 make -C "$TMP/my ktext" help

mkdir "$TMP/ktext-0.1+größe"
cp ../../Makefile "$TMP/ktext-0.1+größe"
check_status 'a path with other letters is fine' 0 make -n -C "$TMP/ktext-0.1+größe" lint
finish
