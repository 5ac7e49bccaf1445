# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Sort the files named on the command line, or else all of them, by language.

c_files=() shell_files=() python_files=() rst_files=() page_files=()

sort_files()
{
	local file

	(($#)) || mapfile -t all < <(git ls-files --cached --others --exclude-standard)
	for file in "$@" "${all[@]}"; do
		if [[ ! -f $file ]]; then
			(($#)) || continue
			echo "${0##*/}: $file is not a file" >&2
			exit 2
		fi
		file=${file#./}
		case $file in
		*.[ch])	c_files+=("$file") ;;
		*.py)	python_files+=("$file") ;;
		*.html | *.css | *.js)
			page_files+=("$file") ;;
		*.rst)	rst_files+=("$file") ;;
		*)
			case $(head -n 2 "$file" | tr -d '\0') in
			'#!'*python3*)
				python_files+=("$file") ;;
			'#!/bin/'*sh* | '#!/usr/bin/env bash'* | '#!/busybox sh'* | *'shellcheck shell='*)
				shell_files+=("$file") ;;
			*)
				[[ $file != *.sh && $file != *.bash ]] || shell_files+=("$file") ;;
			esac ;;
		esac
	done
}
