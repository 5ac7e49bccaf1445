// SPDX-License-Identifier: GPL-2.0
/* Walks and indexes netlink attributes, checking every length. */
#include <errno.h>
#include <string.h>

#include "source/attrs.h"

int attrs_next(struct attrs *rest, const struct nlattr **attr)
{
	size_t left = rest->end - rest->next, len;

	if (!left)
		return 0;
	*attr = (const struct nlattr *)rest->next;
	if (left < sizeof(**attr) || (*attr)->nla_len < sizeof(**attr) || (*attr)->nla_len > left)
		return -EBADMSG;
	len = NLA_ALIGN((size_t)(*attr)->nla_len);
	rest->next += len < left ? len : left;
	return 1;
}

int attrs_next_of(struct attrs *rest, int type, const struct nlattr **attr)
{
	int ret;

	do {
		ret = attrs_next(rest, attr);
	} while (ret > 0 && ((*attr)->nla_type & NLA_TYPE_MASK) != type);
	return ret;
}

int attrs_index(struct attrs rest, const uint8_t *policy, const struct nlattr **table, size_t nr)
{
	const struct nlattr *attr;
	int ret;

	for (size_t i = 0; i < nr; i++)
		table[i] = NULL;
	while ((ret = attrs_next(&rest, &attr)) > 0) {
		size_t type = attr->nla_type & NLA_TYPE_MASK, len = attr->nla_len - sizeof(*attr);

		if (type >= nr)
			continue;
		if (policy[type] == ATTR_STRING ? !memchr(attr + 1, '\0', len) :
						  policy[type] && policy[type] != len)
			return -EBADMSG;
		table[type] = attr;
	}
	return ret;
}
