// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <netlink/genl/ctrl.h>
#include <string.h>

#include "client.h"

/* One byte more would show a reply that is too long. */
#define BUFFER_SIZE (KTEXT_REPLY_MAX + 1)

int client_open(struct client *client)
{
	int on = 1;

	*client = (struct client){ .sock = nl_socket_alloc(), .reply = malloc(BUFFER_SIZE) };
	if (!client->sock || !client->reply || genl_connect(client->sock)) {
		client_close(client);
		return -ENOMEM;
	}
	client->family = genl_ctrl_resolve(client->sock, KTEXT_FAMILY_NAME);
	if (client->family < 0) {
		client_close(client);
		return -ENOENT;
	}
	nl_socket_disable_auto_ack(client->sock);
	setsockopt(nl_socket_get_fd(client->sock), SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on));
	setsockopt(nl_socket_get_fd(client->sock), SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on));
	return 0;
}

void client_close(struct client *client)
{
	nl_socket_free(client->sock);
	free(client->reply);
	*client = (struct client){};
}

struct nl_msg *client_request(const struct client *client, int command)
{
	struct nl_msg *request = nlmsg_alloc();

	if (!request || !genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, client->family, 0, 0,
				     command, KTEXT_FAMILY_VERSION))
		abort();
	return request;
}

int client_send(struct client *client, struct nl_msg *request)
{
	int sent = nl_send_auto(client->sock, request);

	nlmsg_free(request);
	return sent < 0 ? -ECOMM : 0;
}

static int parse_error(struct client *client)
{
	struct nlmsgerr *error = nlmsg_data(client->reply);
	struct nlattr *text = nlmsg_find_attr(client->reply, sizeof(*error), NLMSGERR_ATTR_MSG);

	if (text)
		nla_strlcpy(client->extack, text, sizeof(client->extack));
	return error->error;
}

int client_receive(struct client *client)
{
	ssize_t len = recv(nl_socket_get_fd(client->sock), client->reply, BUFFER_SIZE, 0);

	memset(client->attrs, 0, sizeof(client->attrs));
	client->extack[0] = '\0';
	if (len < 0)
		return -errno;
	if (len > KTEXT_REPLY_MAX || !nlmsg_ok(client->reply, len))
		return -EPROTO;
	if (client->reply->nlmsg_type == NLMSG_ERROR)
		return parse_error(client);
	if (genlmsg_parse(client->reply, 0, client->attrs, KTEXT_A_MAX, NULL) ||
	    !client->attrs[KTEXT_A_INSTANCE])
		return -EPROTO;
	return 0;
}

int client_call(struct client *client, struct nl_msg *request)
{
	return client_send(client, request) ?: client_receive(client);
}

int client_join(struct client *client)
{
	int group;

	nl_socket_enable_auto_ack(client->sock);
	nl_socket_disable_seq_check(client->sock);
	group = genl_ctrl_resolve_grp(client->sock, KTEXT_FAMILY_NAME, KTEXT_MCGRP_MORE);
	nl_socket_disable_auto_ack(client->sock);
	if (group < 0)
		return -ENOENT;
	return nl_socket_add_membership(client->sock, group) ? -EPERM : 0;
}

uint64_t attr_value(const struct nlattr *attr)
{
	uint64_t value = 0;

	if (attr && nla_len(attr) <= (int)sizeof(value))
		memcpy(&value, nla_data(attr), nla_len(attr));
	return value;
}

int client_status(struct client *client)
{
	return client_call(client, client_request(client, KTEXT_CMD_STATUS));
}

uint64_t client_status_value(struct client *client, int type)
{
	return client_status(client) ? UINT64_MAX : attr_value(client->attrs[type]);
}

int client_read(struct client *client, uint64_t seq)
{
	struct nl_msg *request = client_request(client, KTEXT_CMD_READ);

	nla_put_u64(request, KTEXT_A_SEQ, seq);
	return client_call(client, request);
}

int client_text(struct client *client, uint64_t addr, uint32_t size)
{
	struct nl_msg *request = client_request(client, KTEXT_CMD_TEXT);

	nla_put_u64(request, KTEXT_A_ADDR, addr);
	nla_put_u32(request, KTEXT_A_SIZE, size);
	return client_call(client, request);
}

int client_image(struct client *client, uint64_t position, void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		struct nl_msg *request = client_request(client, KTEXT_CMD_IMAGE);
		struct nlattr *data;
		int err;

		nla_put_u64(request, KTEXT_A_CURSOR, position + done);
		nla_put_u32(request, KTEXT_A_SIZE, size - done);
		err = client_call(client, request);
		if (err)
			return err;
		data = client->attrs[KTEXT_A_DATA];
		if (!data || !nla_len(data) || (size_t)nla_len(data) > size - done)
			return -EPROTO;
		done += nla_memcpy(bytes + done, data, nla_len(data));
	}
	return 0;
}
