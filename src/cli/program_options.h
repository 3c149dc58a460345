/* How the user's own program is run. */
#ifndef BINDCHECK_CLI_PROGRAM_OPTIONS_H
#define BINDCHECK_CLI_PROGRAM_OPTIONS_H

#include <stdbool.h>

struct program_options {
	bool libdir, kill;
	const char *dir;
	int buffer; /* in MiB; 0 if not given */
	int gpus;   /* 0 if not given */
};

#endif
