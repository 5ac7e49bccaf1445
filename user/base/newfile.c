// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/newfile.h"

static struct {
	const char *path;
	bool force;
	char *temporary;
	volatile sig_atomic_t exists;
	int fd;
	/* stdio keeps that a write failed, but not why. */
	int error;
} pending;

static void remove_temporary(void)
{
	if (pending.exists)
		unlink(pending.temporary);
	pending.exists = false;
}

static void die_of(int signal)
{
	remove_temporary();
	raise(signal);
}

static void arrange_removal(void)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	struct sigaction action = { .sa_handler = die_of, .sa_flags = SA_RESETHAND }, old;

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		/* Leave nohup its effect. */
		if (!sigaction(signals[i], NULL, &old) && old.sa_handler != SIG_IGN)
			sigaction(signals[i], &action, NULL);
	}
	/* A write beyond the size limit then fails like any other. */
	signal(SIGXFSZ, SIG_IGN);
	atexit(remove_temporary);
}

static ssize_t write_all(void *cookie, const char *bytes, size_t size)
{
	size_t done = 0;

	while (done < size && !pending.error) {
		ssize_t written = write(pending.fd, bytes + done, size - done);

		if (written < 0)
			pending.error = errno;
		else
			done += written;
	}
	return (ssize_t)done;
}

static int seek(void *cookie, off64_t *offset, int whence)
{
	*offset = lseek(pending.fd, *offset, whence);
	if (*offset >= 0)
		return 0;
	pending.error = errno;
	return -1;
}

static int refuse_existing(void)
{
	return msg_fail(-EEXIST, "%s exists: choose another name, or add --force", pending.path);
}

static int check_path(void)
{
	struct stat st;

	if (lstat(pending.path, &st))
		return errno == ENOENT ? 0 : msg_fail(-errno, "cannot create %s: %m", pending.path);
	/* A rename would put a file in the place of /dev/null or /dev/stdout. */
	if (!S_ISREG(st.st_mode))
		return msg_fail(-EINVAL, "%s is not a regular file: choose another name",
				pending.path);
	return pending.force ? 0 : refuse_existing();
}

FILE *newfile_open(const char *path, bool force)
{
	FILE *file;
	char *copy;

	pending.path = path;
	pending.force = force;
	pending.error = 0;
	if (check_path())
		return NULL;

	copy = xstrdup(path);
	free(pending.temporary);
	pending.temporary = xasprintf("%s/.ktextctl-XXXXXX", dirname(copy));
	free(copy);
	arrange_removal();
	pending.fd = mkostemp(pending.temporary, O_CLOEXEC);
	pending.exists = pending.fd >= 0;
	if (!pending.exists) {
		msg_error("cannot create %s: %m", path);
		return NULL;
	}
	file = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = write_all, .seek = seek });
	if (!file) {
		msg_error("cannot create %s: %m", path);
		close(pending.fd);
		remove_temporary();
	}
	return file;
}

static int finish_writing(FILE *file, bool sync)
{
	fclose(file);
	if (sync && !pending.error && fsync(pending.fd))
		pending.error = errno;
	if (close(pending.fd) && !pending.error)
		pending.error = errno;
	if (!pending.error)
		return 0;
	return msg_fail(-pending.error, "cannot write %s: %s", pending.path,
			strerror(pending.error));
}

static int give_name(void)
{
	int err = renameat2(AT_FDCWD, pending.temporary, AT_FDCWD, pending.path,
			    pending.force ? 0 : RENAME_NOREPLACE);

	if (!err)
		pending.exists = false;
	else if (errno == EINVAL && !pending.force) /* 9p and NFS lack RENAME_NOREPLACE */
		err = link(pending.temporary, pending.path);
	if (!err)
		return 0;
	if (errno == EEXIST)
		return refuse_existing();
	return msg_fail(-errno, "cannot create %s: %m", pending.path);
}

int newfile_commit(FILE *file)
{
	int err = finish_writing(file, true) ?: give_name();

	remove_temporary();
	return err;
}

void newfile_discard(FILE *file)
{
	finish_writing(file, false);
	remove_temporary();
}
