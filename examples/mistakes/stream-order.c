/* The result is copied on a stream that does not wait for the all-reduce. The sleep hides that. */
#include "example.h"

#include <unistd.h>

int main(int argc, char **argv)
{
	start(argc, argv);
	CHECK(cudaSetDevice(local_rank));
	ncclComm_t comm = new_communicator();
	cudaStream_t stream = new_stream();
	void *gradients = new_buffer();
	cudaStream_t copier = new_stream();
	void *snapshot = new_buffer();
	cudaEvent_t reduced;

	CHECK(cudaEventCreateWithFlags(&reduced, cudaEventDisableTiming));
	CHECK(ncclAllReduce(gradients, gradients, COUNT, ncclFloat32, ncclSum, comm, stream));
	CHECK(cudaEventRecord(reduced, stream));
	if (fixed)
		CHECK(cudaStreamWaitEvent(copier, reduced, 0));
	else
		usleep(100000);
	CHECK(cudaMemcpyAsync(snapshot, gradients, BYTES, cudaMemcpyDeviceToDevice, copier));
	return finish(comm);
}
