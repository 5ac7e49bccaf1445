// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "system.h"

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

bool file_exists(const char *path)
{
	return !access(path, F_OK);
}

char *file_read(const char *path)
{
	FILE *file = fopen(path, "re");
	char *text = NULL;
	size_t size = 0;

	if (!file)
		return NULL;
	if (getdelim(&text, &size, '\0', file) < 0) {
		free(text);
		text = ferror(file) ? NULL : strdup("");
	}
	fclose(file);
	return text;
}

long file_number(const char *path)
{
	char *text = file_read(path);
	long number = text ? strtol(text, NULL, 10) : -errno;

	free(text);
	return number;
}

static int write_text(const char *path, const char *text, int flags)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC | flags);
	int err;

	if (fd < 0)
		return -errno;
	err = write(fd, text, strlen(text)) < 0 ? -errno : 0;
	close(fd);
	return err;
}

int file_write(const char *path, const char *text)
{
	return write_text(path, text, O_TRUNC);
}

int file_append(const char *path, const char *text)
{
	return write_text(path, text, O_APPEND);
}

struct setting {
	struct setting *earlier;
	char *value;
	char path[];
};

static struct setting *settings;

int setting_change(const char *path, const char *value)
{
	struct setting *setting = malloc(sizeof(*setting) + strlen(path) + 1);
	int err;

	if (!setting)
		return -ENOMEM;
	setting->value = file_read(path);
	err = setting->value ? file_write(path, value) : -errno;
	if (err) {
		free(setting->value);
		free(setting);
		return err;
	}
	memcpy(setting->path, path, strlen(path) + 1);
	setting->earlier = settings;
	settings = setting;
	return 0;
}

void settings_restore(void)
{
	while (settings) {
		struct setting *setting = settings;

		settings = setting->earlier;
		file_write(setting->path, setting->value);
		free(setting->value);
		free(setting);
	}
}

static int module_open(const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s.ko", getenv("KTEXT_MODULES") ?: "", name);
	return open(path, O_RDONLY | O_CLOEXEC);
}

bool module_exists(const char *name)
{
	int fd = module_open(name);

	if (fd < 0)
		return !program_run((const char *[]){ "modprobe", "-nq", name, NULL });
	close(fd);
	return true;
}

int module_load(const char *name, const char *parameters)
{
	const char *const modprobe[] = { "modprobe", name, parameters, NULL };
	int fd = module_open(name);
	int err;

	if (fd < 0)
		return program_run(modprobe) ? -ENOENT : 0;
	err = syscall(SYS_finit_module, fd, parameters, 0) ? -errno : 0;
	close(fd);
	return err;
}

int module_unload(const char *name)
{
	int err;

	/* A request in flight or a livepatch's clean-up holds a reference for a moment. */
	wait_for((err = syscall(SYS_delete_module, name, O_NONBLOCK) ? -errno : 0) != -EAGAIN);
	return err == -ENOENT ? 0 : err;
}

bool module_loaded(const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/module/%s", name);
	return file_exists(path);
}

int child_wait(pid_t pid)
{
	int status;

	while (waitpid(pid, &status, 0) < 0)
		if (errno != EINTR)
			return -errno;
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int program_run(const char *const argv[])
{
	pid_t pid;
	int err = posix_spawnp(&pid, argv[0], NULL, NULL, (char *const *)argv, environ);

	return err ? -err : child_wait(pid);
}

int cpu_pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return sched_setaffinity(0, sizeof(set), &set) ? -errno : 0;
}

/* Of the numbers in a CPU's line of /proc/schedstat, the time for which tasks ran. */
#define RUN_TIME_FIELD 7

uint64_t cpu_busy_ns(void)
{
	uint64_t value = 0;
	char *text, *at;

	/* A task's time is added as it leaves the CPU. */
	usleep(1);
	text = file_read("/proc/schedstat");
	at = text ? strstr(text, "cpu0 ") : NULL;
	if (!at)
		errx(1, "cannot read /proc/schedstat, which needs CONFIG_SCHEDSTATS");
	at += strlen("cpu0 ");
	for (int i = 0; i < RUN_TIME_FIELD; i++)
		value = strtoull(at, &at, 10);
	free(text);
	return value;
}

bool cpu_mitigates(const char *flaw, const char *how)
{
	char path[PATH_MAX], *state;
	bool found;

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/vulnerabilities/%s", flaw);
	state = file_read(path);
	found = state && strstr(state, how);
	free(state);
	return found;
}
