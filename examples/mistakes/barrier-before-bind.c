/* The first barrier makes the communicator, on whatever device is current. Before cudaSetDevice
 * that is GPU 0 for every rank. */
#include "example.h"

static ncclComm_t comm;

static void barrier(void)
{
	if (!comm)
		CHECK(ncclCommInitRank(&comm, ranks, shared_id(), rank));
	void *token = new_buffer();

	CHECK(ncclAllReduce(token, token, 1, ncclInt32, ncclSum, comm, NULL));
	CHECK(cudaStreamSynchronize(NULL));
	CHECK(cudaFree(token));
}

int main(int argc, char **argv)
{
	start(argc, argv);
	if (fixed) {
		CHECK(cudaSetDevice(local_rank));
		barrier();
	} else {
		barrier();
		CHECK(cudaSetDevice(local_rank));
	}
	barrier();
	return finish(comm);
}
