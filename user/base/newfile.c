// SPDX-License-Identifier: GPL-2.0
/* Creates a file under a temporary name, and renames it once it is worth keeping. */
#include <dirent.h>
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

/* The parts of a rolling recording lie this deep, and so do those of a perf.data folder. */
#define INPUT_DEPTH 2

static char **inputs;
static size_t nr_inputs;

static struct {
	const char *path;
	bool force;
	bool (*is_report)(FILE *old); /* NULL unless it is a report */
	bool replaces; /* @old describes the file that has the name now */
	struct stat old;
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

size_t write_all(int fd, const void *bytes, size_t size)
{
	size_t done = 0;
	ssize_t written;

	while (done < size && (written = write(fd, (const char *)bytes + done, size - done)) >= 0)
		done += written;
	return done;
}

static ssize_t write_pending(void *cookie, const char *bytes, size_t size)
{
	size_t done = pending.error ? 0 : write_all(pending.fd, bytes, size);

	if (done < size && !pending.error)
		pending.error = errno;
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

void newfile_add_input(const char *path)
{
	*array_push(inputs, nr_inputs) = xstrdup(path);
}

bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Whether @path leads to @file, or to a folder that has it at most @depth levels down. */
static bool leads_to(const char *path, const struct stat *file, int depth)
{
	const struct dirent *entry;
	bool found = false;
	struct stat st;
	DIR *dir;

	if (stat(path, &st))
		return false;
	dir = depth ? opendir(path) : NULL;
	if (!dir)
		return same_file(&st, file);
	while (!found && (entry = readdir(dir))) {
		char *below;

		if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, ".."))
			continue;
		below = xasprintf("%s/%s", path, entry->d_name);
		found = leads_to(below, file, depth - 1);
		free(below);
	}
	closedir(dir);
	return found;
}

/* Returns the name of the input that leads to @file, or NULL. */
static const char *find_input(const struct stat *file, int depth)
{
	struct stat st;

	for (size_t i = 0; i < nr_inputs; i++)
		if (leads_to(inputs[i], file, depth))
			return inputs[i];
	return !fstat(STDIN_FILENO, &st) && same_file(&st, file) ? "on standard input" : NULL;
}

int newfile_check_stdout(void)
{
	const char *input;
	struct stat st;

	if (fstat(STDOUT_FILENO, &st) || !S_ISREG(st.st_mode) || !st.st_size)
		return 0;
	input = find_input(&st, 0);
	if (!input)
		return 0;
	return msg_fail(-EINVAL, "standard output is the input %s: redirect it to another file",
			input);
}

static int refuse_existing(void)
{
	return msg_fail(-EEXIST, "%s exists%s: choose another name, or add --force", pending.path,
			pending.is_report ? ", and is not an earlier report" : "");
}

bool is_being_recorded(int fd)
{
	struct flock lock = { .l_type = F_RDLCK, .l_len = 1 };

	return !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

static int check_old_file(void)
{
	FILE *old = fopen(pending.path, "re");
	bool is_busy = old && is_being_recorded(fileno(old));
	bool is_report = old && pending.is_report && pending.is_report(old);
	const char *input;

	if (old)
		fclose(old);
	input = find_input(&pending.old, 0);
	if (input)
		return msg_fail(-EINVAL, "%s is the input %s itself: choose another name",
				pending.path, input);
	/* A report may be kept in the folder that it is about. */
	input = is_report ? NULL : find_input(&pending.old, INPUT_DEPTH);
	if (input)
		return msg_fail(-EINVAL, "%s is a part of the input %s: choose another name",
				pending.path, input);
	if (is_busy)
		return msg_fail(-EBUSY, "%s is being recorded: stop that, or use another name",
				pending.path);
	return pending.force || is_report ? 0 : refuse_existing();
}

static int check_path(void)
{
	pending.replaces = !lstat(pending.path, &pending.old);
	if (!pending.replaces)
		return errno == ENOENT ? 0 : msg_fail(-errno, "cannot create %s: %m", pending.path);
	/* A rename would put a file in the place of /dev/null or /dev/stdout. */
	if (!S_ISREG(pending.old.st_mode))
		return msg_fail(-EINVAL, "%s is not a regular file: choose another name",
				pending.path);
	return check_old_file();
}

/* A report keeps the readers of the file that it replaces, as far as it may, and gains none. */
static void set_mode(int fd)
{
	const struct stat *old = &pending.old;
	mode_t mask = umask(0), mode = pending.is_report ? 0666 : 0600;

	umask(mask);
	mode &= pending.replaces ? old->st_mode : ~mask;
	/* Only root can keep the owner. Another group gets no more than everyone has. */
	if (pending.replaces && pending.is_report && fchown(fd, old->st_uid, old->st_gid) &&
	    fchown(fd, -1, old->st_gid))
		mode &= ~0070 | (mode & 0007) << 3;
	fchmod(fd, mode);
}

static int create_temporary(const char *path, bool force, bool (*is_report)(FILE *old))
{
	char *copy;
	int fd;

	pending.path = path;
	pending.force = force;
	pending.is_report = is_report;
	if (check_path())
		return -EIO;

	arrange_removal();
	copy = xstrdup(path);
	free(pending.temporary);
	pending.temporary = xasprintf("%s/.ktextctl-XXXXXX", dirname(copy));
	free(copy);
	fd = mkostemp(pending.temporary, O_CLOEXEC);
	if (fd < 0)
		return msg_fail(-EIO, "cannot create %s: %m", path);
	pending.exists = true;
	set_mode(fd);
	return fd;
}

int newfile_make_parents(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		if (mkdir(path, 0700) && errno != EEXIST)
			return msg_fail(-errno, "cannot create %s: %m", path);
		*slash = '/';
	}
	return 0;
}

int newfile_create(const char *path, bool force)
{
	return create_temporary(path, force, NULL);
}

FILE *newfile_open_report(const char *path, bool force, bool (*is_report)(FILE *old))
{
	const cookie_io_functions_t functions = { .write = write_pending, .seek = seek };

	pending.error = 0;
	pending.fd = create_temporary(path, force, is_report);
	return pending.fd < 0 ? NULL : xcheck(fopencookie(NULL, "w", functions));
}

FILE *newfile_open(const char *path, bool force)
{
	return newfile_open_report(path, force, NULL);
}

/* Not every file system can sync a directory, so a failure is ignored. */
void newfile_sync_name(const char *path)
{
	char *copy = xstrdup(path);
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

int newfile_publish(bool durable)
{
	/* The name may have come to stand for another file meanwhile. */
	int err = check_path();

	if (err)
		return err;
	err = renameat2(AT_FDCWD, pending.temporary, AT_FDCWD, pending.path,
			pending.replaces ? 0 : RENAME_NOREPLACE);
	if (err && errno == EINVAL && !pending.replaces)
		err = claim_and_rename();
	if (err && errno == EEXIST)
		return refuse_existing();
	if (err)
		return msg_fail(-errno, "cannot create %s: %m", pending.path);
	pending.exists = false;
	if (durable)
		newfile_sync_name(pending.path);
	return 0;
}

int newfile_close(FILE *file, bool keep)
{
	int err = 0;

	fclose(file);
	if (keep && !pending.error && fsync(pending.fd))
		pending.error = errno;
	if (close(pending.fd) && !pending.error)
		pending.error = errno;
	if (pending.error)
		err = msg_fail(-pending.error, "cannot write %s: %s", pending.path,
			       strerror(pending.error));
	else if (keep)
		err = newfile_publish(true);
	newfile_remove();
	return err;
}
