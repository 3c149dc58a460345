/* The process that stands for one rank. It starts, samples and ends the rank's workers on the
 * coordinator's orders, and calls no CUDA, NCCL or MPI itself. */
#ifndef BINDCHECK_SUPERVISOR_SUPERVISOR_H
#define BINDCHECK_SUPERVISOR_SUPERVISOR_H

#include "model/job.h"

struct supervisor_plan {
	const struct job *job;
	struct place place;
	/* "TOKEN@ADDRESS" of the coordinator, or NULL to learn it from rank 0. */
	const char *ticket;
	/* The ranks pass the ticket over MPI, because the user's launcher started them. */
	bool rendezvous;
};

/* Returns the run's exit code. */
int supervisor_run(const struct supervisor_plan *plan);
/* The same in a child process. Hydra kills the whole job when a process that it started is
 * killed, so that process only waits, and cleans up after the supervisor. */
int supervisor_run_shielded(const struct supervisor_plan *plan);

#endif
