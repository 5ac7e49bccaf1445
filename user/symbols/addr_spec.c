// SPDX-License-Identifier: GPL-2.0
/*
 * Parses an ADDR, and finds the locations that it stands for. Also splits the input of
 * "resolve -" into lines, and each line into a WHEN and an ADDR.
 */
#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/alloc.h"
#include "symbols/addr_spec.h"

#define BLANKS " \t\r\n"
#define HEX_DIGITS "0123456789abcdefABCDEF"
#define BOM "\xef\xbb\xbf"
/* The words of a date, a time of day and a zone. */
#define WHEN_WORDS_MAX 3

static bool skip(const char **at, const char *word)
{
	size_t len = strlen(word);

	if (strncasecmp(*at, word, len) != 0)
		return false;
	*at += len;
	return true;
}

static char *skip_blanks(const char *at)
{
	while (isspace((unsigned char)*at))
		at++;
	return (char *)at;
}

/* Reads hex after "0x", and else @base. Fails if there is no digit, or on overflow. */
static bool parse_number(const char **at, unsigned int base, uint64_t *value)
{
	const char *start, *p = *at;
	uint64_t sum = 0;

	if (p[0] == '0' && (p[1] | 0x20) == 'x') {
		base = 16;
		p += 2;
	}
	for (start = p; base == 16 ? isxdigit((unsigned char)*p) : isdigit((unsigned char)*p);
	     p++) {
		/* Letters have bit 6 set. A branch on that would be mispredicted half the time. */
		unsigned int digit = (*p & 15) + 9 * (*p >> 6);

		if (__builtin_mul_overflow(sum, base, &sum) ||
		    __builtin_add_overflow(sum, digit, &sum))
			return false;
	}
	*value = sum;
	*at = p;
	return p != start;
}

static bool is_number(const char *at)
{
	if (at[0] == '0' && (at[1] | 0x20) == 'x')
		return true;
	return strspn(at, HEX_DIGITS) == 16 && (!at[16] || strchr(BLANKS ">", at[16]));
}

/* "[name]", or "[name 1a2b...]" with CONFIG_STACKTRACE_BUILD_ID. */
static const char *parse_module(const char **at, struct addr_spec *spec)
{
	const char *end;
	size_t len;

	*at = skip_blanks(*at);
	if (!skip(at, "["))
		return NULL;
	len = strcspn(*at, BLANKS "]");
	end = strchr(*at, ']');
	if (!len || !end)
		return "a module is written as [name]";
	if (len >= sizeof(spec->module))
		return "the module's name is longer than any kernel allows";
	*(char *)mempcpy(spec->module, *at, len) = '\0';
	*at = end + 1;
	return NULL;
}

/* A filter is called "seccomp:COMM[PID]" or the like, and COMM may hold anything. */
static size_t filter_name_len(const char *name)
{
	const char *open = strrchr(name, '[');
	size_t digits = open ? strspn(open + 1, "0123456789") : 0;

	if (name[strspn(name, "abcdefghijklmnopqrstuvwxyz_")] != ':' || !digits ||
	    open[1 + digits] != ']')
		return 0;
	return open + digits + 2 - name;
}

static const char *parse_symbol(const char **at, struct addr_spec *spec)
{
	size_t len = filter_name_len(*at) ?: strcspn(*at, BLANKS "+/[");

	if (!len)
		return "expected 0x and hex digits, or a symbol";
	if (isdigit((unsigned char)**at))
		return "a hex address needs 0x or all 16 digits";
	if (len >= sizeof(spec->name))
		return "the name is longer than any kernel allows";
	*(char *)mempcpy(spec->name, *at, len) = '\0';
	*at += len;

	if (skip(at, "+") && !parse_number(at, 10, &spec->offset))
		return "expected an offset after '+', such as 0x5c";
	if (skip(at, "/") && !parse_number(at, 10, &spec->size))
		return "expected a size after '/', such as 0x90";
	return parse_module(at, spec);
}

const char *addr_parse(const char *text, struct addr_spec *spec)
{
	const char *problem;
	bool bracketed;

	spec->offset = 0;
	spec->size = 0;
	spec->name[0] = '\0';
	spec->module[0] = '\0';

	text = skip_blanks(text);
	if (!is_number(text)) {
		text = arch_skip_pc_label(text);
		if (skip(&text, "?"))
			text = skip_blanks(text);
	}
	bracketed = *text == '[' && skip(&text, "[<");

	if (bracketed || is_number(text)) {
		if (!parse_number(&text, 16, &spec->offset))
			return "a hex address has 1 to 16 digits";
		/*
		 * After "[<...>]" comes the same address as a symbol. Use that if the number
		 * is 0.
		 */
		if (bracketed && !skip(&text, ">]"))
			return "'[<' lacks its '>]'";
		text = skip_blanks(text);
		if (bracketed && (spec->offset || !*text))
			return NULL;
		if (!bracketed)
			return *text ? "there is more after the address" : NULL;
	}

	problem = parse_symbol(&text, spec);
	if (problem)
		return problem;
	return *skip_blanks(text) ? "there is more after the symbol" : NULL;
}

struct candidates {
	struct addrmap *map;
	const struct addr_spec *spec;
	uint64_t seq;
	bool by_size;
	location_fn fn;
	void *arg;
	int found;
};

/* An oops gives the distance to the next symbol, which may include padding. */
static bool has_size(const struct candidates *c, const struct location *start)
{
	struct location last, next;

	if (start->size == c->spec->size)
		return true;
	location_find(c->map, start->addr + c->spec->size - 1, c->seq, &last);
	location_find(c->map, start->addr + c->spec->size, c->seq, &next);
	return last.start == start->addr && next.start != start->addr;
}

static int offer(void *arg, const struct location *start)
{
	struct candidates *c = arg;
	struct location location = *start;

	if (c->by_size && !has_size(c, start))
		return 0;
	location.addr += c->spec->offset;
	if (c->spec->offset >= start->size)
		location_find(c->map, location.addr, c->seq, &location);
	c->found++;
	return c->fn(c->arg, &location);
}

int addr_each(struct addrmap *map, const struct addr_spec *spec, uint64_t seq, location_fn fn,
	      void *arg)
{
	struct candidates c = { map, spec, seq, spec->size != 0, fn, arg, 0 };
	const char *module = *spec->module ? spec->module : NULL;
	struct location location;
	int ret;

	if (!*spec->name) {
		if (!location_find(map, spec->offset, seq, &location))
			location_find_init(map, &location);
		ret = fn(arg, &location);
		return ret < 0 ? ret : 1;
	}

	/* The size chooses between symbols of one name. If it fits none, offer them all. */
	ret = location_each_named(map, spec->name, module, seq, offer, &c);
	if (ret > 0 && !c.found) {
		c.by_size = false;
		ret = location_each_named(map, spec->name, module, seq, offer, &c);
	}
	return ret < 0 ? ret : c.found;
}

/* Skips "[  812.304112]", "[ T161]" and the like. That time is on another clock than a WHEN. */
static char *skip_log_prefix(char *at)
{
	while (at[0] == '[' && at[1] != '<' && strchr(at, ']'))
		at = skip_blanks(strchr(at, ']') + 1);
	return at;
}

/* The lines that an oops puts among those of its stack. */
static bool is_stack_marker(const char *at)
{
	static const char *const markers[] = {
		"Call Trace:", "<TASK>", "</TASK>", "<IRQ>", "</IRQ>", "<NMI>", "</NMI>",
	};

	for (size_t i = 0; i < ARRAY_SIZE(markers); i++) {
		size_t len = strlen(markers[i]);

		if (!strncasecmp(at, markers[i], len) && !at[len + strspn(at + len, BLANKS)])
			return true;
	}
	return false;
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

const char *sample_parse(char *line, struct sample *sample)
{
	char *addr;

	if (!strncmp(line, BOM, strlen(BOM)))
		line += strlen(BOM);
	line = skip_log_prefix(skip_blanks(line));
	sample->blank = !*line || *line == '#' ||
			(!isdigit((unsigned char)*line) && is_stack_marker(line));
	sample->timed = false;
	if (sample->blank)
		return NULL;

	addr = take_when(line, &sample->when);
	/* In "start [module]", the first word is the name of a function and not a WHEN. */
	sample->timed = addr && (addr[0] != '[' || addr[1] == '<');
	return addr_parse(sample->timed ? addr : line, &sample->addr);
}

char *line_reader_next(struct line_reader *reader, const char **problem)
{
	char *line = reader->buf + reader->start;
	size_t len = reader->end - reader->start;
	char *end = memchr(line, '\n', len);

	if (!end && (!reader->at_end || (!len && !reader->overlong)))
		return NULL;
	if (end)
		len = end - line;
	reader->start += len + !!end;
	reader->number++;

	*problem = NULL;
	if (reader->overlong)
		*problem = "the line is longer than 64 KiB";
	else if (memchr(line, '\0', len))
		*problem = "the line holds a NUL byte (save the list as UTF-8, not UTF-16)";
	reader->overlong = false;
	line[len] = '\0';
	return line;
}

int line_reader_fill(struct line_reader *reader)
{
	ssize_t n;

	if (reader->at_end)
		return 0;
	reader->end -= reader->start;
	memmove(reader->buf, reader->buf + reader->start, reader->end);
	reader->start = 0;
	if (reader->end == SAMPLE_LINE_MAX) {
		reader->overlong = true;
		reader->end = 0;
	}

	do
		n = read(reader->fd, reader->buf + reader->end, SAMPLE_LINE_MAX - reader->end);
	while (n < 0 && errno == EINTR);
	if (n < 0)
		return -errno;
	reader->end += n;
	reader->at_end = !n;
	return 1;
}
