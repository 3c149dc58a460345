/* One rank averages where the others sum. The call succeeds, with wrong numbers. */
#include "example.h"

int main(int argc, char **argv)
{
	start(argc, argv);
	CHECK(cudaSetDevice(local_rank));
	ncclComm_t comm = new_communicator();
	cudaStream_t stream = new_stream();
	void *gradients = new_buffer();
	const ncclRedOp_t op = rank == 2 && !fixed ? ncclAvg : ncclSum;

	CHECK(ncclAllReduce(gradients, gradients, COUNT, ncclFloat32, op, comm, stream));
	return finish(comm);
}
