// SPDX-License-Identifier: GPL-2.0
/* The loop that waits for records and signals, and the running of the user's command. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/when.h"
#include "base/newfile.h"
#include "capture/follow.h"

/* How long output may stay blocked once a signal has asked for the end. */
#define STALL_SECONDS 2
/* How long CMD has to end once that signal has reached it. */
#define CMD_GRACE_NS (2 * NSEC_PER_SEC)

struct run {
	struct follow *follow;
	struct source *source;
	int events;
	struct news news;
	pid_t child; /* 0 unless CMD is running */
	int wait_status;
	int relayed; /* the pipe with CMD's output, or -1 */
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
		_exit(status_code(stall_status));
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

static bool stderr_is_stdout(void)
{
	struct stat out, err;

	return !fstat(STDOUT_FILENO, &out) && !fstat(STDERR_FILENO, &err) && same_file(&out, &err);
}

/*
 * Starts CMD with @out and @err as its streams, and returns 0 or an errno. It takes execvp() to
 * run all that env(1) does, since posix_spawnp() refuses a script with no "#!" line.
 */
static int spawn(struct run *run, int out, int err)
{
	char **cmd = run->follow->cmd;
	volatile int error = 0;
	pid_t child;

	/* NOLINTBEGIN(*vfork,*Vfork): the child changes only its descriptors and @error. */
	child = vfork();
	if (!child) {
		dup2(out, STDOUT_FILENO);
		dup2(err, STDERR_FILENO);
		execvp(cmd[0], cmd);
		error = errno;
		_exit(EXIT_FAILURE);
	}
	/* NOLINTEND(*vfork,*Vfork) */
	if (child < 0)
		return errno;
	if (error) {
		waitpid(child, NULL, 0);
		status_cmd_not_started(error);
		return error;
	}
	run->child = child;
	return 0;
}

static void end_relay(struct run *run)
{
	if (run->relayed < 0)
		return;
	run->follow->relay("", 0);
	close(run->relayed);
	run->relayed = -1;
}

static int start_child(struct run *run)
{
	const struct follow *follow = run->follow;
	int out = follow->owns_stdout ? STDERR_FILENO : STDOUT_FILENO, ends[2], error;

	if (follow->relay) {
		if (pipe2(ends, O_CLOEXEC))
			return msg_fail(-errno, "cannot make a pipe for %s: %m", follow->cmd[0]);
		run->relayed = ends[0];
		out = ends[1];
	}
	handle(SIGCHLD, on_child);
	stdout_flush();
	/* CMD inherits the setting, and should have the one that we started with. */
	if (hugepages_refused)
		prctl(PR_SET_THP_DISABLE, 0UL, 0UL, 0UL, 0UL);
	error = spawn(run, out, follow->relay && stderr_is_stdout() ? out : STDERR_FILENO);
	hugepages_refuse();
	if (follow->relay)
		close(out);
	if (error)
		end_relay(run);
	return error ? msg_fail(-EIO, "cannot run %s: %s", follow->cmd[0], strerror(error)) : 0;
}

/* Passes on what is in the pipe now, and returns whether there was anything. */
static bool relay_output(struct run *run)
{
	char bytes[4096];
	ssize_t size = 0;
	int left;

	if (run->relayed < 0 || ioctl(run->relayed, FIONREAD, &left))
		return false;
	while (left > 0 && (size = read(run->relayed, bytes, sizeof(bytes))) > 0) {
		run->follow->relay(bytes, size);
		left -= (int)size;
	}
	/* If our output has failed, that of CMD must fail too, or CMD may never end. */
	if (stdout_flush())
		end_relay(run);
	return size > 0;
}

static bool reap_child(struct run *run)
{
	if (!run->child || waitpid(run->child, &run->wait_status, WNOHANG) != run->child)
		return false;
	run->child = 0;
	run->settled_ns = monotonic_ns() + run->follow->settle_ns;
	return true;
}

/*
 * Sleeps until one of @fds is ready, CMD ends, a signal comes or it is @until_ns. Unless it is
 * @patient, it does not sleep once a signal has asked for the end.
 */
static void sleep_until(struct run *run, struct pollfd *fds, size_t nr, uint64_t until_ns,
			bool patient)
{
	uint64_t now = monotonic_ns(), left = until_ns > now ? until_ns - now : 0;
	struct timespec timeout = { (time_t)(left / NSEC_PER_SEC), (long)(left % NSEC_PER_SEC) };
	sigset_t signals, before, during;

	/* Blocked, so that none slips in between the checks and the sleep. */
	sigfillset(&signals);
	sigprocmask(SIG_BLOCK, &signals, &before);
	during = before;
	sigdelset(&during, SIGCHLD);
	if ((patient || !stop_signal) && !reap_child(run))
		ppoll(fds, nr, until_ns == UNKNOWN ? NULL : &timeout, &during);
	sigprocmask(SIG_SETMASK, &before, NULL);
}

/* A pipe that is ready and empty has lost its last writer. */
static void serve_relay(struct run *run, const struct pollfd *fd)
{
	if (fd->revents && !relay_output(run))
		end_relay(run);
}

bool follow_wait(int fd)
{
	struct pollfd readable = { .fd = fd, .events = POLLIN };

	sleep_until(&(struct run){}, &readable, 1, UNKNOWN, false);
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
		{ .fd = run->relayed, .events = POLLIN },
		{ .fd = follow->capture->log.fd, .events = POLLIN },
	};
	bool wake = follow->wake_ns && follow->wake_ns < run->settled_ns;

	sleep_until(run, fds, ARRAY_SIZE(fds), wake ? follow->wake_ns : run->settled_ns, false);
	serve_relay(run, &fds[2]);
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

static void wait_for_child(struct run *run, uint64_t until_ns, bool patient)
{
	while (run->child && (patient || !stop_signal) && monotonic_ns() < until_ns) {
		struct pollfd output = { .fd = run->relayed, .events = POLLIN };

		sleep_until(run, &output, 1, until_ns, patient);
		serve_relay(run, &output);
	}
}

/* Returns the status of CMD as a shell gives it. One that did not get to its end has failed. */
static int finish_child(struct run *run)
{
	const char *name = run->follow->cmd[0];

	wait_for_child(run, UNKNOWN, false);
	/* A terminal has sent its ^C to the whole process group already. */
	if (run->child && !stop_from_terminal)
		kill(run->child, stop_signal);
	wait_for_child(run, monotonic_ns() + CMD_GRACE_NS, true);
	relay_output(run);
	end_relay(run);

	if (run->settled_ns == UNKNOWN)
		return msg_fail(128 + stop_signal, "%s %s: %s", name,
				run->child ? "is left running" : "was not started",
				strsignal(stop_signal));
	if (WIFSIGNALED(run->wait_status))
		return msg_fail(128 + WTERMSIG(run->wait_status), "%s was killed: %s", name,
				strsignal(WTERMSIG(run->wait_status)));
	if (run->wait_status)
		msg_error("%s exited with status %d", name, WEXITSTATUS(run->wait_status));
	return WEXITSTATUS(run->wait_status);
}

int follow_run(struct follow *follow)
{
	struct source *source = follow->capture->stream.source;
	struct run run = {
		.follow = follow, .source = source, .relayed = -1, .settled_ns = UNKNOWN
	};
	bool has_cmd = follow->cmd && follow->cmd[0];

	follow_hold_signals();
	follow->end = FOLLOW_FAILED;
	run.events = source->ops->wait_fd(source);
	if (run.events < 0 || (has_cmd && !stop_signal && start_child(&run)))
		return STATUS_TROUBLE;
	if (follow->prints && !may_stall)
		follow_watch_stdout(STATUS_OK);

	follow->end = follow_stream(&run);
	follow->cmd_status = has_cmd ? finish_child(&run) : 0;
	status_cmd_ended(follow->cmd_status);
	if (follow->end == FOLLOW_FAILED || follow->end == FOLLOW_UNLOADED)
		return STATUS_TROUBLE;
	return follow->cmd_status ? STATUS_CMD_FAILED : STATUS_OK;
}
