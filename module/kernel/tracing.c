// SPDX-License-Identifier: GPL-2.0
/*
 * The tracing code keeps two things that ktext needs in structures which no public header
 * declares: the functions that an ftrace callback is on, and the trace event that a probe
 * serves. The first layout is checked at load, and the second each time that it is used.
 */

#include <linux/filter.h>
#include <linux/hash.h>
#include <linux/trace_events.h>

#include "kernel/memory.h"
#include "kernel/tracing.h"

/* The start of struct ftrace_hash, in kernel/trace/trace.h. */
struct hash {
	unsigned long size_bits;
	struct hlist_head *buckets;
	unsigned long count;
};

/* The start of struct trace_probe_event, in kernel/trace/trace_probe.h. */
struct probe_event {
	unsigned int flags;
	struct trace_event_class class;
	struct trace_event_call call;
};

#define TP_FLAG_TRACE 1
/* A probe is followed by a few words, and then by a struct trace_probe that points to its event. */
#define WORDS_AFTER_PROBE 8

#define for_each_entry(entry, hash, i)                         \
	for (i = 0; (hash) && i < BIT((hash)->size_bits); i++) \
		hlist_for_each_entry(entry, &(hash)->buckets[i], hlist)

static const struct hash *as_hash(struct ftrace_hash __rcu *hash)
{
	return (__force const struct hash *)hash;
}

static unsigned long count_of(const struct hash *hash)
{
	return hash ? hash->count : 0;
}

static bool hash_has(const struct hash *hash, unsigned long ip)
{
	const struct ftrace_func_entry *entry;

	if (!count_of(hash))
		return false;
	hlist_for_each_entry(entry,
			     &hash->buckets[hash->size_bits ? hash_long(ip, hash->size_bits) : 0],
			     hlist)
		if (entry->ip == ip)
			return true;
	return false;
}

struct ktext_filter ktext_ftrace_filter(const struct ftrace_ops *ops, unsigned long *addrs)
{
	const struct hash *chosen = as_hash(ops->func_hash->filter_hash);
	const struct hash *spared = as_hash(ops->func_hash->notrace_hash);
	struct ktext_filter filter = { .everywhere = !count_of(chosen) };
	const struct hash *hash = filter.everywhere ? spared : chosen;
	const struct ftrace_func_entry *entry;
	unsigned long i;

	lockdep_assert_held(ktext_kernel.ftrace_lock);
	for_each_entry(entry, hash, i) {
		/* The entries of a module that has left are zeroed. */
		if (!entry->ip || (!filter.everywhere && hash_has(spared, entry->ip)))
			continue;
		if (addrs)
			addrs[filter.nr] = entry->ip;
		filter.nr++;
		filter.digest += hash_long(entry->ip, 32);
	}
	return filter;
}

long ktext_ftrace_growth(const struct ftrace_ops *ops)
{
	return count_of(as_hash(ops->func_hash->filter_hash)) -
	       count_of(as_hash(ops->old_hash.filter_hash));
}

void ktext_ftrace_hash_each(const struct ftrace_hash *opaque,
			    void (*fn)(const struct ftrace_func_entry *entry))
{
	const struct hash *hash = (const void *)opaque;
	const struct ftrace_func_entry *entry;
	unsigned long i;

	for_each_entry(entry, hash, i)
		fn(entry);
}

bool __init ktext_ftrace_layout_fits(const struct ftrace_ops *ops, bool (*is_own)(unsigned long ip))
{
	struct ftrace_func_entry entry;
	unsigned long i, found = 0;
	struct hash hash;

	if (!ktext_memory_read(&hash, (unsigned long)ops->func_hash->filter_hash, sizeof(hash)) ||
	    hash.size_bits > 16)
		return false;
	for (i = 0; i < BIT(hash.size_bits); i++) {
		if (!ktext_memory_read(&entry.hlist.next, (unsigned long)&hash.buckets[i],
				       sizeof(void *)))
			return false;
		while (entry.hlist.next)
			if (!ktext_memory_read(&entry, (unsigned long)entry.hlist.next,
					       sizeof(entry)) ||
			    !is_own(entry.ip) || ++found > hash.count ||
			    (hash.size_bits && hash_long(entry.ip, hash.size_bits) != i))
				return false;
	}
	return found && found == hash.count;
}

/* Such an event holds its own class, which nothing else is likely to imitate. */
struct trace_event_call *ktext_probe_event(unsigned long end, bool *traced)
{
	struct trace_event_class *class;
	struct probe_event *event;
	unsigned int i;

	for (i = 0; i < WORDS_AFTER_PROBE; i++) {
		if (ktext_memory_read(&event, end + i * sizeof(long), sizeof(long)) &&
		    ktext_memory_read(&class,
				      (unsigned long)event +
					      offsetof(struct probe_event, call.class),
				      sizeof(long)) &&
		    class == &event->class) {
			*traced = READ_ONCE(event->flags) & TP_FLAG_TRACE;
			return &event->call;
		}
	}
	return NULL;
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
