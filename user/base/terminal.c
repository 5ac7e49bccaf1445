// SPDX-License-Identifier: GPL-2.0
/*
 * Puts a filter in the place of stdout, which cuts wide lines, and holds output back until it is
 * known whether that fits the screen. Messages take the same way, so that they stay in order.
 */
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/terminal.h"
#include "base/text.h"

#define DEFAULT_PAGER "exec $(command -v less || command -v more || echo cat)"
/* What a shell exits with if it cannot run a command. */
#define CANNOT_RUN 126

static struct {
	FILE *out, *err; /* the real ones */
	FILE *sink; /* @out, the memory that holds output back, or the pager */
	const char *pager;
	bool holding, paging;
	char *held;
	size_t held_size;
	int width, lines_left;
} terminal = { .width = INT_MAX };

/* The line that is being put together. */
static char *line;
static size_t line_len;

static void pass_held(FILE *to)
{
	fclose(terminal.sink);
	terminal.sink = to;
	terminal.holding = false;
	fwrite(terminal.held, 1, terminal.held_size, to);
	free(terminal.held);
}

static int close_pager(void)
{
	int status = pclose(terminal.sink);

	terminal.sink = terminal.out;
	terminal.paging = false;
	if (!WIFEXITED(status) || WEXITSTATUS(status) < CANNOT_RUN || WEXITSTATUS(status) > 127)
		return 0;
	fputs("ktextctl: cannot run the pager: set PAGER, or add --no-pager\n", terminal.err);
	return -EIO;
}

static void emit(const char *text, size_t size)
{
	FILE *pager;

	fwrite(text, 1, size, terminal.sink);
	if (terminal.holding && memchr(text, '\n', size) && --terminal.lines_left <= 0) {
		/* As git does: quit if all fits, pass colours on, and leave the screen as it is. */
		setenv("LESS", "FRX", 0);
		pager = popen(terminal.pager,
			      "we"); /* NOLINT(cert-env33-c): it is the user's own */
		terminal.paging = pager;
		pass_held(pager ?: terminal.out);
	}
	if (terminal.paging && ferror(terminal.sink))
		_exit(status_code(close_pager() ? STATUS_TROUBLE : STATUS_OK));
}

/* The offset in the line of its character number @column, or its length. Colours take no room. */
static size_t offset_of(int column)
{
	for (size_t at = 0; at < line_len; at++) {
		if (line[at] == '\033') {
			while (at < line_len - 1 && line[at] != 'm')
				at++;
		} else if ((line[at] & 0xc0) != 0x80 && !column--) {
			return at;
		}
	}
	return line_len;
}

static void end_line(void)
{
	if (offset_of(terminal.width) < line_len) {
		emit(line, offset_of(terminal.width - 1));
		emit(ELLIPSIS, strlen(ELLIPSIS));
		emit(color(COLOR_RESET), strlen(color(COLOR_RESET)));
	} else if (line_len) {
		emit(line, line_len);
	}
	line_len = 0;
}

static ssize_t write_output(void *cookie, const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (text[i] == '\n') {
			end_line();
			emit("\n", 1);
		} else {
			*array_push(line, line_len) = text[i];
		}
	}
	return ferror(terminal.sink) ? 0 : (ssize_t)size;
}

static ssize_t write_message(void *cookie, const char *text, size_t size)
{
	emit(text, size);
	return (ssize_t)size;
}

static FILE *open_filter(cookie_write_function_t *write)
{
	FILE *file = xcheck(fopencookie(NULL, "w", (cookie_io_functions_t){ .write = write }));

	setvbuf(file, NULL, _IOLBF, 0);
	return file;
}

static int dimension(const char *variable, int measured, int fallback)
{
	long value = strtol(getenv(variable) ?: "0", NULL, 10);

	if (value > 0 && value < INT_MAX)
		return (int)value;
	return measured ?: fallback;
}

static void finish_at_exit(void)
{
	terminal_finish();
}

void terminal_start(bool fit, bool page)
{
	struct winsize size = {};

	/* A serial console has no size, and its output is more often read by a program. */
	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) || (!fit && !page))
		return;
	if (fit)
		terminal.width = dimension("COLUMNS", size.ws_col, INT_MAX);
	terminal.lines_left = dimension("LINES", size.ws_row, 0);
	terminal.pager = getenv("KTEXTCTL_PAGER") ?: getenv("PAGER") ?: DEFAULT_PAGER;
	terminal.holding = page && *terminal.pager && terminal.lines_left;
	terminal.out = terminal.sink = stdout;
	terminal.err = stderr;
	if (terminal.holding)
		terminal.sink = xcheck(open_memstream(&terminal.held, &terminal.held_size));
	stdout = open_filter(write_output);
	if (terminal.holding && isatty(STDERR_FILENO))
		stderr = open_filter(write_message);
	atexit(finish_at_exit);
}

int terminal_finish(void)
{
	if (!terminal.out)
		return 0;
	fflush(stdout);
	end_line();
	if (terminal.holding)
		pass_held(terminal.out);
	fflush(terminal.sink);
	return terminal.paging ? close_pager() : 0;
}

int terminal_width(void)
{
	return terminal.width;
}
