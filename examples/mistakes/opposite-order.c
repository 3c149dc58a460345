/* One rank uses two communicators in the other order. Whether that deadlocks is up to the GPU. */
#include "example.h"

int main(int argc, char **argv)
{
	start(argc, argv);
	CHECK(cudaSetDevice(local_rank));
	ncclComm_t comms[] = {new_communicator(), new_communicator()};
	cudaStream_t streams[] = {new_stream(), new_stream()};
	void *buffers[] = {new_buffer(), new_buffer()};

	for (int step = 0; step < 2; step++) {
		const int i = rank == 1 && !fixed ? 1 - step : step;

		CHECK(ncclAllReduce(buffers[i], buffers[i], COUNT, ncclFloat32, ncclSum, comms[i],
		                    streams[i]));
	}
	CHECK(ncclCommDestroy(comms[1]));
	return finish(comms[0]);
}
