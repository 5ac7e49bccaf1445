// SPDX-License-Identifier: GPL-2.0
/* Parses the envelope of a netlink message, and the replies that are not plain records. */
#include <errno.h>
#include <string.h>

#include <libmnl/libmnl.h>
#include <linux/genetlink.h>

#include "base/alloc.h"
#include "source/netlink/reply.h"

#define MAX_ERRNO 4095

static const uint8_t reply_policy[KTEXT_A_MAX + 1] = {
	[KTEXT_A_INSTANCE] = ATTR_U64,	    [KTEXT_A_SEQ] = ATTR_U64,
	[KTEXT_A_HEAD] = ATTR_U64,	    [KTEXT_A_LOST] = ATTR_U64,
	[KTEXT_A_CURSOR] = ATTR_U64,	    [KTEXT_A_ADDR] = ATTR_U64,
	[KTEXT_A_TIME] = ATTR_U64,	    [KTEXT_A_LOAD_TIME] = ATTR_U64,
	[KTEXT_A_RING_SIZE] = ATTR_U64,	    [KTEXT_A_RING_USED] = ATTR_U64,
	[KTEXT_A_IMAGES_SIZE] = ATTR_U64,   [KTEXT_A_IMAGES_USED] = ATTR_U64,
	[KTEXT_A_REGIONS_LIMIT] = ATTR_U32, [KTEXT_A_REGIONS_USED] = ATTR_U32,
	[KTEXT_A_MISSED] = ATTR_U64,	    [KTEXT_A_ARCH] = ATTR_STRING,
	[KTEXT_A_PAGE_SIZE] = ATTR_U32,
};

static int parse_error(const struct nlmsghdr *header, struct reply *reply)
{
	static const uint8_t policy[] = { [NLMSGERR_ATTR_MSG] = ATTR_STRING };
	const struct nlattr *attr[ARRAY_SIZE(policy)];
	const struct nlmsgerr *error = mnl_nlmsg_get_payload(header);
	const uint16_t with_reason = NLM_F_CAPPED | NLM_F_ACK_TLVS;
	struct attrs rest;

	if (mnl_nlmsg_get_payload_len(header) < sizeof(*error) || error->error >= 0 ||
	    error->error < -MAX_ERRNO)
		return -EBADMSG;
	reply->error = error->error;
	rest = (struct attrs){ (const char *)(error + 1),
			       (const char *)header + header->nlmsg_len };
	if ((header->nlmsg_flags & with_reason) == with_reason &&
	    !attrs_index(rest, policy, attr, ARRAY_SIZE(attr)))
		reply->extack = attr_string(attr[NLMSGERR_ATTR_MSG], NULL);
	return 0;
}

static int parse_header(const void *message, size_t size, struct reply *reply)
{
	const size_t start = sizeof(struct nlmsghdr) + sizeof(struct genlmsghdr);
	const struct nlmsghdr *header = message;

	*reply = (struct reply){};
	if (size < start || header->nlmsg_len < start || header->nlmsg_len > size)
		return -EBADMSG;
	if (header->nlmsg_type == NLMSG_ERROR)
		return parse_error(header, reply);
	reply->all.next = (const char *)message + start;
	reply->all.end = (const char *)message + header->nlmsg_len;
	return 0;
}

int reply_parse(const void *message, size_t size, struct reply *reply)
{
	int err = parse_header(message, size, reply);

	if (err || reply->error)
		return err;
	return attrs_index(reply->all, reply_policy, reply->attr, ARRAY_SIZE(reply->attr));
}

uint64_t reply_u64(const struct reply *reply, int type, uint64_t absent)
{
	return attr_u64(reply->attr[type], absent);
}

int reply_parse_family(const void *message, size_t size, struct reply *reply, uint16_t *family,
		       uint32_t *group)
{
	static const uint8_t policy[] = {
		[CTRL_ATTR_FAMILY_ID] = ATTR_U16, [CTRL_ATTR_MCAST_GROUPS] = ATTR_ANY
	};
	static const uint8_t group_policy[] = {
		[CTRL_ATTR_MCAST_GRP_NAME] = ATTR_STRING, [CTRL_ATTR_MCAST_GRP_ID] = ATTR_U32
	};
	const struct nlattr *attr[ARRAY_SIZE(policy)], *member[ARRAY_SIZE(group_policy)], *nest;
	int err = parse_header(message, size, reply);
	struct attrs groups;

	if (err || reply->error)
		return err;
	if (attrs_index(reply->all, policy, attr, ARRAY_SIZE(attr)) || !attr[CTRL_ATTR_FAMILY_ID] ||
	    !attr[CTRL_ATTR_MCAST_GROUPS])
		return -EBADMSG;
	*family = mnl_attr_get_u16(attr[CTRL_ATTR_FAMILY_ID]);
	groups = attrs_in(attr[CTRL_ATTR_MCAST_GROUPS]);
	while (attrs_next(&groups, &nest) > 0 &&
	       !attrs_index(attrs_in(nest), group_policy, member, ARRAY_SIZE(member))) {
		*group = attr_u32(member[CTRL_ATTR_MCAST_GRP_ID]);
		if (!strcmp(attr_string(member[CTRL_ATTR_MCAST_GRP_NAME], ""), KTEXT_MCGRP_MORE))
			return 0;
	}
	return -EBADMSG;
}

int reply_records(const struct reply *reply, struct records *records)
{
	records->head = reply_u64(reply, KTEXT_A_HEAD, UNKNOWN);
	records->cursor = reply_u64(reply, KTEXT_A_CURSOR, UNKNOWN);
	records->seq = reply_u64(reply, KTEXT_A_SEQ, records->cursor);
	records->rest = reply->all;
	if (records->head == UNKNOWN || records->cursor == UNKNOWN ||
	    records->seq > records->cursor)
		return -EBADMSG;
	return 0;
}

static int parse_hooks(struct attrs rest, struct module_status *status)
{
	static const uint8_t policy[KTEXT_A_HOOK_MAX + 1] = {
		[KTEXT_A_HOOK_NAME] = ATTR_STRING, [KTEXT_A_HOOK_PURPOSE] = ATTR_STRING
	};
	const struct nlattr *attr[ARRAY_SIZE(policy)], *nest;
	struct hook *hooks = NULL;
	size_t room = 0;
	int ret;

	while ((ret = attrs_next_of(&rest, KTEXT_A_HOOK, &nest)) > 0) {
		if (attrs_index(attrs_in(nest), policy, attr, ARRAY_SIZE(attr)))
			return -EBADMSG;
		hooks = xgrow(hooks, &room, status->nr_hooks + 1, sizeof(*hooks));
		hooks[status->nr_hooks++] = (struct hook){
			.name = attr_string(attr[KTEXT_A_HOOK_NAME], ""),
			.purpose = attr_string(attr[KTEXT_A_HOOK_PURPOSE], ""),
			.active = attr[KTEXT_A_HOOK_ACTIVE],
		};
		status->hooks = hooks;
	}
	return ret;
}

static int parse_trampolines(struct attrs rest, struct module_status *status)
{
	static const uint8_t policy[KTEXT_A_TRAMPOLINE_MAX + 1] = {
		[KTEXT_A_TRAMPOLINE_NAME] = ATTR_STRING,
		[KTEXT_A_TRAMPOLINE_ADDR] = ATTR_U64,
		[KTEXT_A_TRAMPOLINE_SIZE] = ATTR_U32,
	};
	const struct nlattr *attr[ARRAY_SIZE(policy)], *nest;
	struct trampoline *list = NULL;
	size_t room = 0;
	int ret;

	while ((ret = attrs_next_of(&rest, KTEXT_A_TRAMPOLINE, &nest)) > 0) {
		if (attrs_index(attrs_in(nest), policy, attr, ARRAY_SIZE(attr)))
			return -EBADMSG;
		list = xgrow(list, &room, status->nr_trampolines + 1, sizeof(*list));
		list[status->nr_trampolines++] = (struct trampoline){
			.name = attr_string(attr[KTEXT_A_TRAMPOLINE_NAME], ""),
			.addr = attr_u64(attr[KTEXT_A_TRAMPOLINE_ADDR], UNKNOWN),
			.size = attr_u32(attr[KTEXT_A_TRAMPOLINE_SIZE]),
		};
		status->trampolines = list;
	}
	return ret;
}

int reply_status(const struct reply *reply, struct module_status *status)
{
	*status = (struct module_status){
		.instance = reply_u64(reply, KTEXT_A_INSTANCE, 0),
		.arch = attr_string(reply->attr[KTEXT_A_ARCH], DEFAULT_ARCH),
		.page_size = attr_u32(reply->attr[KTEXT_A_PAGE_SIZE]) ?: DEFAULT_PAGE_SIZE,
		.oldest = reply_u64(reply, KTEXT_A_SEQ, UNKNOWN),
		.head = reply_u64(reply, KTEXT_A_HEAD, UNKNOWN),
		.time_ns = reply_u64(reply, KTEXT_A_TIME, UNKNOWN),
		.load_time_ns = reply_u64(reply, KTEXT_A_LOAD_TIME, UNKNOWN),
		.ring_size = reply_u64(reply, KTEXT_A_RING_SIZE, UNKNOWN),
		.ring_used = reply_u64(reply, KTEXT_A_RING_USED, UNKNOWN),
		.images_size = reply_u64(reply, KTEXT_A_IMAGES_SIZE, UNKNOWN),
		.images_used = reply_u64(reply, KTEXT_A_IMAGES_USED, UNKNOWN),
		.regions_limit = attr_u32(reply->attr[KTEXT_A_REGIONS_LIMIT]),
		.regions_used = attr_u32(reply->attr[KTEXT_A_REGIONS_USED]),
		.missed = reply_u64(reply, KTEXT_A_MISSED, 0),
		.blind = reply->attr[KTEXT_A_BLIND],
	};
	if (status->head == UNKNOWN || status->oldest > status->head ||
	    parse_hooks(reply->all, status))
		return -EBADMSG;
	return parse_trampolines(reply->all, status);
}

void reply_free_status(struct module_status *status)
{
	free((void *)status->hooks);
	free((void *)status->trampolines);
	*status = (struct module_status){};
}
