/* Buffers and events that last until the check ends. */
#include "harness/harness.h"

#include <stdlib.h>

enum resource_kind {
	DEVICE_MEMORY,
	PINNED_MEMORY,
	EVENT
};

struct resource {
	enum resource_kind kind;
	void *handle;
	struct resource *next;
};

static void *keep(struct ctx *c, enum resource_kind kind, void *handle)
{
	struct resource *resource = must_calloc(1, sizeof(*resource));

	*resource =
		(struct resource){.kind = kind, .handle = handle, .next = c->harness->resources};
	c->harness->resources = resource;
	return handle;
}

void *ctx_device_alloc(struct ctx *c, size_t bytes)
{
	void *memory;

	MUST_CUDA(c, cudaMalloc(&memory, bytes));
	return keep(c, DEVICE_MEMORY, memory);
}

void *ctx_pinned_alloc(struct ctx *c, size_t bytes)
{
	void *memory;

	MUST_CUDA(c, cudaMallocHost(&memory, bytes));
	return keep(c, PINNED_MEMORY, memory);
}

cudaEvent_t ctx_event(struct ctx *c)
{
	cudaEvent_t event;

	MUST_CUDA(c, cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
	return keep(c, EVENT, event);
}

void resources_release(struct ctx *c)
{
	while (c->harness->resources) {
		struct resource *resource = c->harness->resources;

		switch (resource->kind) {
		case DEVICE_MEMORY:
			MUST_CUDA(c, cudaFree(resource->handle));
			break;
		case PINNED_MEMORY:
			MUST_CUDA(c, cudaFreeHost(resource->handle));
			break;
		case EVENT:
			MUST_CUDA(c, cudaEventDestroy(resource->handle));
			break;
		}
		c->harness->resources = resource->next;
		free(resource);
	}
}
