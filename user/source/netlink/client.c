// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include <libmnl/libmnl.h>
#include <linux/genetlink.h>

#include "base/alloc.h"
#include "base/message.h"
#include "source/netlink/client.h"
#include "source/netlink/decode.h"

/* Room for thousands of notifications, so that a stopped reader still gets the last. */
#define EVENTS_BUFFER (4 << 20)

struct client {
	struct mnl_socket *requests;
	struct mnl_socket *events;
	uint16_t family;
	uint32_t group;
	uint64_t instance;
	bool bound; /* @instance is known */
	bool gone;
	/* One buffer for each command, since callers borrow from them. */
	void *buffers[KTEXT_CMD_MAX + 1];
	struct module_status status;
	union {
		struct nlmsghdr header;
		char bytes[128];
	} request;
};

static struct mnl_socket *open_socket(int flags)
{
	struct mnl_socket *sock = mnl_socket_open2(NETLINK_GENERIC, SOCK_CLOEXEC | flags);
	int on = 1;

	if (!sock || mnl_socket_bind(sock, 0, MNL_SOCKET_AUTOPID) ||
	    mnl_socket_setsockopt(sock, NETLINK_EXT_ACK, &on, sizeof(on)) ||
	    mnl_socket_setsockopt(sock, NETLINK_CAP_ACK, &on, sizeof(on))) {
		msg_error("cannot open a generic netlink socket: %m");
		if (sock)
			mnl_socket_close(sock);
		return NULL;
	}
	return sock;
}

static struct nlmsghdr *start_message(struct client *client, uint16_t family, uint8_t cmd)
{
	struct nlmsghdr *header;
	struct genlmsghdr *genl;

	/* libmnl leaves the padding of attributes as it finds it. */
	memset(&client->request, 0, sizeof(client->request));
	header = mnl_nlmsg_put_header(&client->request);
	header->nlmsg_type = family;
	header->nlmsg_flags = NLM_F_REQUEST;
	genl = mnl_nlmsg_put_extra_header(header, sizeof(*genl));
	genl->cmd = cmd;
	genl->version = KTEXT_FAMILY_VERSION;
	return header;
}

static struct nlmsghdr *start_request(struct client *client, uint8_t cmd)
{
	struct nlmsghdr *header = start_message(client, client->family, cmd);

	if (client->bound)
		mnl_attr_put_u64(header, KTEXT_A_INSTANCE, client->instance);
	return header;
}

static void *buffer_of(struct client *client, uint8_t cmd)
{
	if (!client->buffers[cmd])
		client->buffers[cmd] = xmalloc(KTEXT_REPLY_MAX);
	return client->buffers[cmd];
}

/* Sends the request, and returns the length of the one message that answers it. */
static int exchange(struct client *client, void *buffer)
{
	const struct nlmsghdr *header = &client->request.header;
	ssize_t len = mnl_socket_sendto(client->requests, header, header->nlmsg_len);

	if (len >= 0)
		len = mnl_socket_recvfrom(client->requests, buffer, KTEXT_REPLY_MAX);
	return len < 0 ? msg_fail(-EIO, "cannot talk to the kernel over netlink: %m") : (int)len;
}

int client_bad_reply(void)
{
	return msg_fail(-EBADMSG,
			"malformed reply from the module: use the ktextctl that came with it");
}

int client_gone(struct client *client)
{
	if (!client->gone)
		msg_error("the ktext module was unloaded, and its history ends here");
	client->gone = true;
	return -ENODEV;
}

static int report_refusal(struct client *client, const struct reply *reply)
{
	const char *reason = reply->extack ?: strerror(-reply->error);

	switch (reply->error) {
	case -ENOENT: /* generic netlink knows the family no more */
	case -EIDRM: /* another instance has its number */
		return client_gone(client);
	case -EPERM:
	case -EACCES:
		if (reply->extack && !geteuid())
			return msg_fail(-EPERM, "permission denied: %s", reason);
		return msg_fail(
			-EPERM,
			"permission denied: run as root (CAP_SYS_ADMIN and CAP_NET_ADMIN), outside any container");
	case -EOPNOTSUPP:
		return msg_fail(-EOPNOTSUPP, "the ktext module is too old for this: %s", reason);
	default:
		return msg_fail(-EIO, "the ktext module refused a request: %s", reason);
	}
}

/* Sends the request for @cmd. A refusal with @expected is returned in silence. */
static int transact(struct client *client, uint8_t cmd, struct reply *reply, int expected)
{
	void *buffer = buffer_of(client, cmd);
	int len = exchange(client, buffer);

	if (len < 0)
		return len;
	if (reply_parse(buffer, len, reply))
		return client_bad_reply();
	if (reply->error)
		return reply->error == expected ? expected : report_refusal(client, reply);
	if (!client->bound)
		client->instance = reply_u64(reply, KTEXT_A_INSTANCE, 0);
	client->bound = true;
	return 0;
}

static int find_family(struct client *client)
{
	struct nlmsghdr *header = start_message(client, GENL_ID_CTRL, CTRL_CMD_GETFAMILY);
	void *buffer = buffer_of(client, KTEXT_CMD_STATUS);
	struct reply reply;
	int len;

	mnl_attr_put_strz(header, CTRL_ATTR_FAMILY_NAME, KTEXT_FAMILY_NAME);
	len = exchange(client, buffer);
	if (len < 0)
		return len;
	if (reply_parse_family(buffer, len, &reply, &client->family, &client->group))
		return client_bad_reply();
	if (reply.error != -ENOENT)
		return reply.error ? report_refusal(client, &reply) : 0;
	if (!access("/sys/module/ktext/initstate", F_OK))
		return msg_fail(
			-ENODEV,
			"the ktext module is loaded, but answers only in the initial network namespace: run outside any container");
	return msg_fail(
		-ENODEV,
		"the ktext module is not loaded: run 'modprobe ktext', or 'insmod ktext.ko' where it was built");
}

struct client *client_open(void)
{
	struct client *client = xcalloc(1, sizeof(*client));
	struct module_status status;

	client->requests = open_socket(0);
	if (!client->requests || find_family(client) || client_status(client, &status)) {
		client_close(client);
		return NULL;
	}
	return client;
}

void client_close(struct client *client)
{
	if (!client)
		return;
	if (client->requests)
		mnl_socket_close(client->requests);
	if (client->events)
		mnl_socket_close(client->events);
	for (size_t i = 0; i < ARRAY_SIZE(client->buffers); i++)
		free(client->buffers[i]);
	reply_free_status(&client->status);
	free(client);
}

int client_status(struct client *client, struct module_status *status)
{
	struct reply reply;
	int err;

	start_request(client, KTEXT_CMD_STATUS);
	err = transact(client, KTEXT_CMD_STATUS, &reply, 0);
	if (err)
		return err;
	reply_free_status(&client->status);
	if (reply_status(&reply, &client->status))
		return client_bad_reply();
	*status = client->status;
	return 0;
}

bool warn_of_coverage(const struct module_status *status)
{
	size_t missing = 0;

	for (size_t i = 0; i < status->nr_hooks; i++)
		missing += !status->hooks[i].active;
	if (status->blind)
		msg_warn("ftrace has shut itself down, so ktext sees nothing until a reboot");
	else if (missing)
		msg_warn("reduced coverage: %zu of %zu hooks missing (see 'ktextctl status')",
			 missing, status->nr_hooks);
	return status->blind || missing;
}

int client_read(struct client *client, uint64_t seq, struct records *records)
{
	struct reply reply;
	int err;

	mnl_attr_put_u64(start_request(client, KTEXT_CMD_READ), KTEXT_A_SEQ, seq);
	err = transact(client, KTEXT_CMD_READ, &reply, 0);
	if (err)
		return err;
	if (reply_records(&reply, records) || records->seq < seq ||
	    (records->cursor == seq && records->head > seq))
		return client_bad_reply();
	return 0;
}

static size_t data_size(const struct reply *reply)
{
	return reply->attr[KTEXT_A_DATA] ? mnl_attr_get_payload_len(reply->attr[KTEXT_A_DATA]) : 0;
}

static const void *data_of(const struct reply *reply)
{
	return mnl_attr_get_payload(reply->attr[KTEXT_A_DATA]);
}

int client_image(struct client *client, uint64_t position, void *buf, size_t size)
{
	for (size_t done = 0, len; done < size; done += len) {
		struct nlmsghdr *header = start_request(client, KTEXT_CMD_IMAGE);
		struct reply reply;
		int err;

		mnl_attr_put_u64(header, KTEXT_A_CURSOR, position + done);
		mnl_attr_put_u32(header, KTEXT_A_SIZE, size - done);
		err = transact(client, KTEXT_CMD_IMAGE, &reply, -ESTALE);
		if (err)
			return err;
		len = data_size(&reply);
		if (!len || len > size - done)
			return client_bad_reply();
		memcpy((char *)buf + done, data_of(&reply), len);
	}
	return 0;
}

int client_regions(struct client *client, struct sink *sink, uint64_t *head)
{
	uint64_t cursor = 0;
	bool first = true;

	for (;; first = false) {
		struct nlmsghdr *header = start_request(client, KTEXT_CMD_REGIONS);
		struct region region;
		struct reply reply;
		int ret;

		if (!first)
			mnl_attr_put_u64(header, KTEXT_A_CURSOR, cursor);
		ret = transact(client, KTEXT_CMD_REGIONS, &reply, 0);
		if (ret)
			return ret;
		if (first && head)
			*head = reply_u64(&reply, KTEXT_A_HEAD, 0);
		while ((ret = reply_next_region(&reply.all, &region)) > 0) {
			ret = sink->region ? sink->region(sink, &region) : 0;
			if (ret < 0)
				return ret;
		}
		if (ret)
			return client_bad_reply();
		if (!reply.attr[KTEXT_A_CURSOR])
			return 0;
		cursor = reply_u64(&reply, KTEXT_A_CURSOR, 0);
	}
}

int client_text(struct client *client, uint64_t addr, uint32_t size, struct image *image)
{
	struct nlmsghdr *header = start_request(client, KTEXT_CMD_TEXT);
	struct reply reply;
	int err;

	mnl_attr_put_u64(header, KTEXT_A_ADDR, addr);
	mnl_attr_put_u32(header, KTEXT_A_SIZE, size);
	err = transact(client, KTEXT_CMD_TEXT, &reply, 0);
	if (err)
		return err;
	*image = (struct image){
		.source = IMAGE_SNAPSHOT,
		.seq = reply_u64(&reply, KTEXT_A_HEAD, UNKNOWN),
		.addr = reply_u64(&reply, KTEXT_A_ADDR, addr),
		.size = data_size(&reply),
		.bytes = data_size(&reply) ? data_of(&reply) : NULL,
	};
	if (image->seq == UNKNOWN || image->size > size || image->addr - addr > size - image->size)
		return client_bad_reply();
	return 0;
}

/* ENOENT is also how generic netlink says that the whole family has gone. */
static int object_or_module_gone(struct client *client)
{
	struct reply reply;
	int err;

	start_request(client, KTEXT_CMD_REGIONS);
	err = exchange(client, buffer_of(client, KTEXT_CMD_TABLE));
	if (err < 0)
		return err;
	if (reply_parse(buffer_of(client, KTEXT_CMD_TABLE), err, &reply))
		return client_bad_reply();
	return reply.error ? report_refusal(client, &reply) : -ENOENT;
}

int client_table(struct client *client, uint64_t object, enum ktext_table which, struct sink *sink)
{
	uint64_t cursor = 0;

	for (bool first = true, more = true; more; first = false) {
		struct nlmsghdr *header = start_request(client, KTEXT_CMD_TABLE);
		struct table table = { .object = object };
		struct reply reply;
		int err;

		mnl_attr_put_u64(header, KTEXT_A_OBJECT, object);
		mnl_attr_put_u32(header, KTEXT_A_TABLE, which);
		if (!first)
			mnl_attr_put_u64(header, KTEXT_A_CURSOR, cursor);
		err = transact(client, KTEXT_CMD_TABLE, &reply, -ENOENT);
		if (err)
			return err == -ENOENT ? object_or_module_gone(client) : err;
		more = reply.attr[KTEXT_A_CURSOR];
		cursor = reply_u64(&reply, KTEXT_A_CURSOR, 0);
		table.seq = reply_u64(&reply, KTEXT_A_HEAD, 0);
		table.size = data_size(&reply);
		if (!table.size || !sink->table)
			continue;
		/* Entries need 8-byte alignment, which netlink does not give. */
		table.entries = memmove(buffer_of(client, KTEXT_CMD_TABLE), data_of(&reply),
					table.size);
		err = sink->table(sink, &table);
		if (err < 0)
			return err;
	}
	return 0;
}

int client_announce(struct client *client)
{
	struct reply reply;

	start_request(client, KTEXT_CMD_ANNOUNCE);
	return transact(client, KTEXT_CMD_ANNOUNCE, &reply, 0);
}

static int join(struct mnl_socket *sock, uint32_t group)
{
	return mnl_socket_setsockopt(sock, NETLINK_ADD_MEMBERSHIP, &group, sizeof(group));
}

int client_subscribe(struct client *client)
{
	int size = EVENTS_BUFFER, fd;

	if (client->events)
		return mnl_socket_get_fd(client->events);
	client->events = open_socket(SOCK_NONBLOCK);
	if (!client->events)
		return -EIO;
	fd = mnl_socket_get_fd(client->events);
	setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size));
	/* The controller's group wakes a reader that came too late to hear CLOSING. */
	if (join(client->events, client->group) || join(client->events, GENL_ID_CTRL))
		return msg_fail(-EIO, "cannot listen to the ktext module: %m");
	return fd;
}

int client_notifications(struct client *client, struct news *news)
{
	void *buffer = buffer_of(client, KTEXT_CMD_MORE);
	const struct nlmsghdr *header = buffer;
	struct reply reply;

	for (;;) {
		ssize_t len = mnl_socket_recvfrom(client->events, buffer, KTEXT_REPLY_MAX);

		if (len < 0 && errno == EAGAIN)
			return 0;
		/* They only say that there is more, so it is no loss if some overflowed. */
		if (len < 0 && errno != ENOBUFS)
			return msg_fail(-EIO, "cannot listen to the ktext module: %m");
		if (len < 0 || reply_parse(buffer, len, &reply) ||
		    header->nlmsg_type != client->family ||
		    reply_u64(&reply, KTEXT_A_INSTANCE, client->instance) != client->instance)
			continue;
		news->head = reply_u64(&reply, KTEXT_A_HEAD, news->head);
		news->closing |= !!reply.attr[KTEXT_A_CLOSING];
	}
}
