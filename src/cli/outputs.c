#include "cli/outputs.h"

#include "util/outfile.h"
#include "util/text.h"

#include <errno.h>
#include <string.h>

/* Saving may take at most about this share of the time, however large the record grows. */
#define SAVING_SHARE 0.05

char *outputs_open(struct outputs *outputs, const struct options *options)
{
	const char *path = options->output.json;
	const bool takes_stdout = path && (!strcmp(path, "-") || !strcmp(path, "/dev/stdout"));
	const int error = path ? outfile_probe(path) : 0;

	*outputs = (struct outputs){.options = options};
	text_report_open(&outputs->text, takes_stdout ? stderr : stdout, options->output.verbose);
	return error ? text_format("cannot write '%s': %s", path, strerror(-error)) : NULL;
}

static int save_json(const char *path, const json_t *record)
{
	AUTO_TEXT text = json_dumps(record, JSON_INDENT(1) | JSON_REAL_PRECISION(12));

	return outfile_write(path, text);
}

/* So that even SIGKILL leaves a partial report, and never an earlier run's pass. */
static void save_draft(struct outputs *outputs, const json_t *record)
{
	const double start = clock_now();

	if (start < outputs->next_save || !outfile_is_replaceable(outputs->options->output.json))
		return;
	save_json(outputs->options->output.json, record);
	outputs->next_save = start + (clock_now() - start) / SAVING_SHARE;
}

static bool on_record(void *self, const json_t *record, bool final)
{
	struct outputs *outputs = self;
	const char *path = outputs->options->output.json;
	/* The file first, since a terminal or a pipe can block. */
	const int error = path && final ? save_json(path, record) : 0;

	if (path && !final)
		save_draft(outputs, record);
	const bool printed = text_report_update(&outputs->text, record, final);

	if (final && !printed)
		complain("cannot print the report: %s", strerror(errno));
	if (error)
		complain("cannot write '%s': %s", path, strerror(-error));
	return printed && !error;
}

static void on_progress(void *self, const char *line)
{
	terminal_progress(&((struct outputs *)self)->text.terminal, line);
}

struct run_listener outputs_listener(struct outputs *outputs)
{
	return (struct run_listener){
		.on_record = on_record, .on_progress = on_progress, .self = outputs};
}
