#include "supervisor/gpu_count.h"

#include "model/position.h"
#include "supervisor/environment.h"
#include "supervisor/shield.h"
#include "util/helpers.h"
#include "util/process.h"
#include "util/text.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define SIGNAL_POLL_MS 50

static int await_count(int fd, double deadline)
{
	struct pollfd answer = {.fd = fd, .events = POLLIN};
	char line[16] = "";
	long long count;

	while (poll(&answer, 1, SIGNAL_POLL_MS) <= 0)
		if (clock_now() >= deadline || asked_to_end())
			return 0;
	if (read(fd, line, sizeof(line) - 1) < 0)
		return 0;
	line[strcspn(line, "\n")] = '\0';
	return text_to_integer(line, 0, INT32_MAX, &count) ? (int)count : 0;
}

int gpu_count(const struct job *job, double deadline)
{
	const struct place place = {.nranks = 1, .local_nranks = 1};
	int ends[2];

	const struct seat seat = seat_take(job, &place, NULL, true);
	json_auto_t *environment = environment_for_job(job, &seat);
	AUTO_TEXT worker = helper_require(HELPER_WORKER);

	if (!worker || pipe(ends))
		return 0;
	const pid_t pid = process_spawn(&(struct process_plan){
		.argv = (const char *[]){worker, "--count-gpus", NULL},
		.environment = environment,
		.fds = {-1, -1, -1, [WORKER_FD_CHANNEL] = ends[1]},
		.fd_count = WORKER_FD_CHANNEL + 1,
	});

	close(ends[1]);
	const int count = await_count(ends[0], deadline);

	close(ends[0]);
	if (pid > 0)
		kill(pid, SIGKILL);
	return count;
}
