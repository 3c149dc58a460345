/* Waits that have outlasted the timeout. */
#include "watch/judge.h"

#define FIX_MISSING \
	"Look at what that rank does instead, with gdb or py-spy. If it is only slow, raise --timeout."

static bool is_pending(const struct wait *wait)
{
	return !wait->waiter->aborted && !wait->waiter->error;
}

static bool is_overdue(const struct verdict *verdict, const struct wait *wait)
{
	return is_pending(wait) && wait_age(wait) >= verdict->job->timeout;
}

/* Whether it has a call of its own that lacks a partner. */
static bool is_kept_waiting(const struct verdict *verdict, const struct wait *wait)
{
	const struct member *member;
	const struct queue *queue;

	FOR_EACH_IN(member, wait->process->members)
		if (!member->group->formed && !member->error && wait->absent)
			return true;
	FOR_EACH_IN(queue, verdict->job->busy)
		if (queue->count && queue->member->process == wait->process &&
		    member_rank(queue->member) == wait->rank)
			return true;
	return false;
}

/* A rank that is stuck in a call of its own has entered something, and never finished it. */
static void report_absence(struct verdict *verdict, const struct wait *wait)
{
	const struct trace_record *own = wait->absent ? member_wait(wait->absent) : NULL;
	const bool hangs =
		wait->process->status.stopped ||
		(own && process_age(wait->process, own->time) >= verdict->job->timeout / 2);
	AUTO_TEXT entered = wait_text(wait);
	AUTO_TEXT place = wait->process->status.ended ? text_format("had ended")
	                                              : whereabouts(wait->process, wait->absent);
	const enum cause cause = wait->process->status.ended ? CAUSE_PEER_DIED
	                         : hangs                     ? CAUSE_HANG
	                                                     : CAUSE_RANK_MISSING;
	struct finding *finding = verdict_accuse(verdict, cause, wait->rank,
	                                         cause == CAUSE_RANK_MISSING ? FIX_MISSING : NULL,
	                                         "%s, and rank %d did not come within %g s",
	                                         entered, wait->rank, verdict->job->timeout);

	finding->owner = NULL;
	add_evidence(finding, "rank %d %s", wait->rank, place);
	show_last_failure(wait->process, finding);
}

/* A rank that is merely away holds up all its partners, or one that it has served before. */
static bool lacks_only_a_partner(const struct waits *waits)
{
	const struct wait *wait = waits->at;

	return waits->count == 1 && wait_is_transfer(wait) && wait->process &&
	       !wait->process->status.stopped && !wait->process->status.ended &&
	       !member_wait(wait->absent) &&
	       (wait->call->number == 1 || wait->absent->latest_transfer.call == wait->call->call);
}

static bool judge_absences(struct verdict *verdict, const struct waits *waits)
{
	const struct wait *overdue = NULL;
	struct rankset hidden = {0};
	bool blamed = false;

	FOR_EACH_WAIT(wait, waits)
		if (!overdue && is_overdue(verdict, wait))
			overdue = wait;
	if (!overdue)
		return false;
	if (lacks_only_a_partner(waits))
		return report_unmatched_transfers(verdict, waits);
	/* The wait that ran out first may be for a rank that began its own wait later. */
	for (int pass = 0; pass < 2 && !blamed; pass++) {
		FOR_EACH_WAIT(wait, waits) {
			if (!wait->process)
				rankset_add(&hidden, wait->seat);
			if (!wait->process || !is_pending(wait) ||
			    (!pass && !is_overdue(verdict, wait)) ||
			    (is_kept_waiting(verdict, wait) && !wait->process->status.stopped))
				continue;
			report_absence(verdict, wait);
			blamed = true;
		}
	}
	if (blamed)
		return true;
	AUTO_TEXT entered = wait_text(overdue);
	AUTO_TEXT unseen = hidden.count ? rankset_text(&hidden) : NULL;
	struct finding *finding = verdict_add(verdict, CAUSE_HANG, NULL, FIX_MISSING,
	                                      "%s, and it did not finish within %g s", entered,
	                                      verdict->job->timeout);

	finding->owner = NULL;
	if (unseen)
		add_evidence(finding,
		             "%s of that communicator could not be observed, so nobody is blamed",
		             unseen);
	FOR_EACH_WAIT(wait, waits) {
		AUTO_TEXT line = wait_text(wait);

		finding_add_evidence(finding, line);
	}
	return true;
}

/* For how long the rank has waited for calls that all its peers have entered too. */
static double time_stuck(const struct member *member)
{
	const struct process *process = member->process;
	const struct trace_record *wait = member_wait(member);

	if (!wait || (member->error && !member->ready))
		return 0;
	if (!(call_is_nccl(wait->call) && (!wait->comm || wait->comm == member->key)) &&
	    order_has_finished(member))
		return 0;
	return LESSER(process_age(process, wait->time),
	              process_age(process, process->last_nccl_time));
}

enum suspicion {
	SUSPECT_STOPPED,
	SUSPECT_REFUSED,
	SUSPECT_IN_NCCL,
	SUSPECT_UNFINISHED,
	SUSPECT_HOST_FUNCTION,
	SUSPICIONS
};

static bool is_suspect(const struct member *member, enum suspicion suspicion)
{
	const struct process *process = member->process;
	const struct trace_record *wait = member_wait(member);

	switch (suspicion) {
	case SUSPECT_STOPPED:
		return process->status.stopped;
	case SUSPECT_REFUSED:
		return call_is_nccl(process->failure.call) && !process->several_ranks;
	case SUSPECT_IN_NCCL:
		return wait && call_is_nccl(wait->call) && call_kind(wait->call) != KIND_LEAVE &&
		       call_kind(wait->call) != KIND_ABORT;
	case SUSPECT_HOST_FUNCTION:
		return process->host_function.call;
	default:
		return !order_has_finished(member) || time_stuck(member) > 0;
	}
}

/* By the first sign that sets some ranks apart. A rank that is not seen may show any sign. */
static struct rankset find_odd_ones(const struct group *group)
{
	bool sees_all = group->members.count == (size_t)group->size;
	const struct member *member;

	FOR_EACH_IN(member, group->members)
		sees_all &= process_is_observed(member->process);
	for (enum suspicion suspicion = 0; suspicion < (sees_all ? SUSPICIONS : SUSPECT_REFUSED);
	     suspicion++) {
		struct rankset suspects = {0};

		FOR_EACH_IN(member, group->members)
			if (is_suspect(member, suspicion))
				rankset_add(&suspects, member_rank(member));
		if (suspects.count && (suspects.count < group->size || group->size == 1))
			return suspects;
	}
	return (struct rankset){0};
}

static void report_hang(struct verdict *verdict, const struct member *stuck)
{
	const struct group *group = stuck->group;
	const struct rankset culprits = find_odd_ones(group);
	const struct trace_record *last = stuck->collectives.last       ? &stuck->collectives.latest
	                                  : stuck->latest_transfer.call ? &stuck->latest_transfer
	                                                                : &stuck->made;
	AUTO_TEXT call = numbered_call_at(stuck, last);
	json_auto_t *lines = json_object();
	const struct member *member;
	struct finding *finding = verdict_add(
		verdict, CAUSE_HANG, &culprits, NULL,
		"rank %d has waited for %g s since %s, and no observed rank is missing from it",
		member_rank(stuck), verdict->job->timeout, call);

	finding->owner = NULL;
	FOR_EACH_IN(member, group->members) {
		AUTO_TEXT place =
			member->process->status.ended ? text_format("had ended")
			: !process_is_observed(member->process)
				? text_format("is out of sight: its watcher has stopped writing")
				: whereabouts(member->process, member);

		lines_add(lines, member_rank(member), place);
	}
	lines_show(lines, finding);
	FOR_EACH_IN(member, group->members)
		show_last_failure(member->process, finding);
	if (group->members.count < (size_t)group->size)
		add_evidence(finding, "%d of its ranks could not be observed",
		             group->size - (int)group->members.count);
}

/* The time that a whole job spends suspended, by Ctrl-Z or a scheduler, is nobody's fault. */
static bool is_suspended(struct job_trace *job)
{
	const struct process *process;
	bool any_stopped = false, any_running = false;

	FOR_EACH_IN(process, job->processes) {
		any_stopped |= process->status.stopped;
		any_running |= process->members.count && !process->status.stopped;
	}
	if (any_stopped && !any_running)
		job->suspended_at = clock_now();
	return job->suspended_at > 0 && clock_now() - job->suspended_at < job->timeout;
}

bool judge_timeouts(struct verdict *verdict, const struct waits *waits)
{
	const struct process *process;
	const struct member *member, *stuck = NULL;

	if (is_suspended(verdict->job))
		return false;
	if (judge_absences(verdict, waits))
		return true;
	/* While somebody is awaited, that wait's own time decides. */
	FOR_EACH_WAIT(wait, waits)
		if (is_pending(wait) && !wait->waiter->process->status.ended &&
		    process_is_observed(wait->waiter->process))
			return false;
	FOR_EACH_IN(process, verdict->job->processes)
		FOR_EACH_IN(member, process->members)
			if (time_stuck(member) >= verdict->job->timeout &&
			    (!stuck || member->used_at > stuck->used_at))
				stuck = member;
	if (stuck)
		report_hang(verdict, stuck);
	return stuck;
}
