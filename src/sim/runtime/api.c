/* The public calls of libcudart: a thin layer over the GPUs in libcuda. */
#include "sim/driver/driver.h"
#include "sim/driver/fault.h"
#include "sim/exports.h"

#include <stdio.h>
#include <stdlib.h>

#define CUDA_VERSION 13000
#define KNOWN_HOST_ALLOC_FLAGS 7U /* portable, mapped, write-combined */
#define NO_DEVICE (-2)

#define SIZED_RUNTIME_CALL(size, work) \
	remember(SIZED_CALL(size, in_host_function ? cudaErrorNotPermitted : (work)))
#define RUNTIME_CALL(work) SIZED_RUNTIME_CALL(0, work)

const char bindcheckSimulator[] = "libcudart";

static _Thread_local cudaError_t last_error;
static _Thread_local bool in_host_function;

struct host_call {
	cudaHostFn_t function;
	void *arg;
};

static cudaError_t remember(cudaError_t error)
{
	if (error && error != cudaErrorNotReady)
		last_error = error;
	return error;
}

static cudaError_t take_last_error(void)
{
	const cudaError_t error = last_error;

	last_error = cudaSuccess;
	return error;
}

static cudaError_t get_version(int *version)
{
	if (!version)
		return cudaErrorInvalidValue;
	*version = CUDA_VERSION;
	return cudaSuccess;
}

static cudaError_t get_bus_id(char *text, int size, int device)
{
	struct bcsim_gpu gpu;
	const cudaError_t error =
		text && size > 0 ? bcsim_device_describe(device, &gpu) : cudaErrorInvalidValue;

	if (!error)
		snprintf(text, (size_t)size, "%04X:%02X:00.0", gpu.pci_domain, gpu.pci_bus);
	return error;
}

static cudaError_t describe_pointer(struct cudaPointerAttributes *attributes, const void *pointer)
{
	int count;
	const cudaError_t error = attributes ? bcsim_device_count(&count) : cudaErrorInvalidValue;

	if (error)
		return error;
	const struct bcsim_span span = bcsim_span_find(pointer);

	*attributes = (struct cudaPointerAttributes){
		.type = span.type,
		.device = span.owner ? span.device : NO_DEVICE,
		.devicePointer = span.owner ? (void *)pointer : NULL,
		.hostPointer = span.type == cudaMemoryTypeDevice ? NULL : (void *)pointer,
	};
	bcsim_span_release(&span);
	return cudaSuccess;
}

static cudaError_t get_stream_device(cudaStream_t handle, int *device)
{
	cudaStream_t stream;
	const cudaError_t error =
		device ? bcsim_stream_find(handle, bcsim_current_device(), &stream)
		       : cudaErrorInvalidValue;

	if (!error)
		*device = bcsim_stream_device(stream);
	return error;
}

static void run_host_call(void *arg)
{
	const struct host_call *call = arg;

	in_host_function = true;
	call->function(call->arg);
	in_host_function = false;
}

static cudaError_t launch_host_call(cudaStream_t handle, struct host_call call)
{
	cudaStream_t stream;
	const cudaError_t error = bcsim_stream_find(handle, bcsim_current_device(), &stream);

	if (error || !call.function)
		return error ? error : cudaErrorInvalidValue;
	return bcsim_stream_submit(
		stream, (struct bcsim_work){run_host_call, free, bcsim_clone(&call, sizeof(call))});
}

const char *cudaGetErrorString(cudaError_t error)
{
	(void)CALL(cudaSuccess);
	return bcsim_error_string(error);
}

cudaError_t cudaGetLastError(void)
{
	return CALL(take_last_error());
}

cudaError_t cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                             size_t shared_bytes, cudaStream_t stream)
{
	(void)kernel, (void)grid, (void)block, (void)arguments, (void)shared_bytes, (void)stream;
	return RUNTIME_CALL(cudaErrorNotSupported);
}

cudaError_t cudaRuntimeGetVersion(int *version)
{
	return RUNTIME_CALL(get_version(version));
}

cudaError_t cudaDriverGetVersion(int *version)
{
	return RUNTIME_CALL(get_version(version));
}

cudaError_t cudaGetDeviceCount(int *count)
{
	return RUNTIME_CALL(bcsim_device_count(count));
}

cudaError_t cudaGetDevice(int *device)
{
	return RUNTIME_CALL(bcsim_device_get(device));
}

cudaError_t cudaSetDevice(int device)
{
	return RUNTIME_CALL(bcsim_device_set(device));
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device)
{
	return RUNTIME_CALL(bcsim_device_attribute(value, attribute, device));
}

cudaError_t cudaDeviceGetPCIBusId(char *text, int size, int device)
{
	return RUNTIME_CALL(get_bus_id(text, size, device));
}

cudaError_t cudaDeviceSynchronize(void)
{
	return RUNTIME_CALL(bcsim_device_synchronize(bcsim_current_device()));
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total)
{
	return RUNTIME_CALL(bcsim_memory_info(available, total));
}

cudaError_t cudaMalloc(void **pointer, size_t size)
{
	return SIZED_RUNTIME_CALL(size, bcsim_memory_alloc(pointer, size, cudaMemoryTypeDevice));
}

cudaError_t cudaFree(void *pointer)
{
	return RUNTIME_CALL(bcsim_memory_free(pointer, cudaMemoryTypeDevice));
}

cudaError_t cudaMallocHost(void **pointer, size_t size)
{
	return SIZED_RUNTIME_CALL(size, bcsim_memory_alloc(pointer, size, cudaMemoryTypeHost));
}

cudaError_t cudaHostAlloc(void **pointer, size_t size, unsigned int flags)
{
	return SIZED_RUNTIME_CALL(size,
	                          flags & ~KNOWN_HOST_ALLOC_FLAGS
	                                  ? cudaErrorInvalidValue
	                                  : bcsim_memory_alloc(pointer, size, cudaMemoryTypeHost));
}

cudaError_t cudaFreeHost(void *pointer)
{
	return RUNTIME_CALL(bcsim_memory_free(pointer, cudaMemoryTypeHost));
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *pointer)
{
	return RUNTIME_CALL(describe_pointer(attributes, pointer));
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind)
{
	return SIZED_RUNTIME_CALL(size, bcsim_copy(to, from, size, kind));
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
	return SIZED_RUNTIME_CALL(size, bcsim_copy_async(to, from, size, kind, stream));
}

cudaError_t cudaMemset(void *to, int value, size_t size)
{
	return SIZED_RUNTIME_CALL(size, bcsim_fill(to, value, size));
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t size, cudaStream_t stream)
{
	return SIZED_RUNTIME_CALL(size, bcsim_fill_async(to, value, size, stream));
}

cudaError_t cudaStreamCreate(cudaStream_t *stream)
{
	return RUNTIME_CALL(bcsim_stream_create(stream, cudaStreamDefault, bcsim_current_device()));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned int flags)
{
	return RUNTIME_CALL(bcsim_stream_create(stream, flags, bcsim_current_device()));
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
	return RUNTIME_CALL(bcsim_stream_destroy(stream));
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int *device)
{
	return RUNTIME_CALL(get_stream_device(stream, device));
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
	return RUNTIME_CALL(bcsim_stream_synchronize(stream));
}

cudaError_t cudaStreamQuery(cudaStream_t stream)
{
	return RUNTIME_CALL(bcsim_stream_query(stream));
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned int flags)
{
	return RUNTIME_CALL(flags ? cudaErrorInvalidValue : bcsim_event_follow(event, stream));
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *arg)
{
	return RUNTIME_CALL(launch_host_call(stream, (struct host_call){function, arg}));
}

cudaError_t cudaEventCreate(cudaEvent_t *event)
{
	return RUNTIME_CALL(bcsim_event_create(event, 0));
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned int flags)
{
	return RUNTIME_CALL(bcsim_event_create(event, flags));
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
	return RUNTIME_CALL(bcsim_event_destroy(event));
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
	return RUNTIME_CALL(bcsim_event_record(event, stream));
}

cudaError_t cudaEventQuery(cudaEvent_t event)
{
	return RUNTIME_CALL(bcsim_event_query(event));
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
	return RUNTIME_CALL(bcsim_event_synchronize(event));
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode)
{
	return RUNTIME_CALL(bcsim_capture_begin(stream, mode));
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph)
{
	return RUNTIME_CALL(bcsim_capture_end(stream, graph));
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *exec, cudaGraph_t graph,
                                          unsigned long long flags)
{
	return RUNTIME_CALL(flags ? cudaErrorNotSupported : bcsim_graph_instantiate(exec, graph));
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t exec, cudaStream_t stream)
{
	return RUNTIME_CALL(bcsim_graph_launch(exec, stream));
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t exec)
{
	return RUNTIME_CALL(bcsim_graph_exec_destroy(exec));
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
	return RUNTIME_CALL(bcsim_graph_destroy(graph));
}
