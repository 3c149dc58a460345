#include "coordinator/coordinator.h"

#include "coordinator/launch.h"
#include "coordinator/policy.h"
#include "coordinator/record.h"
#include "util/process.h"
#include "util/text.h"

#include <sys/wait.h>

/* Less than this is ordinary waiting, and not worth a word. */
#define NOTABLE_STALL_SECONDS 1.0

struct run {
	struct team *team;
	const struct run_plan *plan;
	struct record record;
	struct policy policy;
	size_t current;
	bool workers_alive;
};

static int turn_of(const struct check *check)
{
	return (check->hazard ? WORKER_MPI + 1 : 0) + (int)check->worker;
}

void coordinator_schedule(const struct check **checks, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		const struct check *moving = checks[i];
		size_t j = i;

		for (; j > 0 && turn_of(moving) < turn_of(checks[j - 1]); j--)
			checks[j] = checks[j - 1];
		checks[j] = moving;
	}
}

static void publish(struct run *run)
{
	record_update(&run->record, run->team, false);
	run->plan->listener.on_record(run->plan->listener.self, run->record.json, false);
}

static void show_progress(void *listener)
{
	const struct run *run = listener;
	const struct evidence *evidence = &run->team->evidence;
	const double stall = clock_now() - run->team->last_progress;
	AUTO_TEXT line = evidence->check
	                         ? text_format("[%zu/%zu] %s", run->current + 1,
	                                       run->plan->check_count, evidence->check->name)
	                         : text_format("starting %d rank%s", evidence->nranks,
	                                       text_plural(evidence->nranks));

	if (stall >= NOTABLE_STALL_SECONDS) {
		AUTO_TEXT where = whereabouts_text(evidence);

		text_append(&line, ", ", "quiet for %.0f s: %s", stall, where);
	}
	run->plan->listener.on_progress(run->plan->listener.self, line);
}

static void note_interruption(struct run *run)
{
	const int received = run->team->signal_received;
	AUTO_TEXT signal = received ? process_signal_name(received) : NULL;
	AUTO_TEXT where = whereabouts_text(&run->team->evidence);

	if (run->policy.halted && !signal)
		return;
	if (signal)
		policy_halt(&run->policy, "interrupted by %s", signal);
	else
		policy_halt(&run->policy, "--deadline expired");
	if (!run->record.untested)
		record_note(&run->record, "Ended early by %s. At that moment %s.",
		            signal ? signal : "--deadline", where);
	run->record.untested = true;
}

static void explain_launcher_exit(struct run *run, struct finding *finding)
{
	const int status = run->team->launcher_status;
	AUTO_TEXT line = WIFEXITED(status)
	                         ? text_format("mpiexec exited with status %d", WEXITSTATUS(status))
	                         : text_format("mpiexec was killed by signal %d", WTERMSIG(status));

	finding_add_evidence(finding, line);
	finding->owner = "launcher";
	if (evidence_ranks_in(&run->team->evidence, RANK_ABSENT).count ==
	    run->team->evidence.nranks) {
		finding->fix =
			"Read mpiexec's message above. BINDCHECK_MPIEXEC names another MPICH "
			"mpiexec.";
		run->record.unusable = run->record.untested = true;
	}
}

static void await_arrivals(struct run *run)
{
	const enum step_end end = step_await_arrivals(run->team);

	if (end == STEP_DONE)
		return;
	if (end == STEP_INTERRUPTED || run->team->signal_received) {
		note_interruption(run);
		return;
	}
	struct diagnosis diagnosis = diagnose(&run->team->evidence);

	if (diagnosis.findings.count)
		launch_explain_absence(run->team, &diagnosis.findings.items[0]);
	if (run->team->launcher_status >= 0 && diagnosis.findings.count)
		explain_launcher_exit(run, &diagnosis.findings.items[0]);
	findings_merge(&run->record.findings, &diagnosis.findings, NULL);
	diagnosis_release(&diagnosis);
	policy_halt(&run->policy, "not every rank arrived");
	run->record.untested = true;
}

static enum step_end start_workers(struct run *run, const struct check *check)
{
	json_t *settings = json_object();

	if (check->setting.name)
		json_object_set_new(settings, check->setting.name,
		                    json_string(check->setting.value));
	json_object_clear(run->team->settings);
	for (int rank = 0; rank < run->team->evidence.nranks; rank++)
		run->team->evidence.ranks[rank].position =
			(struct position){.call = "exec", .setup = true};
	run->workers_alive = true;

	const enum step_end end = step_order(
		run->team, "start",
		json_pack("{sb so}", "mpi", check->worker == WORKER_MPI, "settings", settings));

	if (end == STEP_DONE)
		publish(run);
	return end;
}

static void clear_workers(struct run *run)
{
	struct team *team = run->team;
	struct findings found = {0};

	step_clear(team);
	run->workers_alive = false;
	if (team->evidence.check->worker == WORKER_MPI && !run->policy.no_mpi)
		run->policy.no_mpi =
			text_format("the MPI workers are gone, and MPI starts only once");
	if (!team->abandoned.count)
		return;
	AUTO_TEXT who = rankset_text(&team->abandoned);

	findings_add(&found, CAUSE_HANG, SEVERITY_ERROR, &team->abandoned,
	             "%s: the worker outlived SIGKILL and was abandoned", who)
		->fix = "The process is stuck in the driver. Drain and reboot the host.";
	findings_merge(&run->record.findings, &found, team->evidence.check->name);
	policy_halt(&run->policy, "a worker is stuck in the driver");
}

static bool next_check_shares_workers(const struct run *run)
{
	const enum worker_kind kind = run->plan->checks[run->current]->worker;

	for (size_t i = run->current + 1; kind != WORKER_FRESH && i < run->plan->check_count; i++) {
		AUTO_TEXT skip = policy_skip_reason(&run->policy, run->plan->checks[i]);

		if (!skip)
			return run->plan->checks[i]->worker == kind;
	}
	return false;
}

/* After a fault the communicator cannot be trusted. MPI workers cannot be replaced, though. */
static bool workers_are_usable(const struct check *check, enum step_end end, enum status status)
{
	return end == STEP_DONE && (check->worker == WORKER_MPI || status == STATUS_PASS ||
	                            status == STATUS_WARN || status == STATUS_MASKED);
}

/* No rank can use a GPU, so there is nothing to find fault with. */
static bool nothing_can_run(const struct run *run)
{
	const struct evidence *evidence = &run->team->evidence;

	for (int i = 0; i < evidence->nranks; i++)
		if (!evidence->ranks[i].failure ||
		    evidence->ranks[i].position.kind != CALL_STARTING)
			return false;
	return !findings_have(&run->record.findings, SEVERITY_ERROR);
}

static struct diagnosis assess(struct run *run, enum step_end end, bool in_teardown)
{
	struct evidence *evidence = &run->team->evidence;

	if (end == STEP_INTERRUPTED || run->team->signal_received)
		note_interruption(run);
	/* A signal that reaches the coordinator has usually reached the ranks too. */
	if (run->team->signal_received)
		evidence_forget_endings(evidence);

	struct diagnosis diagnosis = diagnose(evidence);

	if (diagnosis.status == STATUS_SKIP) {
		json_decref(diagnosis.message);
		diagnosis.message = json_string(run->policy.halted);
	}
	policy_learn(&run->policy, evidence, &diagnosis, in_teardown);
	return diagnosis;
}

static void run_check(struct run *run, const struct check *check)
{
	const double started = clock_now();
	struct team *team = run->team;

	team_reset_evidence(team, check);
	enum step_end end = run->workers_alive ? STEP_DONE : start_workers(run, check);

	if (end == STEP_DONE)
		end = step_order(team, "run",
		                 json_pack("{ss sI}", "check", check->name, "seed",
		                           (json_int_t)run->plan->seed));
	struct diagnosis diagnosis = assess(run, end, false);
	const bool usable = workers_are_usable(check, end, diagnosis.status);
	const bool keep = usable && next_check_shares_workers(run);

	/* Teardown is on trial too, and counts towards the workers' last check. */
	if (usable && !keep && run->policy.no_teardown) {
		record_note(&run->record,
		            "Later checks left out ncclCommDestroy and exit, because %s.",
		            run->policy.no_teardown);
	} else if (usable && !keep) {
		diagnosis_release(&diagnosis);
		diagnosis = assess(run, step_order(team, "finish", NULL), true);
	}
	if (nothing_can_run(run))
		run->record.unusable = run->record.untested = true;
	record_check(&run->record, team, &diagnosis, clock_now() - started);
	diagnosis_release(&diagnosis);
	publish(run);
	if (!keep)
		clear_workers(run);
}

int coordinator_run(struct team *team, const struct run_plan *plan)
{
	struct run run = {
		.team = team,
		.plan = plan,
		.policy = {.job = team->job, .nranks = team->evidence.nranks},
	};

	if (team->no_mpi)
		run.policy.no_mpi = text_format("%s", team->no_mpi);
	record_open(&run.record, team, plan->seed, plan->strict);
	team->on_tick = show_progress;
	team->tick_listener = &run;
	publish(&run);
	await_arrivals(&run);
	for (; run.current < plan->check_count; run.current++) {
		if (team_is_interrupted(team))
			note_interruption(&run);
		AUTO_TEXT skip = policy_skip_reason(&run.policy, plan->checks[run.current]);

		if (skip)
			record_skip(&run.record, plan->checks[run.current], skip);
		else
			run_check(&run, plan->checks[run.current]);
	}
	team->on_tick = NULL;
	if (plan->caveat && !run.record.untested)
		record_note(&run.record, "%s", plan->caveat);
	run.record.untested |= plan->caveat || run.policy.halted;

	int code = record_update(&run.record, team, true);

	if (!plan->listener.on_record(plan->listener.self, run.record.json, true) && !code)
		code = EXIT_UNTESTED;
	step_dismiss(team, code);
	record_close(&run.record);
	policy_release(&run.policy);
	return code;
}
