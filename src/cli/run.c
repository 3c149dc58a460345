/* bindcheck run: decides which part this process plays, and plays it. */
#include "cli/commands.h"
#include "cli/outputs.h"
#include "cli/selection.h"
#include "coordinator/launch.h"
#include "model/outcome.h"
#include "supervisor/gpu_count.h"
#include "supervisor/launcher.h"
#include "supervisor/supervisor.h"
#include "util/helpers.h"
#include "util/process.h"
#include "util/text.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEFAULT_SIMULATED_GPUS 4
#define CLEAN_UP_SECONDS 1.0
/* Enough for a supervisor to have its worker abort, and then to kill it. */
#define RANK_ZERO_LEAVING_SECONDS 3.0

struct invocation {
	struct options *options;
	struct selection selection;
	struct outputs outputs;
	struct team team;
	double deadline;
	int signals;
};

static bool is_installed(const struct job *job)
{
	AUTO_TEXT worker = helper_require(HELPER_WORKER);
	AUTO_TEXT mpi_worker = worker ? helper_require(HELPER_MPI_WORKER) : NULL;
	AUTO_TEXT simulator = mpi_worker && job->simulate ? helper_require(HELPER_SIMULATOR) : NULL;

	return job->simulate ? simulator : mpi_worker;
}

static bool open_team(struct invocation *self, int nranks, bool one_host)
{
	AUTO_TEXT problem =
		team_open(&self->team, &self->options->job, nranks, one_host, self->signals);

	if (problem)
		complain("%s", problem);
	self->team.deadline = self->deadline;
	return !problem;
}

static int coordinate(struct invocation *self, const char *caveat)
{
	const struct options *options = self->options;

	coordinator_schedule(self->selection.checks, self->selection.count);
	return coordinator_run(&self->team,
	                       &(struct run_plan){
				       .checks = self->selection.checks,
				       .check_count = self->selection.count,
				       .seed = options->seed < 0 ? random_bits() % INT32_MAX
	                                                         : (uint64_t)options->seed,
				       .strict = options->strict,
				       .caveat = caveat,
				       .listener = outputs_listener(&self->outputs),
			       });
}

static int one_rank_per_gpu(const struct invocation *self)
{
	struct job *job = &self->options->job;
	const double timeout = clock_now() + job_setup_timeout(job, 0, 1);

	if (job->simulate && !job->sim_gpus)
		job->sim_gpus = DEFAULT_SIMULATED_GPUS;
	return gpu_count(job, LESSER(timeout, self->deadline)) * GREATER(job->sim_hosts, 1);
}

static int run_here(struct invocation *self)
{
	AUTO_TEXT problem = outputs_open(&self->outputs, self->options);

	if (problem)
		return refuse_usage("%s", problem);
	const int nranks = self->options->launch.nranks ? self->options->launch.nranks
	                                                : one_rank_per_gpu(self);

	if (nranks > MOST_LOCAL_RANKS)
		return refuse_usage("%d ranks are more than the %d that one machine may run",
		                    nranks, MOST_LOCAL_RANKS);
	/* With no count, one rank goes and finds out why. */
	if (!open_team(self, GREATER(nranks, 1), true))
		return EXIT_UNTESTED;
	launch_ranks(&self->team);
	const int code = coordinate(
		self, nranks ? NULL : "The GPUs could not be counted, so one rank ran. Give -n.");

	team_close(&self->team);
	return code;
}

static int supervise(const struct job *job, const struct place *place, const char *ticket,
                     bool rendezvous)
{
	return supervisor_run_shielded(&(struct supervisor_plan){
		.job = job, .place = *place, .ticket = ticket, .rendezvous = rendezvous});
}

static int run_as_rank_zero(struct invocation *self, const struct place *place)
{
	AUTO_TEXT problem = outputs_open(&self->outputs, self->options);
	int code = EXIT_USAGE;

	if (!open_team(self, place->nranks, launcher_uses_one_host(place)))
		return EXIT_UNTESTED;
	self->team.evidence.absence_spreads = true;
	AUTO_TEXT ticket = text_format("%s@%s", self->team.token, self->team.address);
	const pid_t own_rank = process_fork_dependent(SIGTERM);

	if (own_rank == 0) {
		team_close(&self->team);
		exit(supervise(&self->options->job, place, ticket, true));
	}
	if (problem) {
		/* Only this rank knows, and the others would wait for it in MPI_Init. */
		refuse_usage("%s", problem);
		step_await_arrivals(&self->team);
		step_dismiss(&self->team, code);
	} else {
		code = coordinate(self, NULL);
	}
	team_close(&self->team);
	process_await(own_rank, RANK_ZERO_LEAVING_SECONDS);
	return code;
}

static int run_under_launcher(struct invocation *self, const struct place *place)
{
	/* The ranks outlive a killed hydra proxy otherwise. */
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	return place->rank ? supervise(&self->options->job, place, NULL, true)
	                   : run_as_rank_zero(self, place);
}

static char *check_combination(const struct options *options, const struct place *place)
{
	const struct job *job = &options->job;
	const int nranks = options->launch.nranks ? options->launch.nranks : place->nranks;

	if (!job->simulate && (job->sim_hosts || job->sim_gpus))
		return text_format("--sim-%s needs --backend sim",
		                   job->sim_hosts ? "hosts" : "gpus");
	if (place->nranks > 1 && nranks != place->nranks)
		return text_format("-n says %d ranks, but the launcher started %d; leave -n out",
		                   nranks, place->nranks);
	if ((options->launch.nranks || launcher_pmi_fd() >= 0) && job->sim_hosts > nranks)
		return text_format("%d simulated hosts need as many ranks, not %d", job->sim_hosts,
		                   nranks);
	return NULL;
}

int command_run(struct options *options)
{
	struct invocation self = {
		.options = options,
		.deadline = options->deadline > 0 ? clock_now() + options->deadline : INFINITY,
	};
	struct place place;
	AUTO_TEXT problem = launcher_detect(&place);

	if (!problem)
		problem = check_combination(options, &place);
	if (!problem)
		problem = selection_make(&self.selection, options);
	if (problem)
		return refuse_usage("%s", problem);
	if (!is_installed(&options->job))
		return EXIT_UNTESTED;
	self.signals = signals_open();
	process_adopt_orphans();

	const bool launched =
		place.nranks > 1 || (launcher_pmi_fd() >= 0 && !options->launch.nranks);
	const int code = launched ? run_under_launcher(&self, &place) : run_here(&self);

	process_end_descendants(CLEAN_UP_SECONDS);
	if (launched)
		launcher_take_leave();
	return code;
}

int command_supervise(void)
{
	json_auto_t *job_json = variable_get_json(JOB_VARIABLE);
	const char *token = getenv(TOKEN_VARIABLE), *address = getenv(COORDINATOR_VARIABLE);
	struct place place;
	AUTO_TEXT problem = launcher_detect(&place);

	if (!job_json || !token || !address)
		return refuse_usage("'%s' is for 'bindcheck run' to call", SUPERVISE_COMMAND);
	if (problem)
		return refuse_usage("%s", problem);
	const struct job job = job_from_json(job_json);
	AUTO_TEXT ticket = text_format("%s@%s", token, address);

	prctl(PR_SET_PDEATHSIG, SIGTERM);
	const int code = supervise(&job, &place, ticket, false);

	launcher_take_leave();
	return code;
}
