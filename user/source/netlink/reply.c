// SPDX-License-Identifier: GPL-2.0
/* Parses the envelope of a netlink message, and the replies that are not plain records. */
#include <errno.h>
#include <string.h>

#include <libmnl/libmnl.h>
#include <linux/genetlink.h>

#include "source/netlink/reply.h"

#define MAX_ERRNO 4095

struct group {
	const char *name;
	uint32_t id;
};

static int parse_error(const struct nlmsghdr *header, struct reply *reply)
{
	static const struct attr_rule rules[] = { [NLMSGERR_ATTR_MSG] = RULE(reply, extack) };
	const struct nlmsgerr *error = mnl_nlmsg_get_payload(header);
	const uint16_t with_reason = NLM_F_CAPPED | NLM_F_ACK_TLVS;
	struct attrs rest;

	if (mnl_nlmsg_get_payload_len(header) < sizeof(*error) || error->error >= 0 ||
	    error->error < -MAX_ERRNO)
		return -EBADMSG;
	reply->error = error->error;
	rest = (struct attrs){ (const char *)(error + 1),
			       (const char *)header + header->nlmsg_len };
	if ((header->nlmsg_flags & with_reason) == with_reason)
		attrs_fill(rest, rules, reply);
	return 0;
}

static int parse_message(const void *message, size_t size, const struct attr_rule *rules,
			 size_t nr_rules, struct reply *reply)
{
	const size_t start = sizeof(struct nlmsghdr) + sizeof(struct genlmsghdr);
	const struct nlmsghdr *header = message;

	*reply = (struct reply){ .instance = UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN };
	if (size < start || header->nlmsg_len < start || header->nlmsg_len > size)
		return -EBADMSG;
	if (header->nlmsg_type == NLMSG_ERROR)
		return parse_error(header, reply);
	reply->all.next = (const char *)message + start;
	reply->all.end = (const char *)message + header->nlmsg_len;
	return attrs_fill_by(reply->all, rules, nr_rules, reply);
}

int reply_parse(const void *message, size_t size, struct reply *reply)
{
	static const struct attr_rule rules[] = {
		[KTEXT_A_INSTANCE] = RULE(reply, instance), [KTEXT_A_SEQ] = RULE(reply, seq),
		[KTEXT_A_HEAD] = RULE(reply, head),	    [KTEXT_A_CURSOR] = RULE(reply, cursor),
		[KTEXT_A_ADDR] = RULE(reply, addr),	    [KTEXT_A_DATA] = RULE(reply, data),
		[KTEXT_A_CLOSING] = RULE(reply, closing),
	};

	return parse_message(message, size, rules, ARRAY_SIZE(rules), reply);
}

int reply_parse_family(const void *message, size_t size, struct reply *reply, uint32_t *id)
{
	static const struct attr_rule rules[] = {
		[CTRL_ATTR_FAMILY_ID] = RULE(reply, family),
		[CTRL_ATTR_VERSION] = RULE(reply, version),
		[CTRL_ATTR_MCAST_GROUPS] = RULE(reply, groups),
	};
	static const struct attr_rule group_rules[] = {
		[CTRL_ATTR_MCAST_GRP_NAME] = RULE(group, name),
		[CTRL_ATTR_MCAST_GRP_ID] = RULE(group, id),
	};
	int err = parse_message(message, size, rules, ARRAY_SIZE(rules), reply);
	struct group group = { "" };
	struct attrs nest;
	uint16_t index;

	if (err || reply->error || reply->version != KTEXT_FAMILY_VERSION)
		return err;
	while (attrs_next(&reply->groups, &index, &nest) > 0 &&
	       !attrs_fill(nest, group_rules, &group)) {
		*id = group.id;
		if (reply->family && !strcmp(group.name, KTEXT_MCGRP_MORE))
			return 0;
	}
	return -EBADMSG;
}

int reply_records(const struct reply *reply, struct records *records)
{
	uint64_t seq = reply->seq == UNKNOWN ? reply->cursor : reply->seq;

	*records = (struct records){ seq, reply->cursor, reply->head, reply->all };
	return reply->head == UNKNOWN || reply->cursor == UNKNOWN || seq > reply->cursor ?
		       -EBADMSG :
		       0;
}

/* Adds to one of the lists of @status, if the attribute belongs to one. */
static int parse_listed(struct module_status *status, uint16_t type, struct attrs nest)
{
	static const struct attr_rule tap_rules[] = {
		[KTEXT_A_HOOK_NAME] = RULE(tap, name),
		[KTEXT_A_HOOK_PURPOSE] = RULE(tap, purpose),
		[KTEXT_A_HOOK_ACTIVE] = RULE(tap, active),
	};
	static const struct attr_rule trampoline_rules[] = {
		[KTEXT_A_TRAMPOLINE_NAME] = RULE(trampoline, name),
		[KTEXT_A_TRAMPOLINE_ADDR] = RULE(trampoline, addr),
		[KTEXT_A_TRAMPOLINE_SIZE] = RULE(trampoline, size),
	};
	struct trampoline trampoline = { "", UNKNOWN };
	struct tap tap = { "", "" };
	int err = 0;

	if (type == KTEXT_A_HOOK) {
		err = attrs_fill(nest, tap_rules, &tap);
		*array_push(status->taps, status->nr_taps) = tap;
	} else if (type == KTEXT_A_CPUS) {
		status->cpus = (const void *)nest.next;
		status->nr_cpus = attrs_size(nest) / sizeof(*status->cpus);
	} else if (type == KTEXT_A_TRAMPOLINE) {
		err = attrs_fill(nest, trampoline_rules, &trampoline);
		*array_push(status->trampolines, status->nr_trampolines) = trampoline;
	}
	return err;
}

int reply_status(const struct reply *reply, struct module_status *status)
{
	static const struct attr_rule rules[] = {
		[KTEXT_A_ARCH] = RULE(module_status, arch),
		[KTEXT_A_PAGE_SIZE] = RULE(module_status, page_size),
		[KTEXT_A_TIME] = RULE(module_status, time_ns),
		[KTEXT_A_LOAD_TIME] = RULE(module_status, load_time_ns),
		[KTEXT_A_WALL_TIME] = RULE(module_status, wall_ns),
		[KTEXT_A_LOG_TIME] = RULE(module_status, log_ns),
		[KTEXT_A_LOAD_WALL_TIME] = RULE(module_status, load_wall_ns),
		[KTEXT_A_RING_SIZE] = RULE(module_status, ring_size),
		[KTEXT_A_RING_USED] = RULE(module_status, ring_used),
		[KTEXT_A_FILTERS_SIZE] = RULE(module_status, filters_size),
		[KTEXT_A_FILTERS_USED] = RULE(module_status, filters_used),
		[KTEXT_A_FILTERS_OVERWRITTEN] = RULE(module_status, filters_overwritten),
		[KTEXT_A_IMAGES_SIZE] = RULE(module_status, images_size),
		[KTEXT_A_IMAGES_USED] = RULE(module_status, images_used),
		[KTEXT_A_REGIONS_LIMIT] = RULE(module_status, regions_limit),
		[KTEXT_A_REGIONS_USED] = RULE(module_status, regions_used),
		[KTEXT_A_MISSED] = RULE(module_status, missed),
		[KTEXT_A_BLIND] = RULE(module_status, blind),
		[KTEXT_A_UNTRACKED] = RULE(module_status, untracked),
	};
	struct attrs rest = reply->all, nest;
	uint16_t type;
	int err;

	*status = (struct module_status){ reply->instance, .oldest = reply->seq, reply->head };
	err = attrs_fill(rest, rules, status);
	while (!err && attrs_next(&rest, &type, &nest) > 0)
		err = parse_listed(status, type, nest);
	if (!status->arch || status->head == UNKNOWN || status->oldest > status->head)
		return -EBADMSG;
	return err;
}

void reply_free_status(struct module_status *status)
{
	free(status->taps);
	free(status->trampolines);
	*status = (struct module_status){};
}
