// SPDX-License-Identifier: GPL-2.0
/*
 * Writes the recording that standard input describes, for the tests beside it. Each
 * record comes one second after the one before, from 101 s on.
 *
 *   symbol OBJECT ADDR NAME     section OBJECT ADDR SIZE NAME     build OBJECT ID
 *   data OBJECT ADDR SIZE NAME     memory OBJECT ADDR SIZE core|init
 *   old|birth ID KIND FLAGS ADDR SIZE OBJECT ORIGIN NAME|- [BYTES|lost]
 *   death ID     snapshot ADDR BYTES     listed     gap COUNT
 *   op CAUSE SUBJECT     change ADDR OLD NEW
 *   at SEQ OP            goes on from that position, with that id for the next operation
 *   born SEQ             says when the region of the next "old" was born
 *   vanished ID          it died in the last gap
 *   skip COUNT           those records were of filters, and are lost
 *   gone ID SEQ          a filter that was missed later, and died at that position or after
 *   thin PATH GOAL       drops filters from that part; $SORTS must be set for this
 *   missed WHAT          blind     cut
 *   commit               roll PATH, to go on in another part
 *   clock SECONDS        how far the wall clock is ahead from now on
 *   logclock MS          how far the clock of the log is ahead
 *   log [STAMP] TEXT     a line of the history's own log; $OWN_LOG must be set for this
 *   key ADDR 0|1         the operation at hand turns that key off or on
 *   site OBJECT ADDR KEY 0|1
 *   hook|old_hook ID KIND FLAGS SINCE|- UNTIL|- HANDLER ADDR, with positions for times
 *   hooks_listed         ends a list of old_hook lines; $ATTACHMENTS must be set for these
 */
#include <stdio.h>
#include <string.h>

#include "../../lib/recording.h"
#include "base/alloc.h"
#include "base/when.h"
#include "format/thin.h"
#include "model/event.h"

#define MAX_REGIONS 64
#define MAX_BYTES 1024

static struct writer *writer;
static struct sink *sink;
static struct region regions[MAX_REGIONS];
static struct op op;
static uint64_t seq, born_ns = UNKNOWN, wall_offset, log_offset;
static struct gap last_gap;
static enum store_state state = STORE_COMPLETE;

static uint64_t now(void)
{
	return (101 + seq) * NSEC_PER_SEC;
}

static char *word(void)
{
	return strtok(NULL, " \t\n");
}

static uint64_t number(void)
{
	return strtoull(word(), NULL, 0);
}

static size_t parse_hex(const char *hex, uint8_t bytes[MAX_BYTES])
{
	size_t n = 0;

	for (; n < MAX_BYTES && hex[0] && hex[1]; hex += 2)
		bytes[n++] = strtoul((char[]){ hex[0], hex[1], 0 }, NULL, 16);
	return n;
}

static uint32_t choice(const char *(*name_of)(uint32_t))
{
	const char *name = word();

	for (uint32_t value = 0; value < 16; value++)
		if (!strcmp(name_of(value), name))
			return value;
	abort();
}

static int add_name(uint8_t type)
{
	struct table table = { .object = number(), .seq = seq };
	uint64_t addr = type == KTEXT_ENTRY_BUILD_ID ? 0 : number();
	uint32_t len = type == KTEXT_ENTRY_TEXT || type == KTEXT_ENTRY_BUILD_ID ? 0 : number();
	const char *name = word();
	struct ktext_name *entry;
	int err;

	table.size = (sizeof(*entry) + strlen(name) + 8) & ~7UL;
	entry = xcalloc(1, table.size);
	*entry = (struct ktext_name){ { table.size, type, 0 }, len, addr };
	memcpy(entry->name, name, strlen(name) + 1);
	table.entries = entry;
	err = sink->table(sink, &table);
	free(entry);
	return err;
}

static int add_log_line(void)
{
	static struct log_line line;
	const char *stamp = strtok(NULL, "]");

	when_take_seconds(stamp + strspn(stamp, "[ "), &line.ns);
	line.text = strtok(NULL, "\n") + 1;
	line.number++;
	return writer_log(writer, &line);
}

static int add_site(void)
{
	struct ktext_site site = { { sizeof(site), KTEXT_ENTRY_JUMP }, sizeof(site.bytes) };
	struct table table = { number(), seq, &site, sizeof(site) };

	site.addr = number();
	site.key = number();
	site.entry.flags = number() ? KTEXT_SITE_ENABLED : 0;
	return sink->table(sink, &table);
}

static uint64_t time_or_unknown(void)
{
	const char *position = word();

	return *position == '-' ? UNKNOWN : (101 + strtoull(position, NULL, 0)) * NSEC_PER_SEC;
}

static int add_hook(bool listed)
{
	struct attachment hook = { number(), .target = "target", .op = UNKNOWN, .listed = listed };
	uint64_t addr;

	hook.kind = choice(attachment_kind_name);
	hook.flags = number();
	hook.since_ns = time_or_unknown();
	hook.until_ns = time_or_unknown();
	hook.handler = word();
	addr = number();
	hook.addrs = &addr;
	hook.nr_addrs = hook.count = !!addr;
	return sink->attachment(sink, &hook);
}

static int end_op(void)
{
	int err;

	if (!op.subject)
		return 0;
	op.ended = true;
	op.last_seq = seq++;
	err = sink->op(sink, &op);
	free((char *)op.subject);
	op.subject = NULL;
	return err;
}

static int begin_op(void)
{
	int err = end_op();

	op = (struct op){ .id = op.id + 1, .time_ns = now(), .first_seq = seq };
	op.action = KTEXT_ACTION_ENABLE;
	op.counts_flushes = true;
	op.wall_ns = wall_offset ? now() + wall_offset : 0;
	op.log_ns = log_offset ? now() + log_offset : 0;
	op.cause = choice(cause_name);
	op.subject = xstrdup(word());
	op.filter = !strcmp(op.subject, "seccomp");
	return err;
}

static int add_region(bool born)
{
	struct region *region = &regions[number() % MAX_REGIONS];
	uint8_t bytes[MAX_BYTES];
	const char *hex;
	int err;

	*region =
		(struct region){ .id = region - regions, .died_seq = UNKNOWN, .died_ns = UNKNOWN };
	region->died_op = UNKNOWN;
	region->kind = choice(kind_name);
	region->flags = number();
	region->addr = number();
	region->size = number();
	region->object = number();
	region->origin = number();
	region->name = word();
	if (!strcmp(region->name, "-"))
		region->name = NULL;
	hex = word();
	region->map_addr = hex ? region->addr : 0;
	region->map_size = hex ? region->size : 0;
	region->born_seq = born ? seq++ : UNKNOWN;
	region->born_ns = born ? now() - NSEC_PER_SEC : born_ns;
	born_ns = UNKNOWN;
	region->born_op = born ? op.id : UNKNOWN;
	err = sink->region(sink, region);
	region->name = NULL;
	if (err || !hex)
		return err;

	memset(bytes, 0xcc, sizeof(bytes));
	parse_hex(hex, bytes);
	return sink->image(sink, &(struct image){ born ? IMAGE_BIRTH : IMAGE_SNAPSHOT, seq,
						  born ? region->id : 0, region->addr, region->size,
						  strcmp(hex, "lost") ? bytes : NULL });
}

static int add_death(void)
{
	struct region *region = &regions[number() % MAX_REGIONS];

	region->died_ns = now();
	region->died_seq = seq++;
	region->died_op = op.id;
	return sink->region(sink, region);
}

static int add_snapshot(void)
{
	uint8_t bytes[MAX_BYTES];
	struct image image = { IMAGE_SNAPSHOT, seq, 0, number(), 0, bytes };

	image.size = parse_hex(word(), bytes);
	return sink->image(sink, &image);
}

static int add_change(void)
{
	uint8_t old[MAX_BYTES], new[MAX_BYTES];
	struct change change = { .addr = number(), .old = old, .new = new };
	struct batch batch = { seq, now(), op.id, &change, 1, op.filter };

	change.len = parse_hex(word(), old);
	parse_hex(word(), new);
	seq++;
	return sink->batch(sink, &batch);
}

static int add_gap(void)
{
	int err = end_op();
	struct gap gap = { seq, number(), now() - NSEC_PER_SEC, 0, false };

	seq += gap.lost;
	gap.until_ns = now();
	last_gap = gap;
	return err ?: sink->gap(sink, &gap);
}

static int add_skipped(void)
{
	int err = end_op();
	struct gap gap = { seq, number(), now() - NSEC_PER_SEC, .what = GAP_FILTERS };

	seq += gap.lost;
	gap.until_ns = now();
	return err ? err : sink->gap(sink, &gap);
}

static int add_gone(void)
{
	struct region region = regions[number() % MAX_REGIONS];

	region.died_seq = number();
	region.died_ns = now();
	return sink->region(sink, &region);
}

static int thin(void)
{
	struct thinning thinning = { word() };

	thinning.goal = number();
	if (!strcmp(thinning.path, writer_output(writer)->path))
		thinning.output = writer_output(writer);
	return thin_part(&thinning);
}

static int add_vanished(void)
{
	struct region region = REGION_WITH_ID(number());

	region.died_seq = gap_end(&last_gap) - 1;
	region.died_ns = last_gap.until_ns;
	return sink->region(sink, &region);
}

static int move_on(void)
{
	int err = end_op();

	seq = number();
	op.id = number() - 1;
	return err;
}

static int commit(const char *next_part)
{
	int err = end_op();

	writer_advance(writer, seq, now() - 1);
	return err		 ?:
		       next_part ? writer_roll(writer, output_create(next_part, true)) :
				   writer_commit(writer);
}

static int obey_damage(const char *verb)
{
	if (!strcmp(verb, "at"))
		return move_on();
	if (!strcmp(verb, "commit") || !strcmp(verb, "roll"))
		return commit(word());
	if (!strcmp(verb, "vanished"))
		return add_vanished();
	if (!strcmp(verb, "skip"))
		return add_skipped();
	if (!strcmp(verb, "gone"))
		return add_gone();
	if (!strcmp(verb, "thin"))
		return thin();
	if (!strcmp(verb, "missed")) {
		struct gap gap = { seq, 1, now(), now(), true, number() };

		seq++;
		return sink->gap(sink, &gap);
	}
	if (!strcmp(verb, "key")) {
		op.key = number();
		op.action = number() ? KTEXT_ACTION_ENABLE : KTEXT_ACTION_DISABLE;
	} else if (!strcmp(verb, "born")) {
		born_ns = (101 + number()) * NSEC_PER_SEC;
	} else if (!strcmp(verb, "clock")) {
		wall_offset = number() * NSEC_PER_SEC;
	} else if (!strcmp(verb, "logclock")) {
		log_offset = number() * NSEC_PER_MSEC;
	} else if (!strcmp(verb, "blind")) {
		writer_info(writer)->blind = true;
		writer_info(writer)->sighted_ns = now();
	} else if (!strcmp(verb, "cut")) {
		state = STORE_CUT_SHORT;
	} else {
		return -1;
	}
	return 0;
}

static int obey(const char *verb)
{
	if (!verb || *verb == '#')
		return 0;
	if (!strcmp(verb, "symbol"))
		return add_name(KTEXT_ENTRY_TEXT);
	if (!strcmp(verb, "section"))
		return add_name(KTEXT_ENTRY_SECTION);
	if (!strcmp(verb, "data") || !strcmp(verb, "memory"))
		return add_name(*verb == 'd' ? KTEXT_ENTRY_DATA : KTEXT_ENTRY_MEMORY);
	if (!strcmp(verb, "log"))
		return add_log_line();
	if (!strcmp(verb, "build"))
		return add_name(KTEXT_ENTRY_BUILD_ID);
	if (!strcmp(verb, "old") || !strcmp(verb, "birth"))
		return add_region(*verb == 'b');
	if (!strcmp(verb, "site"))
		return add_site();
	if (!strcmp(verb, "hook") || !strcmp(verb, "old_hook"))
		return add_hook(*verb == 'o');
	if (!strcmp(verb, "hooks_listed"))
		return sink->attachment(sink, &(struct attachment){ .until_ns = now() - 1 });
	if (!strcmp(verb, "death"))
		return add_death();
	if (!strcmp(verb, "snapshot"))
		return add_snapshot();
	if (!strcmp(verb, "listed"))
		return writer_listed(writer, seq);
	if (!strcmp(verb, "gap"))
		return add_gap();
	if (!strcmp(verb, "op"))
		return begin_op();
	return strcmp(verb, "change") ? obey_damage(verb) : add_change();
}

int main(int argc, char **argv)
{
	struct store_info info = { .start_ns = 100 * NSEC_PER_SEC };
	char line[4 * MAX_BYTES];
	int err = 0;

	info.holds = STORE_ALL | (getenv("UNLISTED") ? STORE_UNLISTED : 0);
	info.holds |= getenv("ATTACHMENTS") ? STORE_ATTACHMENTS : 0;
	info.holds |= getenv("OWN_LOG") ? STORE_LOG : 0;
	info.zone = getenv("STORY_ZONE");
	info.blind = getenv("FTRACE_DEAD");
	info.release = getenv("STORY_RELEASE");
	info.version = info.release ? "#1 SMP" : NULL;
	writer = argc == 2 ? writer_create(argv[1], true, &info) : NULL;
	if (!writer)
		return 2;
	sink = writer_sink(writer);
	if (getenv("SORTS"))
		writer_sort_filters(writer);
	while (!err && fgets(line, sizeof(line), stdin))
		err = obey(strtok(line, " \t\n"));
	err = err ?: end_op();
	writer_advance(writer, seq, state == STORE_COMPLETE ? now() + NSEC_PER_SEC : now() - 1);
	return writer_close(writer, state) || err;
}
