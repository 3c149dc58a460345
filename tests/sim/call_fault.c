/* The syntax of BINDCHECK_SIM_FAULT, and the kinds that suit any call. */
#include "harness.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static const struct {
	const char *spec, *message;
} malformed[] = {
	{"hnag", "unknown kind 'hnag'"},
	{"hang,rank", "expected key=value"},
	{"hang,rank=-1", "expected a number"},
	{"hang,code=1", "hang takes no key 'code'"},
	{"hang,call=ncclAllreduce", "unknown call"},
	{"hang,type=float128", "unknown type"},
	{"hang,every=0", "at least 1"},
	{"warn;delay", "needs ms=N"},
	{"error,code=0", "no error code"},
	{"stall,call=cudaMalloc", "cannot strike"},
	{"wrong-root", "cannot strike"},
	{"hang,call=ncclBroadcast,op=sum", "has no op"},
	{"hang,call=cudaFree,min-bytes=1", "has no size"},
	{"on-device,call=cudaFree,device=4", "only 4 are visible"},
	{"hang,call=cudaFree,once=/dev/null/file", "once=/dev/null/file"},
};

START_TEST(a_malformed_spec_fails_every_call)
{
	const int saved = dup(STDERR_FILENO);
	char message[256] = "";
	int fds[2], version;

	set_env("BINDCHECK_SIM_FAULT", malformed[_i].spec);
	OK(pipe(fds));
	dup2(fds[1], STDERR_FILENO);
	const cudaError_t error = cudaFree(NULL);

	dup2(saved, STDERR_FILENO);
	ck_assert_int_eq(error, cudaErrorInitializationError);
	ck_assert_int_eq(ncclGetVersion(&version), ncclInvalidUsage);
	ck_assert_int_gt(read(fds[0], message, sizeof(message) - 1), 0);
	CONTAINS(message, malformed[_i].message);
}
END_TEST

/* Rank 1 allocates 1 to 6 bytes in turn; x marks the calls that fail. */
static const struct {
	const char *keys, *pattern;
} schedules[] = {
	{"", "xxxxxx"},
	{",rank=0", "------"},
	{",rank=1,after=4", "----xx"},
	{",every=3", "--x--x"},
	{",after=1,every=2", "--x-x-"},
	{",min-bytes=2,max-bytes=4,after=1", "--xx--"},
};

START_TEST(keys_select_the_calls)
{
	char spec[128], pattern[7] = "";
	void *pointer;

	snprintf(spec, sizeof(spec), "error,call=cudaMalloc,code=2%s", schedules[_i].keys);
	set_env("BINDCHECK_SIM_FAULT", spec);
	set_env("BINDCHECK_RANK", "1");
	for (size_t i = 0; i < 6; i++)
		pattern[i] = cudaMalloc(&pointer, i + 1) == cudaErrorMemoryAllocation ? 'x' : '-';
	ck_assert_str_eq(pattern, schedules[_i].pattern);
}
END_TEST

START_TEST(once_strikes_whoever_creates_the_file)
{
	char path[] = "/tmp/bindcheck-sim-XXXXXX", spec[128];

	OK(close(mkstemp(path)));
	snprintf(spec, sizeof(spec), "error,call=cudaFree,once=%s", path);
	set_env("BINDCHECK_SIM_FAULT", spec);
	OK(cudaFree(NULL));
	OK(unlink(path));
	ck_assert_int_eq(cudaFree(NULL), cudaErrorUnknown);
	OK(cudaFree(NULL));
	OK(unlink(path));
}
END_TEST

static const struct {
	const char *spec;
	int status;
} endings[] = {
	{"crash,call=load", W_EXITCODE(0, SIGSEGV)}, {"exit,call=load,code=7", W_EXITCODE(7, 0)},
	{"exit,call=exit,code=9", W_EXITCODE(9, 0)}, {"stop,call=exit", W_STOPCODE(SIGSTOP)},
	{"hang,call=exit", W_EXITCODE(0, SIGALRM)},  {"crash,call=load,rank=3", 0},
};

START_TEST(a_fault_can_end_the_process_at_load_or_exit)
{
	const pid_t pid = fork();
	int status;

	ck_assert_int_ge(pid, 0);
	if (!pid) {
		set_env("BINDCHECK_SIM_FAULT", endings[_i].spec);
		signal(SIGALRM, SIG_DFL);
		alarm(strstr(endings[_i].spec, "hang") ? 1 : 0);
		execl("/proc/self/exe", "sim", "--load-only", (char *)NULL);
		_exit(127);
	}
	ck_assert_int_eq(waitpid(pid, &status, WUNTRACED), pid);
	if (WIFSTOPPED(status)) {
		kill(pid, SIGKILL);
		waitpid(pid, NULL, 0);
	}
	ck_assert_int_eq(status, endings[_i].status);
}
END_TEST

START_TEST(errors_and_warnings_carry_their_text)
{
	ncclUniqueId id;
	ncclComm_t comm;

	set_env("BINDCHECK_SIM_FAULT", "warn,text=odd, but fine,call=ncclGetUniqueId;"
	                               "error,call=ncclCommInitRank,code=6,text=no route");
	OK(ncclGetUniqueId(&id));
	ck_assert_str_eq(ncclGetLastError(NULL), "odd, but fine");
	ck_assert_int_eq(ncclCommInitRankConfig(&comm, 1, id, 0, NULL), ncclRemoteError);
	ck_assert_str_eq(ncclGetLastError(NULL), "no route");
}
END_TEST

START_TEST(a_delay_lasts_at_least_its_time)
{
	struct timespec start, end;

	set_env("BINDCHECK_SIM_FAULT", "delay,call=cuInit,ms=20");
	clock_gettime(CLOCK_MONOTONIC, &start);
	OK(cuInit(0));
	clock_gettime(CLOCK_MONOTONIC, &end);
	ck_assert((end.tv_sec - start.tv_sec) * 1000000000LL + end.tv_nsec - start.tv_nsec >=
	          20000000);
}
END_TEST

/* The program selects device 1 and makes a communicator. */
static const struct {
	const char *spec;
	int current, communicator;
	const char *contexts;
} bindings[] = {
	{"", 1, 1, "-x--"},
	{"ignore,call=cudaSetDevice", 0, 0, "x---"},
	{"stray-context,call=ncclCommInitRank", 1, 1, "xx--"},
	{"switch-device,call=ncclCommInitRank,device=2", 2, 1, "-xx-"},
	{"on-device,call=ncclCommInitRank,device=3", 1, 3, "-x-x"},
};

START_TEST(binding_faults_move_contexts_and_devices)
{
	ncclUniqueId id;
	ncclComm_t comm;
	int device;

	set_env("BINDCHECK_SIM_FAULT", bindings[_i].spec);
	OK(cudaSetDevice(1));
	OK(ncclGetUniqueId(&id));
	OK(ncclCommInitRank(&comm, 1, id, 0));
	OK(cudaGetDevice(&device));
	ck_assert_int_eq(device, bindings[_i].current);
	OK(ncclCommCuDevice(comm, &device));
	ck_assert_int_eq(device, bindings[_i].communicator);
	for (device = 0; device < 4; device++)
		ck_assert(has_context(device) == (bindings[_i].contexts[device] == 'x'));
}
END_TEST

void add_call_fault_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_malformed_spec_fails_every_call, 0, LENGTH(malformed));
	tcase_add_loop_test(tests, keys_select_the_calls, 0, LENGTH(schedules));
	tcase_add_test(tests, once_strikes_whoever_creates_the_file);
	tcase_add_loop_test(tests, a_fault_can_end_the_process_at_load_or_exit, 0, LENGTH(endings));
	tcase_add_test(tests, errors_and_warnings_carry_their_text);
	tcase_add_test(tests, a_delay_lasts_at_least_its_time);
	tcase_add_loop_test(tests, binding_faults_move_contexts_and_devices, 0, LENGTH(bindings));
}
