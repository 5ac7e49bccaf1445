# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Commands and options are read from --help, so this never falls behind the program.

# compgen expands its words, so a name that anyone can choose must hold nothing special.
_ktextctl_plain()
{
	grep -xE '[A-Za-z0-9_.:@/+-]+' | sort -u
}

# There are too many functions to offer before the first few letters.
_ktextctl_functions()
{
	((${#1} >= 3)) || return 0
	awk -v start="$1" '$2 ~ /^[tT]$/ && index($3, start) == 1 { print $3 }' /proc/kallsyms |
		_ktextctl_plain
}

_ktextctl()
{
	local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words='' list=''

	COMPREPLY=()
	# Bash splits "--cause=bpf" into three words.
	if [[ $current == = ]]; then
		current=''
	elif [[ $previous == = ]]; then
		previous=${COMP_WORDS[COMP_CWORD - 2]}
	fi

	if ((COMP_CWORD == 1)) || [[ $previous == help ]]; then
		words=$("$1" --help 2>/dev/null | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
	elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *' -- '* ]]; then
		[[ $previous != -- ]] || mapfile -t COMPREPLY < <(compgen -c -- "$current")
		return
	elif [[ $current == -* ]]; then
		words=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null |
			sed -n 's/^  \(-., \|    \)\(--[a-z-]*\).*/\2/p')
	else
		# The value may be the last of a list.
		[[ $current != *,* ]] || list=${current%,*}, current=${current##*,}
		case $previous in
		--at | --since | --until)
			words='start end' ;;
		--by | --cause | --color | --format | --time | --via)
			words=$(KTEXTCTL_COMPLETE=1 "$1" "${COMP_WORDS[1]}" "$previous" '' 2>/dev/null) ;;
		--cpu)
			words=$(cat /sys/devices/system/cpu/isolated 2>/dev/null) ;;
		--comm)
			words=$(cat /proc/[0-9]*/comm 2>/dev/null | _ktextctl_plain) ;;
		--module)
			words="vmlinux $(cut -d' ' -f1 /proc/modules 2>/dev/null)" ;;
		--pid)
			words=$(cd /proc && echo [0-9]*) ;;
		--subject)
			words=$("$1" query -j --sql 'SELECT DISTINCT subject FROM ops' 2>/dev/null |
				sed -n 's/.*"subject":"\(.*\)"}$/\1/p' | _ktextctl_plain) ;;
		--symbol)
			words=$(_ktextctl_functions "$current") ;;
		-*) ;;
		*)
			[[ ${COMP_WORDS[1]} != @(dis|hooks|resolve) ]] ||
				words=$(_ktextctl_functions "$current") ;;
		esac
	fi
	mapfile -t COMPREPLY < <(compgen -P "$list" -W "$words" -- "$current")
}

complete -o default -F _ktextctl ktextctl
