/* Small services that all three libraries use. */
#include "sim/driver/driver.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Noreturn void give_up(const char *resource)
{
	fprintf(stderr, "bindcheck simulator: the host has run out of %s\n", resource);
	abort();
}

void *bcsim_alloc(size_t size)
{
	void *bytes = calloc(1, size ? size : 1);

	if (!bytes)
		give_up("memory");
	return bytes;
}

void *bcsim_clone(const void *bytes, size_t size)
{
	void *copy = malloc(size ? size : 1);

	if (!copy)
		give_up("memory");
	return size ? memcpy(copy, bytes, size) : copy;
}

/* The thread blocks every signal, so that the program's handlers run on its own threads. */
pthread_t bcsim_spawn(void *(*main)(void *), void *arg)
{
	sigset_t all, saved;
	pthread_t thread;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	if (pthread_create(&thread, NULL, main, arg))
		give_up("threads");
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	return thread;
}

uint64_t bcsim_hash(uint64_t seed, const char *text)
{
	uint64_t hash = (seed + 1) * 0x9e3779b97f4a7c15U;

	do {
		hash = (hash ^ (unsigned char)*text) * 0xbf58476d1ce4e5b9U;
		hash ^= hash >> 29;
	} while (*text++);
	return hash;
}

/* The real runtime's words, since log rules match on them. */
const char *bcsim_error_string(cudaError_t error)
{
	static const struct {
		cudaError_t error;
		const char *text;
	} strings[] = {
		{cudaSuccess, "no error"},
		{cudaErrorInvalidValue, "invalid argument"},
		{cudaErrorMemoryAllocation, "out of memory"},
		{cudaErrorInitializationError, "initialization error"},
		{cudaErrorStubLibrary, "CUDA driver is a stub library"},
		{cudaErrorInsufficientDriver,
	         "CUDA driver version is insufficient for CUDA runtime version"},
		{cudaErrorDevicesUnavailable, "CUDA-capable device(s) is/are busy or unavailable"},
		{cudaErrorNoDevice, "no CUDA-capable device is detected"},
		{cudaErrorInvalidDevice, "invalid device ordinal"},
		{cudaErrorECCUncorrectable, "uncorrectable ECC error encountered"},
		{cudaErrorPeerAccessUnsupported,
	         "peer access is not supported between these two devices"},
		{cudaErrorNvlinkUncorrectable,
	         "uncorrectable NVLink error detected during the execution"},
		{cudaErrorInvalidResourceHandle, "invalid resource handle"},
		{cudaErrorIllegalState, "the operation cannot be performed in the present state"},
		{cudaErrorNotReady, "device not ready"},
		{cudaErrorIllegalAddress, "an illegal memory access was encountered"},
		{cudaErrorNotPermitted, "operation not permitted"},
		{cudaErrorNotSupported, "operation not supported"},
		{cudaErrorSystemNotReady, "system not yet initialized"},
		{cudaErrorSystemDriverMismatch,
	         "system has unsupported display driver / cuda driver combination"},
		{cudaErrorStreamCaptureUnsupported,
	         "operation not permitted when stream is capturing"},
		{cudaErrorStreamCaptureInvalidated,
	         "operation failed due to a previous error during capture"},
		{cudaErrorStreamCaptureImplicit,
	         "operation would make the legacy stream depend on a capturing blocking stream"},
		{cudaErrorUnknown, "unknown error"},
	};

	for (size_t i = 0; i < LENGTH(strings); i++)
		if (strings[i].error == error)
			return strings[i].text;
	return "unrecognized error code";
}
