/* Where the ranks run. */
#ifndef BINDCHECK_CLI_LAUNCH_OPTIONS_H
#define BINDCHECK_CLI_LAUNCH_OPTIONS_H

struct launch_options {
	int nranks; /* 0 if not given */
};

#endif
