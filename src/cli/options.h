/* The command line. One table gives the parser, the help and the suggestions. */
#ifndef BINDCHECK_CLI_OPTIONS_H
#define BINDCHECK_CLI_OPTIONS_H

#include "model/job.h"

#include <stdio.h>

/* More than this on one machine is a typing mistake, and would be a fork bomb. */
#define MOST_LOCAL_RANKS 1024

enum command_bit {
	FOR_RUN = 1,
	FOR_LIST = 2,
	FOR_SIM = 4
};

struct options {
	struct job job;
	int nranks; /* 0 if not given */
	double deadline;
	long long seed; /* -1 if not given */
	bool strict, verbose, libdir, help;
	const char *json;
	/* The words that are no options */
	char **operands;
	int operand_count;
};

/* Returns NULL, or what is wrong. The options point into `argv`, which is reordered. */
char *options_parse(struct options *options, enum command_bit command, int argc, char **argv);
void options_print_help(FILE *out, enum command_bit command);

#endif
