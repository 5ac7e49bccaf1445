// SPDX-License-Identifier: GPL-2.0
/* Parses an ADDR, and finds the locations that it stands for. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "symbols/addr_spec.h"

#define BLANKS " \t\r\n"
#define HEX_DIGITS "0123456789abcdefABCDEF"

static bool skip(const char **at, const char *word)
{
	size_t len = strlen(word);

	if (strncasecmp(*at, word, len) != 0)
		return false;
	*at += len;
	return true;
}

static void skip_blanks(const char **at)
{
	while (isspace((unsigned char)**at))
		++*at;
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

	skip_blanks(at);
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

static const char *parse_symbol(const char **at, struct addr_spec *spec)
{
	size_t len = strcspn(*at, BLANKS "+/[");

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

	skip_blanks(&text);
	if (!is_number(text)) {
		text = arch_skip_pc_label(text);
		if (skip(&text, "?"))
			skip_blanks(&text);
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
		skip_blanks(&text);
		if (bracketed && (spec->offset || !*text))
			return NULL;
		if (!bracketed)
			return *text ? "there is more after the address" : NULL;
	}

	problem = parse_symbol(&text, spec);
	if (problem)
		return problem;
	skip_blanks(&text);
	return *text ? "there is more after the symbol" : NULL;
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
		location_find(map, spec->offset, seq, &location);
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
