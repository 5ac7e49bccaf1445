/* SPDX-License-Identifier: GPL-2.0 */
/* Parsing of the module's netlink messages, by the same rules as in source/decode.h. */
#ifndef KTEXT_SOURCE_NETLINK_REPLY_H
#define KTEXT_SOURCE_NETLINK_REPLY_H

#include "source/decode.h"
#include "source/source.h"

struct reply {
	int error; /* a negative errno if the message is a refusal */
	const char *extack; /* its reason, or NULL */
	struct attrs all;
	uint64_t instance, seq, head, cursor, addr; /* UNKNOWN if absent */
	struct attrs data;
	bool closing;
	/* The controller's answer to GETFAMILY has these instead. */
	uint16_t family;
	uint32_t version;
	struct attrs groups;
};

int reply_parse(const void *message, size_t size, struct reply *reply);

/* Parses the answer to GETFAMILY. If the version is ours, it finds the id of the module's group. */
int reply_parse_family(const void *message, size_t size, struct reply *reply, uint32_t *id);

/* Finds the records in a reply to READ. */
int reply_records(const struct reply *reply, struct records *records);

/* Free the lists with reply_free_status(), whatever the result. */
int reply_status(const struct reply *reply, struct module_status *status);
void reply_free_status(struct module_status *status);

#endif
