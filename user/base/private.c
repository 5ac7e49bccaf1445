// SPDX-License-Identifier: GPL-2.0
/*
 * Puts a filter in the place of a stream whose file others can read. The filter goes by what is
 * printed, so that no command has to ask for it, and a shared log that gets no address keeps its
 * mode. Every address is printed as 16 hex digits. Output that is not plain ASCII may be code,
 * which has addresses in it too.
 *
 * Messages go straight to the descriptor, since they arise in the middle of a write by stdio.
 */
#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/newfile.h"
#include "base/private.h"

#define ADDRESS_DIGITS 16
#define BUFFER_SIZE 65536

struct guard {
	int fd;
	const char *name;
	bool had_contents; /* it may be a log that others expect to read */
	bool is_private, refused;

	/* These describe the run of hex digits that the output so far ends with. */
	size_t digits;
	bool has_letter;
	bool in_name; /* it follows an underscore, as the tag of a BPF program does */
};

static struct guard out_guard = { STDOUT_FILENO, "standard output" };
static struct guard err_guard = { STDERR_FILENO, "standard error" };

static bool is_exposed(int fd, struct stat *st)
{
	return !fstat(fd, st) && S_ISREG(st->st_mode) && (st->st_mode & 0044);
}

static int make_private(struct guard *guard)
{
	struct stat st;

	if (is_exposed(guard->fd, &st)) {
		/* Some file systems accept a new mode and ignore it. */
		if (fchmod(guard->fd, st.st_mode & 0700) || is_exposed(guard->fd, &st)) {
			dprintf(STDERR_FILENO,
				"ktextctl: others can read the file on %s, and its mode cannot be changed, so it gets no kernel addresses: use a file of your own, or a pipe\n",
				guard->name);
			return -EPERM;
		}
		if (guard->had_contents)
			dprintf(STDERR_FILENO,
				"ktextctl: the file on %s gets kernel addresses, so only its owner can read it now\n",
				guard->name);
	}
	guard->is_private = true;
	return 0;
}

static bool is_plain(unsigned char c)
{
	return (c >= ' ' && c <= '~') || c == '\n' || c == '\t' || c == '\033';
}

static bool may_hold_address(struct guard *guard, const unsigned char *bytes, size_t size)
{
	bool found = false;

	for (size_t i = 0; i < size; i++) {
		if (isxdigit(bytes[i])) {
			guard->digits++;
			guard->has_letter |= bytes[i] > '9';
			continue;
		}
		found |= guard->digits == ADDRESS_DIGITS && guard->has_letter && !guard->in_name;
		found |= guard == &out_guard && !is_plain(bytes[i]);
		guard->digits = 0;
		guard->has_letter = false;
		guard->in_name = bytes[i] == '_';
	}
	return found;
}

static ssize_t write_guarded(void *cookie, const char *bytes, size_t size)
{
	struct guard *guard = cookie;

	if (guard->refused ||
	    (!guard->is_private && may_hold_address(guard, (const unsigned char *)bytes, size) &&
	     make_private(guard))) {
		/* Output must not go on after a hole, but each message stands alone. */
		guard->refused = guard == &out_guard;
		errno = EPERM;
		return 0;
	}
	return (ssize_t)write_all(guard->fd, bytes, size);
}

/* Returns the stream to use in the place of @stream. */
static FILE *guard_stream(struct guard *guard, FILE *stream, char *buffer, int mode)
{
	struct stat st;

	if (!is_exposed(guard->fd, &st))
		return stream;
	guard->had_contents = st.st_size;
	fflush(stream);
	stream = xcheck(fopencookie(guard, "w", (cookie_io_functions_t){ .write = write_guarded }));
	setvbuf(stream, buffer, mode, BUFFER_SIZE);
	return stream;
}

void private_guard_stdout(void)
{
	static char buffer[BUFFER_SIZE];

	stdout = guard_stream(&out_guard, stdout, buffer, _IOFBF);
}

void private_guard_stderr(void)
{
	static char buffer[BUFFER_SIZE];

	stderr = guard_stream(&err_guard, stderr, buffer, _IOLBF);
}

int private_stdout(void)
{
	return make_private(&out_guard);
}
