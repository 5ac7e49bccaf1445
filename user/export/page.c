// SPDX-License-Identifier: GPL-2.0
/*
 * Fills in page/page.html, in which a comment such as <!--@summary--> stands for each part. The
 * timeline's data goes in compressed, as base64, so that no name in it can be taken for markup.
 */
#include <errno.h>
#include <inttypes.h>
#include <time.h>
#include <zlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "export/export.h"
#include "export/page.h"
#include "export/timeline.h"
#include "print/finding.h"
#include "select/totals.h"

#define MARK "<!--@"
#define LAST_LINE "</html>\n"
#define OPS_MAX 100000
#define OPS_MIN 1000
/* Base64 adds a third, and the rest of a page takes less than 300 kB. */
#define PACKED_MAX 3500000
#define FINDINGS_MAX 200
#define FINDINGS_OPEN 6
#define RANKING_MAX 20
#define TEXT_MAX 600

#define EMBED(type) "page_" type ": .incbin \"export/page/page." type "\"\n.byte 0\n"
__asm__(".pushsection .rodata\n" EMBED("html") EMBED("css") EMBED("js") ".popsection");

struct writing {
	const struct page *page;
	FILE *out;
	struct timeline timeline;
	struct breakdown breakdown;
	uint8_t *packed;
	uLongf packed_size;
};

static void put_text(FILE *out, const char *text)
{
	char *escaped = export_escape(text, TEXT_MAX), *safe = NULL;
	size_t size;
	FILE *draft = xcheck(open_memstream(&safe, &size));

	put_without_addresses(draft, escaped);
	for (const char *at = xcheck(fclose(draft) ? NULL : safe); *at; at++) {
		if (strchr("<>&\"'", *at))
			fprintf(out, "&#%d;", *at);
		else
			putc(*at, out);
	}
	free(escaped);
	free(safe);
}

static void put_element(FILE *out, const char *tag, const char *text)
{
	fprintf(out, "<%s>", tag);
	put_text(out, text);
	fprintf(out, "</%s>", tag);
}

static void put_verdict(struct writing *w)
{
	const struct page *page = w->page;
	size_t nr = page->trouble ? 0 : page->findings->nr_problems;

	if (page->trouble)
		fputs("No report", w->out);
	else if (nr)
		fprintf(w->out, "%zu problem%s", nr, text_plural(nr));
	else
		fputs(page->findings->doubt ? "Cannot tell" : "No problems", w->out);
}

static void put_machine(struct writing *w)
{
	const struct store_info *info = store_info(w->page->replay->store);
	struct span window = w->page->window;
	time_t date = (time_t)(wall_date(&info->wall, window.first) / NSEC_PER_SEC);
	char text[TEXT_NUMBER_MAX];
	unsigned int nr_cpus = 0;
	struct tm tm;

	for (size_t i = 0; i < info->nr_cpus; i++)
		nr_cpus += info->cpus[i].count;
	fputs("<p class=\"machine\">", w->out);
	put_element(w->out, "b", *info->host ? info->host : "(no name)");
	fputs(", Linux ", w->out);
	put_text(w->out, info->release);
	fputs(" on ", w->out);
	put_text(w->out, info->arch);
	fprintf(w->out, ", %u CPU%s. %" PRIu64 " operation%s in %s", nr_cpus, text_plural(nr_cpus),
		w->breakdown.totals.ops, text_plural(w->breakdown.totals.ops),
		text_duration(text, window.last - window.first));
	if (gmtime_r(&date, &tm) && strftime(text, sizeof(text), "%F %T UTC", &tm))
		fprintf(w->out, " from %s", text);
	fputs(".", w->out);
	if (*w->page->cmd) {
		fputs(" ", w->out);
		put_element(w->out, "code", *w->page->cmd);
		fprintf(w->out, " exited with %d.", w->page->cmd_status);
	}
	fputs("</p>\n", w->out);
}

static void put_finding(struct writing *w, const struct finding *finding)
{
	uint64_t origin = w->page->window.first / 1000 * 1000;
	char time[TEXT_NUMBER_MAX];

	fprintf(w->out, "<li class=\"%s%s\"><b>%s</b> ", finding->problem ? "problem" : "note",
		finding->kind == FINDING_CRASH ? " crash" : "", finding_label(finding));
	if (finding->time_ns == UNKNOWN) {
		put_element(w->out, "span", finding->text);
	} else {
		fprintf(w->out,
			"<a href=\"#timeline\" data-ns=\"%" PRId64 "\" data-op=\"%" PRId64
			"\"><time>%s</time> ",
			(int64_t)(finding->time_ns - origin), (int64_t)finding->op,
			text_time(time, finding->time_ns));
		put_text(w->out, finding->text);
		fputs("</a>", w->out);
	}
	fputs("</li>\n", w->out);
}

static void put_findings(struct writing *w)
{
	const struct findings *findings = w->page->findings;
	size_t nr = MIN(findings->nr, FINDINGS_MAX), nr_open = 0;
	const struct finding **order = xcalloc(nr + 1, sizeof(void *));

	/* A crash is what a reader has come for, even if no change has had a part in it. */
	for (int crashes = 1; crashes >= 0; crashes--)
		for (size_t i = 0; i < findings->nr && nr_open < nr; i++)
			if ((findings->items[i].kind == FINDING_CRASH) == crashes)
				order[nr_open++] = &findings->items[i];
	nr_open = nr > FINDINGS_OPEN + 1 ? FINDINGS_OPEN : nr;
	for (size_t i = 0; i < nr; i++) {
		if (i == nr_open)
			fprintf(w->out, "</ul>\n<details><summary>%zu more</summary>\n",
				findings->nr - i);
		if (!i || i == nr_open)
			fputs("<ul class=\"findings\">\n", w->out);
		put_finding(w, order[i]);
	}
	if (nr < findings->nr)
		fputs("<li>The rest are left to <code>ktextctl check</code>.</li>\n", w->out);
	if (nr)
		fputs(nr_open < nr ? "</ul></details>\n" : "</ul>\n", w->out);
	free(order);
}

/* How far the findings and the picture reach. */
static void put_reach(struct writing *w)
{
	const struct findings *findings = w->page->findings;
	const struct store_info *info = store_info(w->page->replay->store);
	struct question question = QUESTION_ALL;
	char **caveats = NULL;
	size_t nr;

	if (findings->doubt) {
		fprintf(w->out, "<p class=\"doubt\">There may be %sproblems, as ",
			findings->nr_problems ? "more " : "");
		put_text(w->out, findings->doubt);
		fputs(".</p>\n", w->out);
	}
	fputs("<p class=\"reach\">Not looked at: ", w->out);
	for (size_t i = 0; i < findings->nr_unseen; i++) {
		fputs(i ? "; " : "", w->out);
		put_text(w->out, findings->unseen[i]);
	}
	fputs(".", w->out);
	if (w->page->window.last < info->end_ns && !store_feed(w->page->replay->store))
		fputs(" The verdict is of the history's end, which is after the timeline's.",
		      w->out);
	question.time = (struct span){ w->page->window.first,
				       MIN(w->page->window.last, info->end_ns) };
	nr = coverage_describe(doubt_of(w->page->replay, question).coverage, info, &caveats);
	for (size_t i = 0; i < nr; i++) {
		fputs(i ? "; " : " About this history: ", w->out);
		put_text(w->out, caveats[i]);
		fputs(i + 1 < nr ? "" : ".", w->out);
		free(caveats[i]);
	}
	free(caveats);
	if (w->timeline.is_summed)
		fputs(" Neighbours are summed up, as there are too many: try --since.", w->out);
	fputs("</p>\n", w->out);
}

static void put_summary(struct writing *w)
{
	const struct page *page = w->page;
	const char *mood = "good";

	if (page->trouble || page->findings->nr_problems)
		mood = "bad";
	else if (page->findings->doubt)
		mood = "unsure";
	fprintf(w->out, "<h1 class=\"%s\">", mood);
	put_verdict(w);
	fputs("</h1>\n", w->out);
	if (page->trouble) {
		put_element(w->out, "p", page->trouble);
		return;
	}
	put_machine(w);
	put_findings(w);
	put_reach(w);
}

static void put_ranking(struct writing *w)
{
	const struct breakdown *all = &w->breakdown;
	char p50[TEXT_NUMBER_MAX], max[TEXT_NUMBER_MAX];

	for (size_t i = 0; i < MIN(all->nr_rows, RANKING_MAX); i++) {
		const struct breakdown_row *row = all->rows[i];

		fputs("<tr>", w->out);
		put_element(w->out, "td", row->name ?: "(unnamed)");
		put_element(w->out, "td", row->mixed ? "(several)" : cause_name(row->cause));
		fprintf(w->out,
			"<td>%" PRIu64 "</td><td>%" PRIu64 "</td><td>%" PRIu64
			"</td><td>%s</td><td>%s</td></tr>\n",
			row->totals.ops, row->totals.sites, row->totals.cross_calls,
			text_duration(p50, breakdown_percentile(row, 50)),
			text_duration(max, breakdown_percentile(row, 100)));
	}
	if (!w->page->trouble)
		fprintf(w->out,
			"<tr class=\"total\"><td colspan=\"2\">All %zu subjects</td><td>%" PRIu64
			"</td><td>%" PRIu64 "</td><td>%" PRIu64
			"</td><td colspan=\"2\"></td></tr>\n",
			all->nr_rows, all->totals.ops, all->totals.sites, all->totals.cross_calls);
}

static void put_data(struct writing *w)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t bit = 0; bit < 8 * w->packed_size; bit += 6) {
		const uint8_t *at = w->packed + bit / 8;

		putc_unlocked(digits[(at[0] << 8 | at[1]) >> (10 - bit % 8) & 63], w->out);
	}
}

static void put_style(struct writing *w)
{
	fprintf(w->out, "<style>\n%s</style>", page_css);
}

static void put_script(struct writing *w)
{
	if (w->page->trouble)
		return;
	fputs("<script id=\"data\" type=\"text/plain\">", w->out);
	put_data(w);
	fprintf(w->out, "</script>\n<script type=\"module\">\n%s</script>", page_js);
}

static int count_op(const struct op *op, void *breakdown)
{
	breakdown_add(breakdown, op);
	return 0;
}

static int pack_timeline(struct writing *w)
{
	char *json = NULL;
	size_t size;
	FILE *draft = xcheck(open_memstream(&json, &size));
	int err = timeline_write(&w->timeline, draft);

	xcheck(fclose(draft) ? NULL : json);
	w->packed_size = compressBound(size);
	free(w->packed);
	/* put_data() reads one byte more. */
	w->packed = xcalloc(w->packed_size + 1, 1);
	if (compress2(w->packed, &w->packed_size, (Bytef *)json, size, Z_BEST_SPEED) != Z_OK)
		xcheck(NULL);
	free(json);
	return err;
}

static int gather(struct writing *w)
{
	struct store_filter filter = STORE_FILTER_ALL;
	int err;

	filter.time = w->page->window;
	err = store_ops(w->page->replay->store, &filter, count_op, &w->breakdown);
	breakdown_rank(&w->breakdown);
	w->timeline = (struct timeline){ w->page->replay, w->page->window, OPS_MAX };
	for (; !err; w->timeline.limit /= 2) {
		err = pack_timeline(w);
		if (w->packed_size <= PACKED_MAX || w->timeline.limit < OPS_MIN)
			break;
	}
	return err ?: w->page->replay->map->error;
}

int page_write(const struct page *page, FILE *out)
{
	static const struct {
		const char *name;
		void (*put)(struct writing *w);
	} parts[] = {
		{ "verdict", put_verdict }, { "style", put_style },   { "summary", put_summary },
		{ "ranking", put_ranking }, { "script", put_script },
	};
	struct writing w = { page, out, .breakdown.by = BY_SUBJECT };
	int err = page->trouble ? 0 : gather(&w);
	const char *at = page_html, *mark;

	for (; !err && (mark = strstr(at, MARK)); at = strchr(mark, '>') + 1) {
		fwrite(at, 1, mark - at, out);
		for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
			if (text_after(mark + strlen(MARK), parts[i].name))
				parts[i].put(&w);
	}
	fputs(at, out);
	breakdown_clear(&w.breakdown);
	free(w.packed);
	return err;
}

/* All pages are alike up to the one's generator. */
bool is_page(FILE *file)
{
	size_t len = strstr(page_html, "<meta name=\"viewport\"") - page_html;
	char *bytes = xmalloc(len);
	size_t got = fread(bytes, 1, len, file);
	bool is = got == len && !memcmp(bytes, page_html, len) &&
		  !fseek(file, -(long)strlen(LAST_LINE), SEEK_END) &&
		  fgets(bytes, (int)len, file) && !strcmp(bytes, LAST_LINE);

	free(bytes);
	return is || (!got && !ferror(file));
}
