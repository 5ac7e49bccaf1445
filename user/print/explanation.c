// SPDX-License-Identifier: GPL-2.0
/* Tells the story of a crash, in text or as JSON: the verdict, and then its evidence. */
#include <errno.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/text.h"
#include "print/code.h"
#include "print/explanation.h"

struct story {
	struct replay *replay;
	struct debuginfo *debuginfo;
	const struct crash *crash;
	int error;
};

static const char *const state_names[] = {
	[CODE_NONE] = "none",	    [CODE_FREED] = "freed",	[CODE_UNCHANGED] = "unchanged",
	[CODE_PATCHED] = "patched", [CODE_CORRUPT] = "corrupt",
};

static const char *const why_names[] = {
	[WHY_FREED_CODE] = "freed_code",
	[WHY_FREED_DATA] = "freed_data",
	[WHY_REUSED_ADDRESS] = "reused_address",
	[WHY_PATCHED] = "patched",
	[WHY_CORRUPT] = "corrupt",
	[WHY_PATCH_IN_FLIGHT] = "patch_in_flight",
	[WHY_ATTACHMENT] = "attachment",
};

static const char *const evidence_names[] = {
	[BY_INSTRUCTION] = "instruction",
	[BY_ADDRESS] = "address",
	[BY_TARGET] = "target",
	[BY_REGISTER] = "register",
	[BY_FRAME] = "frame",
	[BY_NEIGHBOUR] = "neighbour",
	[BY_TIME] = "time",
};

static struct file_location source_of(struct story *story, struct location location, bool is_return)
{
	struct file_location file;

	location.addr -= is_return;
	location_in_file(story->replay->map, &location, &file);
	if (!location_is_vacant(&location) && debuginfo_find(story->debuginfo, &file) < 0)
		story->error = -EINVAL;
	return file;
}

/* The kernel has no name for code that is gone, so any that it gives is that of other code. */
static bool name_is_stale(const struct spot *spot)
{
	return spot->stale_ns != UNKNOWN || (spot->logged && *spot->logged->name &&
					     spot->state == CODE_FREED && spot->location.region);
}

static void deed_json(struct json *json, uint64_t op, uint64_t ns, struct task task)
{
	json_uint(json, "op", op);
	json_uint(json, "pid", task.comm ? task.pid : UNKNOWN);
	json_string(json, "comm", task.comm);
	json_uint(json, "op_ns", ns);
}

static void spot_json(struct story *story, struct json *json, const struct spot *spot)
{
	struct file_location file = source_of(story, spot->location,
					      spot->logged && spot->logged->is_return);
	char text[LOCATION_TEXT_MAX];

	json_addr(json, "addr", spot->addr);
	json_string(json, "state", state_names[spot->state]);
	json_string(json, "symbol", location_kernel_text(&spot->location, text));
	json_string(json, "module", spot->location.module);
	deed_json(json, spot->op, spot->op_ns, store_who_did(story->replay->store, spot->op));
	json_string(json, "file", file.source);
	json_uint(json, "line", file.source ? file.line : UNKNOWN);
	json_string(json, "log_symbol", spot_logged_text(spot, text));
	json_bool(json, "log_is_stale", name_is_stale(spot));
}

static int suspect_json(struct story *story, const struct suspect *suspect)
{
	const struct attachment *attachment = suspect->attachment;
	char text[LOCATION_TEXT_MAX];
	struct json json;
	struct op op = {};

	json_begin(&json, "suspect");
	json_string(&json, "why", why_names[suspect->why]);
	json_addr(&json, "addr", suspect->location.addr);
	json_string(&json, "symbol", location_kernel_text(&suspect->location, text));
	json_string(&json, "module", attachment ? attachment->module : suspect->location.module);
	deed_json(&json, suspect->op, suspect->op_ns, suspect_task(story->replay->store, suspect));
	if (suspect->op != UNKNOWN && store_op(story->replay->store, suspect->op, &op) < 0)
		story->error = -EBADMSG;
	json_string(&json, "subject", op.subject);
	json_string(&json, "evidence", evidence_names[suspect->evidence]);
	json_string(&json, "section", location_section(story->replay->map, &suspect->location));
	json_string(&json, "heir", suspect->heir.region ? suspect->heir.region->name : NULL);
	json_string(&json, "kind", attachment ? attachment_kind_name(attachment->kind) : NULL);
	json_string(&json, "target", attachment ? attachment->target : NULL);
	json_string(&json, "handler", attachment ? attachment->handler : NULL);
	return json_end(&json);
}

static int crash_json(struct story *story)
{
	static const char *const matches[] = {
		[MATCH_AGREES] = "agrees", [MATCH_DIFFERS] = "differs"
	};
	const struct crash *crash = story->crash;
	const struct when *stamp = &crash->oops->stamp;
	char *verdict = verdict_text(crash);
	struct json json;
	int err;

	json_begin(&json, "fault");
	json_uint(&json, "time_ns", crash->timed ? crash->moment.ns : UNKNOWN);
	json_uint(&json, "log_ns", stamp->kind == WHEN_LOG ? stamp->value : UNKNOWN);
	json_string(&json, "report", crash->oops->title);
	spot_json(story, &json, &crash->fault);
	json_string(&json, "code", matches[crash->match]);
	json_uint(&json, "unfinished_op", crash->unfinished_op);
	if (crash->involved == INVOLVED_UNKNOWN)
		json_null(&json, "involved");
	else
		json_bool(&json, "involved", crash->involved == INVOLVED_YES);
	json_bool(&json, "certain", !crash->doubt);
	json_string(&json, "doubt", crash->doubt);
	json_string(&json, "verdict", verdict);
	free(verdict);
	err = json_end(&json);
	for (size_t i = 0; !err && i < crash->nr_suspects; i++)
		err = suspect_json(story, &crash->suspects[i]);
	for (size_t i = 0; !err && i < crash->nr_frames; i++) {
		json_begin(&json, "frame");
		spot_json(story, &json, &crash->frames[i]);
		json_bool(&json, "reliable", !crash->frames[i].doubted);
		json_bool(&json, "certain", !crash->frames[i].doubt);
		err = json_end(&json);
	}
	return err;
}

static void put_code(struct story *story, const struct location *location, bool is_return)
{
	struct file_location file = source_of(story, *location, is_return);
	char text[LOCATION_TEXT_MAX];

	if (location_kernel_text(location, text))
		text_printf(stdout, location->module ? "%s [%s]" : "%s", text, location->module);
	else if (location->region && (location->region->flags & REGION_DATA))
		text_printf(stdout, "data of [%s]", location->module);
	else
		location_put(stdout, location);
	if (file.section && location->region && (location->region->flags & REGION_DATA))
		text_printf(stdout, ", in %s", file.section);
	if (file.source)
		text_printf(stdout, " at %s:%u", file.source, file.line);
}

/* "unloaded 4.0s earlier by rmmod[296], op 18". The log's clock is not the history's. */
static void put_deed(struct story *story, const char *verb, const struct suspect *suspect)
{
	struct task task = suspect_task(story->replay->store, suspect);
	const struct crash *crash = story->crash;
	char number[TEXT_NUMBER_MAX];

	fputs(verb, stdout);
	if (suspect->op_ns == UNKNOWN && suspect->op == UNKNOWN)
		fputs(suspect->location.region ? " before ktext was loaded" : " at boot", stdout);
	else if (crash->timed && suspect->op_ns != UNKNOWN)
		printf(" %s earlier",
		       text_duration(number,
				     crash->moment.ns - MIN(suspect->op_ns, crash->moment.ns)));
	if (task.comm)
		text_printf(stdout, " by %s[%u]", task.comm, task.pid);
	if (suspect->op == UNKNOWN)
		return;
	fputs(", ", stdout);
	if (suspect->why != WHY_PATCHED && suspect->why != WHY_PATCH_IN_FLIGHT)
		printf("op %s", text_number(number, suspect->op));
	else if (op_mark_put(story->replay->store, suspect->op))
		story->error = -EBADMSG;
}

static void print_stale(struct story *story, const struct suspect *suspect)
{
	const char *registers = suspect->registers;
	bool several = strchr(registers, ' ');

	printf("%016" PRIx64 " was ", suspect->location.addr);
	put_code(story, &suspect->location, suspect->evidence == BY_FRAME);
	if (*registers) {
		fputs("; ", stdout);
		for (; *registers; registers++)
			printf(*registers == ' ' ? ", " : "%c", *registers);
		printf(" point%s there%s", several ? "" : "s",
		       suspect->evidence == BY_REGISTER ? "" : " too");
	}
	put_deed(story, location_was_unloaded(&suspect->location) ? "\n  unloaded" : "\n  freed",
		 suspect);
	if (suspect->heir.region) {
		fputs("\n  that address has since gone to ", stdout);
		put_code(story, &suspect->heir, false);
	}
}

static void print_attachment(struct story *story, const struct suspect *suspect)
{
	const struct attachment *attachment = suspect->attachment;

	put_code(story, &suspect->location, suspect->evidence != BY_INSTRUCTION);
	if (!attachment) {
		put_deed(story, " is a BPF program\n  loaded", suspect);
		return;
	}
	text_printf(stdout, " %s the %s on %s, ",
		    suspect->evidence == BY_NEIGHBOUR ? "may have been affected by" : "ran for",
		    attachment_kind_name(attachment->kind), attachment->target ?: "?");
	text_printf(stdout, attachment->module ? "%s [%s]" : "%s", attachment->handler ?: "?",
		    attachment->module);
	put_deed(story, "\n  attached", suspect);
}

/* A module that is loaded again mostly gets the same addresses. */
static bool is_same_again(const struct suspect *a, const struct suspect *b)
{
	return MAX(a->why, b->why) <= WHY_REUSED_ADDRESS && a->location.addr == b->location.addr &&
	       location_is_namesake(&a->location, &b->location);
}

static void print_suspect(struct story *story, const struct suspect *suspect)
{
	if (suspect > story->crash->suspects && is_same_again(suspect - 1, suspect)) {
		put_deed(story, "  or, in an earlier life,", suspect);
		putchar('\n');
		return;
	}
	fputs(suspect->fits ? "  " : "  perhaps: ", stdout);
	switch (suspect->why) {
	case WHY_PATCHED:
		fputs(suspect->evidence == BY_INSTRUCTION ? "" : "the call before ", stdout);
		put_code(story, &suspect->location, suspect->evidence != BY_INSTRUCTION);
		put_deed(story, " was patched", suspect);
		break;
	case WHY_CORRUPT:
		printf("%016" PRIx64 " holds %02x where it should have %02x, in ",
		       suspect->location.addr, suspect->found, suspect->expected);
		put_code(story, &suspect->location, false);
		fputs("\n  no mechanism of the kernel wrote that; 'ktextctl verify --disk' finds any more",
		      stdout);
		break;
	case WHY_PATCH_IN_FLIGHT:
		put_deed(story, "it had not finished the operation that was begun", suspect);
		break;
	case WHY_ATTACHMENT:
		print_attachment(story, suspect);
		break;
	default:
		print_stale(story, suspect);
	}
	putchar('\n');
}

static void put_logged(const struct spot *spot)
{
	char text[LOCATION_TEXT_MAX];

	text_put(stdout, spot_logged_text(spot, text));
	if (*spot->logged->module)
		text_printf(stdout, " [%s]", spot->logged->module);
}

static void print_frame(struct story *story, const struct spot *frame)
{
	fputs(frame->doubted ? "  frame  ? " : "  frame  ", stdout);
	if (frame->state == CODE_UNKNOWN)
		put_logged(frame);
	else if (frame->state == CODE_NONE)
		printf("%016" PRIx64 ", no code", frame->addr);
	else
		put_code(story, &frame->location, frame->logged->is_return);
	if (frame->op_ns != UNKNOWN)
		put_deed(story, frame->state == CODE_FREED ? ", freed" : ", its call patched",
			 &(struct suspect){ frame->state == CODE_FREED ? WHY_FREED_CODE :
									 WHY_PATCHED,
					    .op = frame->op, frame->op_ns });
	if (name_is_stale(frame)) {
		fputs("; the log's ", stdout);
		put_logged(frame);
		fputs(" is stale", stdout);
	}
	puts(frame->state == CODE_UNKNOWN ? ", which the history does not know" : "");
}

static void print_looked_at(const struct crash *crash)
{
	static const char *const bases[] = {
		[BASIS_NONE] = ", though with no earlier copy to hold it against",
		[BASIS_EARLIER] = " against an earlier copy",
		[BASIS_ORIGINAL] = " against its original",
	};
	const struct oops *oops = crash->oops;
	size_t nr_frames = 0, nr_registers = 0;

	for (size_t i = 0; i < oops->nr_values; i++)
		nr_registers += !!*oops->values[i].name;
	for (size_t i = 0; i < crash->nr_frames; i++)
		nr_frames += !crash->frames[i].doubted;
	nr_frames = nr_frames ? nr_frames : crash->nr_frames;
	fputs("  looked at ", stdout);
	if (crash->fault.state >= CODE_UNCHANGED)
		printf("the code%s; ", bases[crash->basis]);
	if (oops->data_addr != UNKNOWN)
		fputs("the address; ", stdout);
	if (nr_registers)
		printf("%zu registers; ", nr_registers);
	printf("%zu frame%s; attachments; operations in flight\n", nr_frames,
	       text_plural(nr_frames));
}

static int crash_text(struct story *story, bool all_frames)
{
	const struct crash *crash = story->crash;
	const struct spot *fault = &crash->fault;
	char *verdict = verdict_text(crash), number[TEXT_NUMBER_MAX];
	struct file_location file = source_of(story, fault->location,
					      fault->logged && fault->logged->is_return);

	color_set(COLOR_BOLD);
	if (crash->oops->stamp.kind == WHEN_LOG)
		printf("%s  ", text_time(number, crash->oops->stamp.value));
	text_put(stdout, verdict);
	printf("%s\n", color(COLOR_RESET));
	free(verdict);

	for (size_t i = 0; i < crash->nr_suspects; i++)
		print_suspect(story, &crash->suspects[i]);
	if (crash->nr_rivals)
		printf("  and %zu earlier owner%s of that address\n", crash->nr_rivals,
		       text_plural(crash->nr_rivals));
	if (crash->involved == INVOLVED_NO)
		print_looked_at(crash);
	if (file.source && fault->state >= CODE_UNCHANGED)
		text_printf(stdout, "  it stopped at %s:%u\n", file.source, file.line);
	if (name_is_stale(fault)) {
		fputs("  the log says ", stdout);
		put_logged(fault);
		puts(", but that name is stale");
	}
	for (const struct spot *frame = crash->frames;
	     frame && frame < crash->frames + crash->nr_frames; frame++)
		if (all_frames || (!frame->doubted && frame->state < CODE_UNCHANGED &&
				   (frame->state != CODE_FREED || frame->location.region) &&
				   crash->involved != INVOLVED_YES))
			print_frame(story, frame);
	if (crash->doubt && crash->involved == INVOLVED_YES)
		printf("  not certain, as %s\n", crash->doubt);
	return stdout_check();
}

int explanation_print(struct replay *replay, struct debuginfo *debuginfo, const struct crash *crash,
		      enum explanation_form form)
{
	struct story story = { replay, debuginfo, crash };
	int err = form == EXPLAIN_JSON ? crash_json(&story) :
					 crash_text(&story, form == EXPLAIN_ALL_FRAMES);

	return err ? err : story.error;
}
