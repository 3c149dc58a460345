/* Devices, contexts and memory. */
#include "harness.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

static void *read_current_device(void *device)
{
	cudaGetDevice(device);
	return NULL;
}

START_TEST(current_device_is_per_thread)
{
	pthread_t thread;
	int device = -1;

	OK(cudaSetDevice(2));
	OK(pthread_create(&thread, NULL, read_current_device, &device));
	OK(pthread_join(thread, NULL));
	ck_assert_int_eq(device, 0);
	ck_assert_int_eq(cudaSetDevice(4), cudaErrorInvalidDevice);
	OK(cudaGetDevice(&device));
	ck_assert_int_eq(device, 2);
	ck_assert_int_eq(cudaGetLastError(), cudaErrorInvalidDevice);
	OK(cudaGetLastError());
}
END_TEST

START_TEST(only_real_use_opens_a_context)
{
	struct cudaPointerAttributes attributes;
	char bus[32];
	void *pointer;
	cudaEvent_t event;
	int number;

	OK(cudaGetDeviceCount(&number));
	OK(cudaGetDevice(&number));
	OK(cudaDeviceGetPCIBusId(bus, sizeof(bus), 0));
	OK(cudaPointerGetAttributes(&attributes, bus));
	ck_assert(!has_context(0));
	if (_i == 0)
		OK(cudaSetDevice(0));
	if (_i == 1)
		OK(cudaFree(NULL));
	if (_i == 2)
		OK(cudaMallocHost(&pointer, 1));
	if (_i == 3)
		OK(cudaEventCreate(&event));
	if (_i == 4)
		new_stream(cudaStreamDefault);
	ck_assert(has_context(0) && !has_context(1));
}
END_TEST

static const struct {
	const char *gpus, *visible;
	cudaError_t error;
	int count;
	const char *first_bus;
} visibility[] = {
	{NULL, NULL, cudaSuccess, 4, "0000:10:00.0"},
	{"8", "7,1", cudaSuccess, 2, "0000:17:00.0"},
	{NULL, "2,0,-1,1", cudaSuccess, 2, "0000:12:00.0"},
	{NULL, "", cudaErrorNoDevice, 0, NULL},
	{NULL, "4", cudaErrorNoDevice, 0, NULL},
	{NULL, "1,1", cudaErrorInvalidDevice, 0, NULL},
	{"0", NULL, cudaErrorNoDevice, 0, NULL},
	{"many", NULL, cudaErrorInitializationError, 0, NULL},
};

START_TEST(visible_devices_follow_the_environment)
{
	char bus[32];
	int count = -1;

	set_env("BINDCHECK_SIM_GPUS", visibility[_i].gpus);
	set_env("CUDA_VISIBLE_DEVICES", visibility[_i].visible);
	ck_assert_int_eq(cudaGetDeviceCount(&count), visibility[_i].error);
	ck_assert_int_eq(count, visibility[_i].count);
	if (count) {
		OK(cudaDeviceGetPCIBusId(bus, sizeof(bus), 0));
		ck_assert_str_eq(bus, visibility[_i].first_bus);
	}
}
END_TEST

static int uuid_pipe[2];

static void select_by_uuid(struct rank *self)
{
	CUuuid wanted, found;
	const unsigned char *bytes = (const unsigned char *)wanted.bytes;
	char name[32];

	if (self->rank == 0) {
		ck_assert_int_eq(cuDeviceGetUuid_v2(&wanted, 3), CUDA_ERROR_NOT_INITIALIZED);
		OK(cuInit(0));
		OK(cuDeviceGetUuid_v2(&wanted, 3));
		for (int reader = 1; reader < self->size; reader++)
			ck_assert_int_eq(write(uuid_pipe[1], &wanted, sizeof(wanted)),
			                 sizeof(wanted));
		return;
	}
	ck_assert_int_eq(read(uuid_pipe[0], &wanted, sizeof(wanted)), sizeof(wanted));
	snprintf(name, sizeof(name), "GPU-%02x%02x%02x%02x-%02x", bytes[0], bytes[1], bytes[2],
	         bytes[3], bytes[4]);
	set_env("CUDA_VISIBLE_DEVICES", name);
	if (self->rank == 2) {
		set_env("BINDCHECK_SIM_HOST", "elsewhere");
		ck_assert_int_eq(cuInit(0), CUDA_ERROR_NO_DEVICE);
		return;
	}
	OK(cuInit(0));
	OK(cuDeviceGetUuid_v2(&found, 0));
	ck_assert_mem_eq(&found, &wanted, sizeof(found));
}

START_TEST(a_uuid_names_one_gpu_of_one_host)
{
	OK(pipe(uuid_pipe));
	run_ranks(3, 0, select_by_uuid);
}
END_TEST

static void contend_for_gpu(struct rank *self)
{
	int mode;

	OK(cudaDeviceGetAttribute(&mode, cudaDevAttrComputeMode, 0));
	ck_assert_int_eq(mode, 3);
	OK(cudaSetDevice(self->rank));
	meet();
	ck_assert_int_eq(cudaSetDevice(1 - self->rank), cudaErrorDevicesUnavailable);
	meet();
}

START_TEST(exclusive_mode_admits_one_process)
{
	char key[32];

	snprintf(key, sizeof(key), "test-%d", getpid());
	set_env("BINDCHECK_SIM_EXCLUSIVE", key);
	run_ranks(2, 0, contend_for_gpu);
}
END_TEST

static void use_after_fork(struct rank *self)
{
	ck_assert_int_eq(cudaSetDevice(self->rank), cudaErrorInitializationError);
}

START_TEST(a_forked_child_cannot_use_cuda)
{
	OK(cudaSetDevice(0));
	run_ranks(1, 0, use_after_fork);
}
END_TEST

START_TEST(the_host_cannot_read_device_memory)
{
	const volatile int *pointer = upload_int(1);

	prctl(PR_SET_DUMPABLE, 0);
	signal(SIGSEGV, SIG_DFL);
	exit(*pointer);
}
END_TEST

START_TEST(copies_are_checked)
{
	struct cudaPointerAttributes attributes;
	int host[4] = {1, 2, 3, 4};

	OK(cudaSetDevice(1));
	int *device = upload(host, sizeof(host));

	ck_assert_int_eq(download_int(device + 2), 3);
	OK(cudaPointerGetAttributes(&attributes, device + 2));
	ck_assert(attributes.type == cudaMemoryTypeDevice && attributes.device == 1);
	ck_assert_int_eq(cudaMemcpy(host, device + 1, sizeof(host), cudaMemcpyDefault), 1);
	ck_assert_int_eq(cudaMemcpy(host, device, 4, cudaMemcpyHostToDevice), 1);
	ck_assert_int_eq(cudaMemset(device, 0, sizeof(host) + 1), 1);
	OK(cudaMemset(device + 3, 0xff, sizeof(int)));
	ck_assert_int_eq(download_int(device + 3), -1);
	ck_assert_int_eq(cudaFree(device + 1), cudaErrorInvalidValue);
	ck_assert_int_eq(cudaFreeHost(device), cudaErrorInvalidValue);
	OK(cudaFree(device));
	ck_assert_int_eq(cudaFree(device), cudaErrorInvalidValue);
}
END_TEST

START_TEST(memory_is_limited_and_not_zeroed)
{
	size_t available, total;
	void *first, *second;

	set_env("BINDCHECK_SIM_MEMORY_MB", "3");
	OK(cudaMalloc(&first, 2 << 20));
	ck_assert_int_ne(download_int(first), 0);
	OK(cudaMemGetInfo(&available, &total));
	ck_assert(available == 1 << 20 && total == 3 << 20);
	ck_assert_int_eq(cudaMalloc(&second, 2 << 20), cudaErrorMemoryAllocation);
	ck_assert_int_eq(cudaMalloc(&second, SIZE_MAX), cudaErrorMemoryAllocation);
	OK(cudaFree(first));
	OK(cudaMalloc(&second, 3 << 20));
}
END_TEST

START_TEST(kernels_are_refused)
{
	const dim3 one = {1, 1, 1};

	ck_assert_int_eq(cudaLaunchKernel("", one, one, NULL, 0, NULL), cudaErrorNotSupported);
}
END_TEST

START_TEST(each_library_says_that_it_is_simulated)
{
	static const char *const files[] = {"libcuda.so.1", "libcudart.so.13", "libnccl.so.2"};
	void *library = dlopen(files[_i], RTLD_NOW | RTLD_NOLOAD);

	ck_assert_ptr_nonnull(library);
	const char *label = dlsym(library, "bindcheckSimulator");

	ck_assert(label && strlen(label) == strcspn(files[_i], "."));
	ck_assert(!dlvsym(library, "cudaMalloc", "libcudart.so.13") == (_i != 1));
}
END_TEST

void add_device_tests(TCase *tests)
{
	tcase_add_test(tests, current_device_is_per_thread);
	tcase_add_loop_test(tests, only_real_use_opens_a_context, 0, 5);
	tcase_add_loop_test(tests, visible_devices_follow_the_environment, 0, LENGTH(visibility));
	tcase_add_test(tests, a_uuid_names_one_gpu_of_one_host);
	tcase_add_test(tests, exclusive_mode_admits_one_process);
	tcase_add_test(tests, a_forked_child_cannot_use_cuda);
	tcase_add_test_raise_signal(tests, the_host_cannot_read_device_memory, SIGSEGV);
	tcase_add_test(tests, copies_are_checked);
	tcase_add_test(tests, memory_is_limited_and_not_zeroed);
	tcase_add_test(tests, kernels_are_refused);
	tcase_add_loop_test(tests, each_library_says_that_it_is_simulated, 0, 3);
}
