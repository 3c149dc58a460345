/* One call that moves data: its arguments checked and its buffers located. */
#ifndef BINDCHECK_SIM_NCCL_TASK_H
#define BINDCHECK_SIM_NCCL_TASK_H

#include "sim/nccl/comm.h"

/* The arguments as the program gave them. For a send or a receive, `root` is the peer. */
struct request {
	enum function function;
	const void *send;
	void *receive;
	size_t count;
	ncclDataType_t type;
	ncclRedOp_t op;
	int root;
	ncclComm_t comm;
	cudaStream_t stream;
};

struct task {
	struct task *next;
	struct request request;
	struct path path;
	struct reduction reduction;
	size_t width;                     /* of an element */
	size_t input_count, output_count; /* 0 for a buffer that this rank does not use */
	struct bcsim_span input, output, scalar;
	cudaError_t stream_error;
	bool illegal_address;
	struct bcsim_effects faults;
	char *early_input; /* a copy that a fault took ahead of time */

	/* Valid while the task runs. */
	const char *source;
	char *tampered_input;
	char saved_tail[4 * MAX_TYPE_SIZE];
};

/* Describes a request, valid or not, for the fault filters. */
struct bcsim_call task_describe(const char *name, const struct request *request);
ncclResult_t task_check_pointer(ncclComm_t comm, const void *pointer, const char *call,
                                const char *role);
/* Gives NULL for a call with nothing to move. */
ncclResult_t task_create(const struct request *request, struct task **task);
struct task *task_clone(const struct task *task);
void task_take_input_now(struct task *task);
void task_free(struct task *task);

static inline bool task_is_p2p(const struct task *task)
{
	return task->request.function >= FUNCTION_SEND;
}

#endif
