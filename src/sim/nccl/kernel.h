/* A kernel is the tasks that one group gives one communicator. It runs on a stream's thread. */
#ifndef BINDCHECK_SIM_NCCL_KERNEL_H
#define BINDCHECK_SIM_NCCL_KERNEL_H

#include "sim/nccl/task.h"

struct kernel {
	ncclComm_t comm;
	struct task *tasks, **last;
	bool counted;
};

struct kernel *kernel_create(ncclComm_t comm);
void kernel_append(struct kernel *kernel, struct task *task);
void kernel_free(struct kernel *kernel);
/* Takes over the kernel. Until it is released, the communicator has unfinished work. */
struct bcsim_work kernel_work(struct kernel *kernel);

#endif
