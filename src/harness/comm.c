/* Communicators, and the collectives on them. */
#include "harness/harness.h"

#include <stdlib.h>
#include <string.h>

/* If init made a context elsewhere before it failed, that is the GPU that NCCL really tried. */
static void claim_where_init_went(struct ctx *c)
{
	for (int device = 0; device < c->visible_gpus; device++)
		if (!strcmp(c->harness->gpus[device].context_maker, c->harness->position.call))
			ctx_claim_gpu(c, device);
}

/* Collectives on a communicator with the wrong members would only hang. */
static void require_membership(struct ctx *c, const struct comm *comm)
{
	int count = -1, rank = -1;

	MUST_NCCL(c, ncclCommCount(comm->nccl, &count));
	MUST_NCCL(c, ncclCommUserRank(comm->nccl, &rank));
	if (count != c->nranks || rank != c->rank)
		ctx_fail(c, CAUSE_CALL_FAILED,
		         "ncclCommInitRank was asked for rank %d of %d and made rank %d of %d",
		         c->rank, c->nranks, rank, count);
}

struct comm *comm_create(struct ctx *c)
{
	struct harness *harness = c->harness;
	struct comm *comm = must_calloc(1, sizeof(*comm));
	ncclUniqueId id;

	comm->device = ctx_current_device(c);
	ctx_claim_gpu(c, comm->device);
	MUST_CUDA(c, cudaMalloc((void **)&comm->device_token, sizeof(int32_t)));
	MUST_CUDA(c, cudaMallocHost((void **)&comm->host_token, 2 * sizeof(int32_t)));
	MUST_CUDA(c, cudaStreamCreateWithFlags(&comm->stream, cudaStreamNonBlocking));
	if (c->rank == 0)
		MUST_NCCL(c, ncclGetUniqueId(&id));
	ctx_share(c, 0, &id, sizeof(id));

	const ncclResult_t result =
		TRY_NCCL(c, ncclCommInitRank(&comm->nccl, c->nranks, id, c->rank));

	if (result != ncclSuccess)
		claim_where_init_went(c);
	ctx_nccl_must(c, result);

	pthread_mutex_lock(&harness->comms_lock);
	comm->next = harness->comms;
	harness->comms = comm;
	pthread_mutex_unlock(&harness->comms_lock);
	require_membership(c, comm);
	return comm;
}

struct comm *ctx_bound_comm(struct ctx *c)
{
	ctx_bind(c);
	if (!c->harness->bound_comm)
		c->harness->bound_comm = comm_create(c);
	return c->harness->bound_comm;
}

struct comm *ctx_warm_comm(struct ctx *c)
{
	struct comm *comm = ctx_bound_comm(c);

	if (!comm->barriers)
		barrier(c, comm);
	return comm;
}

/* NCCL picks its algorithm by size, and connects each algorithm when it is first used. */
static bool is_first_use(struct comm *comm, size_t bytes)
{
	const uint64_t size_class = UINT64_C(1) << (63 - __builtin_clzll(bytes | 1024)) / 2;
	const bool first = !(comm->sizes_used & size_class);

	comm->sizes_used |= size_class;
	return first;
}

void comm_all_reduce(struct ctx *c, struct comm *comm, const void *input, void *output,
                     size_t count, ncclDataType_t type, ncclRedOp_t op)
{
	c->harness->first_use = is_first_use(comm, count * oracle_type_size(type));
	c->harness->position.collective_is_barrier = output == comm->device_token;
	MUST_NCCL(c, ncclAllReduce(input, output, count, type, op, comm->nccl, comm->stream));
}

static void set_awaited(struct harness *harness, struct comm *comm)
{
	pthread_mutex_lock(&harness->comms_lock);
	harness->awaited = comm;
	pthread_mutex_unlock(&harness->comms_lock);
}

void comm_wait(struct ctx *c, struct comm *comm)
{
	ncclResult_t state = ncclSuccess;

	set_awaited(c->harness, comm);
	MUST_CUDA(c, cudaStreamSynchronize(comm->stream));
	set_awaited(c->harness, NULL);
	c->harness->first_use = false;

	MUST_NCCL(c, ncclCommGetAsyncError(comm->nccl, &state));
	if (state != ncclSuccess) {
		guard_report_async_error(c, state);
		line_park();
	}
}

/* Taken off the list first, so that the guard cannot abort what is being destroyed. */
static struct comm *take_comm(struct harness *harness)
{
	pthread_mutex_lock(&harness->comms_lock);
	struct comm *comm = harness->comms;

	if (comm)
		harness->comms = comm->next;
	pthread_mutex_unlock(&harness->comms_lock);
	return comm;
}

void comms_destroy(struct ctx *c)
{
	for (struct comm *comm; (comm = take_comm(c->harness)); free(comm)) {
		MUST_NCCL(c, ncclCommDestroy(comm->nccl));
		MUST_CUDA(c, cudaStreamDestroy(comm->stream));
		MUST_CUDA(c, cudaFree(comm->device_token));
		MUST_CUDA(c, cudaFreeHost(comm->host_token));
	}
	c->harness->bound_comm = NULL;
}
