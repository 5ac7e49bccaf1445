// SPDX-License-Identifier: GPL-2.0
/*
 * Turns the writes of x86's patching code into changes. Every one of them passes
 * __text_poke(), and most are one change each. But code that may be running is patched in
 * three steps, for a batch of sites at once. After each step comes a sync round, in which
 * every CPU is made to run do_sync_core():
 *
 *   1. an int3 goes to the first byte of every site;
 *   2. each site gets its tail, if it has one;
 *   3. each site gets its first byte, unless that is an int3.
 *
 * A batch is recorded whole before its first step, from the kernel's own array of sites, and its
 * writes are then only counted down. A static call makes a batch of each site, and those join a
 * run. The kernel counts all writes too, which shows any that gets past the tap.
 */

#include <linux/kgdb.h>
#include <asm/text-patching.h>
#include <asm/word-at-a-time.h>

#include "cause/bpf.h"
#include "cause/cause.h"
#include "cpu/x86/code.h"
#include "track/change.h"
#include "track/taps.h"
#include "writes/writes.h"

static_assert(KTEXT_DECLARED(text_poke_copy, void *, void *, const void *, size_t));
static_assert(KTEXT_DECLARED(text_poke_set, void *, void *, int, size_t));

/* struct text_poke_loc, which no header declares. The proof at load checks this layout. */
struct site {
	s32 offset; /* from _stext */
	s32 disp;
	u8 len;
	u8 opcode;
	u8 text[JMP32_INSN_SIZE];
	u8 old;
};

/* A conditional jump is one byte longer than @text, and starts with this. */
#define JCC32_ESCAPE 0x0f
#define SITE_MAX (JMP32_INSN_SIZE + 1)
#define NR_STEPS 3
#define BATCH_MAX (PAGE_SIZE / sizeof(struct site))

static_assert(BATCH_MAX <= KTEXT_BATCH_MAX);

struct site_array {
	struct site sites[BATCH_MAX];
	int nr;
};

static const struct site_array *site_array __ro_after_init;
static unsigned long stext __ro_after_init;

/* text_mutex guards all of this. The operations stay open while it is held. */
static struct {
	const struct site *sites;
	unsigned int nr;
	unsigned int writes, left; /* it is under way while some writes are left */
	const struct task_struct *task; /* NULL unless it is under way */
	u64 since; /* the ring's head at its start */
} batch;
static struct ktext_op_ref sync_op; /* that of the last write, which a round is sent for */
static u8 old_bytes[KTEXT_CHANGE_MAX], fill_bytes[KTEXT_CHANGE_MAX];

static __always_inline unsigned long address_of(const struct site *site)
{
	return stext + site->offset;
}

static __always_inline u64 text_of(const struct site *site)
{
	return *(const u64 *)&site->len >> 2 * BITS_PER_BYTE;
}

static __always_inline u64 new_bytes_of(const struct site *site)
{
	u64 text = text_of(site);

	return unlikely(site->len == SITE_MAX) ? text << BITS_PER_BYTE | JCC32_ESCAPE : text;
}

/* The kernel has left the steps above, so what it did to the batch's sites is not known. */
static noinline void abandon_batch(void)
{
	ktext_record_missed(batch.nr);
	WRITE_ONCE(ktext_writes_seen, ktext_writes_seen - batch.left);
	batch.left = 0;
	batch.task = NULL;
}

static struct ktext_op *find_operation(unsigned long addr, size_t len, struct ftrace_regs *regs)
{
	struct ktext_op *op = ktext_static_call_op(addr, regs);

	if (!op)
		op = ktext_cause_of_write(addr, len, regs);
	sync_op = ktext_op_ref(op);
	return op;
}

static __always_inline u64 code_at(unsigned long addr)
{
	return load_unaligned_zeropad((void *)addr);
}

static noinline void notify_sites(u64 op, const struct site *site, const struct site *end)
{
	for (; site < end; site++)
		ktext_notify_site(op, address_of(site), code_at(address_of(site)),
				  new_bytes_of(site), site->len,
				  site + 1 < end ? KTEXT_POKE_MORE : 0);
}

/* How many of the three steps it does without, or -1 if the kernel cannot patch such a length. */
static __always_inline int steps_left_out(const struct site *site)
{
	if (unlikely(!site->len || site->len > SITE_MAX))
		return -1;
	return (site->len == 1) + ((u8)new_bytes_of(site) == INT3_INSN_OPCODE);
}

/* Returns false if a site makes no sense, or is not in the order that the kernel keeps. */
static noinline bool pack_sites(struct ktext_packer *shared, const struct site *site,
				const struct site *end)
{
	/* Copies stay in registers, which a store of a byte would rule out for the originals. */
	struct ktext_packer packer = *shared;
	unsigned long base = stext;

	for (; site < end; site++) {
		unsigned long addr = base + site->offset;

		if (unlikely(addr < packer.addr))
			return false;
		if (unlikely(*site->text == INT3_INSN_OPCODE ||
			     (site->len != JMP32_INSN_SIZE && site->len != JMP8_INSN_SIZE))) {
			if (steps_left_out(site) < 0)
				return false;
			batch.writes -= steps_left_out(site);
			ktext_pack_site(&packer, addr, site->len, 0, code_at(addr),
					new_bytes_of(site));
		} else if (site->len == JMP32_INSN_SIZE) {
			/* A constant length makes the usual sites cheaper. */
			ktext_pack_site(&packer, addr, JMP32_INSN_SIZE, 0, code_at(addr),
					new_bytes_of(site));
		} else {
			ktext_pack_site(&packer, addr, JMP8_INSN_SIZE, 0, code_at(addr),
					new_bytes_of(site));
		}
	}
	*shared = packer;
	return true;
}

/* Packs the sites that are as the one before @site, and returns the first that is not. */
static noinline const struct site *pack_repeats(struct ktext_packer *shared,
						const struct site *site, const struct site *end)
{
	struct ktext_packer packer = *shared;
	unsigned long base = stext;

	if (steps_left_out(site - 1))
		return site;
	while (site < end && site->len == CALL_INSN_SIZE &&
	       ktext_pack_repeat(&packer, base + site->offset, code_at(base + site->offset),
				 new_bytes_of(site)))
		site++;
	*shared = packer;
	return site;
}

static bool pack_traced_sites(struct ktext_packer *packer, const struct site *site,
			      const struct site *end)
{
	for (; site < end; site = pack_repeats(packer, site + 1, end))
		if (!pack_sites(packer, site, site + 1))
			return false;
	return true;
}

static noinline bool record_sites(struct ktext_op *op, const struct site *first,
				  const struct site *end)
{
	struct ktext_range range = { address_of(first), address_of(end - 1) + end[-1].len };
	struct ktext_packer packer;
	unsigned long flags;
	bool sound;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	packer = KTEXT_PACKER(ktext_record_batch_start());
	sound = op->cause == KTEXT_CAUSE_FTRACE ? pack_traced_sites(&packer, first, end) :
						  pack_sites(&packer, first, end);
	if (sound)
		ktext_record_batch_commit(op->id, packer.at, range, end - first);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
	if (!sound)
		return false;
	op->sites += end - first;
	if (unlikely(ktext_text_poke_is_wanted()))
		notify_sites(op->id, first, end);
	return true;
}

/*
 * A static key queues its sites without holding text_mutex throughout, so another task's batch may
 * start with some. Moves *@site past those, and returns their operation.
 */
static struct ktext_op *skip_key_sites(const struct site **site, const struct site *end)
{
	struct ktext_op *op;
	unsigned long flags;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	op = ktext_static_key_op_at(address_of(*site));
	if (op) {
		sync_op = ktext_op_ref(op);
		*site = op->task == current ? end : *site + 1;
		while (*site < end && ktext_static_key_op_at(address_of(*site)))
			++*site;
	}
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
	return op;
}

static void mark_under_way(void)
{
	/* A crash from here on finds the batch. */
	barrier();
	batch.left = batch.writes;
}

static noinline bool record_batch(const struct site *sites, const struct site *end,
				  struct ftrace_regs *regs)
{
	const struct site *rest = sites;
	struct ktext_op *key_op = NULL, *op = NULL;

	if (ktext_mutex_owner(ktext_kernel.jump_label_mutex))
		key_op = skip_key_sites(&rest, end);
	if (rest < end)
		op = find_operation(address_of(rest), rest->len, regs);
	mark_under_way();
	return (!key_op || record_sites(key_op, sites, rest)) &&
	       (!op || record_sites(op, rest, end));
}

/* Each site of a static call is a batch of its own, and a record for each would cost too much. */
static __always_inline bool join_run(const struct site *site, struct ftrace_regs *regs)
{
	unsigned long addr = address_of(site);
	struct ktext_op *op;

	if (site->len != CALL_INSN_SIZE || *site->text == INT3_INSN_OPCODE)
		return false;
	/* Where all share one array, this may be a site that a static key has left in it. */
	if (KTEXT_HAVE_POKE_ARRAY && ktext_mutex_owner(ktext_kernel.jump_label_mutex))
		return false;
	op = ktext_static_call_op(addr, regs);
	if (!op)
		return false;
	sync_op = ktext_op_ref(op);
	mark_under_way();
	ktext_site_changed(op, addr, code_at(addr), text_of(site), CALL_INSN_SIZE, 0);
	return true;
}

static __always_inline void begin_batch(const struct site *sites, unsigned int nr,
					struct ftrace_regs *regs)
{
	bool sound;

	if (unlikely(batch.left))
		abandon_batch();
	if (!nr)
		return;
	batch.sites = sites;
	batch.nr = nr;
	batch.writes = NR_STEPS * nr;
	batch.since = ktext_ring_head();
	sound = (nr == 1 && join_run(sites, regs)) ||
		(nr <= BATCH_MAX && record_batch(sites, sites + nr, regs));

	/* A batch that makes no sense is a gap, and each of its writes is a change of its own. */
	if (unlikely(!sound)) {
		batch.left = 0;
		abandon_batch();
		return;
	}
	batch.left = batch.writes;
	batch.task = current;
	WRITE_ONCE(ktext_writes_seen, ktext_writes_seen + batch.writes);
}

static unsigned int sites_given(struct ftrace_regs *regs, const struct site **sites)
{
	*sites = KTEXT_HAVE_POKE_ARRAY ? site_array->sites : (void *)ktext_arg(regs, 0);
	return KTEXT_HAVE_POKE_ARRAY ? site_array->nr : ktext_arg(regs, 1);
}

/* The function may be in two pieces, each of which has the tap. */
static bool has_just_begun(void)
{
	return batch.task == current && batch.left == batch.writes;
}

static bool batch_is_plausible(struct ftrace_regs *regs)
{
	const struct site *sites;
	unsigned int nr = sites_given(regs, &sites), i;

	if (nr > BATCH_MAX || (batch.left && !has_just_begun()))
		return false;
	for (i = 0; i < nr; i++) {
		struct site site;
		u8 byte;

		if (!ktext_memory_read(&site, (unsigned long)&sites[i], sizeof(site)) ||
		    !ktext_memory_read(&byte, address_of(&site), sizeof(byte)))
			return false;
	}
	return true;
}

/* text_poke_bp_batch(sites, nr), or smp_text_poke_batch_finish(), which may have no sites. */
static void batch_starting(struct ftrace_regs *regs)
{
	const struct site *sites;
	unsigned int nr = sites_given(regs, &sites);

	if (KTEXT_HAVE_POKE_ARRAY) {
		if (has_just_begun())
			return;
		ktext_ftrace_flushing(regs);
	}
	begin_batch(sites, nr, regs);
}

static noinline void write_bytes(struct ftrace_regs *regs)
{
	unsigned long addr = ktext_arg(regs, 1), len = ktext_arg(regs, 3);
	const void *src = (void *)ktext_arg(regs, 2);

	if (unlikely(batch.left))
		abandon_batch();
	if (unlikely(len > KTEXT_CHANGE_MAX)) {
		ktext_record_missed(1);
		return;
	}
	if ((void *)ktext_arg(regs, 0) == ktext_x86.text_poke_memset) {
		if (ktext_mapping_is_wiped_by((struct ktext_range){ addr, addr + len },
					      *(const int *)src))
			return;
		src = memset(fill_bytes, *(const int *)src, len);
	}
	if (len > KTEXT_SITE_MAX)
		ktext_ring_make_room(len);
	if (!ktext_memory_read(old_bytes, addr, len))
		ktext_record_missed(1);
	else if (len)
		ktext_change_made(ktext_op_ref(find_operation(addr, len, regs)), (void *)addr,
				  old_bytes, src, len, !ktext_memory_is_executable(addr));
}

/* No header declares __text_poke(), so the build cannot check its parameters. */
static bool poke_is_plausible(struct ftrace_regs *regs)
{
	unsigned long len = ktext_arg(regs, 3);
	u8 byte;

	return ktext_range_has(ktext_kernel.text, ktext_arg(regs, 0)) &&
	       ktext_arg(regs, 1) >= __START_KERNEL_map &&
	       ktext_memory_read(&byte, ktext_arg(regs, 2), 1) && len && len <= KTEXT_CHANGE_MAX;
}

/* Whether the write that is coming is the batch's own. Those were all seen at its start. */
static __always_inline bool count_down(void)
{
	if (unlikely(batch.task != current || in_dbg_master()))
		return false;
	if (unlikely(!--batch.left))
		batch.task = NULL;
	return true;
}

/* __text_poke(func, addr, src, len), before it writes. */
static void text_poking(struct ftrace_regs *regs)
{
	if (count_down())
		return;
	WRITE_ONCE(ktext_writes_seen, ktext_writes_seen + 1);
	/* kgdb writes without text_mutex, and may have stopped a CPU that holds any lock. */
	if (unlikely(in_dbg_master()))
		ktext_record_missed(1);
	else
		write_bytes(regs);
}

static noinline void end_duration(struct ktext_op *op)
{
	if (!ktext_record_site_lasted(op->id))
		ktext_op_lasted(op);
}

/*
 * do_sync_core() runs on each CPU that a round reaches. The sender holds text_mutex, and waits for
 * them all. Its own call counts the round, and each other one a cross-call.
 */
static __always_inline void core_syncing(struct ftrace_regs *regs)
{
	const struct task_struct *sender = ktext_mutex_owner(ktext_kernel.text_mutex);
	struct ktext_op *op = sender ? ktext_op_live(&sync_op) : NULL;

	if (!op)
		return;
	if (sender != current) {
		op->hits[smp_processor_id()]++;
		return;
	}
	op->rounds++;
	/* Of a batch's rounds, only the last can end a duration. */
	if (!batch.left)
		end_duration(op);
}

void ktext_arch_peek_batch(struct ktext_batch *peek)
{
	unsigned int left = READ_ONCE(batch.left), nr = READ_ONCE(batch.nr);
	struct site first, last;

	/* The array may be on the stack of a task that has died. */
	peek->sites = left ? nr : 0;
	ktext_memory_read(&first, (unsigned long)batch.sites, sizeof(first));
	ktext_memory_read(&last, (unsigned long)(batch.sites + nr - 1), sizeof(last));
	peek->first = address_of(&first);
	peek->last = address_of(&last);
	if (batch.writes - left <= nr)
		peek->step = "int3";
	else
		peek->step = batch.writes - left <= 2 * nr ? "tails" : "first bytes";
	peek->op = READ_ONCE(sync_op.id);
}

void __init ktext_arch_describe(struct ktext_anchor *anchor)
{
	anchor->no_exec = _PAGE_NX;
	anchor->batch.left = (unsigned long)&batch.left;
	anchor->batch.op = (unsigned long)&sync_op.id;
	anchor->batch.since = (unsigned long)&batch.since;
}

/* text_poke_copy(addr, opcode, len). BPF's own wrappers of this and the next get inlined. */
static void bulk_copying(struct ftrace_regs *regs)
{
	ktext_bpf_expect_writes(ktext_arg(regs, 0), ktext_arg(regs, 2), ktext_arg(regs, 1));
}

/* text_poke_set(addr, c, len) */
static void bulk_setting(struct ftrace_regs *regs)
{
	ktext_bpf_expect_writes(ktext_arg(regs, 0), ktext_arg(regs, 2), 0);
}

static struct ktext_import imports[] __initdata = {
	KTEXT_IMPORT("_stext", stext),
#if KTEXT_HAVE_POKE_ARRAY
	KTEXT_IMPORT("text_poke_array", site_array),
	KTEXT_IMPORT("text_poke_mm", ktext_x86.poking_mm),
#else
	KTEXT_IMPORT("poking_mm", ktext_x86.poking_mm),
#endif
	KTEXT_IMPORT("text_poke_memset", ktext_x86.text_poke_memset),
	KTEXT_IMPORT_IF_THERE("x86_return_thunk", ktext_x86.return_thunk),
	KTEXT_IMPORT_IF_THERE("optprobe_template_entry", ktext_x86.template),
	KTEXT_IMPORT_IF_THERE("optprobe_template_end", ktext_x86.template_end),
	{}
};

#define HOT (KTEXT_TAP_WRITES | KTEXT_TAP_PROVEN | KTEXT_TAP_UNLOCKED)
#define BULK (KTEXT_TAP_EARLY | KTEXT_TAP_IF(IS_ENABLED(CONFIG_BPF_JIT)))

static struct ktext_tap taps[] = {
	KTEXT_TAP("__text_poke", text_poking, "writes to text", HOT | KTEXT_TAP_LOCAL,
		  poke_is_plausible),
	KTEXT_TAP("do_sync_core", core_syncing, "cross-calls", HOT | KTEXT_TAP_LOCAL),
#if KTEXT_HAVE_POKE_ARRAY
	KTEXT_TAP("smp_text_poke_batch_finish", batch_starting, "patched sites",
		  HOT | KTEXT_TAP_CLONES, batch_is_plausible),
#else
	KTEXT_TAP("text_poke_bp_batch", batch_starting, "patched sites", HOT | KTEXT_TAP_LOCAL,
		  batch_is_plausible),
	KTEXT_TAP("text_poke_finish", ktext_ftrace_flushing, "the end of an ftrace update", HOT),
#endif
	KTEXT_TAP("text_poke_copy", bulk_copying, "new BPF code", BULK),
	KTEXT_TAP("text_poke_set", bulk_setting, "freed BPF code", BULK),
	{}
};

/* A batch passes the first two taps three times each, so those go without the engine. */
static void ktext_count_write(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			      struct ftrace_regs *regs)
{
	if (likely(ip == taps[0].fired && count_down()))
		return;
	/* do_sync_core() runs with interrupts off. */
	if (ip == taps[1].fired && ktext_taps_running())
		core_syncing(regs);
	else
		ktext_taps_dispatch(ip, parent_ip, ops, regs);
}

DEFINE_KTEXT_MECHANISM(arch_writes) = {
	.imports = imports,
	.taps = taps,
	.shortcut = ktext_count_write,
};

/* Text is made writable only while it cannot run, and is born again afterwards. */
DEFINE_KTEXT_MECHANISM(arch_stores) = {};
