/* Joins hosts, pids, bus ids and launchers' labels to ranks. Where two readings conflict, the
 * rank stays unknown. */
#ifndef BINDCHECK_EXPLAIN_ROSTER_H
#define BINDCHECK_EXPLAIN_ROSTER_H

#include "explain/digest.h"

/* NO_NAME or ABSENT where the logs do not say. */
struct seat {
	int host, pid, local, gpu, bus;
};

struct roster {
	/* The job has at least `world` ranks; `world_stated` if a line gives that very number. */
	int world;
	bool world_stated;
	int host_count;
	struct rankset heard;
	struct seat *seats; /* one for each rank */
	struct map links;
};

/* Also gives every sighting its rank, and its speaker a host, where they can be known. */
void roster_build(struct roster *roster, struct digest *digest);
void roster_clear(struct roster *roster);
int roster_rank_of(const struct roster *roster, const struct speaker *who);
/* The host that has this address or name, or NO_NAME. */
int roster_host_at(const struct roster *roster, const struct digest *digest, int address);
/* The rank that has the host to itself, or NO_RANK. */
int roster_only_rank_on(const struct roster *roster, int host);

#endif
