/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Netlink attributes, checked against a policy. Unlike libmnl's loops, which
 * stop in silence at a broken length, these give -EBADMSG.
 */
#ifndef KTEXT_SOURCE_ATTRS_H
#define KTEXT_SOURCE_ATTRS_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <linux/netlink.h>

/* A run of attributes, or what is left of one. */
struct attrs {
	const char *next, *end;
};

/* A policy has one of these for each type. */
enum attr_shape {
	ATTR_ANY,
	ATTR_U8 = 1,
	ATTR_U16 = 2,
	ATTR_U32 = 4,
	ATTR_U64 = 8,
	ATTR_STRING
};

/* These return 1, or 0 at the end. */
int attrs_next(struct attrs *rest, const struct nlattr **attr);
int attrs_next_of(struct attrs *rest, int type, const struct nlattr **attr);

/* Fills @table with the last attribute of each type, or NULL. It and @policy have @nr elements. */
int attrs_index(struct attrs rest, const uint8_t *policy, const struct nlattr **table, size_t nr);

/* Each record needs several of these, and libmnl's would be calls into a shared library. */
static inline struct attrs attrs_in(const struct nlattr *nest)
{
	return (struct attrs){ (const char *)(nest + 1), (const char *)nest + nest->nla_len };
}

/* The value of an attribute from such a table; for NULL, @absent or 0. */
static inline uint64_t attr_u64(const struct nlattr *attr, uint64_t absent)
{
	uint64_t value = absent;

	if (attr)
		memcpy(&value, attr + 1, sizeof(value));
	return value;
}

static inline uint32_t attr_u32(const struct nlattr *attr)
{
	return attr ? *(const uint32_t *)(attr + 1) : 0;
}

static inline const char *attr_string(const struct nlattr *attr, const char *absent)
{
	return attr ? (const char *)(attr + 1) : absent;
}

#endif
