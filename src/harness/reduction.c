/* All-reduces whose every element is compared with the oracle's. */
#include "harness/harness.h"

#define SMALL_COUNT 257

struct reduction_buffers reduction_buffers(struct ctx *c, size_t bytes)
{
	struct reduction_buffers buffers;

	buffers.device_input = ctx_device_alloc(c, bytes);
	buffers.device_output = ctx_device_alloc(c, bytes);
	buffers.host_input = ctx_pinned_alloc(c, bytes);
	buffers.host_output = ctx_pinned_alloc(c, bytes);
	return buffers;
}

struct oracle_case reduction_case(struct ctx *c, ncclDataType_t type, enum oracle_op op)
{
	return (struct oracle_case){
		.type = type,
		.op = op,
		.nranks = c->nranks,
		.seed = c->seed,
		.call = ++c->harness->data_calls,
	};
}

void reduction_verify(struct ctx *c, struct comm *comm, const struct reduction_buffers *buffers,
                      const struct oracle_case *data, size_t count, bool in_place)
{
	const size_t bytes = count * oracle_type_size(data->type);
	void *output = in_place ? buffers->device_input : buffers->device_output;
	struct oracle_mismatch mismatch;

	oracle_fill_input(data, c->rank, 0, count, buffers->host_input);
	oracle_fill_poison(data, 0, count, buffers->host_output);
	MUST_CUDA(c, cudaMemcpyAsync(buffers->device_input, buffers->host_input, bytes,
	                             cudaMemcpyHostToDevice, comm->stream));
	if (!in_place)
		MUST_CUDA(c, cudaMemcpyAsync(output, buffers->host_output, bytes,
		                             cudaMemcpyHostToDevice, comm->stream));
	comm_all_reduce(c, comm, buffers->device_input, output, count, data->type,
	                (ncclRedOp_t)data->op);
	MUST_CUDA(c, cudaMemcpyAsync(buffers->host_output, output, bytes, cudaMemcpyDeviceToHost,
	                             comm->stream));
	comm_wait(c, comm);

	const bool right = oracle_verify(data, 0, count, buffers->host_output, &mismatch);

	EXPECT(c, right, CAUSE_WRONG_RESULT,
	       "ncclAllReduce (%s %s, %s): %zu of %zu elements wrong; element %zu is %s, not %s",
	       oracle_type_name(data->type), oracle_op_name(data->op),
	       in_place ? "in place" : "out of place", mismatch.wrong, count, mismatch.first_index,
	       mismatch.found, mismatch.expected);
}

void reduction_verify_small(struct ctx *c, struct comm *comm)
{
	const struct reduction_buffers buffers = reduction_buffers(c, SMALL_COUNT * sizeof(float));
	const struct oracle_case data = reduction_case(c, ncclFloat32, ORACLE_SUM);

	reduction_verify(c, comm, &buffers, &data, SMALL_COUNT, false);
}
