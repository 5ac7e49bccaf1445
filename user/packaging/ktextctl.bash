# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Commands and options are read from --help, so this never falls behind the program.

_ktextctl()
{
	local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words=''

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
		case $previous in
		--at | --since | --until)
			words='start end' ;;
		--by)
			words='subject cause task cpu' ;;
		--cause)
			words='static_key static_call ftrace kprobe bpf module livepatch alternative unknown' ;;
		--color)
			words='auto always never' ;;
		--format)
			words='perf pprof perfetto' ;;
		--module)
			words=$(cut -d' ' -f1 /proc/modules 2>/dev/null) ;;
		esac
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _ktextctl ktextctl
