/* Starting the ranks on this machine, through MPICH's mpiexec. */
#ifndef BINDCHECK_COORDINATOR_LAUNCH_H
#define BINDCHECK_COORDINATOR_LAUNCH_H

#include "coordinator/team.h"

/* The subcommand that mpiexec runs for each rank. */
#define SUPERVISE_COMMAND "supervise"

/* If mpiexec cannot start, the team sees it exit. */
void launch_ranks(struct team *team);

#endif
