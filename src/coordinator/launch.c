#include "coordinator/launch.h"

#include "install_paths.h"
#include "util/helpers.h"
#include "util/process.h"
#include "util/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static char *find_mpiexec(void)
{
	const char *chosen = getenv("BINDCHECK_MPIEXEC");

	if (chosen && *chosen)
		return text_format("%s", chosen);
	char *bundled = helper_find("mpiexec.hydra");

	return bundled ? bundled : text_format("%s", CONFIGURED_MPIEXEC);
}

void launch_ranks(struct team *team)
{
	AUTO_TEXT mpiexec = find_mpiexec();
	AUTO_TEXT self = realpath("/proc/self/exe", NULL);
	AUTO_TEXT nranks = text_format("%d", team->evidence.nranks);
	json_auto_t *environment = json_pack("{ss ss}", COORDINATOR_VARIABLE, team->address,
	                                     TOKEN_VARIABLE, team->token);

	variable_set_json(environment, JOB_VARIABLE, job_to_json(team->job));
	process_scrub(environment, "PMI_");
	const pid_t launcher = process_spawn(&(struct process_plan){
		/* Inside an allocation, hydra would otherwise spread the ranks over its hosts. */
		.argv = (const char *[]){mpiexec, "-launcher", "fork", "-rmk", "user", "-hosts",
	                                 "127.0.0.1", "-n", nranks, self, SUPERVISE_COMMAND, NULL},
		.environment = environment,
		/* Its standard output carries only banners, which may blame the wrong rank. */
		.fds = {-1, -1, STDERR_FILENO},
		.fd_count = 3,
	});

	if (launcher > 0) {
		team->launcher = launcher;
		return;
	}
	complain("cannot start mpiexec: %s", strerror(errno));
	team->launcher_status = W_EXITCODE(127, 0);
}
