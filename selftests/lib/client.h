/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A client of the ktext family on libnl. It shares only the uapi header with
 * ktextctl, so that a mistake in one encoder cannot hide. Errors are negative
 * errno values.
 */
#ifndef SELFTESTS_CLIENT_H
#define SELFTESTS_CLIENT_H

#include <linux/ktext.h>
#include <netlink/genl/genl.h>
#include <stdint.h>

struct client {
	struct nl_sock *sock;
	int family;
	/* The last message received, which lasts until the next. */
	struct nlmsghdr *reply;
	struct nlattr *attrs[KTEXT_A_MAX + 1];
	char extack[256];
};

/* -ENOENT if the family is not there. */
int client_open(struct client *client);
void client_close(struct client *client);

struct nl_msg *client_request(const struct client *client, int command);
/* Sends and frees @request. Returns the kernel's verdict, with its text in extack. */
int client_call(struct client *client, struct nl_msg *request);
int client_send(struct client *client, struct nl_msg *request);
/* -EPROTO for a message that breaks the family's rules. */
int client_receive(struct client *client);
/* Joins the multicast group. */
int client_join(struct client *client);

/* An integer attribute of any width; 0 if @attr is absent. */
uint64_t attr_value(const struct nlattr *attr);

int client_status(struct client *client);
/* One attribute of a fresh status, or UINT64_MAX. */
uint64_t client_status_value(struct client *client, int type);
int client_read(struct client *client, uint64_t seq);
int client_text(struct client *client, uint64_t addr, uint32_t size);
/* Fetches a whole image, in as many requests as it takes. */
int client_image(struct client *client, uint64_t position, void *bytes, size_t size);

#define client_for_each(attr, client, rest) \
	nlmsg_for_each_attr(attr, (client)->reply, GENL_HDRLEN, rest)

#endif
