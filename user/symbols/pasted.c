// SPDX-License-Identifier: GPL-2.0
/* The rule by which a pasted line gives a time and an address. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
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

#define NO_TIME "it has no time, unlike the other rows: give one, or 'end'"

static char *skip_blanks(const char *at)
{
	return (char *)at + strspn(at, BLANKS);
}

void pasted_clean(char *line)
{
	char *to = line;

	for (const char *at = line; *at;) {
		if (text_after(at, "\033[")) {
			at += 2 + strspn(at + 2, DIGITS ";?");
			at += !!*at;
		} else if (text_after(at, BOM)) {
			at += strlen(BOM);
		} else if (text_after(at, NO_BREAK_SPACE)) {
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

/* Whether @text, up to its ']', has digits that are not those of a caller such as "T161". */
static bool may_be_stamp(const char *text)
{
	text = skip_blanks(text);
	if (*text == 'T' || *text == 'C')
		text += 1 + strspn(text + 1, DIGITS);
	return text[strcspn(text, DIGITS "]")] != ']';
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
	if (*at == '[' && at[1] != '<' && strchr(at, ']')) {
		stamp->unread |= may_be_stamp(at + 1);
		return strchr(at, ']') + 1;
	}
	if (*at == '<' && isdigit((unsigned char)at[1]) && at[1 + strspn(at + 1, DIGITS)] == '>')
		return strchr(at, '>') + 1;
	if (text_after(at, "kern  :") && strchr(at + strlen("kern  :"), ':'))
		return strchr(at + strlen("kern  :"), ':') + 1;
	if (text_after(at, "kernel:") || text_after(host_end, " kernel:")) {
		stamp->unread |= isdigit((unsigned char)*at);
		return strstr(at, "kernel:") + strlen("kernel:");
	}
	return take_kmsg(at, stamp);
}

/* Returns the message in @line, without colours, prefixes and blanks. This writes to @line. */
static char *find_message(char *line, struct stamp *stamp)
{
	char *rest;

	*stamp = (struct stamp){};
	pasted_clean(line);
	line += strspn(line, BLANKS ">");
	for (rest = take_log_time(line, stamp) ?: take_prefix(line, stamp); rest;
	     rest = take_prefix(line, stamp)) {
		stamp->logged = true;
		line = skip_blanks(rest);
	}
	return line;
}

/* Returns the end of the kernel address at @word, or NULL. */
static const char *take_kernel_address(const char *word, struct addr_spec *spec)
{
	word += text_after(word, "0x") || text_after(word, "0X") ? 2 : 0;
	if (strspn(word, HEX_DIGITS) != 16 || isalnum((unsigned char)word[16]) ||
	    strncasecmp(word, "ff", 2) != 0)
		return NULL;
	*spec = (struct addr_spec){ strtoull(word, NULL, 16) };
	return word + 16;
}

static const char *next_word(const char *at)
{
	at += strcspn(at, SEPARATORS);
	return at + strspn(at, SEPARATORS);
}

/* Returns where the address starts and sets @end, or returns NULL. */
static const char *find_address(const char *text, struct addr_spec *spec, const char **end)
{
	const char *first = text + strspn(text, SEPARATORS), *symbol = NULL;

	for (const char *word = first; *word; word = next_word(word)) {
		const char *plus = word + strspn(word, LETTERS DIGITS "_.$");

		/* After a symbol, an address is that symbol's only in angle brackets. */
		*end = !symbol || word[-1] == '<' ? take_kernel_address(word, spec) : NULL;
		if (*end)
			return word;
		if (!symbol && plus > word && !isdigit((unsigned char)*word) && *plus == '+' &&
		    isdigit((unsigned char)plus[1]))
			symbol = word;
	}
	*end = symbol;
	if (!symbol || addr_take_symbol(end, spec))
		return NULL;
	while (strchr(BLANKS, (*end)[-1]))
		--*end;
	return symbol;
}

bool pasted_find(const char *text, struct addr_spec *spec)
{
	const char *end;

	return find_address(text, spec, &end);
}

static void mark_return(struct addr_spec *spec, bool in_trace)
{
	spec->is_return = *spec->name ? spec->offset && (spec->size || in_trace) : in_trace;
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
		mark_return(&sample->addr, *addr == '[');
	return NULL;
}

/* "RAX:", "Call Trace:", "<TASK>", a rule across the page, or the first line that Excel writes. */
static bool is_heading(const char *text)
{
	size_t len = strspn(text, LETTERS DIGITS " #_-");

	return (len && !isdigit((unsigned char)*text) && text[len] == ':' &&
		strchr(BLANKS, text[len + 1]) && !row_names_time(text)) ||
	       (*text == '<' && !strcmp(text + 1 + strspn(text + 1, LETTERS "/# "), ">")) ||
	       text_after(text, "---") || text_after(text, "===") || text_after(text, "```") ||
	       text_after(text, "sep=");
}

/* A '#' also starts a debugger's frame, and a spreadsheet's "#N/A" or "#DIV/0!". */
static bool is_comment(const char *text)
{
	size_t len = strspn(text, "#ABCDEFGHIJKLMNOPQRSTUVWXYZ/0!?");

	return *text == '#' && !isdigit((unsigned char)text[1]) &&
	       !(len > 1 && text[len] && strchr(",;\t", text[len]));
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

/* perf ends a frame with its file. */
static bool is_user_frame(const char *text)
{
	const char *file = strrchr(text, '(');

	return file && file[strlen(file) - 1] == ')' &&
	       (text_after(file, "([unknown") || text_after(file, "([vdso") ||
		(text_after(file, "(/") && !strstr(file, "vmlinux") && !strstr(file, ".ko")));
}

/* Whether one word is all that stands before @addr, in the place of a WHEN. */
static bool follows_lone_word(const char *row, const char *addr)
{
	const char *word = row + (*row == '"'), *end = word + strcspn(word, SEPARATORS ":");

	return end > word && *word != '?' && end < addr && end + strspn(end, BLANKS ",;\"") == addr;
}

/* Finds the time of a line that has no stamp. Its address is from @addr to @end. */
static const char *take_row_time(char *row, char *addr, const char *end, struct sample *sample)
{
	bool lone_word = !sample->heading.separator && follows_lone_word(row, addr) &&
			 (!*end || strchr(",;\t\"", *end));
	struct addr_spec other;
	const char *problem;

	if (!*sample->addr.name && *end == ' ' && take_kernel_address(skip_blanks(end), &other))
		return "it has more than one address: put each on a line of its own";
	problem = row_find_time(row, addr, end - addr, &sample->heading, &sample->stamp.when,
				&sample->stamp.timed);
	if (problem || sample->stamp.timed || sample->chain.timed || sample->stamp.logged)
		return problem;
	if (lone_word)
		return "the word before the address is no time: give " WHEN_FORMS;
	return sample->has_times ? NO_TIME : NULL;
}

static const char *parse_printed(char *text, struct sample *sample, const char *problem)
{
	const char *traced = take_trace_time(text, &sample->stamp), *rest = traced ?: text;
	struct addr_spec *addr = &sample->addr;
	bool numbered = *text == '#' && isdigit((unsigned char)text[1]);
	const char *start, *end;

	if (traced) {
		sample->chain = sample->stamp;
		sample->depth = 0;
	} else if (is_heading(text) && arch_skip_pc_label(text) == text) {
		sample->blank = true;
		return NULL;
	}
	/* The function tracer prints "callee <-caller". */
	if (traced && text_after(traced + strcspn(traced, BLANKS), " <-") &&
	    !addr_take_symbol(&rest, addr))
		return NULL;
	start = find_address(rest, addr, &end);
	if (!start || (*addr->name && is_user_frame(rest))) {
		sample->blank = sample->stamp.logged || numbered || is_user_frame(rest) ||
				!rest[strspn(rest, "-|:;,\" \t")] ||
				(!sample->begun && row_read_heading(text, &sample->heading));
		return sample->blank ? NULL : problem;
	}
	if (isalnum((unsigned char)*end) || (*end && strchr("+-*", *end)))
		return "there is more after the address";
	mark_return(addr, numbered ? strtoul(text + 1, NULL, 10) > 0 : sample->depth > 0);
	if (sample->stamp.timed || numbered ||
	    (sample->ignores_stamps && (sample->stamp.logged || strstr(text, " kernel: "))))
		return NULL;
	return take_row_time(text, (char *)start, end, sample);
}

/* Whether @line is a row of the table that has begun, or the heading of one with tabs. */
static bool is_in_table(const char *line, const struct sample *sample)
{
	if (sample->heading.separator && strchr(line, sample->heading.separator))
		return true;
	return !sample->begun && strchr(line, '\t') && !strpbrk(line, DIGITS) &&
	       row_read_heading(line, &(struct row_heading){});
}

/* Returns NULL if @line may be "ADDR" or "WHEN ADDR". Otherwise it must have an address in it. */
static const char *why_not_plain(const char *line, const struct sample *sample)
{
	if (is_heading(line) && arch_skip_pc_label(line) == line)
		return "it is a heading";
	if (*line == '#' || *line == '{' || (strpbrk(line, ",;\"") && !strchr(line, ':')) ||
	    is_in_table(line, sample))
		return "it has no kernel address, and no symbol with an offset";
	return NULL;
}

static const char *parse_line(char *whole, struct sample *sample)
{
	const char *problem;
	bool chained;
	char *line;

	/* A profiler's millions of lines need no cleaning. */
	if (isdigit((unsigned char)*whole) && !sample->heading.separator &&
	    !parse_plain(whole, sample))
		return NULL;
	line = find_message(whole, &sample->stamp);
	if (!*line && sample->stamp.timed && pasted_find(whole, &sample->addr))
		return "a log's stamp must come before the address";
	if (!*line) {
		sample->chain.timed = false;
		sample->depth = 0;
	}
	sample->blank = !*line || is_comment(line);
	if (sample->blank)
		return NULL;
	/* In a table, a tab at the start ends an empty cell. */
	if (*whole == '\t' && !sample->stamp.logged &&
	    is_in_table(sample->heading.separator ? whole : line, sample))
		line = whole;
	chained = text_after(line, "=>");
	if (chained)
		line = skip_blanks(line + 2);
	problem = why_not_plain(line, sample);
	if (!problem)
		problem = parse_plain(line, sample);
	if (problem)
		return parse_printed(line, sample, problem);
	/* A program counter in user space. */
	sample->blank = arch_skip_pc_label(line) != line && !*sample->addr.name &&
			(int64_t)sample->addr.offset > 0;
	if (chained || (sample->chain.timed && sample->depth))
		mark_return(&sample->addr, true);
	if (sample->blank || sample->stamp.timed || sample->stamp.logged || sample->chain.timed)
		return NULL;
	/* A script that had no time to print has left the blank that follows it. */
	if (sample->heading.has_time || (sample->has_times && *whole && strchr(BLANKS, *whole)))
		return NO_TIME;
	return NULL;
}

const char *sample_parse(char *line, struct sample *sample)
{
	const char *problem;

	sample->blank = false;
	sample->stamp.timed = sample->stamp.logged = sample->stamp.unread = false;
	problem = parse_line(line, sample);
	if (problem || sample->blank)
		return problem;
	sample->begun = true;
	if (sample->stamp.timed) {
		sample->has_times |= !sample->stamp.logged;
		sample->chain.timed = false;
		sample->depth = 0;
	} else if (sample->stamp.unread && !sample->ignores_stamps) {
		return "its stamp cannot be read: use plain dmesg, or name the moment with --at";
	} else if (sample->chain.timed) {
		sample->stamp = sample->chain;
		sample->depth++;
	}
	return NULL;
}
