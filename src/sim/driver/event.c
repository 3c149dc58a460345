/* Events: a device, and the mark that was last recorded. */
#include "sim/driver/internal.h"

#include <stdlib.h>

#define KNOWN_FLAGS 7U /* blocking sync, no timing, interprocess */

struct CUevent_st {
	cudaEvent_t next;
	int device;
	struct bcsim_mark mark;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static cudaEvent_t events;

/* The link that points to the event, or to NULL if it is not alive. */
static cudaEvent_t *link_to(cudaEvent_t event)
{
	cudaEvent_t *link = &events;

	while (*link && *link != event)
		link = &(*link)->next;
	return link;
}

static cudaError_t read_mark(cudaEvent_t handle, struct bcsim_mark *mark)
{
	pthread_mutex_lock(&lock);
	cudaEvent_t event = *link_to(handle);

	if (event)
		*mark = event->mark;
	pthread_mutex_unlock(&lock);
	return event ? cudaSuccess : cudaErrorInvalidResourceHandle;
}

cudaError_t bcsim_event_create(cudaEvent_t *event, unsigned int flags)
{
	const int device = bcsim_current_device();

	if (!event || (flags & ~KNOWN_FLAGS))
		return cudaErrorInvalidValue;
	const cudaError_t error = bcsim_context_open(device);

	if (error)
		return error;
	*event = bcsim_alloc(sizeof(**event));
	pthread_mutex_lock(&lock);
	**event = (struct CUevent_st){.next = events, .device = device};
	events = *event;
	pthread_mutex_unlock(&lock);
	return cudaSuccess;
}

cudaError_t bcsim_event_destroy(cudaEvent_t event)
{
	pthread_mutex_lock(&lock);
	cudaEvent_t *link = link_to(event);
	const bool alive = *link;

	if (alive) {
		*link = event->next;
		free(event);
	}
	pthread_mutex_unlock(&lock);
	return alive ? cudaSuccess : cudaErrorInvalidResourceHandle;
}

cudaError_t bcsim_event_record(cudaEvent_t event, cudaStream_t handle)
{
	cudaStream_t stream;
	cudaError_t error = bcsim_stream_find(handle, bcsim_current_device(), &stream);

	if (error)
		return error;
	pthread_mutex_lock(&lock);
	if (*link_to(event) && event->device == bcsim_stream_device(stream))
		error = bcsim_stream_mark(stream, &event->mark);
	else
		error = cudaErrorInvalidResourceHandle;
	pthread_mutex_unlock(&lock);
	return error;
}

cudaError_t bcsim_event_query(cudaEvent_t event)
{
	struct bcsim_mark mark;
	const cudaError_t error = read_mark(event, &mark);

	return error ? error : mark_query(mark);
}

cudaError_t bcsim_event_synchronize(cudaEvent_t event)
{
	struct bcsim_mark mark;
	const cudaError_t error = read_mark(event, &mark);

	return error ? error : bcsim_mark_wait(mark);
}

cudaError_t bcsim_event_follow(cudaEvent_t event, cudaStream_t handle)
{
	cudaStream_t stream;
	struct bcsim_mark mark;
	cudaError_t error = bcsim_stream_find(handle, bcsim_current_device(), &stream);

	if (error || (error = read_mark(event, &mark)))
		return error;
	return bcsim_stream_follow(stream, mark);
}
