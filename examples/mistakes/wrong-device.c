/* A buffer that is allocated before cudaSetDevice is on GPU 0. NCCL does not check. */
#include "example.h"

int main(int argc, char **argv)
{
	start(argc, argv);
	if (fixed)
		CHECK(cudaSetDevice(local_rank));
	void *gradients = new_buffer();

	CHECK(cudaSetDevice(local_rank));
	ncclComm_t comm = new_communicator();
	cudaStream_t stream = new_stream();

	CHECK(ncclAllReduce(gradients, gradients, COUNT, ncclFloat32, ncclSum, comm, stream));
	return finish(comm);
}
