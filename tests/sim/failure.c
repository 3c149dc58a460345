/* Peers that die or leave, aborts, and calls from a thread that chose no device. */
#include "harness.h"

#include <pthread.h>
#include <unistd.h>

struct helper {
	struct rank *self;
	int *buffer;
	ncclResult_t result;
};

static void *all_reduce_on_thread(void *arg)
{
	struct helper *helper = arg;

	helper->result = ncclAllReduce(helper->buffer, helper->buffer, 1, ncclInt32, ncclSum,
	                               helper->self->comm, helper->self->stream);
	return NULL;
}

static void outlive_a_peer(struct rank *self)
{
	int *token = upload_int(1);

	meet();
	if (self->rank == self->row)
		_exit(0);
	OK(ncclAllReduce(token, token, 1, ncclInt32, ncclSum, self->comm, self->stream));
	ck_assert_int_eq(state_after(self->comm, ncclSuccess), ncclRemoteError);
	CONTAINS(ncclGetLastError(NULL), "Connection closed by remote peer 127.0.0.1<");
	ck_assert_int_eq(cudaStreamQuery(self->stream), cudaErrorNotReady);
	abort_comm(self);
	OK(cudaStreamSynchronize(self->stream));
}

START_TEST(a_dead_peer_gives_an_error_and_a_stuck_stream)
{
	run_job(3, _i, outlive_a_peer);
}
END_TEST

static void finish_after_the_root_left(struct rank *self)
{
	int *value = upload_int(self->rank + 5);

	if (self->rank)
		meet();
	OK(ncclBroadcast(value, value, 1, ncclInt32, 0, self->comm, self->stream));
	OK(ncclCommDestroy(self->comm));
	self->comm = NULL;
	if (self->rank == 0)
		meet();
	ck_assert_int_eq(download_int(value), 5);
	ck_assert_str_eq(ncclGetLastError(NULL), "");
}

START_TEST(a_peer_that_has_done_its_part_may_leave)
{
	run_job(3, 0, finish_after_the_root_left);
}
END_TEST

static void abort_a_waiting_call(struct rank *self)
{
	struct helper helper = {self, upload_int(1), ncclSuccess};
	pthread_t thread;

	if (self->rank == 0) {
		read_log();
		OK(pthread_create(&thread, NULL, all_reduce_on_thread, &helper));
		while (!strstr(read_log(), "AllReduce: opCount"))
			usleep(200);
		OK(ncclCommAbort(self->comm));
		OK(pthread_join(thread, NULL));
		OK(cudaStreamSynchronize(self->stream));
		ck_assert_int_eq(helper.result, self->row ? ncclInternalError : ncclSuccess);
		self->comm = NULL;
	}
	meet();
}

static void log_calls_then_abort(struct rank *self)
{
	capture_log("INFO");
	join(self);
	abort_a_waiting_call(self);
}

START_TEST(an_abort_ends_a_stuck_stream_or_a_blocked_first_call)
{
	set_env("NCCL_DEBUG_SUBSYS", "COLL");
	set_env("BINDCHECK_SIM_LAZY_CONNECT", _i ? "1" : "0");
	run_ranks(2, _i, log_calls_then_abort);
}
END_TEST

static void exit_while_stuck(struct rank *self)
{
	int *token = upload_int(1);

	if (self->rank == 0)
		OK(ncclAllReduce(token, token, 1, ncclInt32, ncclSum, self->comm, self->stream));
	self->comm = NULL;
}

START_TEST(exit_does_not_wait_for_a_collective)
{
	run_job(2, 0, exit_while_stuck);
}
END_TEST

static void call_from_a_new_thread(struct rank *self)
{
	struct helper helper = {self, upload_int(1), ncclSuccess};
	pthread_t thread;

	ck_assert_int_eq(sum_over_ranks(self, self->comm, 1), 2);
	ck_assert(has_context(0) == (self->rank == 0));
	OK(pthread_create(&thread, NULL, all_reduce_on_thread, &helper));
	OK(pthread_join(thread, NULL));
	OK(helper.result);
	ck_assert_int_eq(download_int(helper.buffer), 2);
	ck_assert(has_context(0));
}

START_TEST(a_call_from_an_unbound_thread_opens_a_context_on_device_0)
{
	run_job(2, 0, call_from_a_new_thread);
}
END_TEST

void add_failure_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_dead_peer_gives_an_error_and_a_stuck_stream, 0, 3);
	tcase_add_test(tests, a_peer_that_has_done_its_part_may_leave);
	tcase_add_loop_test(tests, an_abort_ends_a_stuck_stream_or_a_blocked_first_call, 0, 2);
	tcase_add_test(tests, exit_does_not_wait_for_a_collective);
	tcase_add_test(tests, a_call_from_an_unbound_thread_opens_a_context_on_device_0);
}
