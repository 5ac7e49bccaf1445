// SPDX-License-Identifier: GPL-2.0
/*
 * The tracing code keeps some things that ktext needs in structures which no public header
 * declares: the functions that an ftrace callback is on, and the trace events that a probe
 * serves. The first layout is checked at load, and the others each time that they are used.
 */

#include <linux/filter.h>
#include <linux/hash.h>
#include <linux/trace_events.h>
#include <linux/unistd.h>

#include "kernel/tracing.h"

/* The start of struct ftrace_hash, in kernel/trace/trace.h. */
struct hash {
	unsigned long size_bits;
	struct hlist_head *buckets;
	unsigned long count;
	unsigned long flags;
};

/* The filter names functions of a module that is yet to come, and so is not empty. */
#define FTRACE_HASH_FL_MOD 1

/* The start of struct trace_probe_event, in kernel/trace/trace_probe.h. */
struct probe_event {
	unsigned int flags;
	struct trace_event_class class;
	struct trace_event_call call;
};

#define TP_FLAG_TRACE 1
/* A probe is followed by a few words, and then by a struct trace_probe that points to its event. */
#define WORDS_AFTER_PROBE 8
#define WORDS_BEFORE_SYSCALLS 128

/* ftrace gives a hash 12 bits at most. */
#define HASH_BITS_MAX 16

#define for_each_entry(entry, hash, i)                              \
	for (i = 0; (hash).count && i < BIT((hash).size_bits); i++) \
		ktext_walk_hlist(entry, KTEXT_LIST_FTRACE, &(hash).buckets[i], hlist)

/* A hash that is missing or damaged reads as an empty one. */
static struct hash read_hash(const struct ftrace_hash __rcu *addr)
{
	struct hash hash = {};

	if (!addr || (ktext_memory_read(&hash, (__force unsigned long)addr, sizeof(hash)) &&
		      hash.size_bits <= HASH_BITS_MAX))
		return hash;
	ktext_list_damaged(KTEXT_LIST_FTRACE);
	return (struct hash){};
}

static unsigned long bucket_of(struct hash hash, unsigned long ip)
{
	return hash.size_bits ? hash_long(ip, hash.size_bits) : 0;
}

static bool hash_has(struct hash hash, unsigned long ip)
{
	const struct ftrace_func_entry *entry;

	if (!hash.count)
		return false;
	ktext_walk_hlist(entry, KTEXT_LIST_FTRACE, &hash.buckets[bucket_of(hash, ip)], hlist)
		if (ktext_peek(entry->ip) == ip)
			return true;
	return false;
}

struct ktext_filter ktext_ftrace_filter(const struct ftrace_ops *ops, unsigned long *addrs,
					unsigned int room)
{
	const struct ftrace_ops_hash *hashes = ktext_peek(ops->func_hash);
	struct hash chosen = read_hash(ktext_peek(hashes->filter_hash));
	struct hash spared = read_hash(ktext_peek(hashes->notrace_hash));
	struct ktext_filter filter = { .everywhere = !chosen.count &&
						     !(chosen.flags & FTRACE_HASH_FL_MOD) };
	struct hash hash = filter.everywhere ? spared : chosen;
	const struct ftrace_func_entry *entry;
	unsigned long i;

	lockdep_assert_held(ktext_kernel.ftrace_lock);
	for_each_entry(entry, hash, i) {
		unsigned long ip = ktext_peek(entry->ip);

		/* The entries of a module that has left are zeroed. */
		if (!ip || (!filter.everywhere && hash_has(spared, ip)))
			continue;
		if (filter.nr < room)
			addrs[filter.nr] = ip;
		filter.nr++;
		filter.digest += hash_long(ip, 32);
	}
	return filter;
}

long ktext_ftrace_growth(const struct ftrace_ops *ops)
{
	return read_hash(ktext_peek(ktext_peek(ops->func_hash)->filter_hash)).count -
	       read_hash(ktext_peek(ops->old_hash.filter_hash)).count;
}

void ktext_ftrace_hash_each(const struct ftrace_hash *opaque,
			    void (*fn)(unsigned long ip, unsigned long direct))
{
	struct hash hash = read_hash((__force const struct ftrace_hash __rcu *)opaque);
	const struct ftrace_func_entry *entry;
	unsigned long i;

	for_each_entry(entry, hash, i)
		fn(ktext_peek(entry->ip), ktext_peek(entry->direct));
}

bool __init ktext_ftrace_layout_fits(const struct ftrace_ops *ops, bool (*is_own)(unsigned long ip))
{
	struct hash hash = read_hash(ops->func_hash->filter_hash);
	const struct ftrace_func_entry *entry;
	unsigned long i, found = 0;

	for_each_entry(entry, hash, i) {
		unsigned long ip = ktext_peek(entry->ip);

		if (!is_own(ip) || bucket_of(hash, ip) != i)
			return false;
		found++;
	}
	return found && found == hash.count;
}

/* Such an event holds its own class, which nothing else is likely to imitate. */
struct trace_event_call *ktext_probe_event(unsigned long end, bool *traced)
{
	struct probe_event *const *words = (void *)end;
	unsigned int i;

	for (i = 0; i < WORDS_AFTER_PROBE; i++) {
		struct probe_event *event = ktext_peek(words[i]);

		if (event && ktext_peek(event->call.class) == &event->class) {
			*traced = ktext_peek(event->flags) & TP_FLAG_TRACE;
			return &event->call;
		}
	}
	return NULL;
}

/*
 * A tracing instance starts with two arrays that have the file of each system call's event that is
 * on. A file points back to its instance.
 */
bool ktext_syscall_is_traced(const struct trace_array *instance,
			     const struct trace_event_call *event)
{
	struct trace_event_file *const *words = (const void *)instance;
	unsigned int i;

	for (i = 0; i < WORDS_BEFORE_SYSCALLS + 2 * NR_syscalls; i++) {
		const struct trace_event_file *file = ktext_peek(words[i]);

		if (file && virt_addr_valid(file) && ktext_peek(file->event_call) == event &&
		    ktext_peek(file->tr) == instance)
			return ktext_peek(file->flags) & EVENT_FILE_FL_ENABLED;
	}
	return false;
}

/* The kernel cuts a name to 15 bytes, but BTF may have all of it, as that of the first function. */
void ktext_program_name(char buf[KTEXT_NAME_LEN], const struct bpf_prog *prog, const char *outer)
{
	const struct bpf_prog_aux *aux = prog->aux;
	size_t len = strlen(outer);
	const char *full = NULL;

	if (aux->btf && aux->func_info && (!len || len == BPF_OBJ_NAME_LEN - 1))
		full = ktext_btf_name(aux->btf, aux->func_info[0].type_id);
	if (full && *full && !strncmp(full, outer, len))
		strscpy(buf, full, KTEXT_NAME_LEN);
	else if (len)
		strscpy(buf, outer, KTEXT_NAME_LEN);
	else if (bpf_prog_was_classic(prog))
		strscpy(buf, "classic_filter", KTEXT_NAME_LEN);
	else
		snprintf(buf, KTEXT_NAME_LEN, "bpf_prog_%*phN", BPF_TAG_SIZE, prog->tag);
}
