/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a history is made of, whether it comes from the module or from a file.
 *
 * A position (seq) is the number of a ring record. "The text at position N"
 * shows every record before N and none from N on. Pointers in these structures
 * are lent: they last until the call that handed them over returns.
 */
#ifndef KTEXT_MODEL_EVENT_H
#define KTEXT_MODEL_EVENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <linux/ktext.h>
#include <linux/ktext_changes.h>

#include "base/bytes.h"
#include "base/span.h"

/* The most CPUs that a kernel can be built for. */
#define KERNEL_CPUS_MAX 8192
/* The most that a history may name. */
#define CPUS_MAX 65536

/* comm is NULL if the task is not known. */
struct task {
	uint32_t pid;
	const char *comm;
};

/* Strings are NULL where unknown. */
struct op {
	uint64_t id;
	uint64_t request;
	uint64_t time_ns;
	uint32_t cause; /* enum ktext_cause */
	uint32_t action; /* enum ktext_action */
	uint32_t via; /* enum ktext_via */
	uint32_t subject_kind; /* enum ktext_subject_kind */
	const char *subject; /* as it is shown */
	/* The two parts of that, if it is a program or a livepatch on a function; or else NULL. */
	const char *name, *function;
	uint64_t key;
	const char *old_target;
	const char *new_target;
	const char *detail;
	const char *owner; /* the BPF program or the module that it was for */

	struct task task;
	uint32_t tid;
	uint32_t cpu;
	struct task parent;
	const char *cgroup;
	const char *work;
	struct task asker;
	const uint64_t *stack;
	size_t nr_stack;

	/* The cost is known only once the operation has ended. */
	bool ended;
	uint64_t duration_ns;
	uint32_t sites;
	uint32_t sync_rounds;
	uint64_t cross_calls;
	const struct ktext_cpus *cpus;
	size_t nr_cpus;
	bool counts_flushes; /* if not, as with an older module, the next three mean nothing */
	uint64_t tlb_flushes;
	const struct ktext_cpus *flushed_cpus;
	size_t nr_flushed_cpus;

	/* Its first and last record that this history holds. */
	uint64_t first_seq;
	uint64_t last_seq;

	/* Its start on the wall clock and on that of the kernel's log; 0 from an older module. */
	uint64_t wall_ns, log_ns;
	bool filter; /* on its way to a sink: it is from the module's ring of filters */
};

/* An operation that has not been unpacked. See source/packed_op.h. */
struct packed_op {
	uint64_t id;
	uint64_t first_seq, last_seq;
	bool ended, filter;
	const struct ktext_op_info *info; /* within @attrs */
	const char *attrs;
	size_t size;
};

/* Whether the list keeps within CPUS_MAX, which bounds loops over it. */
bool cpus_are_sound(const struct ktext_cpus *list, size_t nr);

/* The subject, without any function that it is attached to. */
static inline const char *op_name(const struct op *op)
{
	return op->name ?: op->subject;
}

/* The process that wanted it done, which is not the worker or helper that did it. */
static inline struct task op_requester(const struct op *op)
{
	return op->asker.comm ? op->asker : op->task;
}

/* A copy that owns all that it points to, and is freed by one free(). */
struct op *op_dup(const struct op *op);

/* The flags of the CPUs that are meant to be left alone. */
#define CPUS_LEFT_ALONE (KTEXT_CPUS_ISOLATED | KTEXT_CPUS_NOHZ_FULL)

/*
 * The first CPU from @from on that @op interrupted, by a cross-call or a TLB flush, or UNKNOWN.
 * Unless @flags is 0, only a CPU with one of them counts.
 */
uint64_t op_next_cpu(const struct op *op, uint64_t from, unsigned int flags);

static inline bool op_hit_isolated(const struct op *op)
{
	return op_next_cpu(op, 0, CPUS_LEFT_ALONE) != UNKNOWN;
}

/* Whether @op may have sent TLB flushes that were not counted. */
bool op_may_have_flushed(const struct op *op);

/* Beside KTEXT_CHANGE_*: a crash has left these bytes halfway through a patch. This is in files. */
#define CHANGE_UNFINISHED 0x8000

struct change {
	uint64_t addr;
	uint16_t len;
	uint16_t flags; /* KTEXT_CHANGE_* */
	const uint8_t *old;
	const uint8_t *new;
};

/* The changes of one record, in the order in which they were made. */
struct batch {
	uint64_t seq;
	uint64_t time_ns;
	uint64_t op;
	const struct change *changes;
	size_t nr;
	bool filter; /* as in struct op */
	uint64_t spread_ns; /* in a run, the first change was made this long before @time_ns */
};

/* The same, with its changes as <linux/ktext_changes.h> packs them. */
struct packed_batch {
	uint64_t seq, time_ns, op;
	struct ktext_span span;
	const uint8_t *changes;
	size_t size;
	bool filter;
	uint64_t base; /* the first address is a distance from this, which is 0 but in old files */
};

/*
 * Puts the changes into @room, in place of what it held. Returns false if one is empty or reaches
 * beyond the last address.
 */
bool batch_pack(const struct batch *batch, struct packed_batch *packed, struct bytes *room);

/*
 * Makes @changes the struct changes that touch @addr, which point into @packed and @room. Returns
 * false if the changes are malformed or lie outside their span.
 */
bool batch_unpack(const struct packed_batch *packed, struct span addr, struct bytes *changes,
		  struct bytes *room);

struct region {
	uint64_t id;
	uint32_t kind; /* enum ktext_region_kind */
	uint32_t flags; /* KTEXT_REGION_* */
	uint64_t addr;
	uint32_t size;
	uint64_t map_addr;
	uint32_t map_size; /* 0 if it lives in another region's pages */
	const char *name;
	uint64_t object; /* 0 if it has no tables */
	uint64_t origin; /* 0 unless it is a kprobe's slot or detour */
	/* Of its BIRTH and DEATH records; born_ns may be known without the record. */
	uint64_t born_seq, born_ns, born_op;
	uint64_t died_seq, died_ns, died_op;
	bool marked; /* the owner of a region_set may use this as it likes */
};

/* Beside KTEXT_REGION_*: this is a module's data, which has the id and the life of its text. */
#define REGION_DATA 0x8000

/* A region of which only the id is known. */
#define REGION_WITH_ID(number)                                                             \
	((struct region){ number, .born_seq = UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, \
			  UNKNOWN })

static inline bool region_holds(const struct region *region, uint64_t addr)
{
	return addr - region->addr < region->size;
}

/* An inner region is code that lies in the pages of another. A history may have millions. */
static inline bool region_is_inner(const struct region *region)
{
	return region->size && !region->map_size && !(region->flags & KTEXT_REGION_CONTAINER);
}

/* Whether the loss of filters' records leaves all known of a region, which may be NULL. */
static inline bool region_is_apart_from_filters(const struct region *region)
{
	return region && !(region->flags & (KTEXT_REGION_CONTAINER | KTEXT_REGION_FILTER));
}

/* Whether an inner region could have a name that fits @glob. */
bool may_name_inner_region(const char *glob);

/* The positions, or the times, of a region's life. An end that is not known is open. */
struct span region_seqs(const struct region *region);
struct span region_times(const struct region *region);

/* Regions by id, each of which stays where it is. Start with a zeroed one. */
struct region_set {
	struct region **items; /* in the order in which they came, until they are sorted */
	size_t nr;
	size_t nr_dead;
	bool unsorted;
	struct region **slots; /* a hash table, of which at most half is used */
	size_t nr_slots;
	char **old_names; /* a caller may hold one, so they last until the set is filtered */
	size_t nr_old_names;
};

#define for_each_region(region, set) \
	for (size_t i_ = 0; i_ < (set)->nr && ((region) = (set)->items[i_]); i_++)

struct region *region_set_find(const struct region_set *set, uint64_t id);
/* Adds a region, or @news to what is known of one, in a history that starts at @start_ns. */
struct region *region_set_merge(struct region_set *set, const struct region *news,
				uint64_t start_ns);
void region_set_sort(struct region_set *set);
/* Frees the regions that @keep refuses. With NULL, it frees the whole set. */
void region_set_filter(struct region_set *set, bool (*keep)(struct region *region, void *arg),
		       void *arg);

enum image_source {
	IMAGE_SNAPSHOT,
	IMAGE_BIRTH,
	IMAGE_DEATH,
};

/*
 * Bytes as they were seen at position seq. For a BIRTH record numbered N that
 * is N + 1, for a DEATH record N, and for a snapshot the reply's HEAD.
 */
struct image {
	enum image_source source;
	uint64_t seq;
	uint64_t region; /* 0 for a snapshot */
	uint64_t addr;
	uint32_t size;
	const uint8_t *bytes; /* NULL if they were lost */
	bool filter; /* on its way to a sink: nothing but the history of filters needs it */
};

/* Beside KTEXT_SITE_*, in a table that was read before or after the history that has it. */
#define SITE_FLIPPED 0x20 /* at the table's position, its key has the other state */
#define SITE_UNSURE 0x40 /* there, its key or call may have any state */

/* Table entries (struct ktext_entry) of one object, as of position seq. */
struct table {
	uint64_t object;
	uint64_t seq;
	const void *entries;
	size_t size;
};

/*
 * Records first_seq to first_seq + lost - 1 will never come. For a MISSED
 * record, missed is set, first_seq is that record and lost its count. Of a gap
 * of filters, only those records that were of filters are lost.
 */
struct gap {
	uint64_t first_seq;
	uint64_t lost;
	uint64_t since_ns;
	uint64_t until_ns;
	bool missed;
	uint32_t what; /* enum ktext_missed, enum gap_damage or enum gap_filters */
};

/* What a recording has lost of a gap's records. The rest of them is there. These are in files. */
enum gap_damage {
	GAP_DAMAGED = 0x100, /* any part */
	GAP_DAMAGED_OPS,
	GAP_DAMAGED_COPIES, /* images, tables or attachments */
};

static inline bool gap_is_damage(const struct gap *gap)
{
	return gap->what >= GAP_DAMAGED && gap->what <= GAP_DAMAGED_COPIES;
}

/*
 * Such a gap lies over the rest of the history, which is whole. What it hides is the code that any
 * user can make, and the containers that held nothing else. These are in files too.
 */
enum gap_filters {
	GAP_FILTERS = 0x200, /* classic ones */
	GAP_PROGRAMS, /* those, and eBPF that was loaded without privilege */
};

static inline bool gap_is_of_filters(const struct gap *gap)
{
	return gap->what == GAP_FILTERS || gap->what == GAP_PROGRAMS;
}

/* The kind of gap that hides @op, which is of a filter. */
static inline uint32_t op_gap_kind(const struct packed_op *op)
{
	return op->info->subject_kind == KTEXT_SUBJECT_PROGRAM ? GAP_PROGRAMS : GAP_FILTERS;
}

/* Any other gap leaves all changes known, or all but those of filters. */
static inline bool gap_hides_changes(const struct gap *gap)
{
	return gap->what != KTEXT_MISSED_REGIONS && gap->what != KTEXT_MISSED_TASKS &&
	       gap->what != KTEXT_MISSED_ATTACHMENT && gap->what != GAP_DAMAGED_OPS &&
	       gap->what != GAP_DAMAGED_COPIES && !gap_is_of_filters(gap);
}

static inline bool gap_hides_filters(const struct gap *gap)
{
	return gap_hides_changes(gap) || gap_is_of_filters(gap);
}

/* The first position after @gap. Damage takes up one even if no record came in its time. */
static inline uint64_t gap_end(const struct gap *gap)
{
	return gap->first_seq + (gap->missed ? 1 : MAX(gap->lost, 1));
}

/* Makes @gap reach to the end of @later. One of filters also hides all that @later does. */
void gap_extend(struct gap *gap, const struct gap *later);

/*
 * The position of a region's birth, or UNKNOWN if it is older than the history. If
 * the record was lost, that is the last position of the gap that has its time.
 */
uint64_t region_birth(const struct region *region, const struct gap *gaps, size_t nr);

/* A handler that is attached to kernel code. Strings are NULL where they do not apply. */
struct attachment {
	uint64_t id;
	uint32_t kind; /* enum ktext_attachment_kind */
	uint32_t flags; /* KTEXT_ATTACHED_* */
	const char *target;
	const char *handler;
	const char *module;
	uint64_t since_ns; /* UNKNOWN if it is older than the module */
	uint64_t until_ns; /* UNKNOWN while it stays */
	uint64_t op; /* UNKNOWN if attaching it patched nothing */
	struct task task;
	/* It has @count addresses, rising, of which these are the ones from index @first on. */
	const uint64_t *addrs;
	size_t nr_addrs;
	uint32_t count, first;
	bool listed; /* this news of it is from a list of all, and not from a record */
	/* As in the attributes of those names, and 0 if absent. */
	uint64_t function, program, settled_ns, leaving_ns;
	/* replay_attachments() sets these. The time and the operation may be UNKNOWN. */
	bool dangles;
	uint64_t freed_ns, freed_op;
};

/* Beside enum ktext_attachment_kind: a jump or a call that no mechanism wrote. */
#define ATTACHMENT_INLINE 0x100

enum attachment_state {
	ATTACHMENT_ACTIVE,
	ATTACHMENT_DANGLING, /* its handler has been freed */
	ATTACHMENT_IN_TRANSITION,
};

/* Its state at time @ns, which is as below, or its last one if it had gone by then. */
enum attachment_state attachment_state(const struct attachment *attachment, uint64_t ns);
const char *attachment_state_name(enum attachment_state state);

/* Whether it was there at time @ns, or for UNKNOWN, at the end of the history. */
bool attachment_stands_at(const struct attachment *attachment, uint64_t ns);
/* Whether @addr is among its addresses. */
bool attachment_lists(const struct attachment *attachment, uint64_t addr);

/*
 * Of these attachments, the first that stands for damage to one of the kernel's lists at some time
 * within @time, or NULL. Others may then have come or gone unseen. UNKNOWN stands for the end.
 */
const struct attachment *attachments_damage(struct attachment *const *all, size_t nr,
					    struct span time);
#define DAMAGED_LIST \
	"the kernel's list of %s is damaged, so ktext cannot tell what is attached: a module may have left an entry behind"

/* One line of a report in the kernel's log. */
struct log_line {
	uint64_t number; /* it rises from line to line, and is the same for each reader */
	uint64_t ns; /* on the log's clock */
	uint32_t caller; /* as printk() gives it, or 0 */
	const char *text;
};

/* A kernel function that the module taps. One that is not active reduces coverage. */
struct tap {
	const char *name;
	const char *purpose;
	bool active;
};

/*
 * The consumer of a history's events. Any member may be NULL, and the data for
 * it is then not fetched. A negative return stops the producer.
 */
struct sink {
	/* Called when an operation begins, unless that was lost, and when it ends. */
	int (*op)(struct sink *sink, const struct op *op);
	int (*batch)(struct sink *sink, const struct batch *batch);
	/* Called each time that more is known of a region; see region_set_merge(). */
	int (*region)(struct sink *sink, const struct region *region);
	int (*image)(struct sink *sink, const struct image *image);
	int (*table)(struct sink *sink, const struct table *table);
	int (*gap)(struct sink *sink, const struct gap *gap);
	/* Called each time that more is known of one. An id of 0 ends a list of all. */
	int (*attachment)(struct sink *sink, const struct attachment *attachment);
	/* A table of @object was overwritten before it could be read. */
	void (*lost_table)(struct sink *sink, uint64_t object);
	/* A source calls these two in place of @op and @batch. */
	int (*packed_op)(struct sink *sink, const struct packed_op *op);
	int (*packed_batch)(struct sink *sink, const struct packed_batch *batch);
	void *arg;
};

/*
 * The words for the module's enums, which are the same in text, JSON and SQL. A value newer
 * than this program is "unknown", or "other" for a kind.
 */
const char *cause_name(uint32_t cause);
const char *action_name(uint32_t action);
/* NULL for KTEXT_VIA_NONE. */
const char *via_name(uint32_t via);
const char *kind_name(uint32_t kind);
const char *attachment_kind_name(uint32_t kind);
const char *gap_kind_name(const struct gap *gap);

#endif
