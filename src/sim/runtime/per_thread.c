/* The names that a program calls when it is built with a default stream for each thread. */
#include "sim/runtime/runtime.h"

#define OWN (stream ? stream : cudaStreamPerThread)
#define TWIN(name, parameters, arguments)                \
	SIM_EXPORT(cudaError_t, name##_ptsz, parameters) \
	{                                                \
		return name arguments;                   \
	}

/* clang-format off */
TWIN(cudaMallocAsync, (void **pointer, size_t size, cudaStream_t stream), (pointer, size, OWN))
TWIN(cudaFreeAsync, (void *pointer, cudaStream_t stream), (pointer, OWN))
TWIN(cudaMemcpyAsync,
     (void *to, const void *from, size_t size, enum cudaMemcpyKind kind, cudaStream_t stream),
     (to, from, size, kind, OWN))
TWIN(cudaMemcpy2DAsync,
     (void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
      enum cudaMemcpyKind kind, cudaStream_t stream),
     (to, to_pitch, from, from_pitch, width, height, kind, OWN))
TWIN(cudaMemsetAsync, (void *to, int value, size_t size, cudaStream_t stream),
     (to, value, size, OWN))
TWIN(cudaMemset2DAsync,
     (void *to, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream),
     (to, pitch, value, width, height, OWN))
TWIN(cudaStreamGetDevice, (cudaStream_t stream, int *device), (OWN, device))
TWIN(cudaStreamGetFlags, (cudaStream_t stream, unsigned int *flags), (OWN, flags))
TWIN(cudaStreamGetPriority, (cudaStream_t stream, int *priority), (OWN, priority))
TWIN(cudaStreamIsCapturing, (cudaStream_t stream, enum cudaStreamCaptureStatus *status),
     (OWN, status))
TWIN(cudaStreamSynchronize, (cudaStream_t stream), (OWN))
TWIN(cudaStreamQuery, (cudaStream_t stream), (OWN))
TWIN(cudaStreamWaitEvent, (cudaStream_t stream, cudaEvent_t event, unsigned int flags),
     (OWN, event, flags))
TWIN(cudaLaunchHostFunc, (cudaStream_t stream, cudaHostFn_t function, void *arg),
     (OWN, function, arg))
TWIN(cudaStreamAddCallback,
     (cudaStream_t stream, cudaStreamCallback_t callback, void *arg, unsigned int flags),
     (OWN, callback, arg, flags))
TWIN(cudaEventRecord, (cudaEvent_t event, cudaStream_t stream), (event, OWN))
TWIN(cudaEventRecordWithFlags, (cudaEvent_t event, cudaStream_t stream, unsigned int flags),
     (event, OWN, flags))
TWIN(cudaStreamBeginCapture, (cudaStream_t stream, enum cudaStreamCaptureMode mode), (OWN, mode))
TWIN(cudaStreamEndCapture, (cudaStream_t stream, cudaGraph_t *graph), (OWN, graph))
TWIN(cudaGraphLaunch, (cudaGraphExec_t exec, cudaStream_t stream), (exec, OWN))
/* clang-format on */
