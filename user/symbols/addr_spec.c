// SPDX-License-Identifier: GPL-2.0
/* Parses an ADDR, and finds the locations that it stands for. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/alloc.h"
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
	*at = skip_blanks(*at + len);
	len = strspn(*at, HEX_DIGITS);
	if (len >= sizeof(spec->build_id))
		return "the build ID is too long";
	*(char *)mempcpy(spec->build_id, *at, len) = '\0';
	if (skip_blanks(*at + len) != end)
		return "only a build ID may follow the module's name";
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

static void clear(struct addr_spec *spec)
{
	spec->offset = 0;
	spec->size = 0;
	spec->name[0] = '\0';
	spec->module[0] = '\0';
	spec->build_id[0] = '\0';
	spec->is_return = false;
}

const char *addr_take_symbol(const char **at, struct addr_spec *spec)
{
	size_t len = filter_name_len(*at) ?: strcspn(*at, BLANKS "+/[");

	clear(spec);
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
	spec->is_return = spec->size && spec->offset == spec->size;
	return parse_module(at, spec);
}

const char *addr_parse(const char *text, struct addr_spec *spec)
{
	const char *problem;
	bool bracketed;

	clear(spec);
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
		if (!*text)
			return NULL;
		if (!bracketed || (!is_number(text) && strchr("0123456789+-,;", *text)))
			return "there is more after the address";
		if (spec->offset)
			return NULL;
	}

	problem = addr_take_symbol(&text, spec);
	if (problem)
		return problem;
	return *skip_blanks(text) ? "there is more after the symbol" : NULL;
}

/* An oops gives the distance to the next symbol, which may include padding. */
static bool has_size(struct addrmap *map, const struct location *start, uint64_t size)
{
	struct location last, next;

	if (start->size == size)
		return true;
	location_by_symbol(map, start->region, start->addr + size - 1, &last);
	location_by_symbol(map, start->region, start->addr + size, &next);
	return last.symbol && last.start == start->addr &&
	       (!next.symbol || next.start != start->addr);
}

static bool has_build_id(struct addrmap *map, const struct location *start, const char *id)
{
	struct file_location file;

	location_in_file(map, start, &file);
	return file.build_id &&
	       !strncasecmp(file.build_id, id, MIN(strlen(id), strlen(file.build_id)));
}

bool addr_fits(struct addrmap *map, const struct addr_spec *spec, const struct location *start)
{
	return (!spec->size || has_size(map, start, spec->size)) &&
	       (!*spec->build_id || has_build_id(map, start, spec->build_id));
}

bool addr_find(struct addrmap *map, const struct addr_spec *spec, uint64_t seq,
	       struct locations *found)
{
	struct location *location;
	struct locations starts;

	found->nr = 0;
	if (!*spec->name) {
		location = array_push(found->items, found->nr);
		if (!location_find(map, spec->offset - spec->is_return, seq, location))
			location_find_init(map, location);
		location->addr = spec->offset;
		return true;
	}
	starts = locations_named(map, spec->name, spec->module, seq);
	for (size_t i = 0; i < starts.nr; i++) {
		const struct location *start = &starts.items[i];

		if (!addr_fits(map, spec, start))
			continue;
		location = array_push(found->items, found->nr);
		*location = *start;
		if (spec->offset - spec->is_return >= start->size)
			location_find(map, start->addr + spec->offset - spec->is_return, seq,
				      location);
		location->addr = start->addr + spec->offset;
	}
	free(starts.items);
	return found->nr;
}

bool addr_find_namesake(struct addrmap *map, const struct addr_spec *spec, uint64_t seq,
			struct location *last)
{
	struct locations starts = locations_named(map, spec->name, spec->module, seq);

	if (starts.nr)
		*last = starts.items[starts.nr - 1];
	free(starts.items);
	return starts.nr;
}

bool addr_find_stale(struct addrmap *map, const struct addr_spec *spec, uint64_t seq,
		     struct location *once)
{
	struct locations starts = {};
	const struct region *region;

	*once = (struct location){};
	if (*spec->name)
		starts = locations_named(map, spec->name, spec->module, ANY_POSITION);
	for (size_t i = 0; i < starts.nr; i++) {
		region = starts.items[i].region;
		if (region && (region->flags & KTEXT_REGION_INIT) && region->died_seq < seq &&
		    (!once->region || region->died_seq > once->region->died_seq))
			*once = starts.items[i];
	}
	free(starts.items);
	once->addr += spec->offset;
	for_each_region(region, &map->regions)
		if (once->region && region->object == once->region->object &&
		    region_lives_at(region, seq))
			return true;
	return false;
}
