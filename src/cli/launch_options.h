/* Where the ranks run. */
#ifndef BINDCHECK_CLI_LAUNCH_OPTIONS_H
#define BINDCHECK_CLI_LAUNCH_OPTIONS_H

#include <stdbool.h>

#define MPIEXEC_WORDS_SIZE 4096

struct mpiexec_words {
	char text[MPIEXEC_WORDS_SIZE]; /* one after another, each ending in NUL */
	int size, count;
};

struct rendezvous {
	char host[256]; /* empty for rank 0's, as the launcher names it */
	int port;       /* 0 if there is no --rendezvous */
};

/* A number is 0, and a text NULL, if not given. */
struct launch_options {
	int nranks, ranks_per_host;
	const char *hosts, *hostfile;
	struct mpiexec_words mpiexec_words;
	struct rendezvous rendezvous;
	bool standalone;
};

#endif
