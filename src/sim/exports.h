/* The public symbols of the three simulated libraries. */
#ifndef BINDCHECK_SIM_EXPORTS_H
#define BINDCHECK_SIM_EXPORTS_H

#include "abi/calls.h"
#include "abi/types.h"

/* clang-format off */
/* Calls that bindcheck never makes, but libraries wrapped around the simulator do. */
#define SIM_EXTRA_CALLS(X) \
	X(cudaError_t, cudaHostAlloc, (void **, size_t, unsigned int)) \
	X(cudaError_t, cudaMemset, (void *, int, size_t)) \
	X(cudaError_t, cudaMemsetAsync, (void *, int, size_t, cudaStream_t)) \
	X(cudaError_t, cudaStreamCreate, (cudaStream_t *)) \
	X(cudaError_t, cudaEventCreate, (cudaEvent_t *)) \
	X(cudaError_t, cudaEventQuery, (cudaEvent_t)) \
	X(cudaError_t, cudaEventSynchronize, (cudaEvent_t)) \
	X(cudaError_t, cudaLaunchKernel, (const void *, dim3, dim3, void **, size_t, cudaStream_t))

#define SIM_CALLS(X) \
	DRIVER_CALLS(X) CUDART_CALLS(X) CUDART_OPTIONAL_CALLS(X) SIM_EXTRA_CALLS(X) \
	NCCL_CALLS(X) NCCL_OPTIONAL_CALLS(X)
/* clang-format on */

#define SIM_DECLARE(result, name, parameters) result name parameters;

#pragma GCC visibility push(default)
SIM_CALLS(SIM_DECLARE)
/* Each library defines it, so that a loader can label its results as simulated. */
extern const char bindcheckSimulator[];
#pragma GCC visibility pop

#endif
