/* A GPU count that was right for another machine puts two ranks on each GPU. */
#include "example.h"

int main(int argc, char **argv)
{
	int gpus = 2;
	ncclComm_t comm;

	start(argc, argv);
	if (fixed)
		CHECK(cudaGetDeviceCount(&gpus));
	CHECK(cudaSetDevice(local_rank % gpus));
	CHECK(ncclCommInitRank(&comm, ranks, shared_id(), rank));
	return finish(comm);
}
