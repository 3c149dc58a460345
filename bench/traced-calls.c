/* traced-calls CALL COUNT: prints the nanoseconds of this thread's time that each takes, once the
 * trace's pages have all been touched. */
#include "sim/exports.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define WARMING_CALLS 300000
#define BUFFERS 1000
#define BUFFER_BYTES 256

static ncclComm_t comm;
static cudaStream_t stream;
static cudaEvent_t event;
static void *buffers[BUFFERS];

static int all_reduce(long i)
{
	return ncclAllReduce(buffers[i % BUFFERS], buffers[(i + 1) % BUFFERS], 1, ncclInt32,
	                     ncclSum, comm, stream);
}

static int copy(long i)
{
	return cudaMemcpyAsync(buffers[i % BUFFERS], buffers[(i + 1) % BUFFERS], 4,
	                       cudaMemcpyDeviceToDevice, stream);
}

static int record(long i)
{
	(void)i;
	return cudaEventRecord(event, stream);
}

static int synchronize(long i)
{
	(void)i;
	return cudaStreamSynchronize(stream);
}

static int set_device(long i)
{
	(void)i;
	return cudaSetDevice(0);
}

static void do_nothing(void *arg)
{
	(void)arg;
}

static int launch_function(long i)
{
	(void)i;
	return cudaLaunchHostFunc(stream, do_nothing, NULL);
}

static double time_calls(int (*call)(long), long count)
{
	struct timespec start, end;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
	for (long i = 0; i < count; i++)
		if (call(i))
			exit(1);
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
	return ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
	       (double)count;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*make)(long);
	} calls[] = {
		{"ncclAllReduce", all_reduce}, {"cudaMemcpyAsync", copy},
		{"cudaEventRecord", record},   {"cudaStreamSynchronize", synchronize},
		{"cudaSetDevice", set_device}, {"cudaLaunchHostFunc", launch_function},
	};

	if (argc != 3 || ncclCommInitAll(&comm, 1, NULL) || cudaStreamCreate(&stream) ||
	    cudaEventCreateWithFlags(&event, cudaEventDisableTiming))
		return 2;
	for (int i = 0; i < BUFFERS; i++)
		if (cudaMalloc(&buffers[i], BUFFER_BYTES))
			return 2;
	for (size_t i = 0; i < sizeof(calls) / sizeof(*calls); i++) {
		if (strcmp(argv[1], calls[i].name) == 0) {
			time_calls(calls[i].make, WARMING_CALLS);
			printf("%.0f\n", time_calls(calls[i].make, strtol(argv[2], NULL, 10)));
			return ncclCommDestroy(comm);
		}
	}
	return 2;
}
