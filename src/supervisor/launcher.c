#include "supervisor/launcher.h"

#include "model/rankset.h"
#include "util/process.h"
#include "util/text.h"

#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#define LONGEST_HOLD_MS 30000

static int number_in(const char *variable, int otherwise)
{
	long long value;

	return text_to_integer(getenv(variable), 0, INT_MAX, &value) ? (int)value : otherwise;
}

int launcher_pmi_fd(void)
{
	return number_in("PMI_FD", -1);
}

/* Under these, MPI_Init would make each rank a job of its own, and all of them would pass. */
static char *refuse_other_launchers(void)
{
	static const struct {
		const char *variable, *launcher;
	} others[] = {
		{"PMI_SIZE", "a launcher that passes no PMI_FD"},
		{"OMPI_COMM_WORLD_SIZE", "Open MPI's mpirun"},
		{"SLURM_STEP_NUM_TASKS", "srun without --mpi=pmi2"},
		{"WORLD_SIZE", "torchrun or the like"},
	};

	if (getenv("PMI_PORT"))
		return text_format("mpiexec's -pmi-port is not supported");
	for (size_t i = 0; i < ARRAY_LEN(others); i++)
		if (number_in(others[i].variable, 1) > 1)
			return text_format(
				"started by %s (%s=%s), under which the ranks cannot find "
				"each other; use MPICH's mpiexec, or unset that variable to "
				"test this machine alone",
				others[i].launcher, others[i].variable, getenv(others[i].variable));
	return NULL;
}

char *launcher_detect(struct place *place)
{
	*place = (struct place){.nranks = 1, .local_nranks = 1};
	if (launcher_pmi_fd() < 0)
		return refuse_other_launchers();
	place->rank = number_in("PMI_RANK", -1);
	place->nranks = number_in("PMI_SIZE", -1);
	place->local_rank = number_in("MPI_LOCALRANKID", number_in("SLURM_LOCALID", -1));
	place->local_nranks = number_in("MPI_LOCALNRANKS", place->nranks);
	if (place->rank < 0 || place->rank >= place->nranks || place->local_rank < 0)
		return text_format("the launcher gave no usable PMI_RANK, PMI_SIZE and local rank "
		                   "(MPI_LOCALRANKID or SLURM_LOCALID)");
	if (place->nranks > MAX_RANKS)
		return text_format("%d ranks are more than the %d that bindcheck supports",
		                   place->nranks, MAX_RANKS);
	return NULL;
}

bool launcher_uses_one_host(const struct place *place)
{
	return number_in("MPI_LOCALNRANKS", 0) == place->nranks ||
	       (!getenv("MPI_LOCALNRANKS") && number_in("SLURM_STEP_NUM_NODES", 0) == 1);
}

void launcher_take_leave(void)
{
	struct pollfd pmi = {.fd = launcher_pmi_fd(), .events = POLLRDHUP};

	if (pmi.fd < 0 || poll(&pmi, 1, 0) || fork())
		return;
	setsid();
	/* Hydra waits for every holder of its output pipes, wherever it left copies of them. */
	dup2(pmi.fd, STDIN_FILENO);
	process_close_from(STDOUT_FILENO);
	pmi.fd = STDIN_FILENO;
	poll(&pmi, 1, LONGEST_HOLD_MS);
	_exit(0);
}
