// SPDX-License-Identifier: GPL-2.0
/* Matches the names of subjects, and gives kinds to those of old histories. */
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/subject.h"

#define PROGRAM_PREFIX "bpf_prog_"
#define PROGRAM_TAG_DIGITS 16
/* The kernel keeps this much of a program's name, and bpftool may show no more. */
#define PROGRAM_NAME_CUT 15

const char *subject_kind_name(uint32_t kind)
{
	static const char *const names[] = {
		[KTEXT_SUBJECT_KEY] = "key",
		[KTEXT_SUBJECT_MESSAGE] = "message",
		[KTEXT_SUBJECT_CALL] = "call",
		[KTEXT_SUBJECT_TRACEPOINT] = "tracepoint",
		[KTEXT_SUBJECT_CALLBACK] = "callback",
		[KTEXT_SUBJECT_PLACE] = "place",
		[KTEXT_SUBJECT_PROGRAM] = "program",
		[KTEXT_SUBJECT_FILTER] = "filter",
		[KTEXT_SUBJECT_SOME_FILTER] = "filter",
		[KTEXT_SUBJECT_LIVEPATCH] = "livepatch",
		[KTEXT_SUBJECT_MODULE] = "module",
		[KTEXT_SUBJECT_CODE] = "code",
		[KTEXT_SUBJECT_UPKEEP] = "upkeep",
	};

	return kind < ARRAY_SIZE(names) ? names[kind] : NULL;
}

bool name_matches(const char *glob, const char *name)
{
	return name && (!strcmp(glob, name) || !fnmatch(glob, name, 0));
}

const char *program_of_symbol(const char *symbol)
{
	const char *tag = text_after(symbol, PROGRAM_PREFIX);

	if (!tag || strspn(tag, "0123456789abcdef") != PROGRAM_TAG_DIGITS ||
	    tag[PROGRAM_TAG_DIGITS] != '_')
		return NULL;
	return tag + PROGRAM_TAG_DIGITS + 1;
}

bool program_matches(const char *glob, const char *program)
{
	if (program && strlen(glob) == PROGRAM_NAME_CUT &&
	    !strncmp(glob, program, PROGRAM_NAME_CUT))
		return true;
	return name_matches(program_of_symbol(glob) ?: glob, program);
}

bool subject_matches(const char *glob, const struct op *op)
{
	if (name_matches(glob, op->subject) || name_matches(glob, op->function))
		return true;
	if (op->subject_kind == KTEXT_SUBJECT_PROGRAM)
		return program_matches(glob, op_name(op));
	return name_matches(glob, op->name);
}

bool is_feature_probe(const char *program)
{
	/* Those with no name go by their tags, which are from SHA-256 since Linux 6.18. */
	static const char nameless[] =
		" a04f5eef06a7f555 358605598c76853b 59f4a931744dcdc6 62efe59b7d4f5ea1 ";
	const char *tag = text_after(program, PROGRAM_PREFIX);

	if (tag)
		return word_is_listed(nameless, tag, strlen(tag));
	return text_after(program, "libbpf_") || !strcmp(program, "det_arg_ctx");
}

bool op_is_routine(const struct op *op)
{
	if (op->cause == KTEXT_CAUSE_MODULE)
		return op->action == KTEXT_ACTION_UPDATE && !op->detail && !op_hit_isolated(op);
	return op->cause == KTEXT_CAUSE_BPF && op->subject && !op->function &&
	       !op_hit_isolated(op) && is_feature_probe(op->subject);
}

static uint32_t kind_in_bpf(const struct op *op)
{
	static const struct {
		const char *glob;
		uint32_t kind;
	} known[] = {
		{ "socket_filter", KTEXT_SUBJECT_FILTER },
		{ "seccomp", KTEXT_SUBJECT_FILTER },
		{ "classic_filter", KTEXT_SUBJECT_SOME_FILTER },
		{ "untracked_code", KTEXT_SUBJECT_SOME_FILTER },
		{ "bpf_image", KTEXT_SUBJECT_CODE },
		{ "bpf_trampoline_*", KTEXT_SUBJECT_CODE },
		{ "bpf_dispatcher_*", KTEXT_SUBJECT_CODE },
	};

	/* A program may have this name too, but its code is written. */
	if (!op->sites && !strcmp(op->subject, "bpf_prog_pack"))
		return KTEXT_SUBJECT_UPKEEP;
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (name_matches(known[i].glob, op->subject))
			return known[i].kind;
	return KTEXT_SUBJECT_PROGRAM;
}

static uint32_t kind_in_ftrace(const struct op *op)
{
	switch (op->via) {
	case KTEXT_VIA_KPROBE:
		return KTEXT_SUBJECT_PLACE;
	case KTEXT_VIA_BPF:
		return KTEXT_SUBJECT_PROGRAM;
	case KTEXT_VIA_LIVEPATCH:
		return KTEXT_SUBJECT_LIVEPATCH;
	default:
		return strcmp(op->subject, "ftrace_trampoline") != 0 ? KTEXT_SUBJECT_CALLBACK :
								       KTEXT_SUBJECT_CODE;
	}
}

static uint32_t kind_of(const struct op *op)
{
	if (!strcmp(op->detail ?: "", "sent") || !strcmp(op->subject, "kprobe_insn_page"))
		return KTEXT_SUBJECT_UPKEEP;
	/* The sites of a module that is coming are patched under its name. */
	if (op->via == KTEXT_VIA_MODULE && op->action == KTEXT_ACTION_UPDATE &&
	    (op->cause == KTEXT_CAUSE_STATIC_CALL || op->cause == KTEXT_CAUSE_FTRACE))
		return KTEXT_SUBJECT_MODULE;
	switch (op->cause) {
	case KTEXT_CAUSE_STATIC_KEY:
		if (op->via == KTEXT_VIA_TRACEPOINT)
			return KTEXT_SUBJECT_TRACEPOINT;
		return strchr(op->subject, ':') ? KTEXT_SUBJECT_MESSAGE : KTEXT_SUBJECT_KEY;
	case KTEXT_CAUSE_STATIC_CALL:
		return op->via == KTEXT_VIA_TRACEPOINT ? KTEXT_SUBJECT_TRACEPOINT :
							 KTEXT_SUBJECT_CALL;
	case KTEXT_CAUSE_FTRACE:
		return kind_in_ftrace(op);
	case KTEXT_CAUSE_BPF:
		return kind_in_bpf(op);
	case KTEXT_CAUSE_MODULE:
	case KTEXT_CAUSE_LIVEPATCH:
		return KTEXT_SUBJECT_MODULE;
	case KTEXT_CAUSE_ALTERNATIVE:
		return strcmp(op->subject, "its_thunks") != 0 ? KTEXT_SUBJECT_CODE :
								KTEXT_SUBJECT_UPKEEP;
	default:
		return KTEXT_SUBJECT_PLACE;
	}
}

void subject_derive(struct op *op, char buf[SUBJECT_NAME_MAX])
{
	const char *at = op->subject ? strrchr(op->subject, '@') : NULL;

	op->subject_kind = op->subject ? kind_of(op) : KTEXT_SUBJECT_UNKNOWN;
	op->name = op->function = NULL;
	if (!at || (op->subject_kind != KTEXT_SUBJECT_PROGRAM &&
		    op->subject_kind != KTEXT_SUBJECT_LIVEPATCH))
		return;
	snprintf(buf, SUBJECT_NAME_MAX, "%.*s", (int)(at - op->subject), op->subject);
	op->name = buf;
	op->function = at + 1;
}
