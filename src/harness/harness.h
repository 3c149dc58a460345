/* The state behind check.h, for the harness's own files and the worker. */
#ifndef BINDCHECK_HARNESS_HARNESS_H
#define BINDCHECK_HARNESS_HARNESS_H

#include "harness/check.h"
#include "model/position.h"
#include "util/channel.h"

#include <pthread.h>

#define UUID_TEXT_SIZE 41

struct visible_gpu {
	CUdevice handle;
	char uuid[UUID_TEXT_SIZE];
	/* The call after which this process first held a context there, or "". */
	char context_maker[CALL_NAME_SIZE];
};

struct resource;

struct harness {
	struct job job;
	struct backend backend;
	struct visible_gpu *gpus;
	bool bound;

	struct channel channel;
	pthread_mutex_t channel_lock;
	struct position_page *page;
	struct position position;
	/* The collective about to be enqueued may have to connect first. */
	bool first_use;

	/* Shared with the guard thread */
	pthread_mutex_t comms_lock;
	struct comm *comms;
	struct comm *awaited;
	atomic_bool ending;

	struct comm *bound_comm;
	struct resource *resources;
	uint64_t data_calls;
	int expectations, failed_expectations;
};

/* line.c: the worker's end of the channel */
void line_say(struct ctx *c, const char *kind, json_t *fields);
json_t *line_await(struct ctx *c);
/* Waits to be aborted. */
_Noreturn void line_park(void);
/* Reports that this rank cannot go on. It stays in the job, so that its peers do not fail too. */
void line_report_failure(struct ctx *c, enum cause cause, bool blames_peer, const char *message);
_Noreturn void ctx_fail(struct ctx *c, enum cause cause, const char *format, ...) PRINTF_LIKE(3);

/* calls.c */
void ctx_call_end(struct ctx *c);
void calls_report_nccl_failure(struct ctx *c, const char *what, ncclResult_t result);

/* devices.c */
/* Loads the libraries and looks at the GPUs, making no context. Contexts that exist already are
 * put down to `earlier_call`. Returns what it found, for the coordinator. */
json_t *devices_open(struct ctx *c, int local_rank, const char *earlier_call);
/* Notes which contexts the call that just ended has made. */
void devices_take_census(struct ctx *c, const char *call);

/* resources.c, comm.c */
void resources_release(struct ctx *c);
void comms_destroy(struct ctx *c);

/* guard.c: a thread that can act while the check is blocked */
void guard_start(struct ctx *c);
void guard_report_async_error(struct ctx *c, ncclResult_t error);

#endif
