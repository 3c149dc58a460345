/* What every process of a run must know, and where one rank stands in it. */
#ifndef BINDCHECK_MODEL_JOB_H
#define BINDCHECK_MODEL_JOB_H

#include "util/base.h"

#include <jansson.h>

#define JOB_VARIABLE "BINDCHECK_JOB"
#define PLACE_VARIABLE "BINDCHECK_PLACE"
#define COORDINATOR_VARIABLE "BINDCHECK_COORDINATOR"
#define TOKEN_VARIABLE "BINDCHECK_TOKEN"

enum level {
	LEVEL_QUICK,
	LEVEL_STANDARD,
	LEVEL_FULL,
	LEVEL_COUNT
};

struct job {
	bool simulate;
	bool share_gpu;
	const char *nccl_lib;   /* NULL to search */
	const char *cudart_lib; /* likewise */
	int sim_hosts;          /* 0 for the hosts that the ranks really run on */
	int sim_gpus;           /* 0 for a GPU per rank */
	enum level level;
	double timeout; /* 0 for the defaults */
};

struct place {
	int rank, nranks;
	int local_rank, local_nranks;
};

const char *level_name(enum level level);

json_t *job_to_json(const struct job *job);
/* The job's strings belong to `object`. */
struct job job_from_json(const json_t *object);
json_t *place_to_json(const struct place *place);
struct place place_from_json(const json_t *object);

/* Sets `name` in an environment for process_spawn() to `object`, which it takes over. */
void variable_set_json(json_t *environment, const char *name, json_t *object);
/* NULL if the variable is not set. */
json_t *variable_get_json(const char *name);

/* The longest waits without progress, in seconds. `retry_window` is that of the job's RDMA
 * network, or 0. */
double job_operation_timeout(const struct job *job, double retry_window);
double job_setup_timeout(const struct job *job, double retry_window, int nranks);

#endif
