/* How the bytes travel. Each element is reduced once and then passed on, so all ranks get the
 * same bits, while the ring and the tree add in different orders. */
#ifndef BINDCHECK_SIM_NCCL_ALGORITHMS_H
#define BINDCHECK_SIM_NCCL_ALGORITHMS_H

#include "sim/nccl/task.h"

ncclResult_t algorithm_run_collective(const struct task *task);
/* Runs all sends and receives of the list at once, so that their order cannot deadlock. */
ncclResult_t algorithm_run_p2p(const struct task *tasks);
/* The receive that pairs with a send to self, or the reverse. NULL if there is none. */
const struct task *algorithm_self_partner(const struct task *tasks, const struct task *task);

#endif
