/* How the user's own program is run. */
#ifndef BINDCHECK_CLI_PROGRAM_OPTIONS_H
#define BINDCHECK_CLI_PROGRAM_OPTIONS_H

#include <stdbool.h>

struct program_options {
	bool libdir;
	int gpus; /* 0 if not given */
};

#endif
