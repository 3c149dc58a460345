/* A new thread does not inherit the current device, so its first call opens a context on GPU 0. */
#include "example.h"

#include <pthread.h>

static void *load_data(void *unused)
{
	void *batch;

	if (fixed)
		CHECK(cudaSetDevice(local_rank));
	CHECK(cudaMallocHost(&batch, BYTES));
	CHECK(cudaFreeHost(batch));
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t loader;

	start(argc, argv);
	CHECK(cudaSetDevice(local_rank));
	ncclComm_t comm = new_communicator();

	CHECK(pthread_create(&loader, NULL, load_data, NULL));
	CHECK(pthread_join(loader, NULL));
	return finish(comm);
}
