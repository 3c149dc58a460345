/* The faults that corrupt data, applied around a task that is otherwise correct. */
#ifndef BINDCHECK_SIM_NCCL_DAMAGE_H
#define BINDCHECK_SIM_NCCL_DAMAGE_H

#include "sim/nccl/task.h"

/* May point the task's source at a tampered copy, which damage_after frees. */
void damage_before(struct task *task);
void damage_after(struct task *task);

#endif
