// SPDX-License-Identifier: GPL-2.0
/*
 * The words are those of the format strings in Linux 6.1 to 7.3. Of several in one line the first
 * counts, since a task's name or a message may hold any others.
 */
#include <ctype.h>

#include "base/text.h"
#include "source/log/words.h"

/* This bounds the work for a "%s", and so for a line. */
#define ANY_TEXT_MAX 200
#define SYMBOL_CHARS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.$"

#define PANIC "Kernel panic - not syncing: "
#define WARNS (SIGN_MEANT | SIGN_HAS_PC)
#define SANITIZER (SIGN_SITE | SIGN_BARE_TRACE)

/* Of two that start alike, the longer comes first. */
static const struct report_sign common_signs[] = {
	{ "CFI failure at %s(target: ", LINE_PRELUDE, "CFI failure", SIGN_TARGET | SIGN_MEANT },
	{ "CFI failure at ", LINE_PRELUDE, "CFI failure", SIGN_MEANT | SIGN_HAS_ADDRESS },
	{ "ftrace failed to modify", LINE_PRELUDE, "ftrace failed to modify", SIGN_SITE },
	{ "ftrace faulted on", LINE_PRELUDE, "ftrace faulted", SIGN_SITE },
	{ "list_add corruption", LINE_PRELUDE, "list corruption" },
	{ "list_add double add", LINE_PRELUDE, "list corruption" },
	{ "list_del corruption", LINE_PRELUDE, "list corruption" },
	{ "------------[ cut here ]", LINE_PRELUDE, "report", SIGN_VAGUE },

	{ "BUG: KASAN: ", LINE_HEADING, "KASAN report",
	  SIGN_SITE | SIGN_RETURN | SIGN_HAS_ADDRESS },
	{ "BUG: KFENCE: ", LINE_HEADING, "KFENCE report", SANITIZER },
	{ "BUG: KMSAN: ", LINE_HEADING, "KMSAN report", SANITIZER | SIGN_RETURN },
	{ "BUG: KCSAN: ", LINE_HEADING, "KCSAN report", SIGN_BARE_TRACE },
	{ "UBSAN: %s in ", LINE_HEADING, "UBSAN report" },
	{ "kernel BUG at ", LINE_HEADING, "BUG", WARNS },
	{ "Kernel BUG at ", LINE_HEADING, "BUG", WARNS },
	{ "WARNING: CPU: %d PID: %d", LINE_HEADING, "warning", WARNS },
	{ "WARNING: %sat %s, CPU#%d", LINE_HEADING, "warning", WARNS },
	{ "WARNING: ", LINE_HEADING, "warning", SIGN_VAGUE | SIGN_MEANT },
	{ "BUG: soft lockup", LINE_HEADING, "soft lockup", SIGN_STALL | SIGN_HAS_PC },
	{ "BUG: workqueue lockup", LINE_HEADING, "workqueue lockup", SIGN_STALL | SIGN_VAGUE },
	{ "Watchdog detected hard LOCKUP", LINE_HEADING, "hard lockup", SIGN_STALL },
	{ "INFO: rcu_%s stall", LINE_HEADING, "RCU stall", SIGN_STALL },
	{ "INFO: task %s blocked%s for more than", LINE_HEADING, "hung task", SIGN_STALL },
	{ "NMI backtrace for cpu %d", LINE_HEADING, "backtrace", SIGN_STALL | SIGN_VAGUE },
	{ "INFO: trying to register", LINE_HEADING, "warning", SIGN_VAGUE },
	{ "BUG: ", LINE_HEADING, "BUG", SIGN_VAGUE },
	{ "invoked oom-killer:", LINE_HEADING, "out of memory", SIGN_VAGUE },
	{ "page allocation failure:", LINE_HEADING, "allocation failure", SIGN_VAGUE },
	{ "irq %d: nobody cared", LINE_HEADING, "unhandled interrupt", SIGN_VAGUE },

	{ PANIC "%sFatal exception", LINE_SEQUEL, "panic" },
	{ PANIC "%spanic_on_warn", LINE_SEQUEL, "panic" },
	{ PANIC "kasan.fault=", LINE_SEQUEL, "panic" },
	{ PANIC "softlockup: ", LINE_SEQUEL, "panic" },
	{ PANIC "hung_task: ", LINE_SEQUEL, "panic" },
	{ PANIC "Hard LOCKUP", LINE_SEQUEL, "panic" },
	{ PANIC "RCU Stall", LINE_SEQUEL, "panic" },
	{ PANIC "Aiee, ", LINE_SEQUEL, "panic" },
	{ PANIC "Oopsed too often", LINE_SEQUEL, "panic" },
	{ PANIC "kernel stack overflow", LINE_SEQUEL, "panic" },
	{ PANIC "Unhandled exception", LINE_SEQUEL, "panic" },
	{ PANIC "Asynchronous SError", LINE_SEQUEL, "panic" },
	{ PANIC, LINE_HEADING, "panic" },

	{ "Write %sat addr", LINE_DETAIL, NULL, SIGN_ADDRESS | SIGN_WRITE },
	{ "Read %sat addr", LINE_DETAIL, NULL, SIGN_ADDRESS },
	{ "Free of addr", LINE_DETAIL, NULL, SIGN_ADDRESS },
	{ "CPU: %d %sPID: ", LINE_TASK },
	{ "task:%s pid:", LINE_TASK },
	{ "Code: ", LINE_CODE },
	{ "actual: ", LINE_BYTES },
	{ "Call Trace:", LINE_TRACE },
	{ "Call trace:", LINE_TRACE },
	{ "[inline]", LINE_DETAIL },
	{ "Allocated by task", LINE_TRACE_END },
	{ "irq event stamp:", LINE_TRACE_END },
	{ "Reported by Kernel Concurrency Sanitizer", LINE_TRACE_END },
	{ "Modules linked in:", LINE_MODULES },
	{ "---[ end ", LINE_END },
	{ "==================================================================", LINE_END },
	{ "Kernel Offset: ", LINE_OFFSET },
	{ "ktext: %d.%d op ", LINE_OWN },
	{ "ktext: batch in flight: op ", LINE_OWN },
	{ "Linux version %d", LINE_BOOT },
	{},
};

static const struct report_sign frame = { "", LINE_FRAME }, other = { "", LINE_OTHER };

const char *words_match(const char *text, const char *pattern)
{
	while (*pattern) {
		const char *start = text;

		if (*pattern != '%') {
			if (*text++ != *pattern++)
				return NULL;
			continue;
		}
		pattern += 2;
		for (; pattern[-1] == 's'; text++) {
			const char *end = words_match(text, pattern);

			if (end || !*text || text - start == ANY_TEXT_MAX)
				return end;
		}
		while ((pattern[-1] == 'd' ? isdigit : isxdigit)((unsigned char)*text))
			text++;
		if (text == start)
			return NULL;
	}
	return text;
}

static bool match_any(const struct report_sign *sign, const char *line, size_t at,
		      struct words *found)
{
	for (; sign->words; sign++) {
		const char *end = *sign->words == line[at] ? words_match(line + at, sign->words) :
							     NULL;

		if (end) {
			*found = (struct words){ sign, at, end - line };
			return true;
		}
	}
	return false;
}

static bool is_word_char(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

/* A symbol with its offset and size, or the address that the kernel prints if it has none. */
static bool is_frame(const char *text)
{
	const char *end;

	text += text_after(text, "? ") ? 2 : 0;
	end = words_match(text, "0xff%x");
	if (end)
		return end - text == sizeof("0x0123456789abcdef") - 1;
	end = text + MIN(strspn(text, SYMBOL_CHARS), 512);
	return end > text && !isdigit((unsigned char)*text) && words_match(end, "+0x%x/0x%x");
}

struct words words_find(const struct arch *arch, const char *line)
{
	struct words best = { &other }, found;

	for (size_t at = 0; line[at]; at++) {
		if (at && (is_word_char(line[at - 1]) || line[at - 1] == '.'))
			continue;
		if (!match_any(arch->report_signs, line, at, &found) &&
		    !match_any(common_signs, line, at, &found)) {
			if (best.sign == &other && is_frame(line + at))
				return (struct words){ &frame, at, at };
		} else if (!(found.sign->flags & SIGN_VAGUE)) {
			/* Only the name of what has happened is better than a vague start. */
			return best.sign == &other || found.sign->kind <= LINE_DIE ? found : best;
		} else if (best.sign == &other) {
			best = found;
		}
	}
	return best;
}

bool words_end_trace(const struct arch *arch, const char *text)
{
	return arch->stack_bottoms && word_is_listed(arch->stack_bottoms, text, strcspn(text, "+"));
}
