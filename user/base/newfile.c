// SPDX-License-Identifier: GPL-2.0
/* Creates a file under a temporary name, and renames it once it is worth keeping. */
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

void newfile_remove(void)
{
	if (pending.exists)
		unlink(pending.temporary);
	pending.exists = false;
}

static void die_of(int signal)
{
	newfile_remove();
	raise(signal);
}

static void arrange_removal(void)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	struct sigaction action = { .sa_handler = die_of, .sa_flags = SA_RESETHAND }, old;

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		/* A signal that is ignored, as under nohup, or handled does not kill us. */
		if (!sigaction(signals[i], NULL, &old) && old.sa_handler == SIG_DFL)
			sigaction(signals[i], &action, NULL);
	}
	if (!pending.temporary)
		atexit(newfile_remove);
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

bool newfile_is(const char *path, const char *input)
{
	struct stat a, b;

	return !stat(path, &a) && !stat(input, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

int newfile_create(const char *path, bool force)
{
	char *copy;
	int fd;

	pending.path = path;
	pending.force = force;
	if (check_path())
		return -EIO;

	arrange_removal();
	copy = xstrdup(path);
	free(pending.temporary);
	pending.temporary = xasprintf("%s/.ktextctl-XXXXXX", dirname(copy));
	free(copy);
	fd = mkostemp(pending.temporary, O_CLOEXEC);
	pending.exists = fd >= 0;
	return pending.exists ? fd : msg_fail(-EIO, "cannot create %s: %m", path);
}

FILE *newfile_open(const char *path, bool force)
{
	const cookie_io_functions_t functions = { .write = write_all, .seek = seek };

	pending.error = 0;
	pending.fd = newfile_create(path, force);
	return pending.fd < 0 ? NULL : xcheck(fopencookie(NULL, "w", functions));
}

void newfile_share(void)
{
	mode_t mask = umask(0);

	umask(mask);
	fchmod(pending.fd, 0666 & ~mask);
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

/* Not every file system can sync a directory, so a failure is ignored. */
static void sync_name(void)
{
	char *copy = xstrdup(pending.path);
	int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0) {
		fsync(fd);
		close(fd);
	}
	free(copy);
}

/* For 9p and NFS, which lack RENAME_NOREPLACE. A link would not do while the file is open. */
static int claim_and_rename(void)
{
	int fd = open(pending.path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return -1;
	close(fd);
	return rename(pending.temporary, pending.path);
}

int newfile_publish(void)
{
	int err = renameat2(AT_FDCWD, pending.temporary, AT_FDCWD, pending.path,
			    pending.force ? 0 : RENAME_NOREPLACE);

	if (err && errno == EINVAL && !pending.force)
		err = claim_and_rename();
	if (err && errno == EEXIST)
		return refuse_existing();
	if (err)
		return msg_fail(-errno, "cannot create %s: %m", pending.path);
	pending.exists = false;
	sync_name();
	return 0;
}

int newfile_close(FILE *file, bool keep)
{
	int err = finish_writing(file, keep);

	if (!err && keep)
		err = newfile_publish();
	newfile_remove();
	return err;
}
