/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The "ktext" generic netlink family. Documentation/netlink.rst explains the
 * protocol and Documentation/netlink/specs/ktext.yaml is its YNL spec.
 *
 * A reader must check the family's version. Within one version everything only
 * grows, so it must skip the attributes, records and table entries that it does
 * not know, accept new enum values, and ignore what follows the end of a structure.
 */
#ifndef _UAPI_LINUX_KTEXT_H
#define _UAPI_LINUX_KTEXT_H

#include <linux/types.h>

#define KTEXT_FAMILY_NAME "ktext"
#define KTEXT_FAMILY_VERSION 2
#define KTEXT_MCGRP_MORE "more"

/* No reply is longer than this, so it is the receive buffer to use. */
#define KTEXT_REPLY_MAX 65536

/* The object that vmlinux is. Each load of a module is another. */
#define KTEXT_OBJECT_VMLINUX 1

/*
 * Every command is a plain request with one reply, which carries INSTANCE. A
 * request that carries INSTANCE fails with EIDRM under any other.
 *
 * STATUS    -> SEQ (the oldest record held), HEAD, TIME and those from
 *           LOAD_TIME on.
 * READ      SEQ -> SEQ (of the first RECORD), LOST (records that were asked for
 *           and are overwritten), RECORD..., CURSOR (the SEQ to ask for next),
 *           HEAD. Records count from 0. Among the RECORDs, SKIPPED stands for so
 *           many records of filters that are overwritten, and SKIPPED_PROGRAMS for
 *           so many of filters or of programs that were loaded without privilege.
 * IMAGE     CURSOR (an image's position, plus any offset), SIZE -> DATA, maybe
 *           less than asked for. ESTALE once it is overwritten.
 * REGIONS   [CURSOR] -> REGION... by address, outer before inner, HEAD, and
 *           CURSOR if there are more.
 * TEXT      ADDR, SIZE -> ADDR and DATA (both or neither): the start of the
 *           first executable stretch in that range; HEAD. No patch is half done
 *           in DATA: it shows every record before HEAD, and none from HEAD on.
 * TABLE     OBJECT, TABLE, [CURSOR] -> DATA (whole entries), HEAD, and CURSOR
 *           if there are more. ENOENT if the object is not loaded.
 * ANNOUNCE  Sends the perf events of the module's trampolines again.
 * MORE      The notification: HEAD, and CLOSING when the module is unloading.
 * ATTACHMENTS [CURSOR] -> ATTACHMENT... by id, HEAD, and CURSOR if there are more.
 */
enum {
	KTEXT_CMD_STATUS = 1,
	KTEXT_CMD_READ,
	KTEXT_CMD_IMAGE,
	KTEXT_CMD_REGIONS,
	KTEXT_CMD_TEXT,
	KTEXT_CMD_TABLE,
	KTEXT_CMD_ANNOUNCE,
	KTEXT_CMD_MORE,
	KTEXT_CMD_ATTACHMENTS,

	__KTEXT_CMD_MAX,
	KTEXT_CMD_MAX = __KTEXT_CMD_MAX - 1
};

/*
 * Times are nanoseconds on CLOCK_MONOTONIC. A WALL_TIME is the same moment on CLOCK_REALTIME as
 * that stood then, and a LOG_TIME on local_clock(), which stamps the kernel's log.
 */
enum {
	KTEXT_A_INSTANCE = 1, /* u64, random for each load of the module */
	KTEXT_A_SEQ, /* u64 */
	KTEXT_A_HEAD, /* u64, the number that the next record will get */
	KTEXT_A_LOST, /* u64 */
	KTEXT_A_CURSOR, /* u64 */
	KTEXT_A_ADDR, /* u64 */
	KTEXT_A_SIZE, /* u32 */
	KTEXT_A_DATA, /* binary */
	KTEXT_A_OBJECT, /* u64 */
	KTEXT_A_TABLE, /* u32, enum ktext_table */
	KTEXT_A_RECORD, /* nest of KTEXT_A_RECORD_*, repeated */
	KTEXT_A_REGION, /* nest of KTEXT_A_REGION_*, repeated */
	KTEXT_A_CLOSING, /* flag */
	KTEXT_A_TIME, /* u64, now */
	KTEXT_A_LOAD_TIME, /* u64, when the history began */
	KTEXT_A_RING_SIZE, /* u64, bytes that the main ring may grow to */
	KTEXT_A_RING_USED, /* u64, bytes */
	KTEXT_A_IMAGES_SIZE, /* u64, bytes that the images may grow to */
	KTEXT_A_IMAGES_USED, /* u64, bytes */
	KTEXT_A_REGIONS_LIMIT, /* u32, on those of filters alone */
	KTEXT_A_REGIONS_USED, /* u32 */
	KTEXT_A_MISSED, /* u64, the sum of all MISSED records */
	KTEXT_A_BLIND, /* flag: ftrace has shut itself down, taps included */
	KTEXT_A_HOOK, /* nest of KTEXT_A_HOOK_*, repeated */
	KTEXT_A_TRAMPOLINE, /* nest of KTEXT_A_TRAMPOLINE_*, repeated */
	KTEXT_A_ARCH, /* string */
	KTEXT_A_PAGE_SIZE, /* u32, bytes */
	KTEXT_A_ATTACHMENT, /* nest of KTEXT_A_ATTACHMENT_*, repeated */
	KTEXT_A_UNUSED, /* unused */
	KTEXT_A_CPUS, /* binary, struct ktext_cpus...: those online, with no hits */
	KTEXT_A_UNTRACKED, /* u32, pieces of live code that have no region */
	KTEXT_A_WALL_TIME, /* u64, of TIME */
	KTEXT_A_LOG_TIME, /* u64, of TIME */
	KTEXT_A_LOAD_WALL_TIME, /* u64, of LOAD_TIME */
	KTEXT_A_SKIPPED, /* u64, repeated */
	KTEXT_A_SKIPPED_PROGRAMS, /* u64, repeated */
	KTEXT_A_FILTERS_SIZE, /* u64, bytes that the ring of filters may grow to */
	KTEXT_A_FILTERS_USED, /* u64, bytes */
	KTEXT_A_FILTERS_OVERWRITTEN, /* u64, records of that ring */

	__KTEXT_A_MAX,
	KTEXT_A_MAX = __KTEXT_A_MAX - 1
};

enum {
	KTEXT_A_HOOK_NAME = 1, /* string, the kernel function */
	KTEXT_A_HOOK_PURPOSE, /* string, what is not known without it */
	KTEXT_A_HOOK_ACTIVE, /* flag; its absence means reduced coverage */

	__KTEXT_A_HOOK_MAX,
	KTEXT_A_HOOK_MAX = __KTEXT_A_HOOK_MAX - 1
};

enum {
	KTEXT_A_TRAMPOLINE_NAME = 1, /* string */
	KTEXT_A_TRAMPOLINE_ADDR, /* u64 */
	KTEXT_A_TRAMPOLINE_SIZE, /* u32 */

	__KTEXT_A_TRAMPOLINE_MAX,
	KTEXT_A_TRAMPOLINE_MAX = __KTEXT_A_TRAMPOLINE_MAX - 1
};

/*
 * Records of different operations interleave, and operations may end in another
 * order than they began.
 *
 * BEGIN    OP: what is known of an operation before its first write.
 * END      OP: all of it again, with its cost. It overrides BEGIN, whose subject
 *          may be vaguer, and stands alone if BEGIN was overwritten.
 * CHANGES  SPAN and CHANGES: writes of one operation, in order.
 * BIRTH    REGION, and IMAGE or FILL_WORD if it has a mapping: the bytes that stand
 *          there from now on. A second BIRTH of one region says that its mapping
 *          was rewritten in place; the bytes before that are not given.
 * NAME     REGION: a better name and range, which hold for its whole life.
 * DEATH    REGION, and IMAGE or FILL_WORD if it has a mapping: its last bytes.
 * TABLE    OBJECT and IMAGE: table entries, which add to that object's others.
 * MISSED   COUNT events happened that the module could not record. WHAT may narrow that.
 * ATTACH   ATTACHMENT. A second one gives it a better HANDLER, for its whole life.
 * DETACH   ATTACHMENT again, with UNTIL. Both come some time after what they tell of.
 * REPEAT   REGION: one that lives, with its flags as they now are.
 *
 * A mapping with neither IMAGE nor FILL_WORD has bytes that could not be kept.
 */
enum ktext_record_type {
	KTEXT_RECORD_BEGIN = 1,
	KTEXT_RECORD_END,
	KTEXT_RECORD_CHANGES,
	KTEXT_RECORD_BIRTH,
	KTEXT_RECORD_NAME,
	KTEXT_RECORD_DEATH,
	KTEXT_RECORD_TABLE,
	KTEXT_RECORD_MISSED,
	KTEXT_RECORD_ATTACH,
	KTEXT_RECORD_DETACH,
	KTEXT_RECORD_REPEAT,
};

/* It is from the ring of filters. */
#define KTEXT_RECORD_F_FILTER 0x1

/* This and the other structures in attributes are aligned as netlink aligns those. */
struct ktext_record_info {
	__u64 time; /* never less than that of the record before */
	__u64 op; /* from 1, or 0 if it belongs to none */
	__u32 type; /* enum ktext_record_type */
	__u32 flags; /* KTEXT_RECORD_F_* */
} __attribute__((packed, aligned(4)));

/*
 * What a recorder needs to know of changes, so that it does not have to unpack them. Sites that the
 * kernel patches one by one share a record, which is called a run. @since is then the time of the
 * first, and the record has the time of the last. For any other record the two are equal.
 */
struct ktext_span {
	__u64 since;
	__u64 first; /* the lowest byte that they change */
	__u64 last; /* the highest */
	__u32 count;
} __attribute__((packed, aligned(4)));

enum {
	KTEXT_A_RECORD_INFO = 1, /* binary, struct ktext_record_info; every record has it */
	KTEXT_A_RECORD_OP, /* nest of KTEXT_A_OP_* */
	KTEXT_A_RECORD_SPAN, /* binary, struct ktext_span */
	KTEXT_A_RECORD_CHANGES, /* binary, as ktext_changes.h packs them */
	KTEXT_A_RECORD_REGION, /* nest of KTEXT_A_REGION_* */
	KTEXT_A_RECORD_IMAGE, /* u64, a position for KTEXT_CMD_IMAGE */
	KTEXT_A_RECORD_IMAGE_SIZE, /* u32 */
	KTEXT_A_RECORD_FILL_WORD, /* u32, in place of IMAGE: the value of every word */
	KTEXT_A_RECORD_OBJECT, /* u64 */
	KTEXT_A_RECORD_COUNT, /* u64 */
	KTEXT_A_RECORD_WHAT, /* u32, enum ktext_missed */
	KTEXT_A_RECORD_ATTACHMENT, /* nest of KTEXT_A_ATTACHMENT_* */

	__KTEXT_A_RECORD_MAX,
	KTEXT_A_RECORD_MAX = __KTEXT_A_RECORD_MAX - 1
};

/* A reader must take a value that it does not know for KTEXT_MISSED_ANYTHING. */
enum ktext_missed {
	KTEXT_MISSED_ANYTHING,
	/*
	 * Code has begun to go without regions, and KTEXT_REGION_UNTRACKED says where and for how
	 * long. Its operations and changes are all there.
	 */
	KTEXT_MISSED_REGIONS,
	/*
	 * For KTEXT_MISSED_TASKS_NS from now on, operations may be split or lack their subjects, as
	 * too many tasks are patching. Their changes are all there.
	 */
	KTEXT_MISSED_TASKS,
	/* Within KTEXT_MISSED_ATTACHMENT_NS of now, there was an attachment that no record has. */
	KTEXT_MISSED_ATTACHMENT,
};

#define KTEXT_MISSED_TASKS_NS 10000000000ULL
#define KTEXT_MISSED_ATTACHMENT_NS 4000000000ULL

enum ktext_cause {
	KTEXT_CAUSE_UNKNOWN,
	KTEXT_CAUSE_STATIC_KEY,
	KTEXT_CAUSE_STATIC_CALL,
	KTEXT_CAUSE_FTRACE,
	KTEXT_CAUSE_KPROBE,
	KTEXT_CAUSE_BPF,
	KTEXT_CAUSE_MODULE,
	KTEXT_CAUSE_LIVEPATCH,
	KTEXT_CAUSE_ALTERNATIVE,
};

enum ktext_action {
	KTEXT_ACTION_UPDATE,
	KTEXT_ACTION_ENABLE,
	KTEXT_ACTION_DISABLE,
	KTEXT_ACTION_RETARGET,
	KTEXT_ACTION_CREATE,
	KTEXT_ACTION_DESTROY,
};

enum ktext_via {
	KTEXT_VIA_NONE,
	KTEXT_VIA_TRACEPOINT,
	KTEXT_VIA_KPROBE,
	KTEXT_VIA_BPF,
	KTEXT_VIA_LIVEPATCH,
	KTEXT_VIA_MODULE,
	KTEXT_VIA_KTEXT,
};

/* What sort of thing an operation is about, and so what its name is. */
enum ktext_subject_kind {
	KTEXT_SUBJECT_UNKNOWN,
	KTEXT_SUBJECT_KEY, /* a static key: its symbol, and any offset */
	KTEXT_SUBJECT_MESSAGE, /* the key of a dynamic-debug message: "file:line" */
	KTEXT_SUBJECT_CALL, /* a static call */
	KTEXT_SUBJECT_TRACEPOINT, /* its key or its call */
	KTEXT_SUBJECT_CALLBACK, /* an ftrace callback: its function */
	KTEXT_SUBJECT_PLACE, /* what is probed or written to: a function, and any offset */
	KTEXT_SUBJECT_PROGRAM, /* a BPF program */
	KTEXT_SUBJECT_FILTER, /* classic BPF: "socket_filter" or "seccomp" */
	KTEXT_SUBJECT_SOME_FILTER, /* one that may be either */
	KTEXT_SUBJECT_LIVEPATCH, /* its module */
	KTEXT_SUBJECT_MODULE,
	KTEXT_SUBJECT_CODE, /* other code that the kernel generates or rewrites */
	KTEXT_SUBJECT_UPKEEP, /* what the kernel's allocators do on their own account */
};

/* The numbers of an operation. Those that differ most from one to the next come first. */
struct ktext_op_info {
	__u64 time; /* its start */
	__u64 duration;
	__u64 request; /* shared by the operations of one syscall */
	/* What to add to @time for the same moment on the log's clock, and on the wall clock. */
	__s64 log_offset;
	__s64 wall_offset;
	__u64 key; /* the address of the static key or call key, or 0 */
	/* These four and @duration are its cost, and are filled in only in END. */
	__u64 cross_calls;
	__u64 tlb_flushes; /* summed over the CPUs that were sent one; all ones if unknown */
	__u32 sites;
	__u32 sync_rounds;
	__u32 cause; /* enum ktext_cause */
	__u32 action; /* enum ktext_action */
	__u32 via; /* enum ktext_via */
	__u32 subject_kind; /* enum ktext_subject_kind */
	/* A pid of 0 means nobody. */
	__u32 pid;
	__u32 tid;
	__u32 parent_pid;
	__u32 asker_pid;
	__u32 cpu;
} __attribute__((packed, aligned(4)));

/*
 * What is unknown is absent. Strings may hold any byte but NUL. A recording keeps this nest as it
 * is, so these numbers are part of its format too.
 */
enum {
	KTEXT_A_OP_INFO = 1, /* binary, struct ktext_op_info; it is always there */
	KTEXT_A_OP_SUBJECT, /* string, as it is shown: a name, or "NAME@FUNCTION" */
	/* These two come only with a program or a livepatch that is attached to a function. */
	KTEXT_A_OP_NAME, /* string */
	KTEXT_A_OP_FUNCTION, /* string */
	KTEXT_A_OP_DETAIL, /* string: "slot", "detour", "optimised", "unoptimised" or "sent" */
	KTEXT_A_OP_OWNER, /* string, the BPF program or the module that it was for */
	KTEXT_A_OP_OLD_TARGET, /* string, of a static call; "NULL" for none */
	KTEXT_A_OP_NEW_TARGET, /* string */
	KTEXT_A_OP_COMM, /* string */
	KTEXT_A_OP_PARENT_COMM, /* string */
	KTEXT_A_OP_ASKER_COMM, /* string */
	KTEXT_A_OP_CGROUP, /* string, its path in the v2 hierarchy */
	KTEXT_A_OP_WORK, /* string */
	KTEXT_A_OP_STACK, /* binary, u64 return addresses, innermost first */
	/* These two are in END alone. */
	KTEXT_A_OP_CPUS, /* binary, struct ktext_cpus... */
	KTEXT_A_OP_FLUSHED_CPUS, /* binary, struct ktext_cpus...; absent if there were none */

	__KTEXT_A_OP_MAX,
	KTEXT_A_OP_MAX = __KTEXT_A_OP_MAX - 1
};

#define KTEXT_CPUS_ISOLATED 0x1 /* outside the scheduler's domains */
#define KTEXT_CPUS_NOHZ_FULL 0x2

/* @count CPUs from @first on, each of which took @hits cross-calls or TLB flushes. */
struct ktext_cpus {
	__u32 first;
	__u16 count;
	__u16 flags;
	__u32 hits;
};

/*
 * The memory was not executable yet: the write is no part of the text, and a
 * later BIRTH has its result.
 */
#define KTEXT_CHANGE_DORMANT 0x1
/* That side repeats four bytes. At most one is set, and none for eight bytes or less. */
#define KTEXT_CHANGE_OLD_FILLER 0x2
#define KTEXT_CHANGE_NEW_FILLER 0x4
/* It has no bytes of its own, as ktext_changes.h explains. */
#define KTEXT_CHANGE_REPEAT 0x8

enum ktext_region_kind {
	KTEXT_REGION_OTHER,
	KTEXT_REGION_VMLINUX,
	KTEXT_REGION_MODULE,
	KTEXT_REGION_BPF,
	KTEXT_REGION_FTRACE,
	KTEXT_REGION_KPROBE,
};

/* It only holds other regions: a BPF pack, a kprobe page, the execmem cache. */
#define KTEXT_REGION_CONTAINER 0x1
/* Its mapping is part of a container's, and int3 before birth and after death. */
#define KTEXT_REGION_CARVED 0x2
/* A module's init text. */
#define KTEXT_REGION_INIT 0x4
/*
 * While it lives, its range may hold code that has no region. If its kind is OTHER, that
 * includes mappings, whose bytes are then unknown too. It is also flagged as a container.
 */
#define KTEXT_REGION_UNTRACKED 0x8
/* It is code that any user can make, or holds only such code. Its records are in their ring. */
#define KTEXT_REGION_FILTER 0x10
/* With FILTER: it is for eBPF that was loaded without privilege, and not for a classic filter. */
#define KTEXT_REGION_PROGRAM 0x20
/* These two say which ring has its records. */
#define KTEXT_REGION_LANE (KTEXT_REGION_FILTER | KTEXT_REGION_PROGRAM)

/*
 * ADDR and SIZE are the code. MAP_ADDR and MAP_SIZE are the executable pages
 * that come and go with it. A region without them lives in another's pages, and
 * gets and loses its bytes through CHANGES.
 */
enum {
	KTEXT_A_REGION_ID = 1, /* u64 from 1 */
	KTEXT_A_REGION_KIND, /* u32, enum ktext_region_kind */
	KTEXT_A_REGION_FLAGS, /* u32, KTEXT_REGION_* */
	KTEXT_A_REGION_ADDR, /* u64 */
	KTEXT_A_REGION_SIZE, /* u32 */
	KTEXT_A_REGION_MAP_ADDR, /* u64 */
	KTEXT_A_REGION_MAP_SIZE, /* u32 */
	KTEXT_A_REGION_NAME, /* string */
	KTEXT_A_REGION_OBJECT, /* u64, whose tables describe it */
	KTEXT_A_REGION_ORIGIN, /* u64, the address that a kprobe slot serves */
	KTEXT_A_REGION_BORN, /* u64; absent if it is older than the history */

	__KTEXT_A_REGION_MAX,
	KTEXT_A_REGION_MAX = __KTEXT_A_REGION_MAX - 1
};

enum ktext_attachment_kind {
	KTEXT_ATTACHMENT_FTRACE,
	KTEXT_ATTACHMENT_KPROBE,
	KTEXT_ATTACHMENT_KRETPROBE,
	KTEXT_ATTACHMENT_FPROBE,
	KTEXT_ATTACHMENT_FENTRY,
	KTEXT_ATTACHMENT_FEXIT,
	KTEXT_ATTACHMENT_FMOD_RET,
	KTEXT_ATTACHMENT_LSM,
	KTEXT_ATTACHMENT_FREPLACE,
	KTEXT_ATTACHMENT_LIVEPATCH,
	KTEXT_ATTACHMENT_TRACEPOINT,
	/*
	 * No handler, but damage to the kernel's list that TARGET names. While it lasts, attachments
	 * may come and go unseen.
	 */
	KTEXT_ATTACHMENT_DAMAGE,
	KTEXT_ATTACHMENT_FSESSION,
	/* A BPF program that is loaded, whether or not it is attached. TARGET is its type. */
	KTEXT_ATTACHMENT_BPF,
	/* The rest are BPF links that patch no code. The first is of a type that has no kind here. */
	KTEXT_ATTACHMENT_LINK,
	KTEXT_ATTACHMENT_XDP,
	KTEXT_ATTACHMENT_TC,
	KTEXT_ATTACHMENT_NETKIT,
	KTEXT_ATTACHMENT_NETFILTER,
	KTEXT_ATTACHMENT_NETNS,
	KTEXT_ATTACHMENT_SOCKMAP,
	KTEXT_ATTACHMENT_CGROUP,
	KTEXT_ATTACHMENT_STRUCT_OPS,
	KTEXT_ATTACHMENT_UPROBE,
	KTEXT_ATTACHMENT_PERF_EVENT,
	KTEXT_ATTACHMENT_ITER,
};

/* It is one of ktext's own taps. */
#define KTEXT_ATTACHED_OWN 0x1
/* It is on every function that ftrace can trace, except those at its addresses. */
#define KTEXT_ATTACHED_EVERYWHERE 0x2
/* No tap saw it come, or go. That time is when ktext noticed, and so only a bound. */
#define KTEXT_ATTACHED_CAME_UNSEEN 0x4
#define KTEXT_ATTACHED_WENT_UNSEEN 0x8
/* A program that was loaded without privilege. It is in lists, up to a limit, and in no record. */
#define KTEXT_ATTACHED_UNPRIVILEGED 0x10
#define KTEXT_UNPRIVILEGED_MAX 1024

/*
 * A handler that is attached to kernel code. One with many addresses comes in several nests,
 * which differ only in FIRST and ADDRS.
 */
enum {
	KTEXT_A_ATTACHMENT_ID = 1, /* u64 from 1 */
	KTEXT_A_ATTACHMENT_KIND, /* u32, enum ktext_attachment_kind */
	KTEXT_A_ATTACHMENT_FLAGS, /* u32, KTEXT_ATTACHED_* */
	KTEXT_A_ATTACHMENT_TARGET, /* string; for many functions, their common start and "*" */
	KTEXT_A_ATTACHMENT_HANDLER, /* string */
	KTEXT_A_ATTACHMENT_MODULE, /* string, the handler's */
	KTEXT_A_ATTACHMENT_SINCE, /* u64; absent if it is older than the history */
	KTEXT_A_ATTACHMENT_UNTIL, /* u64 */
	KTEXT_A_ATTACHMENT_OP, /* u64, that put it in place; absent if that patched nothing */
	KTEXT_A_ATTACHMENT_PID, /* u32 */
	KTEXT_A_ATTACHMENT_COMM, /* string */
	KTEXT_A_ATTACHMENT_COUNT, /* u32, of all its addresses */
	KTEXT_A_ATTACHMENT_FIRST, /* u32, the index of the first in ADDRS */
	KTEXT_A_ATTACHMENT_ADDRS, /* binary, u64 addresses of patched instructions, rising */
	KTEXT_A_ATTACHMENT_FUNCTION, /* u64, the handler's address, unless that is a BPF program */
	KTEXT_A_ATTACHMENT_PROGRAM, /* u64, the kernel's id of that program */
	KTEXT_A_ATTACHMENT_SETTLED, /* u64, before which it is in transition; all ones until known */
	KTEXT_A_ATTACHMENT_LEAVING, /* u64, from which it is in transition again */

	__KTEXT_A_ATTACHMENT_MAX,
	KTEXT_A_ATTACHMENT_MAX = __KTEXT_A_ATTACHMENT_MAX - 1
};

enum ktext_table {
	KTEXT_TABLE_SYMBOLS, /* TEXT and DATA entries */
	KTEXT_TABLE_LAYOUT, /* BUILD_ID, SECTION, FACT and MEMORY entries */
	KTEXT_TABLE_SITES, /* JUMP, CALL, TRAMPOLINE and LABEL entries */
};

enum ktext_entry_type {
	/* struct ktext_name */
	KTEXT_ENTRY_TEXT = 1,
	KTEXT_ENTRY_DATA,
	KTEXT_ENTRY_SECTION, /* vmlinux has one, ".text", which is at _text */
	KTEXT_ENTRY_BUILD_ID, /* the name is the ID in hex */
	KTEXT_ENTRY_LABEL, /* "file:line" of the dynamic-debug key at addr */
	/* struct ktext_site */
	KTEXT_ENTRY_JUMP,
	KTEXT_ENTRY_CALL,
	KTEXT_ENTRY_TRAMPOLINE,
	/*
	 * A struct ktext_name: what it takes to predict the text from its file. @addr is word @len
	 * of the value of that name. For vmlinux that is a variable, or a property of the CPU. For a
	 * module it is the address of a section or a symbol that lies outside its memory.
	 */
	KTEXT_ENTRY_FACT,
	/*
	 * A struct ktext_name: pages of a module that hold no code. The name is "core" if they go with
	 * its text, and "init" if they go with its init text.
	 */
	KTEXT_ENTRY_MEMORY,
};

/* How each table entry starts. @size is a multiple of 8 and leads to the next. */
struct ktext_entry {
	__u16 size;
	__u8 type;
	__u8 flags;
};

/* Of several symbols at one address, vmlinux lists the best first. */
struct ktext_name {
	struct ktext_entry entry;
	__u32 len; /* of what it names; 0 if unknown */
	__u64 addr;
	char name[];
};

#define KTEXT_SITE_INIT 0x01 /* in init text: not kept up, and @bytes is empty */
#define KTEXT_SITE_TAIL 0x02 /* CALL: a tail call */
#define KTEXT_SITE_BRANCH 0x04 /* JUMP: it jumps while the key is off */
#define KTEXT_SITE_ENABLED 0x08 /* JUMP: the key is on */
#define KTEXT_SITE_DEFAULT 0x10 /* JUMP: the key was built as on */

/*
 * @target is where a JUMP leads, or the function in a static call's key. The
 * key's state and @bytes are read together, with no update under way.
 */
struct ktext_site {
	struct ktext_entry entry;
	__u16 len; /* of @bytes that are valid; the instruction may be shorter */
	__u16 count; /* how often the key of a JUMP has been enabled, up to the largest value */
	__u64 addr;
	__u64 key;
	__u64 target;
	__u8 bytes[8];
};

#endif /* _UAPI_LINUX_KTEXT_H */
