// SPDX-License-Identifier: GPL-2.0
/* "ktextctl dis": the code at an address at any moment, as a listing or as raw bytes. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "commands/commands.h"
#include "disk/disk.h"
#include "print/code.h"
#include "replay/attached.h"

#define LEN_MAX (128 << 20)
/* How many bytes to show at an address that is in no function. */
#define LEN_DEFAULT 64
#define PROBED_MAX (2 * (size_t)INSN_MAX_LEN)
#define BYTES_COLUMN 23
#define INSN_COLUMN 40

struct dis {
	struct replay *replay;
	const struct arch *arch;
	struct addr_spec spec;
	struct when when;
	uint64_t len;
	const struct texts *files;
	bool raw, json, no_disk;

	struct moment moment;
	uint64_t asked;
	struct excerpt text; /* len bytes, and enough to finish their last instruction */
	uint64_t function; /* the start of the one whose heading was printed last */
	const struct attachment_set *attachments;
	const struct attachment **attached; /* those at the instruction at hand */
	size_t nr_attached;
	const struct attachment *replacement; /* the one that runs in place of the body */
	bool dangles; /* that instruction leads into freed code, which is @was if that is known */
	struct location was;
	struct disk *disk;
	const struct account *account; /* of the object that was asked about, if it has a file */
	int status;
};

static int find_asked(struct dis *dis, struct location *location)
{
	struct locations locations = {};
	int ret = find_address(dis->replay, &dis->spec, &dis->moment, &locations);

	if (locations.nr > 1) {
		msg_error("'%s' names %zu places; give its [module], or one of these addresses:",
			  dis->spec.name, locations.nr);
		for (size_t i = 0; i < locations.nr; i++) {
			fprintf(stderr, "  0x%016" PRIx64 "  ", locations.items[i].addr);
			location_put(stderr, &locations.items[i]);
			fputc('\n', stderr);
		}
		ret = STATUS_TROUBLE;
	} else if (locations.nr) {
		*location = locations.items[0];
	}
	free(locations.items);
	return ret;
}

static bool is_function(const struct location *location)
{
	const struct region *region = location->region;

	if (!region || location->addr - location->start >= location->size)
		return false;
	return location->symbol || !(region->object || (region->flags & KTEXT_REGION_CONTAINER));
}

static int read_text(struct dis *dis, const struct location *location)
{
	uint64_t start = location->addr, len = dis->len ?: LEN_DEFAULT;
	const struct region *region = location->region;
	int err;

	if (!dis->len && is_function(location)) {
		start = dis->raw ? location->addr : location->start;
		len = MIN(location->start + location->size - start, LEN_MAX);
	}
	dis->asked = location->addr;
	dis->len = len;
	/* What follows an inner region is its neighbour's, and may take long to look up. */
	if (!dis->raw &&
	    !(region && region_is_inner(region) && start + len == region->addr + region->size))
		len += INSN_MAX_LEN;
	if (start + len < start)
		return msg_fail(-ERANGE, "the range at 0x%016" PRIx64 " runs past the last address",
				start);
	excerpt_init(&dis->text, start, len, !dis->raw);
	err = replay_fetch(dis->replay, start, len);
	if (err)
		return err;
	/* The fetch has moved the end of a live history, and "now" is what it has just read. */
	if (dis->when.kind == WHEN_END)
		dis->moment.seq = dis->replay->end;
	return moment_text(dis->replay, &dis->moment, &dis->text);
}

static int refuse_byte(const struct dis *dis, size_t i)
{
	struct question question = moments_question(dis->replay, &dis->moment, &dis->moment, 0);
	char at[TEXT_NUMBER_MAX];

	text_time(at, dis->moment.ns);
	if (dis->text.state[i] == BYTE_ABSENT && doubt_report(dis->replay, question).reason)
		return msg_fail(STATUS_GAP, "no code is known at 0x%016" PRIx64 " at %s",
				dis->text.addr + i, at);
	if (dis->text.state[i] == BYTE_ABSENT)
		return msg_fail(STATUS_TROUBLE,
				"there is no code at 0x%016" PRIx64
				" at %s ('ktextctl regions ADDR' shows when there was)",
				dis->text.addr + i, at);
	return msg_fail(STATUS_GAP,
			"a gap or a lost image hides the byte at 0x%016" PRIx64 " at %s",
			dis->text.addr + i, at);
}

static int write_raw(const struct dis *dis)
{
	size_t known = text_known(&dis->text, 0, dis->text.size);

	if (known < dis->text.size)
		return refuse_byte(dis, known);
	fwrite(dis->text.bytes, 1, known, stdout);
	return stdout_check();
}

static uint64_t last_writer(const struct excerpt *text, size_t start, size_t end)
{
	uint64_t op = 0;

	for (size_t i = start; i < end; i++)
		op = MAX(op, text->writer[i]);
	return op;
}

/*
 * A kprobe's breakpoint or jump may end in the middle of an instruction. Its line takes
 * in the rest of that one, so that the next line begins where an instruction does.
 */
static int cover_probed(const struct dis *dis, const struct location *location, size_t i,
			size_t *len)
{
	size_t end = 0, known = text_known(&dis->text, i, PROBED_MAX);
	const struct region *region = location->region;
	struct byte_history bytes[PROBED_MAX] = {};
	uint64_t writer = dis->text.writer[i];
	uint8_t original[PROBED_MAX];
	struct op op;
	int ret = writer && writer != UNKNOWN ? store_op(dis->replay->store, writer, &op) : 0;

	if (ret <= 0 || op.cause != KTEXT_CAUSE_KPROBE || !region ||
	    region->kind == KTEXT_REGION_KPROBE)
		return MIN(ret, 0);

	for (size_t n = 0; n < *len; n++)
		bytes[n].addr = location->addr + n;
	ret = replay_byte_histories(dis->replay,
				    (struct span){ region->born_seq + 1, dis->moment.seq - 1 },
				    bytes, *len);
	for (size_t n = 0; n < known; n++)
		original[n] = bytes[n].op ? bytes[n].first : dis->text.bytes[i + n];
	while (end < *len)
		end += dis->arch->decode(location->addr + end, original + end, known - end).len;
	*len = end;
	return ret;
}

/* What made these bytes differ from their file, which is "unexplained" if nothing did. Or NULL. */
static const char *patched_by(const struct dis *dis, size_t i, size_t len)
{
	const struct boot_object *object = dis->account ? &dis->account->object : NULL;
	enum patcher by = BY_NOTHING;

	if (!object || !boot_is_text(object, dis->text.addr + i, len))
		return NULL;
	if (boot_differs(object, dis->text.addr + i, len))
		return "unexplained";
	for (size_t at = dis->text.addr + i - object->text.addr; len--; at++)
		if (object->found[at] != dis->account->original[at])
			by = MAX(by, (enum patcher)(object->by[at] & ~BY_LEGAL_FORM));
	return patcher_name(by);
}

/* A callback on all functions has no list of sites, but each of them then calls ftrace. */
static bool calls_ftrace(struct addrmap *map, struct insn insn, uint64_t seq)
{
	struct location target;

	if (insn.kind != INSN_CALL || !location_find(map, insn.target, seq, &target))
		return false;
	return target.region->kind == KTEXT_REGION_FTRACE ||
	       (target.symbol && (!strcmp(target.symbol, "ftrace_caller") ||
				  !strcmp(target.symbol, "ftrace_regs_caller")));
}

static uint64_t attached_at(const struct dis *dis)
{
	return dis->when.kind == WHEN_END ? UNKNOWN : dis->moment.ns;
}

/* Finds out whether a branch that operation @writer wrote leads into code that has been freed. */
static int find_freed(struct dis *dis, const struct region *from, struct insn insn, uint64_t writer)
{
	struct location now;
	struct op op = { .time_ns = dis->moment.ns };
	int ret = 0;

	dis->dangles = false;
	if ((insn.kind != INSN_CALL && insn.kind != INSN_JUMP) ||
	    (from && region_holds(from, insn.target)))
		return 0;
	if (writer && writer != UNKNOWN)
		ret = store_op(dis->replay->store, writer, &op);
	/* Its operation may itself have made the code that it leads to. */
	if (ret >= 0)
		ret = replay_find_freed(dis->replay, insn.target,
					op.time_ns + (op.ended ? op.duration_ns : 0), NULL,
					dis->replay->end, &dis->was);
	if (ret <= 0)
		return ret;
	location_find(dis->replay->map, insn.target, dis->moment.seq, &now);
	dis->dangles = dis->was.region ? dis->was.region->died_seq < dis->moment.seq &&
						 !location_is_namesake(&now, &dis->was) :
					 location_is_vacant(&now);
	return 0;
}

static void find_attached(struct dis *dis, uint64_t addr, struct insn insn)
{
	uint64_t ns = attached_at(dis);
	bool traced = calls_ftrace(dis->replay->map, insn, dis->moment.seq);

	dis->nr_attached = 0;
	dis->replacement = NULL;
	for (size_t i = 0; i < dis->attachments->nr; i++) {
		const struct attachment *attachment = dis->attachments->items[i];
		bool everywhere = attachment->flags & KTEXT_ATTACHED_EVERYWHERE;

		if (!attachment_stands_at(attachment, ns) || (everywhere && !traced) ||
		    attachment_lists(attachment, addr) == everywhere)
			continue;
		*array_push(dis->attached, dis->nr_attached) = attachment;
		/* Of stacked livepatches, the newest runs. They are found in the order of their age. */
		if (attachment->kind == KTEXT_ATTACHMENT_LIVEPATCH ||
		    attachment->kind == KTEXT_ATTACHMENT_FREPLACE)
			dis->replacement = attachment;
	}
}

static void put_attachment(const struct attachment *attachment)
{
	text_printf(stdout, "%s %s", attachment_kind_name(attachment->kind),
		    attachment->handler ?: "?");
	if (attachment->module)
		text_printf(stdout, " [%s]", attachment->module);
}

/* Ends an instruction's line with its attachments, and adds a line if they replace the body. */
static void print_attached(const struct dis *dis)
{
	for (size_t i = 0; i < dis->nr_attached; i++) {
		printf("%s%s", i ? ", " : "  ; ", color(COLOR_CYAN));
		put_attachment(dis->attached[i]);
		color_set(COLOR_RESET);
		attachment_put_state(dis->attached[i], attached_at(dis));
	}
	if (dis->dangles) {
		printf("  %s(dangling: ", color(COLOR_RED));
		location_put(stdout, &dis->was);
		printf(" has been freed)%s", color(COLOR_RESET));
	}
	putchar('\n');
	if (!dis->replacement)
		return;
	printf("  %s-- replaced by ", color(COLOR_YELLOW));
	put_attachment(dis->replacement);
	printf(": %s the code below --%s\n",
	       attachment_state(dis->replacement, attached_at(dis)) == ATTACHMENT_IN_TRANSITION ?
		       "some tasks still run" :
		       "new calls do not run",
	       color(COLOR_RESET));
}

static void attached_json(struct json *json, const struct dis *dis)
{
	json_array_begin(json, "attachments");
	for (size_t i = 0; i < dis->nr_attached; i++) {
		const struct attachment *attachment = dis->attached[i];

		json_object_begin(json, NULL);
		json_uint(json, "id", attachment->id);
		json_string(json, "kind", attachment_kind_name(attachment->kind));
		json_string(json, "handler", attachment->handler);
		json_string(json, "module", attachment->module);
		json_bool(json, "replaces", attachment == dis->replacement);
		json_string(json, "state",
			    attachment_state_name(attachment_state(attachment, attached_at(dis))));
		json_object_end(json);
	}
	json_array_end(json);
}

static int print_insn(struct dis *dis, const struct location *location, size_t i, size_t len)
{
	uint64_t op = last_writer(&dis->text, i, i + len);
	bool pointed = dis->asked != dis->text.addr && dis->asked - location->addr < len;
	const char *patcher = patched_by(dis, i, len);
	char insn[INSN_TEXT_SIZE];
	struct json json;
	int err = 0;

	code_format(insn, dis->replay->map, dis->moment.seq, &dis->text, i, i + len);
	if (op == UNKNOWN)
		dis->status = STATUS_GAP;
	if (dis->json) {
		json_begin(&json, "insn");
		location_json(&json, location);
		json_hex(&json, "bytes", dis->text.bytes + i, len);
		json_string(&json, "insn", insn);
		json_uint(&json, "op", op ?: UNKNOWN);
		json_bool(&json, "op_known", op != UNKNOWN);
		json_string(&json, "patched_by", patcher);
		json_bool(&json, "dangling", dis->dangles);
		attached_json(&json, dis);
		return json_end(&json);
	}

	function_heading_print(location, &dis->function);
	printf("%s0x%016" PRIx64 "  +0x%-4" PRIx64 " ", pointed ? "> " : "  ", location->addr,
	       location->addr - location->start);
	text_hex(stdout, dis->text.bytes + i, len);
	printf("%*s", MAX(BYTES_COLUMN - 2 * (int)len, 1), "");
	text_pad(stdout, insn, op || patcher ? INSN_COLUMN : 0);
	if (op) {
		printf(" %s<- ", color(op == UNKNOWN ? COLOR_YELLOW : COLOR_GREEN));
		err = op_mark_put(dis->replay->store, op);
		color_set(COLOR_RESET);
	} else if (patcher) {
		printf(" <- %s: %s", dis->account->module ? "load" : "boot", patcher);
	}
	print_attached(dis);
	return err ? err : stdout_check();
}

/* Prints what begins at byte @i, and gives its length. */
static int print_line(struct dis *dis, size_t i, size_t *len)
{
	const struct excerpt *text = &dis->text;
	struct location location;
	struct insn insn;
	int err = 0;

	location_find(dis->replay->map, text->addr + i, dis->moment.seq, &location);
	if (text->state[i] != BYTE_KNOWN) {
		for (*len = 1; i + *len < dis->len && text->state[i + *len] == text->state[i];)
			++*len;
		if (text->state[i] == BYTE_ABSENT)
			return 0;
		dis->status = STATUS_GAP;
		return unknown_bytes_print(&location, *len, dis->json);
	}

	insn = dis->arch->decode(location.addr, text->bytes + i, text_known(text, i, INSN_MAX_LEN));
	*len = insn.len;
	find_attached(dis, location.addr, insn);
	err = find_freed(dis, location.region, insn, last_writer(text, i, i + insn.len));
	if (!err && (insn.kind == INSN_TRAP || insn.kind == INSN_JUMP))
		err = cover_probed(dis, &location, i, len);
	return err ? err : print_insn(dis, &location, i, *len);
}

/* The installed kernel only adds marks, so a listing does without it in silence. */
static int open_disk(struct dis *dis)
{
	char *absent = NULL;
	int err;

	dis->disk = disk_open(dis->replay, dis->files->items, dis->files->nr,
			      dis->files->nr ? NULL : &absent);
	err = dis->disk || absent ? 0 : -EINVAL;
	free(absent);
	return err;
}

static int read_file(struct dis *dis, const struct region *region)
{
	struct account *account;

	disk_rewind(dis->disk, dis->moment.seq);
	account = disk_predict(dis->disk, region);
	if (!account)
		return -EINVAL;
	if (account->why_not) {
		msg_note("what was patched as %s was loaded is not marked, as %s",
			 account->module ?: "vmlinux", account->why_not);
		return 0;
	}
	dis->account = account;
	return disk_explain(dis->disk, account);
}

static int print_listing(struct dis *dis)
{
	static const struct attachment_set none;
	size_t asked = dis->asked - dis->text.addr, len;
	int err = 0;

	if (dis->text.state[asked] == BYTE_ABSENT)
		return refuse_byte(dis, asked);
	dis->attachments = replay_attachments(dis->replay, false);
	if (!dis->attachments)
		return -EBADMSG;
	if (attachments_are_unsure(store_info(dis->replay->store)))
		dis->attachments = &none;
	for (size_t i = 0; !err && i < dis->len; i += len)
		err = print_line(dis, i, &len);
	if (!err && dis->status == STATUS_GAP)
		msg_warn(
			"a gap, a lost image, a stray write or a run under way hides some bytes, or what last wrote them");
	return err ? err : dis->status;
}

/* Raw bytes vouch for themselves, but a listing also has names and attachments. */
static struct question question_of(const struct dis *dis, const struct location *location)
{
	struct question question = moments_question(dis->replay, &dis->moment, &dis->moment, 0);

	if (dis->raw)
		return question;
	question.addr = (struct span){ location->addr, location->addr };
	question.region = location->region;
	question.asks = ASKS_NAMES;
	if (store_info(dis->replay->store)->holds & STORE_ATTACHMENTS)
		question.asks |= ASKS_ATTACHMENTS;
	if (location->region && (location->region->flags & KTEXT_REGION_CONTAINER))
		question.asks |= ASKS_OWNERS;
	return question;
}

static int disassemble(struct dis *dis)
{
	struct location location = {};
	int ret = moment_find_within(dis->replay, &dis->when, &dis->moment);

	if (ret)
		return ret;
	if (dis->moment.doubt == MOMENT_IN_GAP)
		return msg_fail(STATUS_GAP,
				"that moment lies in a gap ('ktextctl query' shows where it ends)");
	ret = find_asked(dis, &location);
	/* Files that the user has named are checked, even if this code has none. */
	if (!ret &&
	    (dis->files->nr || (!dis->raw && !dis->no_disk && disk_covers(location.region))))
		ret = open_disk(dis);
	if (!ret)
		ret = read_text(dis, &location);
	if (!ret && dis->disk && disk_covers(location.region))
		ret = read_file(dis, location.region);
	if (!ret)
		ret = dis->raw ? write_raw(dis) : print_listing(dis);
	if (!ret)
		doubt_report(dis->replay, question_of(dis, &location));
	return ret;
}

static int run(struct args *args)
{
	struct dis dis = { .files = &args->files, .function = UNKNOWN };
	int ret, index = 0;
	const struct option_spec options[] = {
		{ 0, "at", "WHEN", "the moment (default: end)", .when = &dis.when },
		{ 0, "len", "N", "N bytes from ADDR on, instead of its function",
		  .number = &dis.len, 1, LEN_MAX },
		{ 'k', "kernel", "FILE", "a file or folder, to mark what was patched at boot",
		  .texts = &args->files },
		{ 0, "no-disk", NULL, "do not read the installed kernel for that", &dis.no_disk },
		{ 0, "raw", NULL, "write the bytes themselves", &dis.raw },
		{},
	};

	options_parse(args, options);
	dis.json = args->json;
	if (dis.raw && dis.json)
		usage_error(args, "--raw writes bytes, and cannot go with -j");
	if (args->files.nr && (dis.raw || dis.no_disk))
		usage_error(args, "%s reads no kernel file, and cannot go with -k",
			    dis.raw ? "--raw" : "--no-disk");
	if (!args->nr_operands)
		usage_error(args, "give an address or a symbol");
	address_operand(args, &index, &dis.spec);
	if (index < args->nr_operands)
		usage_error(args, "give only one address");

	dis.replay = open_history(args, STORE_ALL | (dis.raw ? 0 : STORE_ATTACHMENTS));
	dis.arch = dis.replay->map->arch;
	ret = disassemble(&dis);
	excerpt_free(&dis.text);
	free(dis.attached);
	disk_close(dis.disk);
	return ret;
}

const struct command dis_command = {
	.name = "dis",
	.summary = "show the code at an address, as it stood at any moment",
	.synopsis = "[-i FILE] [--at WHEN] [--len N] [-k FILE]... [--raw] ADDR",
	.description =
		"Disassembles the function that holds ADDR, and marks each rewritten\n"
		"instruction with the operation that last wrote it, or with what did so at boot.\n",
	.examples = "ktextctl dis __schedule\n"
		    "ktextctl dis -i run.ktext --at op:17 'ext4_readdir+0x5c/0x90 [ext4]'\n"
		    "ktextctl dis --at -10s --raw --len 64 0xffffffffc0001040 > code.bin\n",
	.takes = TAKES_INPUT | TAKES_JSON | TAKES_OPERANDS | TAKES_TIME | TAKES_PAGER,
	.run = run,
};
