/* A ring in which rank 0 does not wrap around to find the rank before it. */
#include "example.h"

int main(int argc, char **argv)
{
	start(argc, argv);
	CHECK(cudaSetDevice(local_rank));
	ncclComm_t comm = new_communicator();
	cudaStream_t stream = new_stream();
	void *gradients = new_buffer();
	void *incoming = new_buffer();
	const int previous = fixed ? (rank + ranks - 1) % ranks : abs(rank - 1);

	CHECK(ncclGroupStart());
	CHECK(ncclSend(gradients, COUNT, ncclFloat32, (rank + 1) % ranks, comm, stream));
	CHECK(ncclRecv(incoming, COUNT, ncclFloat32, previous, comm, stream));
	CHECK(ncclGroupEnd());
	return finish(comm);
}
