// SPDX-License-Identifier: GPL-2.0
/*
 * Prints the last operations on the console, at an oops or a panic. Any lock may be held
 * and any record torn, so this takes no lock and checks each copy. Anyone may read a serial
 * log, so it prints symbols and never an address or a byte of code.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/ctype.h>
#include <linux/kdebug.h>
#include <linux/moduleparam.h>
#include <linux/panic_notifier.h>
#include <net/netlink.h>
#include <uapi/linux/ktext.h>

#include "kernel/kallsyms.h"
#include "kernel/memory.h"
#include "log/image.h"
#include "log/record.h"
#include "serve/serve.h"
#include "track/encoding.h"
#include "writes/writes.h"

#define MAX_OPS 256
#define MAX_NEAR 8
#define NEAR_BYTES 128
/* Two storms of the function tracer are under 1,000 records. */
#define MAX_RECORDS 16384

static unsigned int dump_on_oops = 16;
module_param(dump_on_oops, uint, 0644);
MODULE_PARM_DESC(
	dump_on_oops,
	"Print this many of the last operations, up to 256, at an oops or panic (default 16)");

/* Only the CPU that has set this may use the buffers below. */
static atomic_t reporting;
static struct {
	struct nlattr record;
	u8 payload[KTEXT_RECORD_MAX];
} copy __aligned(8);
static struct ktext_record_info info; /* of that record */
static char symbols[2][KSYM_SYMBOL_LEN];
static struct shown {
	u64 id;
	u64 age;
} shown[MAX_OPS];

/* What a torn copy lacks is left as it was. */
static void get(const struct nlattr *nest, int type, void *value, size_t size)
{
	const struct nlattr *attr = nest ? nla_find_nested(nest, type) : NULL;

	if (attr)
		nla_memcpy(value, attr, size);
}

static u64 get_number(const struct nlattr *nest, int type)
{
	u64 value = 0;

	get(nest, type, &value, sizeof(value));
	return value;
}

/* Copies the record of that @age, and returns false if there is none. */
static bool peek(u64 age)
{
	if (age >= MAX_RECORDS || !ktext_records_peek(age, &copy.record))
		return false;
	info = (struct ktext_record_info){};
	get(&copy.record, KTEXT_A_RECORD_INFO, &info, sizeof(info));
	return true;
}

/* A task names itself, and must not get to forge a line of the log. */
static const char *get_text(const struct nlattr *nest, int type)
{
	const struct nlattr *attr = nest ? nla_find_nested(nest, type) : NULL;
	char *text;
	int i;

	if (!attr || nla_len(attr) < 1)
		return "?";
	text = nla_data(attr);
	for (i = 0; i < nla_len(attr) - 1; i++)
		if (!isascii(text[i]) || !isprint(text[i]))
			text[i] = '?';
	text[i] = '\0';
	return text;
}

static const char *symbol_at(unsigned int slot, unsigned long addr)
{
	/* For an address with no code, kallsyms may give the name of what was there long ago. */
	if (!ktext_memory_is_executable(addr) || !ktext_kallsyms_name(symbols[slot], addr))
		return "(no symbol)";
	return symbols[slot];
}

static void print_op(void)
{
	const struct nlattr *nest = nla_find_nested(&copy.record, KTEXT_A_RECORD_OP);
	struct ktext_op_info op = {};
	char sites[32] = "not ended";

	get(nest, KTEXT_A_OP_INFO, &op, sizeof(op));
	if (info.type == KTEXT_RECORD_END)
		snprintf(sites, sizeof(sites), "%u sites", op.sites);
	pr_emerg("%llu.%06llu op %llu %s %s %s, %s, by %s[%u]\n", op.time / NSEC_PER_SEC,
		 op.time % NSEC_PER_SEC / NSEC_PER_USEC, info.op, ktext_cause_name(op.cause),
		 get_text(nest, KTEXT_A_OP_SUBJECT), ktext_action_name(op.action), sites,
		 get_text(nest, KTEXT_A_OP_COMM), op.pid);
}

static bool is_shown(u64 id, unsigned int nr)
{
	while (nr--)
		if (shown[nr].id == id)
			return true;
	return false;
}

/* Going back in time meets an operation's END before its BEGIN. */
static void print_ops(unsigned int wanted)
{
	unsigned int nr = 0;
	u64 age;

	for (age = 0; nr < wanted && peek(age); age++)
		if (nla_find_nested(&copy.record, KTEXT_A_RECORD_OP) && !is_shown(info.op, nr))
			shown[nr++] = (struct shown){ info.op, age };

	pr_emerg("the last %u operations, oldest first:\n", nr);
	while (nr--)
		if (peek(shown[nr].age))
			print_op();
}

static void print_batch(void)
{
	struct ktext_batch batch;

	ktext_arch_peek_batch(&batch);
	if (batch.sites)
		pr_emerg("batch in flight: op %llu, %u sites from %s to %s, writing %s\n", batch.op,
			 batch.sites, symbol_at(0, batch.first), symbol_at(1, batch.last),
			 batch.step);
	else
		pr_emerg("no batch in flight\n");
}

/* Returns how many of the record's changes it printed, @room at most. */
static unsigned int print_near(unsigned long ip, unsigned int room)
{
	const struct nlattr *packed = nla_find_nested(&copy.record, KTEXT_A_RECORD_CHANGES);
	struct ktext_unpacker change = {};
	unsigned int nr = 0;

	if (packed) {
		change.at = nla_data(packed);
		change.end = change.at + nla_len(packed);
	}
	while (nr < room && ktext_unpack_change(&change) > 0) {
		if (ip + NEAR_BYTES < change.addr || ip >= change.addr + change.len + NEAR_BYTES)
			continue;
		pr_emerg("near the fault: %s, %u bytes, at %llu.%06llu by op %llu\n",
			 symbol_at(0, change.addr), change.len, info.time / NSEC_PER_SEC,
			 info.time % NSEC_PER_SEC / NSEC_PER_USEC, info.op);
		nr++;
	}
	return nr;
}

static void print_changes_near(unsigned long ip)
{
	unsigned int nr = 0;
	u64 age;

	for (age = 0; nr < MAX_NEAR && peek(age); age++)
		nr += print_near(ip, MAX_NEAR - nr);
	if (!nr)
		pr_emerg("no recent change within %u bytes of %s\n", NEAR_BYTES, symbol_at(0, ip));
}

/* Copies the latest birth or death of code at @ip, and returns its region if it is a death. */
static const struct nlattr *find_death(unsigned long ip, u64 *age)
{
	for (*age = 0; peek(*age); ++*age) {
		const struct nlattr *region = nla_find_nested(&copy.record, KTEXT_A_RECORD_REGION);

		if (region &&
		    !(get_number(region, KTEXT_A_REGION_FLAGS) & KTEXT_REGION_CONTAINER) &&
		    ip - get_number(region, KTEXT_A_REGION_ADDR) <
			    get_number(region, KTEXT_A_REGION_SIZE))
			return info.type == KTEXT_RECORD_DEATH ? region : NULL;
	}
	return NULL;
}

/* Looks in the table of the record at hand for a symbol that is nearer to @ip than *@start. */
static void search_table(unsigned long ip, unsigned long *start, char *name)
{
	u64 pos = get_number(&copy.record, KTEXT_A_RECORD_IMAGE);
	u64 end = pos + get_number(&copy.record, KTEXT_A_RECORD_IMAGE_SIZE);
	struct ktext_name entry;

	for (; pos < end && ktext_image_peek(pos, &entry, sizeof(entry)) &&
	       entry.entry.size > sizeof(entry);
	     pos += entry.entry.size) {
		size_t len = min_t(size_t, entry.entry.size - sizeof(entry), KSYM_NAME_LEN);

		if (entry.entry.type != KTEXT_ENTRY_TEXT || entry.addr > ip ||
		    entry.addr < *start || !ktext_image_peek(pos + sizeof(entry), name, len))
			continue;
		name[len] = '\0';
		*start = entry.addr;
	}
}

/*
 * The kernel's own name for freed code is that of whichever module had its init text there, as
 * ftrace remembers those. Returns false if the history does not have @ip as freed.
 */
static bool print_last_owner(unsigned long ip)
{
	char *owner = symbols[0], *name = symbols[1];
	u64 age, object, op, ago;
	const struct nlattr *region = find_death(ip, &age);
	unsigned long start;

	if (!region)
		return false;
	op = info.op;
	ago = ktime_get_mono_fast_ns() - info.time;
	object = get_number(region, KTEXT_A_REGION_OBJECT);
	start = get_number(region, KTEXT_A_REGION_ADDR);
	strscpy(owner, get_text(region, KTEXT_A_REGION_NAME), KSYM_SYMBOL_LEN);
	*name = '\0';

	for (; object && !*name && peek(age); age++)
		if (get_number(&copy.record, KTEXT_A_RECORD_OBJECT) == object)
			search_table(ip, &start, name);
	if (*name)
		pr_emerg("no code at the fault: it was %s+0x%lx [%s]\n", name, ip - start, owner);
	else
		pr_emerg("no code at the fault: it was %s+0x%lx\n", owner, ip - start);
	pr_emerg("that was freed %llu.%03llus ago by op %llu, and any other name for it is stale\n",
		 ago / NSEC_PER_SEC, ago % NSEC_PER_SEC / NSEC_PER_MSEC, op);
	return true;
}

static void report(const struct pt_regs *regs)
{
	unsigned int wanted = min_t(unsigned int, READ_ONCE(dump_on_oops), MAX_OPS);
	unsigned long ip = regs ? instruction_pointer((struct pt_regs *)regs) : 0;

	/* This also keeps a fault in the report from starting another. */
	if (!wanted || atomic_xchg(&reporting, 1))
		return;
	print_ops(wanted);
	print_batch();
	if (regs && !print_last_owner(ip))
		print_changes_near(ip);
	atomic_set_release(&reporting, 0);
}

static int died(struct notifier_block *nb, unsigned long event, void *data)
{
	if (event == DIE_OOPS)
		report(((struct die_args *)data)->regs);
	return NOTIFY_DONE;
}

static int panicked(struct notifier_block *nb, unsigned long event, void *data)
{
	report(NULL);
	return NOTIFY_DONE;
}

static struct notifier_block die_nb = { .notifier_call = died };
static struct notifier_block panic_nb = { .notifier_call = panicked };

void __init ktext_crash_init(void)
{
	register_die_notifier(&die_nb);
	atomic_notifier_chain_register(&panic_notifier_list, &panic_nb);
}

void ktext_crash_exit(void)
{
	atomic_notifier_chain_unregister(&panic_notifier_list, &panic_nb);
	unregister_die_notifier(&die_nb);
}
