// SPDX-License-Identifier: GPL-2.0
/* The rule by which a pasted line gives a time and an address. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "symbols/pasted.h"

#define BLANKS " \t\r\n"
#define SEPARATORS BLANKS ",;|\"'()=<>`"
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define BOM "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
/* The words of a date, a time of day and a zone. */
#define WHEN_WORDS_MAX 3
/* More seconds than a machine stays up for. */
#define EPOCH_MIN_NS (1000000000 * NSEC_PER_SEC)

static char *skip_blanks(const char *at)
{
	return (char *)at + strspn(at, BLANKS);
}

static bool starts(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

/* Takes out what a terminal, a browser or an editor has put in. */
static void clean(char *line)
{
	char *to = line;

	for (const char *at = line; *at;) {
		if (starts(at, "\033[")) {
			at += 2 + strspn(at + 2, DIGITS ";?");
			at += !!*at;
		} else if (starts(at, BOM)) {
			at += strlen(BOM);
		} else if (starts(at, NO_BREAK_SPACE)) {
			at += strlen(NO_BREAK_SPACE);
			*to++ = ' ';
		} else {
			*to++ = *at++;
		}
	}
	while (to > line && strchr(BLANKS, to[-1]))
		to--;
	*to = '\0';
}

static void set_stamp(struct stamp *stamp, struct when when)
{
	/* A date is when the line reached a logger. The kernel's own stamp is better. */
	if (when.kind == WHEN_DATE)
		when.blur_ns = NSEC_PER_SEC;
	if (!stamp->timed || when.kind == WHEN_LOG)
		stamp->when = when;
	stamp->timed = true;
}

/* "[  812.304112]", wherever it is: a test runner or a console server may write before it. */
static char *take_log_time(char *text, struct stamp *stamp)
{
	for (char *at = text; (at = strchr(at, '[')); at++) {
		struct when when = { WHEN_LOG };
		const char *number = skip_blanks(at + 1),
			   *end = when_take_seconds(number, &when.value);

		if (end && memchr(number, '.', end - number) && strchr("] ", *end) &&
		    strchr(end, ']')) {
			set_stamp(stamp, when);
			return strchr(end, ']') + 1;
		}
	}
	return NULL;
}

/* "4,1027,812304112,-;" in /dev/kmsg, with the time in microseconds. */
static char *take_kmsg(char *at, struct stamp *stamp)
{
	uint64_t number = 0;

	for (int field = 0; field < 3; field++) {
		if (!isdigit((unsigned char)*at))
			return NULL;
		number = strtoull(at, &at, 10);
		if (*at++ != ',')
			return NULL;
	}
	if (!strchr(at, ';') || number > INT64_MAX / 1000)
		return NULL;
	set_stamp(stamp, (struct when){ WHEN_LOG, number * 1000 });
	return strchr(at, ';') + 1;
}

/* Returns the end of one thing that a log puts before a message, or NULL. */
static char *take_prefix(char *at, struct stamp *stamp)
{
	struct when when;
	char *end = (char *)when_take_date(at + (*at == '['), &when);
	char *host_end = at + strcspn(at, BLANKS);

	if (end && strchr("] ", *end)) {
		set_stamp(stamp, when);
		return end + (*end == ']');
	}
	when = (struct when){ WHEN_DATE };
	end = (char *)when_take_seconds(at, &when.value);
	if (end == host_end && when.value >= EPOCH_MIN_NS && strstr(end, " kernel: ")) {
		set_stamp(stamp, when);
		return end;
	}
	if (*at == '[' && at[1] != '<' && strchr(at, ']'))
		return strchr(at, ']') + 1;
	if (*at == '<' && isdigit((unsigned char)at[1]) && at[1 + strspn(at + 1, DIGITS)] == '>')
		return strchr(at, '>') + 1;
	if (starts(at, "kern  :") && strchr(at + strlen("kern  :"), ':'))
		return strchr(at + strlen("kern  :"), ':') + 1;
	if (starts(at, "kernel:") || starts(host_end, " kernel:"))
		return strstr(at, "kernel:") + strlen("kernel:");
	return take_kmsg(at, stamp);
}

char *pasted_message(char *line, struct stamp *stamp)
{
	char *rest;

	*stamp = (struct stamp){};
	clean(line);
	line += strspn(line, BLANKS ">");
	for (rest = take_log_time(line, stamp) ?: take_prefix(line, stamp); rest;
	     rest = take_prefix(line, stamp)) {
		stamp->logged = true;
		line = skip_blanks(rest);
	}
	return line;
}

static bool take_kernel_address(const char *word, struct addr_spec *spec)
{
	word += starts(word, "0x") || starts(word, "0X") ? 2 : 0;
	if (strspn(word, HEX_DIGITS) != 16 || isalnum((unsigned char)word[16]) ||
	    strncasecmp(word, "ff", 2) != 0)
		return false;
	*spec = (struct addr_spec){ strtoull(word, NULL, 16) };
	return true;
}

static const char *next_word(const char *at)
{
	at += strcspn(at, SEPARATORS);
	return at + strspn(at, SEPARATORS);
}

bool pasted_find(const char *text, struct addr_spec *spec)
{
	const char *first = text + strspn(text, SEPARATORS), *symbol = NULL;

	for (const char *word = first; *word; word = next_word(word)) {
		const char *end = word + strspn(word, LETTERS DIGITS "_.$");

		/* After a symbol, an address is that symbol's only in angle brackets. */
		if ((!symbol || word[-1] == '<') && take_kernel_address(word, spec))
			return true;
		if (!symbol && end > word && !isdigit((unsigned char)*word) && *end == '+' &&
		    isdigit((unsigned char)end[1]))
			symbol = word;
	}
	return symbol && !addr_take_symbol(&symbol, spec);
}

/* What comes after "?" may be a pointer to a function, and a bare number then cannot tell. */
static void mark_return(struct addr_spec *spec, bool in_trace, bool doubted)
{
	if (*spec->name)
		spec->is_return = spec->offset && (spec->size || in_trace);
	else
		spec->is_return = in_trace && !doubted;
}

bool pasted_frame(const char *message, struct addr_spec *spec, bool *is_pc)
{
	*is_pc = arch_skip_pc_label(message) != message;
	if (addr_parse(message, spec) || (*spec->name && !spec->size))
		return false;
	if (!*is_pc)
		mark_return(spec, true, *message == '?');
	return true;
}

/* Returns where the ADDR begins, or NULL if no WHEN comes before it. */
static char *take_when(char *line, struct when *when)
{
	char *end = line, *addr = NULL;
	struct when longer;

	for (int words = 0; words < WHEN_WORDS_MAX; words++) {
		char blank, *next;

		end += strcspn(end, BLANKS);
		next = skip_blanks(end);
		if (!*next)
			break;
		blank = *end;
		*end = '\0';
		if (when_parse(line, &longer)) {
			*when = longer;
			addr = next;
		}
		*end = blank;
		if (addr && when->kind != WHEN_DATE)
			break;
		end = next;
	}
	return addr;
}

/* "ADDR" or "WHEN ADDR", as a user or a program writes it. */
static const char *parse_plain(char *line, struct sample *sample)
{
	struct when when;
	char *addr = take_when(line, &when);
	const char *problem;

	/* In "start [module]", the first word is the name of a function and not a WHEN. */
	if (!addr || (addr[0] == '[' && addr[1] != '<'))
		addr = line;
	problem = addr_parse(addr, &sample->addr);
	if (problem)
		return problem;
	if (addr != line)
		sample->stamp = (struct stamp){ true, when.kind == WHEN_TRACE || when.blur_ns,
						when };
	if (*sample->addr.name ? arch_skip_pc_label(addr) == addr : *addr == '[')
		mark_return(&sample->addr, *addr == '[', false);
	return NULL;
}

/* "RAX:", "Call Trace:", "<TASK>" or a rule across the page. */
static bool is_heading(const char *text)
{
	size_t len = strspn(text, LETTERS DIGITS " #_-");

	return (len && !isdigit((unsigned char)*text) && text[len] == ':' &&
		strchr(BLANKS, text[len + 1])) ||
	       (*text == '<' && text[1 + strspn(text + 1, LETTERS "/# ")] == '>') ||
	       starts(text, "---") || starts(text, "===");
}

/* Returns what follows the "812.304112:" of perf or ftrace, or NULL. */
static const char *take_trace_time(const char *text, struct stamp *stamp)
{
	for (const char *word = text; *word; word = next_word(word)) {
		struct when when = { WHEN_TRACE };
		const char *end = when_take_seconds(word, &when.value);

		if (end && *end == ':' && memchr(word, '.', end - word)) {
			*stamp = (struct stamp){ true, true, when };
			return skip_blanks(end + 1);
		}
	}
	return NULL;
}

/* In the row of a table, the one field that is a number is the time. */
static const char *take_field_time(char *row, struct stamp *stamp)
{
	const char *separator = strchr(row, ';')  ? ";" :
				strchr(row, '\t') ? "\t" :
				strchr(row, '|')  ? "|" :
						    ",";
	unsigned int found = 0;
	bool quoted = false;
	char *field;

	for (char *at = row; *at; at++) {
		quoted ^= *at == '"';
		if (*at == ',' && (quoted || *separator != ','))
			*at = '.';
	}
	while ((field = strsep(&row, separator))) {
		struct when when;

		field += strspn(field, BLANKS "\"");
		field[strcspn(field, "\"")] = '\0';
		clean(field);
		if (!when_parse(field, &when))
			continue;
		*stamp = (struct stamp){ true, false, when };
		found++;
	}
	return found > 1 ? "more than one of its fields could be the time" : NULL;
}

/* perf ends a frame with its file. */
static bool is_user_frame(const char *text)
{
	const char *file = strrchr(text, '(');

	return file && file[strlen(file) - 1] == ')' &&
	       (starts(file, "([unknown") || starts(file, "([vdso") ||
		(starts(file, "(/") && !strstr(file, "vmlinux") && !strstr(file, ".ko")));
}

static bool is_table_heading(const char *text)
{
	return strpbrk(text, ",;\t") && !text[strspn(text, LETTERS SEPARATORS "_-")];
}

static const char *parse_printed(char *text, struct sample *sample, const char *problem)
{
	const char *traced = take_trace_time(text, &sample->stamp), *rest = traced ?: text;
	struct addr_spec *addr = &sample->addr;
	bool numbered = *text == '#';

	if (traced) {
		sample->chain = sample->stamp;
		sample->depth = 0;
	} else if (is_heading(text) && arch_skip_pc_label(text) == text) {
		sample->blank = true;
		return NULL;
	}
	/* The function tracer prints "callee <-caller". */
	if (traced && starts(traced + strcspn(traced, BLANKS), " <-") &&
	    !addr_take_symbol(&rest, addr))
		return NULL;
	if (!pasted_find(rest, addr) || (*addr->name && is_user_frame(rest))) {
		sample->blank = sample->stamp.logged || numbered || is_user_frame(rest) ||
				(!sample->begun && is_table_heading(text)) ||
				!rest[strspn(rest, "-|:;, ")];
		return sample->blank ? NULL : problem;
	}
	mark_return(addr, numbered ? strtoul(text + 1, NULL, 10) > 0 : sample->depth > 0, false);
	return sample->stamp.logged || sample->chain.timed || numbered ?
		       NULL :
		       take_field_time(text, &sample->stamp);
}

static const char *parse_line(char *line, struct sample *sample)
{
	const char *problem;
	bool chained;

	/* A profiler's millions of lines need no cleaning. */
	if (isdigit((unsigned char)*line) && !parse_plain(line, sample))
		return NULL;
	line = pasted_message(line, &sample->stamp);
	if (!*line) {
		sample->chain.timed = false;
		sample->depth = 0;
	}
	sample->blank = !*line || (*line == '#' && !isdigit((unsigned char)line[1]));
	if (sample->blank)
		return NULL;
	chained = starts(line, "=>");
	line = skip_blanks(line + (chained ? 2 : 0));
	problem = is_heading(line) && arch_skip_pc_label(line) == line ?
			  "it is a heading" :
		  is_table_heading(line) || *line == '#' ||
				  (strpbrk(line, ",;\"") && !strchr(line, ':')) ?
			  "it has no kernel address, and no symbol with an offset" :
			  parse_plain(line, sample);
	if (problem)
		return parse_printed(line, sample, problem);
	/* A program counter in user space. */
	sample->blank = arch_skip_pc_label(line) != line && !*sample->addr.name &&
			(int64_t)sample->addr.offset > 0;
	if (chained || (sample->chain.timed && sample->depth))
		mark_return(&sample->addr, true, false);
	return NULL;
}

const char *sample_parse(char *line, struct sample *sample)
{
	const char *problem;

	sample->blank = false;
	sample->stamp.timed = sample->stamp.logged = false;
	problem = parse_line(line, sample);
	sample->begun |= !sample->blank;
	if (problem || sample->blank)
		return problem;
	if (sample->stamp.timed) {
		sample->chain.timed = false;
		sample->depth = 0;
	} else if (sample->chain.timed) {
		sample->stamp = sample->chain;
		sample->depth++;
	}
	return NULL;
}
