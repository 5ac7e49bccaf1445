// SPDX-License-Identifier: GPL-2.0
#include "rig.h"

#define OPS_PRINTED 40
#define EXIT_SKIP 4

static const char *const modules[] = { "ktext_fixture", "ktext_pages", "ktext" };
#define MODULE_COUNT (sizeof(modules) / sizeof(modules[0]))

static bool has_parameters;
static pid_t owner;

static const char *missing(void)
{
	if (geteuid())
		return "needs root";
	for (size_t i = 0; i < MODULE_COUNT; i++)
		if (!module_exists(modules[i]))
			return "needs ktext and its fixtures, installed or in $KTEXT_MODULES";
	return NULL;
}

/* What single tests load. */
static void unload_extras(void)
{
	module_unload("ktext_subscriber");
	module_unload("ktext_disguise");
	module_unload("ktext_execmem");
	module_unload("ktext_indirect");
}

static void unload(void)
{
	if (getpid() != owner)
		return;
	unload_extras();
	for (size_t i = MODULE_COUNT; i--;)
		module_unload(modules[i]);
}

int rig_run(int (*harness)(int argc, char **argv), int argc, char **argv)
{
	const char *why = missing();

	if (why) {
		printf("TAP version 13\n1..0 # SKIP %s\n", why);
		return EXIT_SKIP;
	}
	owner = getpid();
	unload();
	/* The harness exits rather than returns. */
	atexit(unload);
	return harness(argc, argv);
}

int rig_setup(struct log *log)
{
	int err = 0;

	for (size_t i = 0; !err && i < MODULE_COUNT; i++)
		if (!module_loaded(modules[i]))
			err = module_load(modules[i], "");
	return err ?: log_open(log);
}

int rig_reload(struct log *log, const char *parameters)
{
	int err;

	log_close(log);
	has_parameters |= *parameters;
	err = module_unload("ktext") ?: module_load("ktext", parameters) ?: log_open(log);
	log->cursor = 0;
	return err;
}

unsigned int rig_seed(void)
{
	return strtoul(getenv("KTEXT_SEED") ?: "1", NULL, 0);
}

int taps_trace(const char *tracer)
{
	/* Each word takes a pass over all functions, so a few globs stand for the whole list. */
	return file_write(TRACEFS "set_ftrace_filter", "*" WRITE_TAPS_STEM "*") ?:
		       file_append(TRACEFS "set_ftrace_filter", "*jump_label*") ?:
		       file_append(TRACEFS "set_ftrace_filter", SYNC_TAP)	?:
		       file_append(TRACEFS "set_ftrace_filter", "ktext_*")	?:
		       file_write(TRACEFS "current_tracer", tracer);
}

bool taps_present(void)
{
	char *tapped = file_read(TRACEFS "enabled_functions");
	bool present = tapped && (strstr(tapped, WRITE_TAPS_STEM) || strstr(tapped, "static_call"));

	free(tapped);
	return present;
}

void rig_teardown(struct log *log, bool failed)
{
	for (size_t i = 0; failed && i < log->op_count && i < OPS_PRINTED; i++)
		op_print(&log->ops[i]);
	log_close(log);
	workloads_off();
	settings_restore();
	unload_extras();
	if (has_parameters)
		module_unload("ktext");
}
