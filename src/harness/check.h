/* All that a check may use. Every rank runs the same check function. */
#ifndef BINDCHECK_HARNESS_CHECK_H
#define BINDCHECK_HARNESS_CHECK_H

#include "backend/backend.h"
#include "model/catalogue.h"
#include "model/finding.h"
#include "oracle/oracle.h"

struct mpi_calls {
	void (*barrier)(struct ctx *c);
	void (*sum_int32)(struct ctx *c, const int32_t *input, int32_t *output, int count);
};

struct ctx {
	int rank, nranks;
	int device; /* the GPU that this rank is meant to use */
	int visible_gpus;
	enum level level;
	uint64_t seed;
	const struct gpu_api *gpu;
	const struct mpi_calls *mpi; /* in a WORKER_MPI only */
	struct harness *harness;
};

/* Verdicts. A failed expectation is recorded and the check carries on. */

struct observation {
	enum cause cause;
	bool only_warns;
	/* Another rank that the observation is about, such as the one that was late. */
	bool has_peer;
	int peer;
};

bool ctx_expect(struct ctx *c, bool holds, struct observation otherwise, const char *format, ...)
	PRINTF_LIKE(4);
#define EXPECT(c, holds, why, ...) \
	ctx_expect(c, holds, (struct observation){.cause = why}, __VA_ARGS__)

bool ctx_has_failed(const struct ctx *c);

/* In a hazard: this rank's mistake takes effect here, so what follows is not the cluster's fault.
 */
void ctx_provoke(struct ctx *c);

/* Calls, written MUST_CUDA(c, cudaSetDevice(0)). The supervisor sees them in progress. One that
 * fails is reported and ends the check. TRY_NCCL returns the result instead. */

#define MUST_CUDA(c, call) ctx_cuda_must(c, (ctx_call_begin(c, #call), (c)->gpu->call))
#define MUST_NCCL(c, call) ctx_nccl_must(c, TRY_NCCL(c, call))
#define TRY_NCCL(c, call) ctx_nccl_end(c, (ctx_call_begin(c, #call), (c)->gpu->call))

void ctx_call_begin(struct ctx *c, const char *call);
void ctx_cuda_must(struct ctx *c, cudaError_t result);
ncclResult_t ctx_nccl_end(struct ctx *c, ncclResult_t result);
void ctx_nccl_must(struct ctx *c, ncclResult_t result);

/* Ordering. These go through the coordinator, so they rely on neither the library under test nor
 * on clocks. */

/* Waits for every rank, and forgets all marks. */
void ctx_meet(struct ctx *c);
/* Meets, and returns whether any rank said true. */
bool ctx_any(struct ctx *c, bool mine);
/* Meets, and copies `root`'s bytes to every rank. */
void ctx_share(struct ctx *c, int root, void *bytes, size_t size);
/* When this returns, every rank can see the mark. */
void ctx_mark(struct ctx *c, const char *name);
/* Waits at most `seconds`, which may be 0. */
bool ctx_await_mark(struct ctx *c, const char *name, double seconds);

/* Devices and contexts */

/* Selects the rank's own GPU, unless this worker did so before. */
void ctx_bind(struct ctx *c);
int ctx_current_device(struct ctx *c);
bool ctx_has_context(const struct ctx *c, int device);
/* Expects that no other rank claims the GPU with the same UUID. */
void ctx_claim_gpu(struct ctx *c, int device);
/* Warns of each context on another GPU than the rank's own, naming the call that made it. */
void ctx_expect_no_stray_context(struct ctx *c);
/* Runs `work` on a new thread and waits for it. */
void ctx_on_new_thread(struct ctx *c, void (*work)(struct ctx *c));

/* Resources, made on the current device and released when the check ends */

void *ctx_device_alloc(struct ctx *c, size_t bytes);
void *ctx_pinned_alloc(struct ctx *c, size_t bytes);
cudaEvent_t ctx_event(struct ctx *c);

/* Communicators, which last as long as the worker */

struct comm {
	ncclComm_t nccl;
	cudaStream_t stream;
	int device; /* current when it was made */
	int32_t *device_token, *host_token;
	uint32_t barriers;
	uint64_t sizes_used;
	struct comm *next;
};

/* A communicator of all ranks, on the current device. */
struct comm *comm_create(struct ctx *c);
/* Binds, and returns the worker's one communicator on the rank's own GPU. */
struct comm *ctx_bound_comm(struct ctx *c);
/* The same, once it has connected, so that a barrier's all-reduce returns at once. */
struct comm *ctx_warm_comm(struct ctx *c);
void comm_all_reduce(struct ctx *c, struct comm *comm, const void *input, void *output,
                     size_t count, ncclDataType_t type, ncclRedOp_t op);
/* Waits for the stream, watching for NCCL's asynchronous errors. */
void comm_wait(struct ctx *c, struct comm *comm);

/* Barriers. NCCL's is a one-element all-reduce and a stream wait. */

void barrier_enqueue(struct ctx *c, struct comm *comm);
/* Waits, and expects every rank's share in the token. */
void barrier_complete(struct ctx *c, struct comm *comm);
void barrier(struct ctx *c, struct comm *comm);

/* One round in which rank `late` arrives `seconds` after the others, or once one of them has left.
 * Each rank calls late_round_enter, then the barrier on trial, then late_round_leave, which
 * expects that the late rank had arrived. */
void late_round_enter(struct ctx *c, int late, double seconds);
void late_round_leave(struct ctx *c, int late);
/* Who is late in round `round` of `rounds`: everyone in turn, or a sample spread over the job. */
int late_rank(const struct ctx *c, int round, int rounds);
/* Long enough for a leaking barrier to let a rank through. */
double late_seconds(const struct ctx *c);

/* Verified data */

struct reduction_buffers {
	void *device_input, *device_output;
	void *host_input, *host_output;
};

struct reduction_buffers reduction_buffers(struct ctx *c, size_t bytes);
/* Fresh data for every call. */
struct oracle_case reduction_case(struct ctx *c, ncclDataType_t type, enum oracle_op op);
/* Runs an all-reduce and expects every element to be right. The host buffers keep the data. */
void reduction_verify(struct ctx *c, struct comm *comm, const struct reduction_buffers *buffers,
                      const struct oracle_case *data, size_t count, bool in_place);
/* A small one, to show that `comm` works. */
void reduction_verify_small(struct ctx *c, struct comm *comm);

#endif
