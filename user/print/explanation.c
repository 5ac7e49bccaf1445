// SPDX-License-Identifier: GPL-2.0
/* Tells the story of a crash, in text or as JSON. */
#include <errno.h>
#include <inttypes.h>

#include "base/message.h"
#include "base/text.h"
#include "print/code.h"
#include "print/explanation.h"

/* After a wild jump, the kernel marks every frame with "?". The first few are most often real. */
#define DOUBTED_SHOWN 3

struct story {
	struct replay *replay;
	struct debuginfo *debuginfo;
	const struct crash *crash;
	int error;
};

static void note_error(struct story *story, int ret)
{
	if (ret < 0)
		story->error = ret;
}

static const char *const state_names[] = {
	[CODE_NONE] = "none",	    [CODE_FREED] = "freed",	[CODE_UNCHANGED] = "unchanged",
	[CODE_PATCHED] = "patched", [CODE_CORRUPT] = "corrupt",
};

/* The process that wanted operation @id done. It lasts until the store is next asked for one. */
static struct task who_did(struct story *story, uint64_t id)
{
	struct op op;
	int ret = id == UNKNOWN ? 0 : store_op(story->replay->store, id, &op);

	note_error(story, ret);
	return ret <= 0 ? (struct task){} : op.asker.comm ? op.asker : op.task;
}

static struct file_location source_of(struct story *story, const struct finding *finding)
{
	struct location call = finding->location;
	struct file_location file;

	call.addr -= finding->logged && finding->logged->is_return;
	location_in_file(story->replay->map, &call, &file);
	if (debuginfo_find(story->debuginfo, &file) < 0)
		story->error = -EINVAL;
	return file;
}

/* As the kernel writes it, with an offset even at the start. */
static const char *symbol_text(const char *name, uint64_t offset, char text[LOCATION_TEXT_MAX])
{
	if (!name || !*name)
		return NULL;
	snprintf(text, LOCATION_TEXT_MAX, "%.511s+0x%" PRIx64, name, offset);
	return text;
}

static const char *found_text(const struct location *location, char text[LOCATION_TEXT_MAX])
{
	return symbol_text(location->symbol, location->addr - location->start, text);
}

static const char *logged_text(const struct finding *finding, char text[LOCATION_TEXT_MAX])
{
	return finding->logged ? symbol_text(finding->logged->name, finding->logged->offset, text) :
				 NULL;
}

/* The kernel has no name for code that is gone, so any that it gives is that of other code. */
static bool name_is_stale(const struct finding *finding)
{
	return finding->stale_ns != UNKNOWN ||
	       (finding->logged && *finding->logged->name && finding->state == CODE_FREED &&
		finding->location.region);
}

static void finding_json(struct story *story, struct json *json, const struct finding *finding)
{
	struct file_location file = source_of(story, finding);
	struct task task = who_did(story, finding->op);
	char text[LOCATION_TEXT_MAX];

	json_addr(json, "addr", finding->addr);
	json_string(json, "state", state_names[finding->state]);
	json_string(json, "symbol", found_text(&finding->location, text));
	json_string(json, "module", finding->location.module);
	json_uint(json, "op", finding->op);
	json_uint(json, "pid", task.comm ? task.pid : UNKNOWN);
	json_string(json, "comm", task.comm);
	json_uint(json, "op_ns", finding->op_ns);
	json_string(json, "file", file.source);
	json_uint(json, "line", file.source ? file.line : UNKNOWN);
	json_string(json, "log_symbol", logged_text(finding, text));
	json_bool(json, "log_is_stale", name_is_stale(finding));
}

static int crash_json(struct story *story)
{
	static const char *const matches[] = {
		[MATCH_AGREES] = "agrees", [MATCH_DIFFERS] = "differs"
	};
	const struct crash *crash = story->crash;
	const struct stamp *stamp = &crash->oops->stamp;
	struct json json;
	int err;

	json_begin(&json, "fault");
	json_uint(&json, "time_ns", stamp->timed ? crash->moment.ns : UNKNOWN);
	json_uint(&json, "log_ns",
		  stamp->timed && stamp->when.kind == WHEN_LOG ? stamp->when.value : UNKNOWN);
	json_string(&json, "report", crash->oops->title);
	finding_json(story, &json, &crash->fault);
	json_string(&json, "code", matches[crash->match]);
	json_uint(&json, "unfinished_op", crash->unfinished_op);
	json_bool(&json, "involved", crash->involved);
	json_bool(&json, "certain", !crash->doubt);
	json_string(&json, "doubt", crash->doubt);
	err = json_end(&json);
	for (size_t i = 0; !err && i < crash->nr_frames; i++) {
		json_begin(&json, "frame");
		finding_json(story, &json, &crash->frames[i]);
		json_bool(&json, "reliable", !crash->frames[i].doubted);
		json_bool(&json, "certain", !crash->frames[i].doubt);
		err = json_end(&json);
	}
	return err;
}

static void put_code(const struct location *location)
{
	char text[LOCATION_TEXT_MAX];

	if (!found_text(location, text))
		location_put(stdout, location);
	else if (location->module)
		text_printf(stdout, "%s [%s]", text, location->module);
	else
		text_put(stdout, text);
}

static void put_source(struct story *story, const struct finding *finding)
{
	struct file_location file = source_of(story, finding);

	if (file.source)
		text_printf(stdout, "  %s:%u", file.source, file.line);
}

static void put_who(struct story *story, uint64_t id)
{
	struct task task = who_did(story, id);

	if (task.comm)
		text_printf(stdout, " by %s[%u]", task.comm, task.pid);
}

/* "4.0s earlier by rmmod[296], op 18" */
static void put_deed(struct story *story, uint64_t id, uint64_t ns, bool in_full)
{
	const struct crash *crash = story->crash;
	char number[TEXT_NUMBER_MAX];

	if (crash->oops->stamp.timed && ns <= crash->moment.ns)
		printf("%s earlier", text_duration(number, crash->moment.ns - ns));
	else
		printf("at %s", text_time(number, ns));
	put_who(story, id);
	fputs(", ", stdout);
	if (in_full)
		note_error(story, op_mark_put(story->replay->store, id));
	else
		printf("op %s", text_number(number, id));
}

static void put_logged(const struct finding *finding)
{
	char text[LOCATION_TEXT_MAX];

	text_put(stdout, logged_text(finding, text));
	if (*finding->logged->module)
		text_printf(stdout, " [%s]", finding->logged->module);
}

static void print_heading(const struct crash *crash)
{
	static const char *const gists[] = {
		[CODE_UNKNOWN] = "cannot tell where",
		[CODE_NONE] = "no code there",
		[CODE_FREED] = "no code there",
		[CODE_UNCHANGED] = "the code is unchanged",
		[CODE_PATCHED] = "the code had been patched",
		[CODE_CORRUPT] = "the code is corrupt",
	};
	const struct stamp *stamp = &crash->oops->stamp;
	char number[TEXT_NUMBER_MAX];

	color_set(COLOR_BOLD);
	if (stamp->timed)
		printf("%s  ", text_time(number, stamp->when.kind == WHEN_LOG ? stamp->when.value :
										crash->moment.ns));
	fputs(crash->oops->title, stdout);
	if (crash->fault.addr != UNKNOWN)
		printf(" at %016" PRIx64, crash->fault.addr);
	printf(": %s", gists[crash->fault.state]);
	color_set(COLOR_RESET);
	putchar('\n');
}

static void print_owner(struct story *story, const struct finding *fault)
{
	const struct region *region = fault->location.region;
	char number[TEXT_NUMBER_MAX];

	fputs(fault->state == CODE_FREED ? "  was    " : "  is     ", stdout);
	put_code(&fault->location);
	put_source(story, fault);
	if (region && region->born_ns != UNKNOWN) {
		printf(", %s at %s", region->kind == KTEXT_REGION_MODULE ? "loaded" : "made",
		       text_time(number, region->born_ns));
		put_who(story, region->born_op);
	}
	putchar('\n');
	if (fault->state == CODE_FREED && !region) {
		puts("  freed  at boot, as init text");
	} else if (fault->op_ns != UNKNOWN) {
		fputs(fault->state == CODE_FREED ? "  freed  " : "  patched ", stdout);
		put_deed(story, fault->op, fault->op_ns, fault->state != CODE_FREED);
		putchar('\n');
	}
	if (fault->before.region) {
		fputs("  before that, it was ", stdout);
		put_code(&fault->before);
		fputs(", freed ", stdout);
		put_deed(story, fault->before.region->died_op, fault->before.region->died_ns,
			 false);
		putchar('\n');
	}
}

static void print_fault(struct story *story)
{
	const struct crash *crash = story->crash;
	const struct finding *fault = &crash->fault;
	char number[TEXT_NUMBER_MAX];

	if (fault->state == CODE_NONE)
		puts("  the history has never had code at that address");
	else if (fault->state != CODE_UNKNOWN)
		print_owner(story, fault);
	if (name_is_stale(fault)) {
		fputs("  the log says ", stdout);
		put_logged(fault);
		fputs(": that name is stale", stdout);
		if (fault->stale_ns != UNKNOWN)
			printf(", its code was freed at %s", text_time(number, fault->stale_ns));
		putchar('\n');
	}
	if (crash->match == MATCH_AGREES)
		puts("  the log's bytes agree with the replay");
	else if (crash->match == MATCH_DIFFERS)
		printf("  the log has %02x at %016" PRIx64 ", where the replay has %02x\n",
		       crash->logged_byte, crash->differs_at, crash->replayed_byte);
	if (crash->unfinished_op != UNKNOWN) {
		fputs("  a patch was halfway done: ", stdout);
		note_error(story, op_mark_put(story->replay->store, crash->unfinished_op));
		put_who(story, crash->unfinished_op);
		putchar('\n');
	}
}

static void print_frame(struct story *story, const struct finding *frame)
{
	fputs(frame->doubted ? "  frame  ? " : "  frame  ", stdout);
	if (frame->state == CODE_UNKNOWN)
		put_logged(frame);
	else if (frame->state == CODE_NONE)
		printf("%016" PRIx64 ", no code", frame->addr);
	else
		put_code(&frame->location);
	put_source(story, frame);
	if (frame->op_ns != UNKNOWN) {
		fputs(frame->state == CODE_FREED ? ", freed " : ", its call patched ", stdout);
		put_deed(story, frame->op, frame->op_ns, frame->state != CODE_FREED);
	}
	if (name_is_stale(frame)) {
		fputs("; the log's ", stdout);
		put_logged(frame);
		fputs(" is stale", stdout);
	}
	puts(frame->owner_doubt ? "  (uncertain)" : "");
}

static int crash_text(struct story *story)
{
	const struct crash *crash = story->crash;
	bool any_reliable = false;

	print_heading(crash);
	print_fault(story);
	for (size_t i = 0; i < crash->nr_frames; i++)
		any_reliable |= !crash->frames[i].doubted;
	for (size_t i = 0; i < crash->nr_frames; i++)
		if (!crash->frames[i].doubted || (!any_reliable && i < DOUBTED_SHOWN) ||
		    crash->frames[i].state == CODE_FREED)
			print_frame(story, &crash->frames[i]);
	if (crash->doubt)
		printf("  uncertain: %s\n", crash->doubt);
	else if (!crash->involved)
		puts("  no change to the code that ktext has seen had a part in this");
	return stdout_check();
}

int explanation_print(struct replay *replay, struct debuginfo *debuginfo, const struct crash *crash,
		      bool json)
{
	struct story story = { replay, debuginfo, crash };
	int err = json ? crash_json(&story) : crash_text(&story);

	return err ? err : story.error;
}
