/* Rank 2 exits on a bad batch, and leaves the others in a collective. */
#include "example.h"

int main(int argc, char **argv)
{
	start(argc, argv);
	CHECK(cudaSetDevice(local_rank));
	ncclComm_t comm = new_communicator();
	cudaStream_t stream = new_stream();
	void *gradients = new_buffer();

	for (int step = 0; step < 10; step++) {
		const bool is_bad = rank == 2 && step == 5;

		if (is_bad && !fixed)
			exit(1);
		if (is_bad)
			CHECK(cudaMemsetAsync(gradients, 0, BYTES, stream));
		CHECK(ncclAllReduce(gradients, gradients, COUNT, ncclFloat32, ncclSum, comm,
		                    stream));
		CHECK(cudaStreamSynchronize(stream));
	}
	return finish(comm);
}
