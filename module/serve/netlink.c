// SPDX-License-Identifier: GPL-2.0
/*
 * The generic netlink family. Each request gets one bounded reply and leaves
 * nothing behind, so no reader can pin the module or slow another.
 */

#include <linux/delay.h>
#include <linux/random.h>
#include <linux/sched/clock.h>
#include <linux/security.h>
#include <linux/sizes.h>
#include <net/genetlink.h>
#include <uapi/linux/ktext.h>

#include "attach/attachment.h"
#include "serve/serve.h"
#include "track/encoding.h"
#include "track/taps.h"
#include "track/region.h"

/* With the skb's own overhead, the largest allocation that the kernel does not call costly. */
#define REPLY_SIZE (SZ_32K - SZ_1K)
#define DATA_MAX (7 * SZ_4K)
/* Regions are listed with interrupts off, so a reply has fewer than would fit. */
#define REGIONS_SIZE SZ_8K
#define CLOSING_GRACE_MS 250

static_assert(KTEXT_RECORD_MAX < DATA_MAX && SZ_32K <= KTEXT_REPLY_MAX);

static struct genl_family family;
static u64 instance, load_time, load_wall_time;

static u64 get_u64(const struct genl_info *info, int type)
{
	return info->attrs[type] ? nla_get_u64(info->attrs[type]) : 0;
}

static bool lacks(struct genl_info *info, int type)
{
	if (!GENL_REQ_ATTR_CHECK(info, type))
		return false;
	GENL_SET_ERR_MSG(info, "a required attribute is missing");
	return true;
}

/* Cuts an attribute, the last in @skb, down to the @len bytes that were filled in. */
static void trim_data(struct sk_buff *skb, struct nlattr *data, size_t len)
{
	data->nla_len = nla_attr_size(len);
	memset(nla_data(data) + len, 0, nla_padlen(len));
	nlmsg_trim(skb, (void *)data + nla_total_size(len));
}

static int put_tap(struct sk_buff *skb, const char *name, const char *purpose, bool active)
{
	struct nlattr *nest = nla_nest_start(skb, KTEXT_A_HOOK);

	if (!nest || nla_put_string(skb, KTEXT_A_HOOK_NAME, name) ||
	    nla_put_string(skb, KTEXT_A_HOOK_PURPOSE, purpose) ||
	    (active && nla_put_flag(skb, KTEXT_A_HOOK_ACTIVE)))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int put_trampoline(struct sk_buff *skb, const struct ftrace_ops *ops)
{
	struct nlattr *nest = nla_nest_start(skb, KTEXT_A_TRAMPOLINE);

	if (!nest || nla_put_string(skb, KTEXT_A_TRAMPOLINE_NAME, ktext_trampoline_name(ops)) ||
	    ktext_put_u64(skb, KTEXT_A_TRAMPOLINE_ADDR, ops->trampoline) ||
	    nla_put_u32(skb, KTEXT_A_TRAMPOLINE_SIZE, ops->trampoline_size))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

/* The caller holds ktext_lock, so these figures all belong to one moment. */
static int put_history(struct sk_buff *skb)
{
	struct ktext_usage images = ktext_images_usage(), regions = ktext_regions_usage();
	u64 head = ktext_records_sync();
	struct ktext_usage ring = ktext_ring_usage(KTEXT_LANE_MAIN);
	struct ktext_usage filters = ktext_ring_usage(KTEXT_LANE_FILTER);
	u64 now = ktext_records_tick(), log_time = local_clock();

	if (ktext_put_u64(skb, KTEXT_A_SEQ, ktext_ring_tail()) ||
	    ktext_put_u64(skb, KTEXT_A_HEAD, head) || ktext_put_u64(skb, KTEXT_A_TIME, now) ||
	    ktext_put_u64(skb, KTEXT_A_WALL_TIME, ktime_mono_to_real(now)) ||
	    ktext_put_u64(skb, KTEXT_A_LOG_TIME, log_time) ||
	    ktext_put_u64(skb, KTEXT_A_LOAD_TIME, load_time) ||
	    ktext_put_u64(skb, KTEXT_A_LOAD_WALL_TIME, load_wall_time) ||
	    ktext_put_u64(skb, KTEXT_A_RING_SIZE, ring.size) ||
	    ktext_put_u64(skb, KTEXT_A_RING_USED, ring.used) ||
	    ktext_put_u64(skb, KTEXT_A_FILTERS_SIZE, filters.size) ||
	    ktext_put_u64(skb, KTEXT_A_FILTERS_USED, filters.used) ||
	    ktext_put_u64(skb, KTEXT_A_FILTERS_OVERWRITTEN, ktext_ring_filters_overwritten()) ||
	    ktext_put_u64(skb, KTEXT_A_IMAGES_SIZE, images.size) ||
	    ktext_put_u64(skb, KTEXT_A_IMAGES_USED, images.used) ||
	    nla_put_u32(skb, KTEXT_A_REGIONS_LIMIT, regions.size) ||
	    nla_put_u32(skb, KTEXT_A_REGIONS_USED, regions.used) ||
	    nla_put_u32(skb, KTEXT_A_UNTRACKED, ktext_regions_untracked()) ||
	    ktext_put_u64(skb, KTEXT_A_MISSED, ktext_records_total_missed()) ||
	    ktext_put_cpus(skb, KTEXT_A_CPUS, NULL))
		return -EMSGSIZE;
	return 0;
}

static int reply_status(struct sk_buff *skb, struct genl_info *info)
{
	const struct ktext_tap *tap;
	const struct ktext_mark *mark;
	const struct ftrace_ops *ops;
	unsigned int index = 0, marker = 0;
	int err;

	raw_spin_lock_irq(&ktext_lock);
	err = put_history(skb);
	raw_spin_unlock_irq(&ktext_lock);

	if (err || nla_put_string(skb, KTEXT_A_ARCH, ktext_arch.name) ||
	    nla_put_u32(skb, KTEXT_A_PAGE_SIZE, PAGE_SIZE) ||
	    (READ_ONCE(*ktext_kernel.ftrace_disabled) && nla_put_flag(skb, KTEXT_A_BLIND)))
		return -EMSGSIZE;
	ktext_for_each_tap(tap)
		if (!(tap->flags & KTEXT_TAP_ABSENT) &&
		    put_tap(skb, tap->sym.name, tap->purpose, tap->active))
			return -EMSGSIZE;
	while ((mark = ktext_marks_next_missing(&marker)))
		if (put_tap(skb, mark->functions[0], mark->purpose, false))
			return -EMSGSIZE;
	while ((ops = ktext_taps_next_trampoline(&index)))
		if (put_trampoline(skb, ops))
			return -EMSGSIZE;
	return 0;
}

/* As many records as fit, from @seq on or else from the oldest. Needs ktext_lock. */
static int put_records(struct sk_buff *skb, u64 seq)
{
	size_t room = skb_tailroom(skb) - 4 * nla_total_size(sizeof(u64));
	u64 head = ktext_records_sync(), first = max(seq, ktext_ring_tail()), next = first;
	struct nlattr *cursor;

	if (seq > head)
		return -ERANGE;
	if (ktext_put_u64(skb, KTEXT_A_SEQ, first) || ktext_put_u64(skb, KTEXT_A_LOST, first - seq))
		return -EMSGSIZE;
	cursor = nla_reserve(skb, KTEXT_A_CURSOR, sizeof(next));
	if (!cursor || ktext_put_u64(skb, KTEXT_A_HEAD, head))
		return -EMSGSIZE;
	skb_put(skb, ktext_ring_read(&next, skb_tail_pointer(skb), room));
	memcpy(nla_data(cursor), &next, sizeof(next));
	return 0;
}

static int reply_read(struct sk_buff *skb, struct genl_info *info)
{
	int err;

	if (lacks(info, KTEXT_A_SEQ))
		return -EINVAL;

	raw_spin_lock_irq(&ktext_lock);
	err = put_records(skb, get_u64(info, KTEXT_A_SEQ));
	raw_spin_unlock_irq(&ktext_lock);
	if (err == -ERANGE)
		NL_SET_ERR_MSG_ATTR(info->extack, info->attrs[KTEXT_A_SEQ],
				    "that record has not been made yet");
	return err;
}

static int reply_image(struct sk_buff *skb, struct genl_info *info)
{
	struct nlattr *data;
	size_t size;
	int err;

	if (lacks(info, KTEXT_A_CURSOR) || lacks(info, KTEXT_A_SIZE))
		return -EINVAL;

	size = min_t(size_t, nla_get_u32(info->attrs[KTEXT_A_SIZE]), DATA_MAX);
	data = nla_reserve(skb, KTEXT_A_DATA, size);
	if (!data)
		return -EMSGSIZE;
	err = ktext_image_read(get_u64(info, KTEXT_A_CURSOR), nla_data(data), size);
	if (err == -ESTALE)
		GENL_SET_ERR_MSG(info, "the image is overwritten: raise images_kb");
	else if (err)
		GENL_SET_ERR_MSG(info, "no image has those bytes");
	return err;
}

/* The cursor is an address, so regions that start together go into one reply. */
static int reply_regions(struct sk_buff *skb, struct genl_info *info)
{
	struct ktext_region *region;
	unsigned long previous = 0;
	int err;

	raw_spin_lock_irq(&ktext_lock);
	err = ktext_put_u64(skb, KTEXT_A_HEAD, ktext_records_sync());
	for (region = ktext_region_from(get_u64(info, KTEXT_A_CURSOR)); region && !err;
	     region = ktext_region_next(region)) {
		if (skb->len > REGIONS_SIZE && region->extent.start != previous) {
			err = ktext_put_u64(skb, KTEXT_A_CURSOR, region->extent.start);
			break;
		}
		previous = region->extent.start;
		if (!region->dying)
			err = ktext_put_region(skb, KTEXT_A_REGION, region);
		if (!err && region->untracked)
			err = ktext_put_region(skb, KTEXT_A_REGION, ktext_region_marker(region));
	}
	if (!err && !region && ktext_region_marker(NULL))
		err = ktext_put_region(skb, KTEXT_A_REGION, ktext_region_marker(NULL));
	raw_spin_unlock_irq(&ktext_lock);
	return err;
}

static int reply_attachments(struct sk_buff *skb, struct genl_info *info)
{
	u64 cursor = get_u64(info, KTEXT_A_CURSOR), head;
	int err = ktext_attachments_put(skb, DATA_MAX - KTEXT_ADDRS_MAX * sizeof(u64), &cursor,
					&head);

	if (!err && cursor)
		err = ktext_put_u64(skb, KTEXT_A_CURSOR, cursor);
	return err ? err : ktext_put_u64(skb, KTEXT_A_HEAD, head);
}

static int reply_text(struct sk_buff *skb, struct genl_info *info)
{
	struct ktext_range range;
	struct nlattr *data;
	u64 head;
	int err;

	if (lacks(info, KTEXT_A_ADDR) || lacks(info, KTEXT_A_SIZE))
		return -EINVAL;
	range.start = get_u64(info, KTEXT_A_ADDR);
	if (check_add_overflow(range.start, (unsigned long)nla_get_u32(info->attrs[KTEXT_A_SIZE]),
			       &range.end)) {
		GENL_SET_ERR_MSG(info, "the range runs past the end of the address space");
		return -ERANGE;
	}

	data = nla_reserve(skb, KTEXT_A_DATA, DATA_MAX);
	if (!data)
		return -EMSGSIZE;
	err = ktext_text_read(&range, nla_data(data), DATA_MAX, &head);
	if (err)
		return err;
	if (range.start == range.end) {
		nlmsg_trim(skb, data);
	} else {
		trim_data(skb, data, range.end - range.start);
		err = ktext_put_u64(skb, KTEXT_A_ADDR, range.start);
	}
	return err ? err : ktext_put_u64(skb, KTEXT_A_HEAD, head);
}

static int reply_table(struct sk_buff *skb, struct genl_info *info)
{
	struct ktext_excerpt excerpt = { .size = DATA_MAX, .skip = get_u64(info, KTEXT_A_CURSOR) };
	struct nlattr *data;
	u64 head;
	int err;

	if (lacks(info, KTEXT_A_OBJECT) || lacks(info, KTEXT_A_TABLE))
		return -EINVAL;

	data = nla_reserve(skb, KTEXT_A_DATA, DATA_MAX);
	if (!data)
		return -EMSGSIZE;
	excerpt.buf = nla_data(data);
	err = ktext_table_read(get_u64(info, KTEXT_A_OBJECT),
			       nla_get_u32(info->attrs[KTEXT_A_TABLE]), &excerpt, &head);
	if (err == -ENOENT)
		NL_SET_ERR_MSG_ATTR(info->extack, info->attrs[KTEXT_A_OBJECT],
				    "that object is not loaded");
	if (err)
		return err;
	trim_data(skb, data, excerpt.used);
	if (excerpt.full)
		err = ktext_put_u64(skb, KTEXT_A_CURSOR, excerpt.count);
	return err ? err : ktext_put_u64(skb, KTEXT_A_HEAD, head);
}

static int reply_announce(struct sk_buff *skb, struct genl_info *info)
{
	ktext_trampolines_announce();
	return 0;
}

static int (*const replies[])(struct sk_buff *skb, struct genl_info *info) = {
	[KTEXT_CMD_STATUS] = reply_status,     [KTEXT_CMD_READ] = reply_read,
	[KTEXT_CMD_IMAGE] = reply_image,       [KTEXT_CMD_REGIONS] = reply_regions,
	[KTEXT_CMD_TEXT] = reply_text,	       [KTEXT_CMD_TABLE] = reply_table,
	[KTEXT_CMD_ANNOUNCE] = reply_announce, [KTEXT_CMD_ATTACHMENTS] = reply_attachments,
};

struct sk_buff *__init ktext_netlink_status(void)
{
	struct sk_buff *skb = genlmsg_new(REPLY_SIZE, KTEXT_GFP);
	void *header = skb ? genlmsg_put(skb, 0, 0, &family, 0, KTEXT_CMD_STATUS) : NULL;

	if (!header || ktext_put_u64(skb, KTEXT_A_INSTANCE, instance) || reply_status(skb, NULL)) {
		nlmsg_free(skb);
		return NULL;
	}
	genlmsg_end(skb, header);
	return skb;
}

static int answer(struct sk_buff *request, struct genl_info *info)
{
	struct sk_buff *skb = genlmsg_new(REPLY_SIZE, KTEXT_GFP);
	u8 cmd = info->genlhdr->cmd;
	void *header;
	int err;

	if (!skb)
		return -ENOMEM;
	header = genlmsg_put_reply(skb, info, &family, 0, cmd);
	err = header ? ktext_put_u64(skb, KTEXT_A_INSTANCE, instance) : -EMSGSIZE;
	if (!err)
		err = replies[cmd](skb, info);
	if (err == -EIDRM)
		GENL_SET_ERR_MSG(info, "ktext is being unloaded");
	if (err) {
		nlmsg_free(skb);
		return err;
	}
	genlmsg_end(skb, header);
	return genlmsg_reply(skb, info);
}

/* GENL_ADMIN_PERM asks only for CAP_NET_ADMIN. What is served here is as good as /proc/kcore. */
static int admit(const struct ktext_genl_ops *ops, struct sk_buff *skb, struct genl_info *info)
{
	if (!netlink_capable(skb, CAP_SYS_ADMIN)) {
		GENL_SET_ERR_MSG(info, "ktext needs CAP_SYS_ADMIN in the initial user namespace");
		return -EPERM;
	}
	if (security_locked_down(LOCKDOWN_KCORE)) {
		GENL_SET_ERR_MSG(info, "the kernel is locked down for confidentiality");
		return -EPERM;
	}
	if (info->attrs[KTEXT_A_INSTANCE] && get_u64(info, KTEXT_A_INSTANCE) != instance) {
		NL_SET_ERR_MSG_ATTR(info->extack, info->attrs[KTEXT_A_INSTANCE],
				    "that instance of ktext was unloaded");
		return -EIDRM;
	}
	return 0;
}

static const struct nla_policy plain_policy[] = {
	[KTEXT_A_INSTANCE] = { .type = NLA_U64 },
};

static const struct nla_policy read_policy[] = {
	[KTEXT_A_INSTANCE] = { .type = NLA_U64 },
	[KTEXT_A_SEQ] = { .type = NLA_U64 },
};

static const struct nla_policy image_policy[] = {
	[KTEXT_A_INSTANCE] = { .type = NLA_U64 },
	[KTEXT_A_CURSOR] = { .type = NLA_U64 },
	[KTEXT_A_SIZE] = NLA_POLICY_MIN(NLA_U32, 1),
};

static const struct nla_policy list_policy[] = {
	[KTEXT_A_INSTANCE] = { .type = NLA_U64 },
	[KTEXT_A_CURSOR] = { .type = NLA_U64 },
};

static const struct nla_policy text_policy[] = {
	[KTEXT_A_INSTANCE] = { .type = NLA_U64 },
	[KTEXT_A_ADDR] = { .type = NLA_U64 },
	[KTEXT_A_SIZE] = NLA_POLICY_MIN(NLA_U32, 1),
};

static const struct nla_policy table_policy[] = {
	[KTEXT_A_INSTANCE] = { .type = NLA_U64 },
	[KTEXT_A_CURSOR] = { .type = NLA_U64 },
	[KTEXT_A_OBJECT] = { .type = NLA_U64 },
	[KTEXT_A_TABLE] = NLA_POLICY_MAX(NLA_U32, KTEXT_TABLE_SITES),
};

#define OP(command, rules)                                                                        \
	{                                                                                         \
		.cmd = command, .doit = answer, .policy = rules, .maxattr = ARRAY_SIZE(rules) - 1 \
	}

static const struct genl_ops ops[] = {
	OP(KTEXT_CMD_STATUS, plain_policy),   OP(KTEXT_CMD_READ, read_policy),
	OP(KTEXT_CMD_IMAGE, image_policy),    OP(KTEXT_CMD_REGIONS, list_policy),
	OP(KTEXT_CMD_TEXT, text_policy),      OP(KTEXT_CMD_TABLE, table_policy),
	OP(KTEXT_CMD_ANNOUNCE, plain_policy), OP(KTEXT_CMD_ATTACHMENTS, list_policy),
};

/* A socket that joined this id before it was ours was never checked, so send it no address. */
static const struct genl_multicast_group groups[] = {
	{ .name = KTEXT_MCGRP_MORE, .flags = GENL_MCAST_CAP_SYS_ADMIN },
};

/* Without netnsok it exists in the initial network namespace alone. */
static struct genl_family family __ro_after_init = {
	.name = KTEXT_FAMILY_NAME,
	.version = KTEXT_FAMILY_VERSION,
	.module = THIS_MODULE,
	.parallel_ops = true,
	.pre_doit = admit,
	.ops = ops,
	.n_ops = ARRAY_SIZE(ops),
	.mcgrps = groups,
	.n_mcgrps = ARRAY_SIZE(groups),
};

static bool has_listeners(void)
{
	return genl_has_listeners(&family, &init_net, 0);
}

/* Tells the listeners that the ring has reached @head. Returns 0 or -ENOMEM. */
static int notify(u64 head, bool closing)
{
	/* A lost notification is made up for by the next, but the last one has no next. */
	gfp_t gfp = GFP_KERNEL | (closing ? __GFP_NOFAIL : __GFP_NOWARN);
	struct sk_buff *skb;
	void *header;

	if (!has_listeners())
		return 0;
	skb = genlmsg_new(3 * nla_total_size(sizeof(u64)), gfp);
	if (!skb)
		return -ENOMEM;
	header = genlmsg_put(skb, 0, 0, &family, 0, KTEXT_CMD_MORE);
	ktext_put_u64(skb, KTEXT_A_INSTANCE, instance);
	ktext_put_u64(skb, KTEXT_A_HEAD, head);
	if (closing)
		nla_put_flag(skb, KTEXT_A_CLOSING);
	genlmsg_end(skb, header);

	/* A listener that cannot be reached is woken by the error on its socket. */
	genlmsg_multicast(&family, skb, 0, 0, GFP_KERNEL);
	return 0;
}

bool ktext_netlink_wake(void)
{
	static u64 announced;
	bool busy = ktext_ops_reap();
	u64 head = ktext_records_head();

	if (head != announced && !notify(head, false))
		announced = head;
	return busy || head != announced;
}

int __init ktext_netlink_init(u64 since)
{
	instance = get_random_u64();
	load_time = since;
	load_wall_time = ktime_mono_to_real(since);
	return genl_register_family(&family);
}

void ktext_netlink_exit(void)
{
	/* A reader that needs longer can count, from the head, what it has lost. */
	if (has_listeners()) {
		notify(ktext_records_head(), true);
		msleep(CLOSING_GRACE_MS);
	}
	genl_unregister_family(&family);
}
