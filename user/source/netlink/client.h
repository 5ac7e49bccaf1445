/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Requests to the module. A client is bound to the instance that it first met.
 *
 * Each function reports its failure and returns a negative errno, but for the
 * errors called silent below. -ENODEV means that the instance has gone; that is
 * reported only once. What a function lends lasts until the client's next
 * request of the same kind, so a callback may make requests of other kinds.
 */
#ifndef KTEXT_SOURCE_NETLINK_CLIENT_H
#define KTEXT_SOURCE_NETLINK_CLIENT_H

#include "model/event.h"

struct trampoline {
	const char *name;
	uint64_t addr;
	uint32_t size;
};

struct module_status {
	uint64_t instance;
	uint64_t oldest; /* the first record still held, and so the count overwritten */
	uint64_t head;
	uint64_t time_ns;
	uint64_t load_time_ns;
	uint64_t ring_size, ring_used;
	uint64_t images_size, images_used;
	uint32_t regions_limit, regions_used;
	uint64_t missed;
	bool blind;
	const struct hook *hooks;
	size_t nr_hooks;
	const struct trampoline *trampolines;
	size_t nr_trampolines;
};

struct client;
struct records;

/* NULL if there is no module or no permission. */
struct client *client_open(void);
void client_close(struct client *client);

int client_status(struct client *client, struct module_status *status);

/* Warns if a hook is missing or the module is blind, and returns whether so. */
bool warn_of_coverage(const struct module_status *status);

/* One reply's worth of records from @seq on. stream.h is the way to use it. */
int client_read(struct client *client, uint64_t seq, struct records *records);

/* Fills @buf with a whole image. Silent: -ESTALE, it has been overwritten. */
int client_image(struct client *client, uint64_t position, void *buf, size_t size);

/*
 * Hands every live region to sink->region, and sets *@head (unless NULL) to the
 * position of the first reply: records from there on may be in the list or not.
 */
int client_regions(struct client *client, struct sink *sink, uint64_t *head);

/*
 * Lends the start of the first executable stretch in the range, up to one reply
 * long, as a snapshot. image->size is 0 if there is none; image->seq is set anyway.
 */
int client_text(struct client *client, uint64_t addr, uint32_t size, struct image *image);

/*
 * Hands a table to sink->table, a reply at a time. Silent: -ENOENT, the object
 * is not loaded, or left before its table was complete.
 */
int client_table(struct client *client, uint64_t object, enum ktext_table which, struct sink *sink);

int client_announce(struct client *client);

/*
 * Joins the notifications, and returns a descriptor that is readable when there
 * are some. It belongs to the client.
 */
int client_subscribe(struct client *client);

/* What the notifications have said so far. */
struct news {
	uint64_t head;
	bool closing; /* the module is unloading, and @head is its last position */
};

/* Takes the waiting notifications. Start with a zeroed @news. */
int client_notifications(struct client *client, struct news *news);

/* Reports, unless that has been done, that the instance has gone. Returns -ENODEV. */
int client_gone(struct client *client);

/* Reports a reply that cannot be understood. Returns -EBADMSG. */
int client_bad_reply(void);

#endif
