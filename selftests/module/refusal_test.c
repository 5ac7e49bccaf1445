// SPDX-License-Identifier: GPL-2.0
/*
 * What the netlink family refuses: bad requests, and callers without privilege.
 *
 * suite: capture
 * time: 5
 */
#include "kselftest_harness.h"

#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/syscall.h>

#include "lib/rig.h"

#define NOBODY 65534
#define KERNEL_TEXT 0xffffffff80000000ULL

static const struct bad_request {
	const char *what;
	int command;
	struct {
		int type, len;
		uint64_t value;
	} attrs[3];
} bad_requests[] = {
	{ "no SEQ", KTEXT_CMD_READ },
	{ "a short SEQ", KTEXT_CMD_READ, { { KTEXT_A_SEQ, 4 } } },
	{ "a SEQ past the head", KTEXT_CMD_READ, { { KTEXT_A_SEQ, 8, UINT64_MAX } } },
	{ "an unknown attribute", KTEXT_CMD_READ, { { KTEXT_A_SEQ, 8 }, { 1000, 4 } } },
	{ "a reply's attribute", KTEXT_CMD_STATUS, { { KTEXT_A_RING_SIZE, 8 } } },
	{ "no CURSOR", KTEXT_CMD_IMAGE, { { KTEXT_A_SIZE, 4, 1 } } },
	{ "an image past the end",
	  KTEXT_CMD_IMAGE,
	  { { KTEXT_A_CURSOR, 8, UINT64_MAX }, { KTEXT_A_SIZE, 4, 16 } } },
	{ "no SIZE", KTEXT_CMD_TEXT, { { KTEXT_A_ADDR, 8, KERNEL_TEXT } } },
	{ "no ADDR", KTEXT_CMD_TEXT, { { KTEXT_A_SIZE, 4, 1 } } },
	{ "no OBJECT", KTEXT_CMD_TABLE, { { KTEXT_A_TABLE, 4 } } },
	{ "an unknown object",
	  KTEXT_CMD_TABLE,
	  { { KTEXT_A_OBJECT, 8, UINT64_MAX }, { KTEXT_A_TABLE, 4 } } },
	{ "an unknown table",
	  KTEXT_CMD_TABLE,
	  { { KTEXT_A_OBJECT, 8, KTEXT_OBJECT_VMLINUX }, { KTEXT_A_TABLE, 4, 1000 } } },
};

RIG_TEST(malformed_requests_get_an_extack)
{
	struct client *client = &self->log.client;

	for (size_t i = 0; i < ARRAY_SIZE(bad_requests); i++) {
		const struct bad_request *bad = &bad_requests[i];
		struct nl_msg *request = client_request(client, bad->command);

		for (int j = 0; bad->attrs[j].type; j++)
			nla_put(request, bad->attrs[j].type, bad->attrs[j].len,
				&bad->attrs[j].value);
		EXPECT_GT(0, client_call(client, request))
		TH_LOG("%s is accepted", bad->what);
		EXPECT_STRNE("", client->extack)
		TH_LOG("%s gets no message", bad->what);
	}
	EXPECT_EQ(-EOPNOTSUPP, client_call(client, client_request(client, KTEXT_CMD_MAX + 1)));
	EXPECT_EQ(-EOPNOTSUPP, client_call(client, client_request(client, KTEXT_CMD_MORE)));
	EXPECT_EQ(0, client_status(client));
}

RIG_TEST(only_text_is_served)
{
	/* User space, the direct map, the vmalloc area, and a range that wraps. */
	const uint64_t addrs[] = { 0, (uintptr_t)now_ns, 0xffff888000100000, 0xffffc90000000000,
				   UINT64_MAX - 15 };
	struct client *client = &self->log.client;

	for (size_t i = 0; i < ARRAY_SIZE(addrs); i++) {
		client_text(client, addrs[i], 4096);
		EXPECT_EQ(NULL, client->attrs[KTEXT_A_DATA]);
	}
	ASSERT_EQ(0, workload_set("key", true));
	ASSERT_EQ(0, log_update(&self->log));
	ASSERT_NE(NULL, log_find(&self->log, KTEXT_CAUSE_STATIC_KEY, "ktext_fixture_key"));
	client_text(client, log_find(&self->log, KTEXT_CAUSE_STATIC_KEY, "ktext_fixture_key")->key,
		    8);
	EXPECT_EQ(NULL, client->attrs[KTEXT_A_DATA]);
}

static int stay_root(void)
{
	return 0;
}

static int become_nobody(void)
{
	return setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY);
}

static int enter_user_namespace(void)
{
	return unshare(CLONE_NEWUSER) || file_write("/proc/self/uid_map", "0 0 1");
}

static int enter_user_and_net_namespace(void)
{
	return enter_user_namespace() || unshare(CLONE_NEWNET);
}

static int keep_capabilities(uint32_t mask)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3];

	if (syscall(SYS_capget, &header, data))
		return -1;
	data[0].effective &= mask;
	return syscall(SYS_capset, &header, data);
}

/* It keeps CAP_NET_ADMIN, which is all that most generic netlink families ask for. */
static int drop_sys_admin(void)
{
	return keep_capabilities(~CAP_TO_MASK(CAP_SYS_ADMIN));
}

static int drop_net_admin(void)
{
	return keep_capabilities(~CAP_TO_MASK(CAP_NET_ADMIN));
}

/* Returns how many commands were answered after @demote, or 100 if that failed. */
static int commands_answered(int (*demote)(void))
{
	struct client client;
	int answered = 0;
	pid_t child = fork();

	if (child)
		return child_wait(child);
	if (demote())
		_exit(100);
	if (client_open(&client))
		_exit(0);
	for (int command = KTEXT_CMD_STATUS; command <= KTEXT_CMD_ANNOUNCE; command++) {
		struct nl_msg *request = client_request(&client, command);

		if (command == KTEXT_CMD_READ)
			nla_put_u64(request, KTEXT_A_SEQ, 0);
		if (command == KTEXT_CMD_IMAGE)
			nla_put_u64(request, KTEXT_A_CURSOR, 0);
		if (command == KTEXT_CMD_TEXT)
			nla_put_u64(request, KTEXT_A_ADDR, KERNEL_TEXT);
		if (command == KTEXT_CMD_IMAGE || command == KTEXT_CMD_TEXT)
			nla_put_u32(request, KTEXT_A_SIZE, INT32_MAX);
		if (command == KTEXT_CMD_TABLE) {
			nla_put_u64(request, KTEXT_A_OBJECT, KTEXT_OBJECT_VMLINUX);
			nla_put_u32(request, KTEXT_A_TABLE, KTEXT_TABLE_LAYOUT);
		}
		answered += client_call(&client, request) != -EPERM;
	}
	_exit(answered);
}

RIG_TEST(only_the_privileged_get_an_answer)
{
	EXPECT_EQ(KTEXT_CMD_ANNOUNCE, commands_answered(stay_root));
	EXPECT_EQ(KTEXT_CMD_ANNOUNCE, commands_answered(drop_net_admin));
	EXPECT_EQ(0, commands_answered(become_nobody));
	EXPECT_EQ(0, commands_answered(drop_sys_admin));
	EXPECT_EQ(0, commands_answered(enter_user_namespace));
	EXPECT_EQ(0, commands_answered(enter_user_and_net_namespace));
}

RIG_MAIN
