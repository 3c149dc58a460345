/* From a call that moves data to a kernel on a stream. */
#ifndef BINDCHECK_SIM_NCCL_ENQUEUE_H
#define BINDCHECK_SIM_NCCL_ENQUEUE_H

#include "sim/nccl/task.h"

/* Adds the request to the group that is open. */
ncclResult_t enqueue(const struct request *request);

#endif
