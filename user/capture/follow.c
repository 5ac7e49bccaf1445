// SPDX-License-Identifier: GPL-2.0
/* The loop that waits for records and signals, and the running of the user's command. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/when.h"
#include "capture/follow.h"

/* How long output may stay blocked once a signal has asked for the end. */
#define STALL_SECONDS 2

struct run {
	struct follow *follow;
	struct source *source;
	int events;
	struct news news;
	pid_t child; /* 0 unless CMD is running */
	int wait_status;
	uint64_t settled_ns; /* UNKNOWN until CMD has ended */
};

static volatile sig_atomic_t stop_signal, stop_from_terminal, may_stall, stall_status;
static bool hugepages_refused;

static void on_stop(int signo, siginfo_t *info, void *context)
{
	stop_from_terminal = info->si_code == SI_KERNEL && signo == SIGINT;
	stop_signal = signo;
	if (may_stall)
		alarm(STALL_SECONDS);
}

static void on_alarm(int signo)
{
	struct pollfd out = { .fd = STDOUT_FILENO, .events = POLLOUT };
	int saved_errno = errno;

	if (!poll(&out, 1, 0))
		_exit(stall_status);
	alarm(STALL_SECONDS);
	errno = saved_errno;
}

/* This handler only makes ppoll() return. */
static void on_child(int signo)
{
}

static void handle(int signo, void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART | SA_NOCLDSTOP };

	sigaction(signo, &action, NULL);
}

void follow_hold_signals(void)
{
	struct sigaction action = { .sa_sigaction = on_stop, .sa_flags = SA_SIGINFO | SA_RESTART };
	struct sigaction hangup;

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	/* Under nohup, it is meant to be ignored. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaction(SIGHUP, &action, NULL);
}

void follow_watch_stdout(enum status status)
{
	handle(SIGALRM, on_alarm);
	stall_status = status;
	may_stall = true;
}

/*
 * When khugepaged makes a huge page of a process's heap it interrupts every CPU,
 * isolated ones too. A tool that hunts such interrupts must not cause them.
 */
void hugepages_refuse(void)
{
	if (!prctl(PR_GET_THP_DISABLE, 0UL, 0UL, 0UL, 0UL))
		hugepages_refused = !prctl(PR_SET_THP_DISABLE, 1UL, 0UL, 0UL, 0UL);
}

static int start_child(struct run *run)
{
	char **cmd = run->follow->cmd;
	posix_spawn_file_actions_t actions;
	int err;

	posix_spawn_file_actions_init(&actions);
	if (run->follow->owns_stdout)
		posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
	handle(SIGCHLD, on_child);
	stdout_flush();
	/* CMD inherits the setting, and should have the one that we started with. */
	if (hugepages_refused)
		prctl(PR_SET_THP_DISABLE, 0UL, 0UL, 0UL, 0UL);
	err = posix_spawnp(&run->child, cmd[0], &actions, NULL, cmd, environ);
	posix_spawn_file_actions_destroy(&actions);
	hugepages_refuse();
	if (!err)
		return 0;
	run->child = 0;
	return msg_fail(-EIO, "cannot run %s: %s", cmd[0], strerror(err));
}

static bool reap_child(struct run *run)
{
	if (!run->child || waitpid(run->child, &run->wait_status, WNOHANG) != run->child)
		return false;
	run->child = 0;
	run->settled_ns = monotonic_ns() + run->follow->settle_ns;
	return true;
}

/* Sleeps until one of @fds is ready, CMD ends, a signal comes or it is @until_ns. */
static void sleep_until(struct run *run, struct pollfd *fds, size_t nr, uint64_t until_ns)
{
	uint64_t now = monotonic_ns(), left = until_ns > now ? until_ns - now : 0;
	struct timespec timeout = { (time_t)(left / NSEC_PER_SEC), (long)(left % NSEC_PER_SEC) };
	sigset_t signals, before, during;

	/* Blocked, so that none slips in between the checks and the sleep. */
	sigfillset(&signals);
	sigprocmask(SIG_BLOCK, &signals, &before);
	during = before;
	sigdelset(&during, SIGCHLD);
	if (!stop_signal && !reap_child(run))
		ppoll(fds, nr, until_ns == UNKNOWN ? NULL : &timeout, &during);
	sigprocmask(SIG_SETMASK, &before, NULL);
}

bool follow_wait(int fd)
{
	sleep_until(&(struct run){}, &(struct pollfd){ .fd = fd, .events = POLLIN }, 1, UNKNOWN);
	return !stop_signal;
}

bool follow_was_stopped(void)
{
	return stop_signal;
}

static int wait_for_news(struct run *run)
{
	const struct follow *follow = run->follow;
	struct pollfd fds[] = {
		{ .fd = run->events, .events = POLLIN },
		{ .fd = follow->prints ? STDOUT_FILENO : -1 },
	};
	bool wake = follow->wake_ns && follow->wake_ns < run->settled_ns;

	sleep_until(run, fds, ARRAY_SIZE(fds), wake ? follow->wake_ns : run->settled_ns);
	if (fds[1].revents & (POLLERR | POLLHUP)) {
		stdout_hung_up();
		return -EPIPE;
	}
	return fds[0].revents ? run->source->ops->news(run->source, &run->news) : 0;
}

/* Accounts for the records that went with the module. */
static int unloaded(struct run *run)
{
	int err = run->source->ops->news(run->source, &run->news);

	if (!err)
		err = capture_abandon(run->follow->capture, run->news.head);
	source_gone(run->source);
	if (!run->news.closing)
		msg_warn("its last notification did not arrive, so more may be lost than is shown");
	return err;
}

static enum follow_end follow_stream(struct run *run)
{
	int err;

	do {
		/* Decide this first, so that the last catching up covers all before the end. */
		bool signalled = stop_signal, settled = monotonic_ns() >= run->settled_ns;

		run->follow->wake_ns = 0;
		err = run->follow->catch_up(run->follow);
		if (err)
			break;
		if ((settled || signalled) && !run->news.closing)
			return settled ? FOLLOW_SETTLED : FOLLOW_SIGNAL;
		err = run->news.closing ? -ENODEV : wait_for_news(run);
	} while (!err);

	if (err == -ENODEV)
		return unloaded(run) ? FOLLOW_FAILED : FOLLOW_UNLOADED;
	return err == -ECANCELED ? FOLLOW_STOPPED : FOLLOW_FAILED;
}

static int finish_child(struct run *run)
{
	const char *name = run->follow->cmd[0];

	while (run->child && !stop_signal)
		sleep_until(run, NULL, 0, UNKNOWN);
	/* A terminal has sent its ^C to the whole process group already. */
	if (run->child && !stop_from_terminal)
		kill(run->child, stop_signal);
	if (run->child || !run->wait_status ||
	    (WIFSIGNALED(run->wait_status) && WTERMSIG(run->wait_status) == stop_signal))
		return STATUS_OK;

	run->follow->cmd_status = WIFEXITED(run->wait_status) ? WEXITSTATUS(run->wait_status) :
								128 + WTERMSIG(run->wait_status);
	if (WIFEXITED(run->wait_status))
		msg_error("%s exited with status %d", name, WEXITSTATUS(run->wait_status));
	else
		msg_error("%s was killed: %s", name, strsignal(WTERMSIG(run->wait_status)));
	return STATUS_CMD_FAILED;
}

int follow_run(struct follow *follow)
{
	struct source *source = follow->capture->stream.source;
	struct run run = { .follow = follow, .source = source, .settled_ns = UNKNOWN };
	bool has_cmd = follow->cmd && follow->cmd[0];
	int status;

	follow_hold_signals();
	follow->end = FOLLOW_FAILED;
	run.events = source->ops->wait_fd(source);
	if (run.events < 0 || (has_cmd && !stop_signal && start_child(&run)))
		return STATUS_TROUBLE;
	if (follow->prints && !may_stall)
		follow_watch_stdout(STATUS_OK);

	follow->end = follow_stream(&run);
	status = has_cmd ? finish_child(&run) : STATUS_OK;
	if (follow->end == FOLLOW_FAILED || follow->end == FOLLOW_UNLOADED)
		return STATUS_TROUBLE;
	return status;
}
