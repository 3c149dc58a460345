#include "coordinator/team.h"

#include "util/process.h"
#include "util/text.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define SPARE_DESCRIPTORS 32
#define TICK_SECONDS 0.1

/* Four a rank: poll() counts two slots for each, and a local mpiexec, which inherits the limit,
 * holds a socket and up to three pipes. */
static char *reserve_descriptors(int nranks)
{
	const rlim_t needed = 4 * (rlim_t)nranks + SPARE_STRANGER_SLOTS + SPARE_DESCRIPTORS;
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = GREATER(limit.rlim_cur, needed);
	if (!setrlimit(RLIMIT_NOFILE, &limit))
		return NULL;
	return text_format("%d ranks need %llu open files, and the limit (ulimit -Hn) is %llu",
	                   nranks, (unsigned long long)needed, (unsigned long long)limit.rlim_max);
}

char *team_open(struct team *team, const struct job *job, const struct invitation *invitation,
                int signals)
{
	const int nranks = invitation->nranks;
	char *problem = reserve_descriptors(nranks);
	struct admission admission;

	if (problem)
		return problem;
	const int error = -admission_open(&admission, invitation);

	if (error) {
		problem = text_format("cannot listen for the ranks: %s", strerror(error));
		errno = error;
		return problem;
	}
	*team = (struct team){
		.job = job,
		.members = must_calloc((size_t)nranks, sizeof(*team->members)),
		.admission = admission,
		.signals = signals,
		.deadline = INFINITY,
		.launcher_status = -1,
		.parties = must_calloc((size_t)nranks, sizeof(*team->parties)),
		.settings = json_object(),
	};
	for (int rank = 0; rank < nranks; rank++)
		team->members[rank].channel = CHANNEL_CLOSED;
	evidence_open(&team->evidence, nranks);
	return NULL;
}

void team_close(struct team *team)
{
	admission_release(&team->admission);
	for (int rank = 0; rank < team->evidence.nranks; rank++)
		channel_close(&team->members[rank].channel);
	parties_disband(team);
	free(team->parties);
	evidence_close(&team->evidence);
	free(team->members);
	json_decref(team->launch);
	json_decref(team->libraries);
	json_decref(team->settings);
}

void team_reset_evidence(struct team *team, const struct check *check)
{
	evidence_reset(&team->evidence, check);
	parties_unite(team);
	team->deaths = evidence_ranks_in(&team->evidence, RANK_LOST).count;
	team->first_fault = team->first_death = team->deaths ? clock_now() : 0;
}

void team_say(struct team *team, const char *kind, json_t *fields)
{
	json_auto_t *message = message_new(kind, fields);

	for (int rank = 0; rank < team->evidence.nranks; rank++)
		if (channel_is_open(&team->members[rank].channel))
			channel_send(&team->members[rank].channel, message);
}

bool team_is_interrupted(const struct team *team)
{
	return team->signal_received || clock_now() >= team->deadline;
}

static void hear_member(struct team *team, int rank)
{
	struct channel *channel = &team->members[rank].channel;

	channel_flush(channel);
	for (json_t *message; (message = channel_receive(channel)); json_decref(message))
		reports_handle(team, rank, message);
	if (!channel_is_open(channel))
		reports_note_lost(team, rank, NULL);
}

static void hear_signals(struct team *team)
{
	int request, status;

	while ((request = signals_next(team->signals)))
		if (!team->signal_received)
			team->signal_received = request;
	if (team->launcher && waitpid(team->launcher, &status, WNOHANG) > 0) {
		team->launcher = 0;
		team->launcher_status = status;
	}
}

void team_pump(struct team *team, double until)
{
	const int nranks = team->evidence.nranks;
	struct admission *admission = &team->admission;
	const int strangers = admission->listener >= 0 ? admission->stranger_slots : 0;
	const int count = nranks + strangers + 2;
	struct pollfd *fds = must_calloc((size_t)count, sizeof(*fds));
	const double next_tick = clock_now() + TICK_SECONDS;

	for (int rank = 0; rank < nranks; rank++)
		fds[rank] = channel_pollfd(&team->members[rank].channel);
	for (int i = 0; i < strangers; i++)
		fds[nranks + i] = channel_pollfd(&admission->strangers[i].channel);
	fds[count - 2] = (struct pollfd){.fd = admission->listener, .events = POLLIN};
	fds[count - 1] = (struct pollfd){.fd = team->signals, .events = POLLIN};
	poll(fds, (nfds_t)count, clock_ms_until(LESSER(until, next_tick)));

	if (fds[count - 1].revents)
		hear_signals(team);
	for (int rank = 0; rank < nranks; rank++)
		if (fds[rank].revents)
			hear_member(team, rank);
	for (int i = 0; i < strangers; i++) {
		const int rank = fds[nranks + i].revents
		                         ? admission_hear(team, &admission->strangers[i])
		                         : NO_RANK;

		if (rank != NO_RANK)
			hear_member(team, rank);
	}
	if (fds[count - 2].revents)
		admission_accept(admission);
	admission_pulse(team);
	free(fds);
	if (team->on_tick)
		team->on_tick(team->tick_listener);
}
