/* What the launcher that started this process says, and what it expects in return. */
#ifndef BINDCHECK_SUPERVISOR_LAUNCHER_H
#define BINDCHECK_SUPERVISOR_LAUNCHER_H

#include "model/job.h"

/* Without a launcher, `place` is rank 0 of 1. Returns NULL, or why this launcher cannot be used. */
char *launcher_detect(struct place *place);
bool launcher_uses_one_host(const struct place *place);
/* The launcher's socket for MPI, or -1. */
int launcher_pmi_fd(void);
/* Call just before exiting. If MPI was left unfinalized, hydra would take the closing of that
 * socket for a crash, kill the other ranks and replace the exit code. So a small process holds
 * the socket until hydra closes its end. */
void launcher_take_leave(void);

#endif
