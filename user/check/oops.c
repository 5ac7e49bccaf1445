// SPDX-License-Identifier: GPL-2.0
/*
 * Any line may have been cut short, so a number is taken only with all of its digits. Whatever is
 * missing or cannot be read is noted, since it may have been the evidence.
 */
#include <ctype.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "check/oops.h"
#include "replay/doubt.h"
#include "symbols/pasted.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"
#define ADDRESS_DIGITS 16
/* arm64 prints this for an instruction that it cannot read. */
#define UNREADABLE "????????"

struct parser {
	const struct arch *arch;
	struct oops *oops;
	bool has_pc, has_link, has_code, traced, in_trace;
	bool site_is_next, code_is_next;
	bool in_user_space; /* the registers at hand are those of a process */
	size_t nr_registers, nr_traced;
	uint64_t last_ns;
};

/* The whole address at the start of @text, or UNKNOWN. */
static uint64_t take_address(const char *text)
{
	text += strspn(text, " ");
	text += text_after(text, "0x") ? 2 : 0;
	return strspn(text, HEX_DIGITS) == ADDRESS_DIGITS ? strtoull(text, NULL, 16) : UNKNOWN;
}

/* A symbol with its size, or a number. What follows, such as a file and a line, does not matter. */
static bool take_place(const char *text, struct addr_spec *spec)
{
	text += strspn(text, " ");
	if (words_match(text, "0x%x") || take_address(text) != UNKNOWN) {
		*spec = (struct addr_spec){ strtoull(text, NULL, 16) };
		return true;
	}
	return !addr_take_symbol(&text, spec) && spec->size;
}

static bool is_user_address(const struct addr_spec *spec)
{
	return !*spec->name && (int64_t)spec->offset > 0;
}

/* Bytes, or words of more than one. If @marked, one of them must be in brackets. */
static bool take_code(struct oops *oops, const char *text, bool marked)
{
	oops->code_size = 0;
	oops->code_index = marked ? SIZE_MAX : 0;
	for (;;) {
		bool is_mark;
		size_t size;
		uint64_t word;

		text += strspn(text, " :");
		if (text_after(text, UNREADABLE " ")) {
			oops->code_size = 0;
			text += strlen(UNREADABLE);
			continue;
		}
		is_mark = *text == '<' || *text == '(';
		text += is_mark;
		size = strspn(text, HEX_DIGITS);
		if ((size != 2 && size != 8) || oops->code_size + size / 2 > OOPS_CODE_MAX ||
		    !strchr(is_mark ? ">)" : " :)", text[size]) || (is_mark && !text[size]))
			break;
		if (is_mark)
			oops->code_index = oops->code_size;
		word = strtoull(text, NULL, 16);
		text += size + is_mark;
		for (size /= 2; size--; word >>= 8)
			oops->code[oops->code_size++] = word;
	}
	if (oops->code_index < oops->code_size)
		return true;
	oops->code_size = oops->code_index = 0;
	return false;
}

static void take_code_line(struct parser *p, const struct message *message, const char *rest)
{
	const char *address = words_match(rest, "Unable to access opcode bytes at ");
	struct oops *oops = p->oops;

	if (!p->code_is_next)
		return;
	p->code_is_next = false;
	if (address && take_address(address) != UNKNOWN)
		oops->place_addr = take_address(address) + p->arch->code_lead;
	if (address)
		p->has_code = words_match(address, "0x%x.");
	else
		p->has_code = strstr(rest, "(" UNREADABLE) || take_code(oops, rest, true);
	/* What was taken for the rest of that line may have been something else. */
	if (message->rejoined && p->arch->code_lead &&
	    (oops->code_index != p->arch->code_lead || oops->code_size != OOPS_CODE_MAX)) {
		p->has_code &= !oops->code_size;
		oops->code_size = oops->code_index = 0;
	}
}

static void take_site(struct oops *oops, const char *text)
{
	const char *name = strstr(text, " in ") ?: text;
	char *symbol = strndupa(name, MIN(strcspn(name, "("),
					  ADDR_NAME_MAX + ADDR_MODULE_MAX + ADDR_BUILD_ID_MAX));
	char *pointer = strrchr(symbol, '[');

	/* A pointer in brackets is hashed, and is no module's name. */
	if (pointer && strspn(pointer + 1, HEX_DIGITS) == ADDRESS_DIGITS)
		*pointer = '\0';
	oops->has_place = pasted_find(symbol, &oops->place);
	oops->place.is_return = oops->has_place && (oops->flags & SIGN_RETURN);
	if (oops->has_place && strstr(text, " != ") && strchr(text, '('))
		take_code(oops, strrchr(text, '(') + 1, false);
}

/* Takes each kernel address in @text. With @named, it takes every register's value instead. */
static size_t take_values(struct oops *oops, const char *text, bool named)
{
	size_t nr = 0;

	for (const char *at = text; *at; at += MAX(strspn(at, HEX_DIGITS), 1)) {
		struct oops_value found = { take_address(at) };
		const char *name = at, *end;

		if (strspn(at, HEX_DIGITS) != ADDRESS_DIGITS ||
		    (!named && (int64_t)found.value >= 0))
			continue;
		while (named && name > text && strchr(" :", name[-1]))
			name--;
		for (end = name; named && name > text && name[-1] != ' ';)
			name--;
		if (named && (end == name || end - name >= (long)sizeof(found.name)))
			continue;
		memcpy(found.name, name, end - name);
		*array_push(oops->values, oops->nr_values) = found;
		nr++;
	}
	return nr;
}

static void take_sign(struct parser *p, const struct report_sign *sign, const char *rest)
{
	struct oops *oops = p->oops;

	if (sign->title && (oops->flags & SIGN_VAGUE)) {
		oops->title = sign->title;
		oops->flags &= sign->flags | ~SIGN_VAGUE;
	}
	oops->flags |= sign->flags & ~SIGN_VAGUE;
	if (sign->flags & SIGN_ADDRESS) {
		oops->data_addr = take_address(rest);
	} else if (sign->flags & SIGN_TARGET) {
		oops->has_target = take_place(rest, &oops->target);
	} else if (sign->flags & SIGN_SITE) {
		take_site(oops, rest);
		p->site_is_next = !oops->has_place;
	} else if (sign->title) {
		take_values(oops, rest, false);
	}
	p->in_trace |= !!(sign->flags & SIGN_BARE_TRACE);
}

static void add_frame(struct oops *oops, const struct addr_spec *spec, bool doubted)
{
	*array_push(oops->frames, oops->nr_frames) = (struct oops_frame){ *spec, doubted };
}

static bool is_same_place(const struct addr_spec *a, const struct addr_spec *b)
{
	return a->offset == b->offset && !strcmp(a->name, b->name);
}

static void take_pc(struct parser *p, const char *text)
{
	struct oops *oops = p->oops;
	bool is_first = !p->has_pc && !p->traced;
	struct addr_spec spec;

	p->has_pc = true;
	p->code_is_next = false;
	if (!take_place(arch_skip_pc_label(text), &spec)) {
		add_doubt(&oops->incomplete, "a program counter in it cannot be read");
		return;
	}
	p->in_user_space = !is_first && is_user_address(&spec);
	if (is_first && !oops->has_place) {
		oops->has_place = p->code_is_next = true;
		oops->place = spec;
	} else if (!p->in_user_space) {
		add_frame(oops, &spec, false);
	}
}

/* The caller of a function that has no frame of its own is in no trace. */
static void take_link(struct parser *p, const char *text)
{
	struct addr_spec spec;

	if (!take_place(text, &spec)) {
		add_doubt(&p->oops->incomplete, "a register in it cannot be read");
	} else if (*spec.name || (int64_t)spec.offset < 0) {
		spec.is_return = p->has_link = true;
		add_frame(p->oops, &spec, false);
	}
}

static void take_frame(struct parser *p, const char *text)
{
	struct oops *oops = p->oops;
	bool doubted = *text == '?', is_first = p->in_trace && p->nr_traced < 2;
	struct addr_spec spec;

	if (!take_place(text + doubted, &spec)) {
		add_doubt(&oops->incomplete, "a frame of its call trace cannot be read");
		return;
	}
	/* Before any trace, a bare number is more likely the end of some other message. */
	if (!p->traced && !p->in_trace && !*spec.name) {
		take_values(oops, text, false);
		return;
	}
	p->nr_traced += p->in_trace;
	/* arm64 begins its trace with the program counter, and marks those of exceptions. */
	if (is_first && !doubted &&
	    ((oops->has_place && is_same_place(&spec, &oops->place)) ||
	     (p->has_link && is_same_place(&spec, &oops->frames[oops->nr_frames - 1].spec))))
		return;
	/* What follows a "?" may be a pointer to a function, and a bare number then cannot tell. */
	spec.is_return = (*spec.name ? spec.offset : !doubted) && !strstr(text, " (P");
	add_frame(oops, &spec, doubted || !p->in_trace);
	if (words_end_trace(p->arch, text))
		p->in_trace = false;
}

static void take_own_line(struct oops *oops, const char *text, const char *rest)
{
	struct oops_op op = { strtoull(rest, NULL, 10) };

	if (!words_match(rest, "%d ") && !words_match(rest, "%d,"))
		return;
	if (when_take_seconds(text + strlen("ktext: "), &op.time_ns))
		*array_push(oops->ops, oops->nr_ops) = op;
	else
		oops->unfinished_op = op.id;
}

static void take_offset(struct oops *oops, const char *rest)
{
	const char *base = words_match(rest, "0x%x from ");

	if (base && take_address(base) != UNKNOWN)
		oops->text_addr = take_address(base) + strtoull(rest, NULL, 16);
}

static void take_other(struct parser *p, const struct message *message)
{
	const char *text = message->text, *last = strstr(text, " 0x");
	struct oops *oops = p->oops;

	if (!p->traced && !p->in_trace)
		take_values(oops, text, false);
	if (!p->traced || !p->in_trace || !text[strspn(text, " ")])
		return;
	/* arm64's trace starts with the program counter, which may be NULL. */
	if (last && !p->nr_traced && oops->has_place && !*oops->place.name &&
	    strtoull(last, NULL, 16) == oops->place.offset)
		return;
	/* Only in the kernel's own log is it plain that another message has come between frames. */
	if (!message->bare || *text == ' ')
		add_doubt(&oops->incomplete, "a line of its call trace cannot be read");
}

static void take_message(struct parser *p, const struct message *message)
{
	const struct report_sign *sign = message->words.sign;
	const char *rest = message->text + message->words.end - message->words.start;
	struct oops *oops = p->oops;

	switch (sign->kind) {
	case LINE_TASK:
		if (*message->text == 'C' && !oops->task_line)
			oops->task_line = message->text;
		if (words_match(rest, "%d "))
			*array_push(oops->pids, oops->nr_pids) = strtoull(rest, NULL, 10);
		break;
	case LINE_PC:
		take_pc(p, message->text);
		break;
	case LINE_LINK:
		take_link(p, rest);
		break;
	case LINE_REGISTERS:
		if (!p->in_user_space)
			p->nr_registers += take_values(oops, message->text, true) * !p->traced;
		break;
	case LINE_CODE:
		take_code_line(p, message, rest);
		break;
	case LINE_BYTES:
		if (oops->flags & SIGN_SITE)
			take_code(oops, rest, false);
		break;
	case LINE_TRACE:
		if (p->traced && p->in_trace)
			add_doubt(&oops->incomplete, "one of its call traces is cut short");
		p->traced = p->in_trace = true;
		p->nr_traced = 0;
		break;
	case LINE_FRAME:
		take_frame(p, message->text);
		break;
	case LINE_MODULES:
		oops->modules = oops->modules ? oops->modules : rest;
		/* fallthrough */
	case LINE_TRACE_END:
	case LINE_END:
	case LINE_SEQUEL:
		p->in_trace = false;
		break;
	case LINE_OFFSET:
		take_offset(oops, rest);
		break;
	case LINE_OWN:
		take_own_line(oops, message->text, rest);
		break;
	case LINE_OTHER:
		take_other(p, message);
		break;
	default:
		take_sign(p, sign, rest);
	}
}

/* The lines of a stall's report come from several CPUs, whose clocks may differ a little. */
static void check_order(struct parser *p, const struct message *message)
{
	uint64_t ns = message_time(message);

	if (!message->line || ns == UNKNOWN || message->words.sign->kind == LINE_OTHER)
		return;
	if (ns + (p->oops->flags & SIGN_STALL ? NSEC_PER_MSEC : 0) < p->last_ns)
		p->oops->unsound = "the report's lines are out of order";
	p->last_ns = ns;
}

static void check_whole(const struct parser *p, const struct log_report *report)
{
	struct oops *oops = p->oops;
	unsigned int flags = oops->flags;

	if (report->messages->words.sign->kind > LINE_DIE)
		oops->unsound = "the report lacks its first lines";
	else if (report->mixed)
		oops->unsound = "the report's lines may be mixed with those of the one before";
	if (((flags & SIGN_HAS_ADDRESS) && oops->data_addr == UNKNOWN) ||
	    ((flags & SIGN_TARGET) && !oops->has_target))
		add_doubt(&oops->incomplete, "the report lacks the address that it is about");
	if ((flags & (SIGN_HAS_PC | SIGN_SITE)) && !oops->has_place)
		add_doubt(&oops->incomplete, "the report lacks its program counter");
	if ((flags & SIGN_HAS_PC) && p->nr_registers < p->arch->nr_registers)
		add_doubt(&oops->incomplete, "the report lacks some of its registers");
	if (!p->nr_traced)
		add_doubt(&oops->incomplete, "the report has no call trace");
	if (p->in_trace || report->overlong)
		add_doubt(&oops->incomplete, "the report's call trace is cut short");
	if ((flags & (SIGN_FAULT | SIGN_MEANT)) == SIGN_FAULT && !p->has_code)
		add_doubt(&oops->incomplete, "the report lacks its Code line");
}

void oops_parse(const struct arch *arch, const struct log_report *report, struct oops *oops)
{
	const struct message *first = report->messages;
	struct parser p = { arch, oops };

	*oops = (struct oops){ first->line, first->words.sign->title ?: "report", SIGN_VAGUE,
			       first->stamp, first->date };
	oops->place_addr = oops->data_addr = oops->text_addr = oops->unfinished_op = UNKNOWN;
	for (const struct message *message = first; message < first + report->nr; message++) {
		bool has_site = p.site_is_next;

		p.site_is_next = false;
		check_order(&p, message);
		if (has_site && message->words.sign->kind >= LINE_FRAME)
			take_site(oops, message->text);
		else
			take_message(&p, message);
	}
	if ((oops->flags & SIGN_FETCH) && oops->data_addr != UNKNOWN)
		oops->place_addr = oops->data_addr;
	check_whole(&p, report);
	if (!oops->has_place && oops->place_addr != UNKNOWN) {
		oops->has_place = true;
		oops->place = (struct addr_spec){ oops->place_addr };
	}
}

void oops_free(struct oops *oops)
{
	free(oops->frames);
	free(oops->values);
	free(oops->pids);
	free(oops->ops);
}
