/* The last rank's share of the data is a batch short, so it leaves the loop a step early. */
#include "example.h"

int main(int argc, char **argv)
{
	start(argc, argv);
	CHECK(cudaSetDevice(local_rank));
	ncclComm_t comm = new_communicator();
	cudaStream_t stream = new_stream();
	void *gradients = new_buffer();
	int steps = rank == ranks - 1 ? 9 : 10;

	if (fixed)
		MPI_Allreduce(&(int){steps}, &steps, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
	for (int step = 0; step < steps; step++) {
		CHECK(ncclAllReduce(gradients, gradients, COUNT, ncclFloat32, ncclSum, comm,
		                    stream));
		CHECK(cudaStreamSynchronize(stream));
	}
	MPI_Barrier(MPI_COMM_WORLD);
	return finish(comm);
}
