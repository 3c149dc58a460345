/* Rounds of one check among disjoint groups of hosts or of ranks. */
#ifndef BINDCHECK_COORDINATOR_APART_H
#define BINDCHECK_COORDINATOR_APART_H

#include "coordinator/run.h"
#include "isolate/search.h"

struct apart {
	struct run *run;
	const struct check *check;
	struct attempt attempt;
	bool by_host; /* else a unit is a rank */
	int *host_of; /* each rank */
	int nhosts;
	json_t *rounds; /* for the record */
};

/* The caller then sets the check and the attempt. */
struct apart apart_open(struct run *run);
bool apart_was_cut_short(const struct apart *apart);
void apart_close(struct apart *apart);
struct tester apart_tester(struct apart *apart);
struct rankset apart_ranks_of(const struct apart *apart, const struct rankset *units);
/* A round with one group. */
bool apart_passes(struct apart *apart, const struct rankset *ranks);

/* What a search found, in ranks. */
struct isolated {
	struct culprit culprit;
	struct rankset blamed;
};

char *isolation_summary(const struct apart *apart, const struct isolated *result);

#endif
