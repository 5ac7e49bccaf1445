// SPDX-License-Identifier: GPL-2.0
/* Keeps a list of findings. */
#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "check/finding.h"

void findings_add(struct findings *findings, struct finding finding, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		xcheck(NULL);
	va_end(args);
	finding.text = finding.task.comm ? xasprintf("%s by %s[%u]", text, finding.task.comm,
						     finding.task.pid) :
					   xstrdup(text);
	free(text);
	finding.subject = xstrdup(finding.subject);
	finding.symbol = xstrdup(finding.symbol);
	finding.module = xstrdup(finding.module);
	finding.task.comm = xstrdup(finding.task.comm);
	*array_push(findings->items, findings->nr) = finding;
}

void findings_add_unseen(struct findings *findings, char *phrase)
{
	*array_push(findings->unseen, findings->nr_unseen) = phrase;
}

void findings_free(struct findings *findings)
{
	while (findings->nr) {
		const struct finding *finding = &findings->items[--findings->nr];

		free((char *)finding->subject);
		free((char *)finding->symbol);
		free((char *)finding->module);
		free((char *)finding->task.comm);
		free((char *)finding->text);
	}
	while (findings->nr_unseen)
		free(findings->unseen[--findings->nr_unseen]);
	free(findings->items);
	free(findings->unseen);
}

char *code_name(const char *symbol, const char *module)
{
	symbol = symbol ? symbol : "unnamed code";
	return module ? xasprintf("%s [%s]", symbol, module) : xstrdup(symbol);
}
