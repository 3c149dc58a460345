/* What is reported, and where. */
#ifndef BINDCHECK_CLI_OUTPUT_OPTIONS_H
#define BINDCHECK_CLI_OUTPUT_OPTIONS_H

#include <stdbool.h>

struct output_options {
	const char *json;
	bool verbose;
};

#endif
