// SPDX-License-Identifier: GPL-2.0
/*
 * SQLite lets a program define functions, but not operators, and it does not say which
 * expressions may be addresses. So the checks are made on values, as the statement runs:
 *
 *  - A literal that is too large for an integer is written as an address.
 *  - Each arithmetic operator becomes a call of COMPUTE_FUNCTION.
 *  - Wherever else SQLite would make a number of a value, NO_ADDRESS_FUNCTION is put around it:
 *    in the arguments of most functions, in a CAST, in a condition and in a RANGE.
 *
 * That needs only the grammar of terms, which are the expressions that bind more tightly than a
 * comparison. All that stands between two terms is passed over. The tokens stay in their order,
 * and each collects the text that is to go before it, after it or in its place.
 */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "sql/address.h"
#include "sql/rewrite.h"

/* These never start a term, even where one could start. */
#define RESERVED \
	" all and as between by distinct else escape from having in is limit not on or select then values when where "
#define COMPARISONS \
	" = == != <> < <= > >= is in not between like glob regexp match escape isnull notnull "
/* These functions take an address as the text that it is, or hand it on. */
#define TEXT_FUNCTIONS                                                                              \
	" coalesce concat concat_ws count first_value glob group_concat if ifnull iif instr lag "   \
	"last_value lead length like likelihood likely lower ltrim max min nth_value nullif quote " \
	"replace rtrim string_agg substr substring trim typeof unlikely upper "

enum token_kind {
	TOKEN_END,
	TOKEN_WORD,
	TOKEN_NAME,
	TOKEN_STRING,
	TOKEN_NUMBER,
	TOKEN_SIGN
};

struct token {
	enum token_kind kind;
	const char *text;
	size_t len;
	char *before, *instead, *after;
	struct token *term_end; /* if a term starts here, the token that follows it */
};

struct rewriter {
	const struct statement_uses *uses;
	struct token *at;
};

/* The binary operators, from the loosest to the tightest. The last take text, and are kept. */
static const char *const levels[] = { " & | << >> ", " + - ", " * / % ", " || -> ->> " };

static bool is_word_char(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '$' || (c & 0x80);
}

static const char *skip_space(const char *at)
{
	for (;;) {
		at += strspn(at, " \t\n\f\r");
		if (!strncmp(at, "--", 2)) {
			at = strchrnul(at, '\n');
		} else if (!strncmp(at, "/*", 2)) {
			const char *end = strstr(at + 2, "*/");

			at = end ? end + 2 : strchr(at, '\0');
		} else {
			return at;
		}
	}
}

/* A quote is doubled to stand for itself. */
static const char *skip_quoted(const char *at)
{
	char quote = (char)(*at == '[' ? ']' : *at);

	do {
		at = strchrnul(at + 1, quote);
		at += !!*at;
	} while (*at == quote && quote != ']');
	return at;
}

static const char *skip_number(const char *at)
{
	bool hex = !strncasecmp(at, "0x", 2);

	while (is_word_char(*at) || *at == '.' ||
	       (!hex && (*at == '+' || *at == '-') && tolower((unsigned char)at[-1]) == 'e'))
		at++;
	return at;
}

static struct token read_token(const char *at)
{
	static const char *const signs[] = { "->>", "->", "||", "<<", ">>",
					     "<=",  ">=", "<>", "==", "!=" };
	bool blob = tolower((unsigned char)*at) == 'x' && at[1] == '\'';
	struct token token = { TOKEN_SIGN, at, 1 };

	if (!*at || *at == ';')
		return (struct token){ TOKEN_END, at };
	if (blob || strchr("'\"`[", *at))
		return (struct token){ *at == '\'' ? TOKEN_STRING : TOKEN_NAME, at,
				       skip_quoted(at + blob) - at };
	if (isdigit((unsigned char)at[*at == '.']))
		return (struct token){ TOKEN_NUMBER, at, skip_number(at) - at };
	if (is_word_char(*at) || strchr("?:@", *at)) {
		for (token.kind = TOKEN_WORD; is_word_char(at[token.len]);)
			token.len++;
		return token;
	}
	for (size_t i = 0; i < ARRAY_SIZE(signs) && token.len == 1; i++)
		if (!strncmp(at, signs[i], strlen(signs[i])))
			token.len = strlen(signs[i]);
	return token;
}

static bool is(const struct token *token, const char *list)
{
	return (token->kind == TOKEN_WORD || token->kind == TOKEN_SIGN) &&
	       word_is_listed(list, token->text, token->len);
}

static bool take(struct rewriter *r, const char *list)
{
	if (!is(r->at, list))
		return false;
	r->at++;
	return true;
}

/* Makes the tokens from @first up to @end the last argument of a call. Takes over @opening. */
static void wrap(struct token *first, struct token *end, char *opening)
{
	char *before = xasprintf("%s%s", opening, first->before ?: "");
	char *after = xasprintf("%s)", end[-1].after ?: "");

	free(opening);
	free(first->before);
	free(end[-1].after);
	first->before = before;
	end[-1].after = after;
}

static void drop_edits(struct token *first, struct token *end)
{
	for (; first < end; first++) {
		free(first->before);
		free(first->instead);
		free(first->after);
		first->before = first->instead = first->after = NULL;
	}
}

static void refuse_address(struct token *first, struct token *end, const char *use)
{
	if (first < end)
		wrap(first, end, xasprintf(NO_ADDRESS_FUNCTION "('%s', ", use));
}

static void respell_literal(const struct rewriter *r, struct token *token)
{
	bool quoted = token->kind == TOKEN_STRING;
	const char *start = token->text + quoted, *stop = token->text + token->len - quoted;
	bool prefixed = !strncasecmp(start, "0x", 2);
	uint64_t value;
	char *end;

	errno = 0;
	value = strtoull(start, &end, prefixed || quoted ? 16 : 10);
	if (errno || end != stop || value <= INT64_MAX || !isxdigit((unsigned char)*start) ||
	    (quoted && stop - start != (prefixed ? 18 : 16)))
		return;
	/* This may as well be 8 bytes of code, so only its comparisons change. */
	if (quoted && !prefixed && r->uses->bytes)
		token->after = xstrdup(" COLLATE " ADDRESS_COLLATION " ");
	else
		token->instead = xasprintf("'" ADDRESS_FORMAT "'", value);
}

/* The first token from @token on that is in @list and outside parentheses, or else their ')'. */
static struct token *find(struct token *token, const char *list)
{
	for (int depth = 0; token->kind != TOKEN_END; token++) {
		if (!depth && (is(token, list) || is(token, " ) ")))
			break;
		depth += is(token, " ( ") - is(token, " ) ");
	}
	return token;
}

/* Whether argument @n of printf(), counted from 1, is printed as text by the literal @format. */
static bool prints_text(const struct token *format, int n)
{
	const char *end = format->text + format->len;

	if (format->kind != TOKEN_STRING || !is(format + 1, " , "))
		return false;
	for (const char *at = format->text; (at = memchr(at, '%', end - at)); at++) {
		for (at++; strchr("-+ #!,.*l0123456789", *at); at++)
			n -= *at == '*';
		if (*at != '%' && --n <= 0)
			return !n && strchr("sqQwz", *at);
	}
	return false;
}

/* The name of the function that @token calls, or NULL if it is a keyword or a table. */
static const char *function_named(const struct rewriter *r, const struct token *token)
{
	bool quoted = token->kind == TOKEN_NAME;
	size_t len = token->len - (quoted ? 2 : 0);

	for (size_t i = 0; i < r->uses->nr_functions; i++) {
		const char *name = r->uses->functions[i];

		if (strlen(name) == len && !strncasecmp(name, token->text + quoted, len))
			return name;
	}
	return NULL;
}

static void check_cast(struct token *first)
{
	struct token *as = find(first, " as ");

	if (is(as, " as ") && !is(as + 1, " text blob char varchar clob "))
		refuse_address(first, as, "a CAST to a number");
}

static void check_arguments(const char *name, struct token *open)
{
	bool formats = word_is_listed(" printf format ", name, strlen(name));
	struct token *first = open + 1 + is(open + 1, " distinct all "), *end;
	char *use;

	if (word_is_listed(" iif if ", name, strlen(name)))
		refuse_address(first, find(first, " , "), "a condition");
	if (word_is_listed(TEXT_FUNCTIONS, name, strlen(name)) || !strncmp(name, "json", 4))
		return;
	use = xasprintf(formats ? "%s(), except with %%s," : "%s()", name);
	for (int n = 0; first->kind != TOKEN_END && !is(first, " * "); n++, first = end + 1) {
		end = find(first, " , ");
		if (!formats || (n && !prints_text(open + 1, n)))
			refuse_address(first, end, use);
		if (!is(end, " , "))
			break;
	}
	free(use);
}

static void read_terms(struct rewriter *r, const char *closer);

static void read_group(struct rewriter *r)
{
	if (take(r, " ( "))
		read_terms(r, " ) ");
}

/* A name, which may be a column's or a function's. */
static void read_named(struct rewriter *r)
{
	struct token *name = r->at++;
	const char *function;

	while (take(r, " . ") && r->at->kind != TOKEN_END)
		r->at++;
	if (r->at != name + 1 || !is(r->at, " ( "))
		return;
	read_group(r);
	function = function_named(r, name);
	if (is(name, " cast "))
		check_cast(name + 2);
	else if (function)
		check_arguments(function, name + 1);
	if (is(r->at, " filter ") && is(r->at + 1, " ( ")) {
		r->at++;
		read_group(r);
	}
	if (function && is(r->at, " over ") && r->at[1].kind != TOKEN_END) {
		r->at += is(r->at + 1, " ( ") ? 1 : 2;
		read_group(r);
	}
}

static bool starts_term(const struct token *token)
{
	if (token->kind == TOKEN_SIGN)
		return is(token, " ( + - ~ ");
	return token->kind != TOKEN_END && !is(token, RESERVED);
}

static void read_operand(struct rewriter *r)
{
	struct token *first = r->at;

	if (take(r, " + - ~ ")) {
		read_operand(r);
		/* SQLite reads a minus as a part of the number that follows it. */
		if (is(first, " - ") && first[1].kind == TOKEN_NUMBER) {
			drop_edits(first, r->at);
		} else if (!is(first, " + ")) {
			first->instead = xstrdup("");
			wrap(first, r->at, xasprintf(COMPUTE_FUNCTION "('%c', 0, ", *first->text));
		}
	} else if (is(first, " ( ")) {
		read_group(r);
	} else if (take(r, " case ")) {
		read_terms(r, " end ");
	} else if (first->kind == TOKEN_NUMBER || first->kind == TOKEN_STRING) {
		respell_literal(r, r->at++);
	} else if (starts_term(first)) {
		read_named(r);
	}
	while (is(r->at, " collate ") && r->at[1].kind != TOKEN_END)
		r->at += 2;
}

static void read_level(struct rewriter *r, size_t level)
{
	struct token *first = r->at;

	if (level == ARRAY_SIZE(levels)) {
		read_operand(r);
		return;
	}
	read_level(r, level + 1);
	while (is(r->at, levels[level])) {
		struct token *sign = r->at++;

		read_level(r, level + 1);
		if (level + 1 == ARRAY_SIZE(levels))
			continue;
		sign->instead = xstrdup(",");
		wrap(first, r->at,
		     xasprintf(COMPUTE_FUNCTION "('%.*s', ", (int)sign->len, sign->text));
	}
}

/* A call around a whole "(a = b)" would keep SQLite from using an index for it. */
static void check_condition(struct token *first, struct token *end)
{
	while (is(first, " ( ") && find(first + 1, " ) ") == end - 1 &&
	       !is(first + 1, " select with values ")) {
		if ((++first)->term_end != --end)
			return;
	}
	refuse_address(first, end, "a condition");
}

/* What the words before a term have said about it. */
struct context {
	bool compared; /* it is the right side of a comparison */
	bool tested; /* it is a condition, unless a comparison follows it */
	bool compares_cases; /* this is "CASE value WHEN ..." */
	unsigned int betweens; /* each still waits for its AND */
};

static void pass_token(const struct token *token, struct context *context)
{
	bool bound = is(token, " and ") && context->betweens;

	context->betweens += is(token, " between ") - bound;
	/* These continue an IS. */
	if (context->compared && is(token, " not distinct from "))
		return;
	context->compared = bound || (is(token, COMPARISONS) && !is(token, " not "));
	context->tested = !bound && (is(token, " where on having and or not ") ||
				     (is(token, " when ") && !context->compares_cases));
}

static void check_term(struct token *first, struct token *end, const struct context *context)
{
	bool asks_truth = is(end, " is ") && is(end + 1 + is(end + 1, " not "), " true false ");

	if (context->compared)
		return;
	if (asks_truth || is(end, " and or ") || (context->tested && !is(end, COMPARISONS)))
		check_condition(first, end);
	else if (is(first - 1, " by ") && is(end + is(end, " asc desc "), " range "))
		refuse_address(first, end, "a RANGE");
}

/* Reads on to just after @closer. */
static void read_terms(struct rewriter *r, const char *closer)
{
	struct context context = { .compares_cases = is(r->at - 1, " case ") &&
						     !is(r->at, " when ") };
	bool follows_term = false;

	while (r->at->kind != TOKEN_END) {
		struct token *first = r->at;

		/* END may also be the name of a column. */
		if ((follows_term || !is(first, " end ")) && take(r, closer))
			return;
		/* A word that follows a term is a keyword or an alias, and so may be a NOT LIKE. */
		if (!starts_term(first) || (follows_term && first->kind != TOKEN_SIGN)) {
			follows_term = (follows_term && is(first, " not ")) ||
				       is(first, " isnull notnull null ");
			pass_token(r->at++, &context);
			continue;
		}
		read_level(r, 0);
		first->term_end = r->at;
		/* The extent of a window is a constant, and SQLite allows no call there. */
		if (is(r->at, " preceding following "))
			drop_edits(first, r->at);
		check_term(first, r->at, &context);
		context.compared = context.tested = false;
		follows_term = true;
	}
}

char *rewrite_for_addresses(const char *sql, const struct statement_uses *uses)
{
	struct token *tokens = NULL, token = { TOKEN_END, sql };
	size_t nr = 0, size;
	char *text;
	FILE *out = xcheck(open_memstream(&text, &size));

	/* A TOKEN_END stands at each end, so every other token has two neighbours. */
	*array_push(tokens, nr) = token;
	token.text += strspn(sql, "; \t\n");
	do {
		token = read_token(skip_space(token.text + token.len));
		*array_push(tokens, nr) = token;
	} while (token.kind != TOKEN_END);
	read_terms(&(struct rewriter){ uses, tokens + 1 }, " ");

	/* The spaces stay, since they are part of the name of a column that has no alias. */
	for (struct token *at = tokens + 1; at->kind != TOKEN_END; at++) {
		const char *space = at[-1].text + at[-1].len;

		fprintf(out, "%.*s", (int)(at->text - space), space);
		if (at->before)
			fprintf(out, " %s", at->before);
		if (at->instead)
			fprintf(out, " %s ", at->instead);
		else
			fwrite(at->text, 1, at->len, out);
		fputs(at->after ?: "", out);
	}
	drop_edits(tokens, tokens + nr);
	free(tokens);
	return xcheck(fclose(out) ? NULL : text);
}
