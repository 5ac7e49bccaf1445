// SPDX-License-Identifier: GPL-2.0
/*
 * A report starts with one or more lines that say what has happened. The program counter, the code
 * and a call trace follow, and the next such line after those starts another report.
 */
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "check/oops.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"
/* A report that has got no further than its heading in this many lines is over. */
#define HEADING_LINES 40

static const struct report_sign common_signs[] = {
	{ "BUG: KASAN: ", "KASAN report", SIGN_SITE | SIGN_RETURN },
	{ "BUG: KFENCE: ", "KFENCE report", SIGN_SITE },
	{ "UBSAN: ", "UBSAN report" },
	{ "CFI failure at", "CFI failure" },
	{ "ftrace failed to modify", "ftrace failed to modify", SIGN_SITE },
	{ "ftrace faulted on", "ftrace faulted", SIGN_SITE },
	{ "kernel BUG at ", "BUG" },
	{ "WARNING: ", "warning", SIGN_VAGUE },
	{ "BUG: ", "BUG", SIGN_VAGUE },
	{ "watchdog: BUG: soft lockup", "soft lockup" },
	{ "Kernel panic - not syncing: ", "panic", SIGN_VAGUE },
	{ "Oops: ", "oops", SIGN_VAGUE },
	{},
};

static const struct report_sign *find_sign(const struct report_sign *sign, const char *text)
{
	while (sign->start && !text_after(text, sign->start))
		sign++;
	return sign->start ? sign : NULL;
}

int oops_read_end(struct oops_reader *reader)
{
	struct oops *oops = &reader->oops;
	/* Many lines start with "WARNING:" or "BUG:", and are all that there is. */
	bool counts = reader->open &&
		      (oops->has_place || oops->nr_frames || !(oops->flags & SIGN_VAGUE) ||
		       !strcmp(oops->title, "panic"));
	int ret = 0;

	if (counts && (oops->flags & SIGN_FETCH) && oops->place_addr == UNKNOWN)
		oops->place_addr = oops->data_addr;
	if (counts && !oops->has_place && oops->place_addr != UNKNOWN) {
		oops->has_place = true;
		oops->place = (struct addr_spec){ oops->place_addr };
	}
	if (counts)
		ret = reader->fn(oops, reader->arg);
	free(oops->cpu_line);
	free(oops->modules);
	*reader = (struct oops_reader){ reader->arch, reader->fn, reader->arg,
					reader->nr_reports + counts };
	return ret;
}

static void begin(struct oops_reader *reader, const char *title, struct stamp stamp,
		  unsigned long number)
{
	struct oops *oops = &reader->oops;

	reader->open = true;
	oops->line = number;
	oops->title = title;
	oops->flags = SIGN_VAGUE;
	oops->stamp = stamp;
	oops->place_addr = oops->data_addr = oops->text_offset = UNKNOWN;
	oops->last_op = oops->last_op_ns = oops->unfinished_op = UNKNOWN;
}

/* Bytes, or words of more than one. One of them may be in brackets. */
static void take_code(struct oops *oops, const char *text)
{
	oops->code_size = oops->code_index = 0;
	for (;;) {
		size_t size;
		uint64_t word;

		text += strspn(text, " :>)");
		if (*text == '<' || *text == '(') {
			oops->code_index = oops->code_size;
			text++;
		}
		size = strspn(text, HEX_DIGITS);
		if ((size != 2 && size != 8) || oops->code_size + size / 2 > OOPS_CODE_MAX)
			return;
		word = strtoull(text, NULL, 16);
		text += size;
		for (size /= 2; size--; word >>= 8)
			oops->code[oops->code_size++] = word;
	}
}

static void take_site(struct oops_reader *reader, const char *text)
{
	struct oops *oops = &reader->oops;
	const char *name = strstr(text, " at ") ?: strstr(text, " in ") ?: text;
	char *symbol = strndupa(name, MIN(strcspn(name, "("),
					  ADDR_NAME_MAX + ADDR_MODULE_MAX + ADDR_BUILD_ID_MAX));
	char *pointer = strrchr(symbol, '[');

	/* A pointer in brackets is hashed, and is no module's name. */
	if (pointer && strspn(pointer + 1, HEX_DIGITS) == 16)
		*pointer = '\0';
	oops->has_place = pasted_find(symbol, &oops->place);
	oops->place.is_return = oops->has_place && (oops->flags & SIGN_RETURN);
	if (oops->has_place && strstr(text, " != ") && strchr(text, '('))
		take_code(oops, strrchr(text, '(') + 1);
}

static int take_sign(struct oops_reader *reader, const struct report_sign *sign, const char *text,
		     struct stamp stamp, unsigned long number)
{
	struct oops *oops = &reader->oops;
	const char *rest = text + strlen(sign->start);
	int err = 0;

	/* This is only how an oops ends. */
	if (reader->open && reader->has_pc && text_after(rest, "Fatal exception"))
		return 0;
	if (sign->title &&
	    (reader->has_pc || reader->traced || number - oops->line > HEADING_LINES ||
	     !reader->open || ((oops->flags & SIGN_VAGUE) && !(sign->flags & SIGN_VAGUE)))) {
		err = oops_read_end(reader);
		begin(reader, sign->title, stamp, number);
	}
	if (!reader->open)
		return err;
	if (sign->title && (oops->flags & SIGN_VAGUE)) {
		oops->title = sign->title;
		oops->flags &= sign->flags | ~SIGN_VAGUE;
	}
	oops->flags |= sign->flags & ~SIGN_VAGUE;
	if (sign->flags & SIGN_ADDRESS)
		oops->data_addr = strtoull(rest, NULL, 16);
	if (sign->flags & SIGN_SITE)
		take_site(reader, rest);
	return err;
}

static void take_frame(struct oops_reader *reader, const struct addr_spec *spec, bool is_pc,
		       const char *text)
{
	struct oops *oops = &reader->oops;
	bool in_user_space = is_pc && !*spec->name && (int64_t)spec->offset > 0 && reader->in_trace;

	/* arm64 begins its trace with the program counter, which is no return address. */
	if (reader->in_trace && !oops->nr_frames && oops->has_place && *text != '?' &&
	    spec->offset == oops->place.offset && !strcmp(spec->name, oops->place.name))
		return;
	if (is_pc && !reader->has_pc && !reader->traced && !oops->has_place) {
		oops->has_place = reader->code_is_next = true;
		oops->place = *spec;
	} else if (!in_user_space && oops->nr_frames < OOPS_FRAMES_MAX &&
		   (reader->in_trace || (is_pc && !reader->has_pc && !reader->traced))) {
		oops->frames[oops->nr_frames++] = (struct oops_frame){ *spec, *text == '?' };
	}
	reader->has_pc |= is_pc;
}

static void take_registers(struct oops *oops, const char *text)
{
	while ((text = strstr(text, ": ")) && oops->nr_registers < OOPS_REGISTERS_MAX) {
		text += 2;
		if (strspn(text, HEX_DIGITS) == 16)
			oops->registers[oops->nr_registers++] = strtoull(text, NULL, 16);
	}
}

static void take_own_line(struct oops *oops, const char *text)
{
	uint64_t ns;
	const char *rest = when_take_seconds(text, &ns);

	if (rest && text_after(rest, " op ")) {
		oops->last_op = strtoull(rest + strlen(" op "), NULL, 10);
		oops->last_op_ns = ns;
	}
	rest = text_after(text, "batch in flight: op ");
	if (rest)
		oops->unfinished_op = strtoull(rest, NULL, 10);
}

static void take_detail(struct oops_reader *reader, const char *text)
{
	struct oops *oops = &reader->oops;

	if (text_after(text, "Code: ") && reader->code_is_next) {
		const char *address = strstr(text, " 0x");

		reader->code_is_next = false;
		if (address)
			oops->place_addr = strtoull(address, NULL, 16) + reader->arch->code_lead;
		else
			take_code(oops, text + strlen("Code:"));
	} else if (text_after(text, "actual:") && (oops->flags & SIGN_SITE)) {
		take_code(oops, text + strlen("actual:"));
	} else if (text_after(text, "CPU: ") && strstr(text, " PID: ") && !oops->cpu_line) {
		oops->cpu_line = xstrdup(text);
	} else if (text_after(text, "Modules linked in:") && !oops->modules) {
		oops->modules = xstrdup(text + strlen("Modules linked in:"));
	} else if (text_after(text, "Kernel Offset: 0x")) {
		oops->text_offset = strtoull(text + strlen("Kernel Offset: "), NULL, 16);
	} else if (text_after(text, "ktext: ")) {
		take_own_line(oops, text + strlen("ktext: "));
	} else if (!strcasecmp(text, "Call Trace:")) {
		reader->in_trace = !reader->traced;
		reader->traced = true;
	} else if (text_after(text, "</TASK>") || text_after(text, "---[ end") ||
		   text_after(text, "Allocated by")) {
		reader->in_trace = reader->code_is_next = false;
	} else if (!reader->traced) {
		take_registers(oops, text);
	}
}

int oops_read_line(struct oops_reader *reader, char *line, unsigned long number)
{
	const struct report_sign *sign;
	struct addr_spec spec;
	struct stamp stamp;
	const char *text;
	bool is_frame, is_pc;

	/* kselftest puts this before each line of a test's output. */
	while (text_after(line, "# "))
		line += 2;
	text = pasted_message(line, &stamp);
	if (text_after(text, "Linux version "))
		return oops_read_end(reader);
	sign = find_sign(reader->arch->report_signs, text_after(text, "Oops: ") ?: text);
	if (sign)
		return take_sign(reader, sign, text_after(text, "Oops: ") ?: text, stamp, number);
	sign = find_sign(common_signs, text);
	if (sign)
		return take_sign(reader, sign, text, stamp, number);

	is_frame = pasted_frame(text, &spec, &is_pc);
	/* The report may have been pasted without its first lines. */
	if (!reader->open && !reader->nr_reports &&
	    ((is_frame && is_pc) || !strcasecmp(text, "Call Trace:")))
		begin(reader, "report", stamp, number);
	if (!reader->open)
		return 0;
	if ((reader->oops.flags & SIGN_SITE) && !reader->oops.has_place &&
	    number == reader->oops.line + 1)
		take_site(reader, text);
	else if (is_frame)
		take_frame(reader, &spec, is_pc, text);
	else
		take_detail(reader, text);
	return 0;
}
