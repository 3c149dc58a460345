#include "model/outcome.h"
#include "supervisor/supervisor.h"
#include "util/process.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

static int await_supervisor(pid_t supervisor, int signals, double longest_stop)
{
	double kill_at = INFINITY;

	for (;;) {
		int status, request;
		pid_t changed;

		while ((request = signals_next(signals)))
			kill(supervisor, request);
		while ((changed = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0) {
			if (changed != supervisor)
				continue;
			if (WIFEXITED(status) || WIFSIGNALED(status))
				return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAULT;
			kill_at = WIFSTOPPED(status) ? clock_now() + longest_stop : INFINITY;
		}
		/* It has been reported by now, and the launcher would wait for it for ever. */
		if (clock_now() >= kill_at) {
			kill(supervisor, SIGKILL);
			return EXIT_FAULT;
		}
		poll(&(struct pollfd){.fd = signals, .events = POLLIN}, 1, clock_ms_until(kill_at));
	}
}

int supervisor_run_shielded(const struct supervisor_plan *plan)
{
	const int signals = signals_open();

	process_adopt_orphans();
	const pid_t supervisor = process_fork_dependent(SIGTERM);

	if (supervisor == 0)
		exit(supervisor_run(plan));
	if (supervisor < 0) {
		complain("rank %d cannot fork: %s", plan->place.rank, strerror(errno));
		return EXIT_FAULT;
	}
	const int code = await_supervisor(supervisor, signals,
	                                  job_setup_timeout(plan->job, 0, plan->place.nranks) + 2);

	process_end_descendants(0.5);
	return code;
}
