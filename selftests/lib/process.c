// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>

#include "log.h"
#include "arch.h"
#include "process.h"
#include "system.h"

#define MODULE_AREA 0xffffffffc0000000ULL
#define BACKLOG_MAX 200

pid_t process_fork(void)
{
	pid_t pid = fork();

	if (!pid)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	return pid;
}

pid_t process_start(const char *const argv[], const char *output)
{
	pid_t pid = process_fork();

	if (pid)
		return pid;
	if (dup2(open(output, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), STDOUT_FILENO) >= 0)
		execvp(argv[0], (char *const *)argv);
	_exit(127);
}

pid_t process_spin(int cpu)
{
	char byte = 0;
	int ready[2];
	pid_t pid;

	if (pipe(ready))
		return -1;
	pid = process_fork();
	if (!pid) {
		if (cpu_pin(cpu) || write(ready[1], &byte, 1) != 1)
			_exit(1);
		/* PAUSE makes an emulator that runs its CPUs in turn go on to the next. */
		for (;;)
			asm volatile(SPIN_HINT);
	}
	close(ready[1]);
	if (read(ready[0], &byte, 1) != 1)
		pid = -1;
	close(ready[0]);
	return pid;
}

/* Mostly near the edges of what is valid. */
static uint64_t random_value(unsigned int *seed)
{
	const uint64_t bases[] = { 0, 0, 0, MODULE_AREA, INT32_MAX, UINT32_MAX, INT64_MAX };
	uint64_t base = bases[rand_r(seed) % (sizeof(bases) / sizeof(bases[0]))];
	uint64_t offset = rand_r(seed) >> rand_r(seed) % 31;

	return rand_r(seed) % 4 ? base + offset : base - offset;
}

static int send_random_request(struct client *client, unsigned int *seed)
{
	int command = KTEXT_CMD_STATUS + rand_r(seed) % KTEXT_CMD_ANNOUNCE;
	struct nl_msg *request = client_request(client, command);

	if (command == KTEXT_CMD_READ)
		nla_put_u64(request, KTEXT_A_SEQ, random_value(seed));
	if (command == KTEXT_CMD_IMAGE || command == KTEXT_CMD_REGIONS ||
	    command == KTEXT_CMD_TABLE)
		nla_put_u64(request, KTEXT_A_CURSOR, random_value(seed));
	if (command == KTEXT_CMD_TEXT)
		nla_put_u64(request, KTEXT_A_ADDR, random_value(seed));
	if (command == KTEXT_CMD_IMAGE || command == KTEXT_CMD_TEXT)
		nla_put_u32(request, KTEXT_A_SIZE, random_value(seed));
	if (command == KTEXT_CMD_TABLE) {
		nla_put_u64(request, KTEXT_A_OBJECT, rand_r(seed) % 2 ?: rand_r(seed) % 64);
		nla_put_u32(request, KTEXT_A_TABLE, rand_r(seed) % (KTEXT_TABLE_SITES + 2));
	}
	return client_call(client, request);
}

static int pester_once(unsigned int *seed)
{
	struct log log;
	int err = log_open(&log);

	if (!err) {
		log.cursor -= rand_r(seed) %
			      (log.cursor < BACKLOG_MAX ? log.cursor + 1 : BACKLOG_MAX);
		err = log_update(&log);
		for (int i = 0; err != -EPROTO && i < 8; i++)
			err = send_random_request(&log.client, seed);
	}
	log_close(&log);
	return err;
}

pid_t process_pester(unsigned int seed)
{
	pid_t pid = process_fork();

	if (pid)
		return pid;
	while (pester_once(&seed) != -EPROTO)
		usleep(rand_r(&seed) % 100000);
	_exit(1);
}

int process_kill(pid_t pid)
{
	if (pid <= 0)
		return -ESRCH;
	kill(pid, SIGKILL);
	return child_wait(pid);
}
