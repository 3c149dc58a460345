/* Streams, events and graphs. Tests that leave a gate shut also show that exit does not wait. */
#include "harness.h"

#include <signal.h>

static int *pinned_int(int value)
{
	void *pointer;

	OK(cudaMallocHost(&pointer, sizeof(value)));
	return memcpy(pointer, &value, sizeof(value));
}

static void copy_int(int *to, const int *from, cudaStream_t stream)
{
	OK(cudaMemcpyAsync(to, from, sizeof(*to), cudaMemcpyDefault, stream));
}

static void increment(void *counter)
{
	++*(int *)counter;
}

START_TEST(a_missing_wait_gives_stale_data)
{
	int *device = upload_int(1), *pinned = pinned_int(2);
	cudaStream_t stream = new_stream(cudaStreamNonBlocking);
	sem_t *shut = gate(stream);

	copy_int(device, pinned, stream);
	ck_assert_int_eq(cudaStreamQuery(stream), cudaErrorNotReady);
	ck_assert_int_eq(download_int(device), 1);
	*pinned = 3;
	sem_post(shut);
	OK(cudaStreamSynchronize(stream));
	ck_assert_int_eq(download_int(device), 3);
}
END_TEST

START_TEST(a_pageable_source_is_read_at_the_call)
{
	int *device = upload_int(1), pageable = 2;
	cudaStream_t stream = new_stream(cudaStreamNonBlocking);
	sem_t *shut = gate(stream);

	copy_int(device, &pageable, stream);
	pageable = 3;
	sem_post(shut);
	copy_int(&pageable, device, stream);
	ck_assert_int_eq(pageable, 2);
}
END_TEST

START_TEST(the_legacy_stream_orders_against_blocking_ones)
{
	cudaStream_t blocking = _i ? cudaStreamPerThread : new_stream(cudaStreamDefault);
	cudaStream_t later = new_stream(cudaStreamDefault);
	cudaStream_t exempt = new_stream(cudaStreamNonBlocking);
	int *device = upload_int(1), *copy = upload_int(0), *pinned = pinned_int(0);
	sem_t *shut = gate(blocking);

	ck_assert_int_eq(cudaStreamQuery(NULL), cudaErrorNotReady);
	copy_int(pinned, device, later);
	OK(cudaStreamSynchronize(later));
	OK(cudaMemcpy(copy, device, sizeof(int), cudaMemcpyDeviceToDevice));
	copy_int(pinned, copy, exempt);
	OK(cudaStreamSynchronize(exempt));
	copy_int(pinned, copy, later);
	ck_assert_int_eq(cudaStreamQuery(later), cudaErrorNotReady);
	ck_assert_int_eq(*pinned, 0);
	sem_post(shut);
	OK(cudaStreamSynchronize(later));
	ck_assert_int_eq(*pinned, 1);
}
END_TEST

START_TEST(an_event_orders_streams_and_may_be_destroyed_early)
{
	cudaStream_t first = new_stream(cudaStreamNonBlocking);
	sem_t *shut = gate(first);
	cudaEvent_t event;
	int counter = 0;

	OK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
	OK(cudaEventQuery(event));
	OK(cudaLaunchHostFunc(first, increment, &counter));
	OK(cudaEventRecord(event, first));
	OK(cudaStreamDestroy(first));
	ck_assert_int_eq(cudaStreamQuery(first), cudaErrorInvalidResourceHandle);
	ck_assert_int_eq(cudaEventQuery(event), cudaErrorNotReady);
	OK(cudaSetDevice(1));
	cudaStream_t second = new_stream(cudaStreamNonBlocking);

	ck_assert_int_eq(cudaEventRecord(event, second), cudaErrorInvalidResourceHandle);
	OK(cudaStreamWaitEvent(second, event, 0));
	OK(cudaEventDestroy(event));
	ck_assert_int_eq(cudaStreamQuery(second), cudaErrorNotReady);
	sem_post(shut);
	OK(cudaDeviceSynchronize());
	ck_assert_int_eq(counter, 1);
	gate(second);
}
END_TEST

static void inspect_thread(void *restricted)
{
	sigset_t blocked;

	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	*(bool *)restricted =
		sigismember(&blocked, SIGTERM) && cudaFree(NULL) == cudaErrorNotPermitted;
}

START_TEST(a_host_function_gets_no_signals_and_no_cuda)
{
	bool restricted = false;

	OK(cudaLaunchHostFunc(NULL, inspect_thread, &restricted));
	OK(cudaStreamSynchronize(NULL));
	ck_assert(restricted);
}
END_TEST

static void replay_graph(struct rank *self)
{
	int *device = upload_int(0), *input = pinned_int(0), *output = pinned_int(0);
	cudaGraphExec_t exec;
	cudaGraph_t graph;

	OK(cudaStreamBeginCapture(self->stream, cudaStreamCaptureModeThreadLocal));
	OK(cudaLaunchHostFunc(self->stream, increment, input));
	copy_int(device, input, self->stream);
	OK(ncclAllReduce(device, device, 1, ncclInt32, ncclSum, self->comm, self->stream));
	copy_int(output, device, self->stream);
	OK(cudaStreamEndCapture(self->stream, &graph));
	OK(cudaGraphInstantiateWithFlags(&exec, graph, 0));
	OK(cudaGraphDestroy(graph));
	for (int round = 1; round <= 3; round++) {
		OK(cudaGraphLaunch(exec, self->stream));
		OK(cudaStreamSynchronize(self->stream));
		ck_assert(*output == round * self->size);
	}
	OK(cudaGraphExecDestroy(exec));
}

START_TEST(a_graph_replays_with_fresh_data)
{
	run_job(_i, 0, replay_graph);
}
END_TEST

START_TEST(an_illegal_call_ruins_a_capture)
{
	cudaStream_t stream = new_stream(cudaStreamDefault);
	int *device = upload_int(0);
	cudaGraph_t graph;

	ck_assert_int_eq(cudaStreamEndCapture(stream, &graph), cudaErrorIllegalState);
	OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
	if (_i == 0)
		ck_assert_int_eq(cudaStreamSynchronize(stream), cudaErrorStreamCaptureUnsupported);
	if (_i == 1)
		ck_assert_int_eq(cudaFree(device), cudaErrorStreamCaptureUnsupported);
	if (_i == 2)
		ck_assert_int_eq(cudaMemset(device, 0, 1), cudaErrorStreamCaptureImplicit);
	ck_assert_int_eq(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);
	OK(cudaStreamSynchronize(stream));
}
END_TEST

void add_stream_tests(TCase *tests)
{
	tcase_add_test(tests, a_missing_wait_gives_stale_data);
	tcase_add_test(tests, a_pageable_source_is_read_at_the_call);
	tcase_add_loop_test(tests, the_legacy_stream_orders_against_blocking_ones, 0, 2);
	tcase_add_test(tests, an_event_orders_streams_and_may_be_destroyed_early);
	tcase_add_test(tests, a_host_function_gets_no_signals_and_no_cuda);
	tcase_add_loop_test(tests, a_graph_replays_with_fresh_data, 1, 4);
	tcase_add_loop_test(tests, an_illegal_call_ruins_a_capture, 0, 3);
}
