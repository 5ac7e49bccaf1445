// SPDX-License-Identifier: GPL-2.0
/*
 * The source that is the running kernel: requests to the module over generic
 * netlink. Every request after the first names the module's instance, so that a
 * later load of the module is never taken for this one.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <libmnl/libmnl.h>
#include <linux/genetlink.h>

#include "base/alloc.h"
#include "base/when.h"
#include "source/log/kmsg.h"
#include "source/machine.h"
#include "source/netlink/reply.h"

/* Room for thousands of notifications, so that a stopped reader still gets the last. */
#define EVENTS_BUFFER (4 << 20)

struct client {
	struct source source;
	struct mnl_socket *requests;
	struct mnl_socket *events;
	uint16_t family;
	uint32_t group;
	/* How far this process's clock is ahead of the kernel's, in a time namespace. */
	uint64_t skew_ns;
	/* One buffer for each command, since callers borrow from them. */
	void *buffers[KTEXT_CMD_MAX + 1];
	struct module_status status;
	/* The source's info points into these. */
	void *first_reply;
	struct module_status first_status;
	struct utsname names;
	char zone[ZONE_MAX];
	union {
		struct nlmsghdr header;
		char bytes[128];
	} request;
};

static struct client *client_of(struct source *source)
{
	return container_of(source, struct client, source);
}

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

	if (client->first_reply)
		mnl_attr_put_u64(header, KTEXT_A_INSTANCE, client->source.info.instance);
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

static int report_refusal(struct client *client, const struct reply *reply)
{
	const char *reason = reply->extack ?: strerror(-reply->error);

	switch (reply->error) {
	case -ENOENT: /* generic netlink knows the family no more */
	case -EIDRM: /* another instance has its number */
		return source_gone(&client->source);
	case -EPERM:
	case -EACCES:
		if (reply->extack && !geteuid())
			return msg_fail(-EPERM, "permission denied: %s", reason);
		return msg_fail(
			-EPERM,
			"permission denied: run as root (CAP_SYS_ADMIN), outside any container");
	default:
		return msg_fail(-EIO, "the ktext module refused a request: %s", reason);
	}
}

/* Sends the request, and reads the reply into the buffer of @cmd. The error @expected is silent. */
static int transact(struct client *client, uint8_t cmd, struct reply *reply, int expected)
{
	void *buffer = buffer_of(client, cmd);
	int len = exchange(client, buffer);

	if (len < 0)
		return len;
	if (reply_parse(buffer, len, reply))
		return source_malformed();
	if (reply->error)
		return reply->error == expected ? expected : report_refusal(client, reply);
	return 0;
}

/* Returns -ENOENT in silence if the kernel has no such family. */
static int ask_for_family(struct client *client)
{
	struct nlmsghdr *header = start_message(client, GENL_ID_CTRL, CTRL_CMD_GETFAMILY);
	void *buffer = buffer_of(client, KTEXT_CMD_STATUS);
	struct reply reply;
	int len;

	mnl_attr_put_strz(header, CTRL_ATTR_FAMILY_NAME, KTEXT_FAMILY_NAME);
	len = exchange(client, buffer);
	if (len < 0)
		return len;
	if (reply_parse_family(buffer, len, &reply, &client->group))
		return source_malformed();
	if (reply.error)
		return reply.error == -ENOENT ? -ENOENT : report_refusal(client, &reply);
	if (reply.version != KTEXT_FAMILY_VERSION)
		return msg_fail(
			-EPROTO,
			"the loaded ktext module speaks version %u of the protocol, and this ktextctl version %u: install both from one release, and reload the module with 'rmmod ktext; modprobe ktext'",
			reply.version, KTEXT_FAMILY_VERSION);
	client->family = reply.family;
	return 0;
}

/* Returns the first letter of "coming", "live" or "going", or EOF if the module is not there. */
static int module_state(void)
{
	FILE *file = fopen("/sys/module/ktext/initstate", "re");
	int state = file ? fgetc(file) : EOF;

	if (file)
		fclose(file);
	return state;
}

/* The family is there for as long as the module is live, so its state is read on both sides. */
static const char *why_no_family(int before, int after)
{
	if (after == 'l' && before == 'l')
		return "is loaded, but answers only in the initial network namespace: run outside any container";
	if (after == 'l' || after == 'c')
		return "is still loading: try again in a moment";
	if (after == 'g')
		return "is being unloaded";
	return "is not loaded: run 'modprobe ktext', or 'insmod ktext.ko' where it was built";
}

static int ask_for_status(struct client *client, struct module_status *status, int expected)
{
	struct reply reply;
	int err;

	start_request(client, KTEXT_CMD_STATUS);
	err = transact(client, KTEXT_CMD_STATUS, &reply, expected);
	if (err)
		return err;
	reply_free_status(status);
	return reply_status(&reply, status) ? source_malformed() : 0;
}

static int client_status(struct source *source, struct module_status *status)
{
	struct client *client = client_of(source);
	int err = ask_for_status(client, &client->status, 0);

	*status = client->status;
	return err;
}

static int client_read(struct source *source, uint64_t seq, struct records *records)
{
	struct client *client = client_of(source);
	struct reply reply;
	int err;

	mnl_attr_put_u64(start_request(client, KTEXT_CMD_READ), KTEXT_A_SEQ, seq);
	err = transact(client, KTEXT_CMD_READ, &reply, 0);
	if (err)
		return err;
	if (reply_records(&reply, records) || records->seq < seq ||
	    (records->cursor == seq && records->head > seq))
		return source_malformed();
	return 0;
}

static int client_image(struct source *source, uint64_t position, void *buf, size_t size)
{
	struct client *client = client_of(source);

	for (size_t done = 0, len; done < size; done += len) {
		struct nlmsghdr *header = start_request(client, KTEXT_CMD_IMAGE);
		struct reply reply;
		int err;

		mnl_attr_put_u64(header, KTEXT_A_CURSOR, position + done);
		mnl_attr_put_u32(header, KTEXT_A_SIZE, size - done);
		err = transact(client, KTEXT_CMD_IMAGE, &reply, -ESTALE);
		if (err)
			return err;
		len = attrs_size(reply.data);
		if (!len || len > size - done)
			return source_malformed();
		memcpy((char *)buf + done, reply.data.next, len);
	}
	return 0;
}

static int client_regions(struct source *source, struct sink *sink, uint64_t *head)
{
	struct client *client = client_of(source);
	struct reply reply = { .cursor = 0 };
	struct region region;
	int ret;

	for (*head = UNKNOWN; reply.cursor != UNKNOWN; *head = MIN(*head, reply.head)) {
		mnl_attr_put_u64(start_request(client, KTEXT_CMD_REGIONS), KTEXT_A_CURSOR,
				 reply.cursor);
		ret = transact(client, KTEXT_CMD_REGIONS, &reply, 0);
		if (ret)
			return ret;
		while ((ret = regions_next(&reply.all, &region)) > 0) {
			ret = sink->region(sink, &region);
			if (ret < 0)
				return ret;
		}
		if (ret || reply.head == UNKNOWN)
			return source_malformed();
	}
	return 0;
}

static int client_attachments(struct source *source, struct sink *sink)
{
	struct client *client = client_of(source);
	struct reply reply = { .cursor = 0 };
	struct record record = {};
	int err = 0, more = 0;

	while (!err && more >= 0 && reply.cursor != UNKNOWN) {
		mnl_attr_put_u64(start_request(client, KTEXT_CMD_ATTACHMENTS), KTEXT_A_CURSOR,
				 reply.cursor);
		err = transact(client, KTEXT_CMD_ATTACHMENTS, &reply, 0);
		while (!err && (more = attachments_next(&reply.all, &record)) > 0) {
			record.attachment.listed = true;
			err = sink->attachment(sink, &record.attachment);
		}
	}
	record_free(&record);
	return more < 0 ? source_malformed() : err;
}

static int client_text(struct source *source, uint64_t addr, uint32_t size, struct image *image)
{
	struct client *client = client_of(source);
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
		.seq = reply.head,
		.addr = reply.addr == UNKNOWN ? addr : reply.addr,
		.size = attrs_size(reply.data),
		.bytes = (const uint8_t *)reply.data.next,
	};
	if (image->seq == UNKNOWN || image->size > size || image->addr - addr > size - image->size)
		return source_malformed();
	return 0;
}

/* ENOENT is also how generic netlink says that the whole family has gone. */
static int object_or_module_gone(struct client *client)
{
	struct reply reply;
	int err;

	start_request(client, KTEXT_CMD_REGIONS);
	err = transact(client, KTEXT_CMD_TABLE, &reply, 0);
	return err ? err : -ENOENT;
}

static int client_table(struct source *source, uint64_t object, enum ktext_table which,
			struct sink *sink)
{
	struct client *client = client_of(source);
	struct reply reply = { .cursor = 0 };

	while (reply.cursor != UNKNOWN) {
		struct nlmsghdr *header = start_request(client, KTEXT_CMD_TABLE);
		struct table table;
		int err;

		mnl_attr_put_u64(header, KTEXT_A_OBJECT, object);
		mnl_attr_put_u32(header, KTEXT_A_TABLE, which);
		mnl_attr_put_u64(header, KTEXT_A_CURSOR, reply.cursor);
		err = transact(client, KTEXT_CMD_TABLE, &reply, -ENOENT);
		if (err)
			return err == -ENOENT ? object_or_module_gone(client) : err;
		table = (struct table){ object, reply.head, NULL, attrs_size(reply.data) };
		if (!table.size)
			continue;
		/* Entries need 8-byte alignment, which netlink does not give. */
		table.entries = memmove(buffer_of(client, KTEXT_CMD_TABLE), reply.data.next,
					table.size);
		err = sink->table(sink, &table);
		if (err < 0)
			return err;
	}
	return 0;
}

static int client_announce(struct source *source)
{
	struct client *client = client_of(source);
	struct reply reply;

	start_request(client, KTEXT_CMD_ANNOUNCE);
	return transact(client, KTEXT_CMD_ANNOUNCE, &reply, 0);
}

static int join(struct mnl_socket *sock, uint32_t group)
{
	return mnl_socket_setsockopt(sock, NETLINK_ADD_MEMBERSHIP, &group, sizeof(group));
}

static int client_wait_fd(struct source *source)
{
	struct client *client = client_of(source);
	int size = EVENTS_BUFFER, fd;

	client->events = open_socket(SOCK_NONBLOCK);
	if (!client->events)
		return -EIO;
	fd = mnl_socket_get_fd(client->events);
	setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size));
	/* A reader that joins too late to hear CLOSING is woken when the family is removed. */
	if (join(client->events, client->group) || join(client->events, GENL_ID_CTRL))
		return msg_fail(-EIO, "cannot listen to the ktext module: %m");
	return fd;
}

static int client_news(struct source *source, struct news *news)
{
	struct client *client = client_of(source);
	void *buffer = buffer_of(client, KTEXT_CMD_MORE);
	const struct nlmsghdr *header = buffer;
	struct reply reply;

	for (;;) {
		ssize_t len = mnl_socket_recvfrom(client->events, buffer, KTEXT_REPLY_MAX);

		if (len < 0 && errno == EAGAIN)
			return 0;
		/* Notifications only say that there are more records, so losing some is harmless. */
		if (len < 0 && errno != ENOBUFS)
			return msg_fail(-EIO, "cannot listen to the ktext module: %m");
		if (len < 0 || reply_parse(buffer, len, &reply) ||
		    header->nlmsg_type != client->family || reply.head == UNKNOWN ||
		    reply.instance != source->info.instance)
			continue;
		news->head = reply.head;
		news->closing |= reply.closing;
	}
}

static uint64_t client_now(struct source *source)
{
	return monotonic_ns() - client_of(source)->skew_ns;
}

static void client_close(struct source *source)
{
	struct client *client = client_of(source);

	if (client->requests)
		mnl_socket_close(client->requests);
	if (client->events)
		mnl_socket_close(client->events);
	for (size_t i = 0; i < ARRAY_SIZE(client->buffers); i++)
		free(client->buffers[i]);
	reply_free_status(&client->status);
	reply_free_status(&client->first_status);
	free(client->first_reply);
	free(client);
}

static const struct source_ops client_ops = {
	.status = client_status,
	.now = client_now,
	.read = client_read,
	.image = client_image,
	.regions = client_regions,
	.attachments = client_attachments,
	.text = client_text,
	.table = client_table,
	.log = kmsg_read,
	.close = client_close,
	.wait_fd = client_wait_fd,
	.news = client_news,
	.announce = client_announce,
};

/* Sets *@source if it succeeds. Silent: -ENOENT if there is no family, or it is of the load @gone. */
static int open_client(struct source **source, uint64_t gone)
{
	struct client *client = xcalloc(1, sizeof(*client));
	struct module_status *status = &client->first_status;
	struct span asked = { monotonic_ns() };
	int err;

	client->source.ops = &client_ops;
	client->requests = open_socket(0);
	err = client->requests ? ask_for_family(client) : -EIO;
	if (!err)
		err = ask_for_status(client, status, -ENOENT);
	if (err || status->instance == gone) {
		client_close(&client->source);
		return err ? err : -ENOENT;
	}
	asked.last = monotonic_ns();
	/* The kernel's fast clock may differ a little. The skew errs on the side of earlier times. */
	if (status->time_ns + NSEC_PER_MSEC < asked.first ||
	    status->time_ns > asked.last + NSEC_PER_MSEC)
		client->skew_ns = asked.last - status->time_ns;
	client->first_reply = client->buffers[KTEXT_CMD_STATUS];
	client->buffers[KTEXT_CMD_STATUS] = NULL;
	uname(&client->names);
	*source = &client->source;
	source_describe(*source, status, &client->names);
	client->source.info.zone = zone_read(client->zone);
	return 0;
}

struct source *source_open_kernel(void)
{
	struct source *source = NULL;
	int before = module_state();

	if (open_client(&source, UNKNOWN) == -ENOENT)
		msg_error("the ktext module %s", why_no_family(before, module_state()));
	return source;
}

struct source *source_await_kernel(uint64_t gone, bool (*wait)(int fd))
{
	struct mnl_socket *families = open_socket(SOCK_NONBLOCK);
	struct source *source = NULL;
	int fd;

	if (!families)
		return NULL;
	fd = mnl_socket_get_fd(families);
	join(families, GENL_ID_CTRL);
	do {
		while (recv(fd, NULL, 0, 0) >= 0 || errno == ENOBUFS)
			;
	} while (open_client(&source, gone) == -ENOENT && wait(fd));
	mnl_socket_close(families);
	return source;
}
