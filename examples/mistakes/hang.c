/* Rank 1 waits for its stream while it holds a lock that a host function on that stream needs. */
#include "example.h"

#include <pthread.h>

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;

static void log_progress(void *text)
{
	pthread_mutex_lock(&log_lock);
	puts(text);
	pthread_mutex_unlock(&log_lock);
}

int main(int argc, char **argv)
{
	start(argc, argv);
	CHECK(cudaSetDevice(local_rank));
	ncclComm_t comm = new_communicator();
	cudaStream_t stream = new_stream();
	void *gradients = new_buffer();

	pthread_mutex_lock(&log_lock);
	if (rank == 1)
		CHECK(cudaLaunchHostFunc(stream, log_progress, "reducing"));
	CHECK(ncclAllReduce(gradients, gradients, COUNT, ncclFloat32, ncclSum, comm, stream));
	if (fixed)
		pthread_mutex_unlock(&log_lock);
	CHECK(cudaStreamSynchronize(stream));
	return finish(comm);
}
