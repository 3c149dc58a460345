/* Sends a growing record to the terminal and to the files that the user named. */
#ifndef BINDCHECK_CLI_OUTPUTS_H
#define BINDCHECK_CLI_OUTPUTS_H

#include "cli/options.h"
#include "coordinator/coordinator.h"
#include "report/text.h"

struct outputs {
	const struct options *options;
	struct text_report text;
	double next_save;
};

/* Returns NULL, or why a file cannot be written. */
char *outputs_open(struct outputs *outputs, const struct options *options);
struct run_listener outputs_listener(struct outputs *outputs);

#endif
