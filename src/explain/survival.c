/* Which troubles the job got past. Those are no failure, however bad they sound. */
#include "explain/inquiry.h"

#include <stdlib.h>

/* Other ranks go on printing for a while after one has raised an error. */
#define LINES_TO_OUTLIVE_AN_ERROR 20
/* A fault this specific usually stops a job, so one line of progress after it proves nothing. */
#define SERIOUS_WEIGHT 50

struct outlook {
	/* For each file, the last line that reports success, or 0. */
	long long *success;
	/* For each process, the last sighting of it completing NCCL's set-up. */
	struct map set_up;
	/* Likewise, of it destroying a communicator. */
	struct map wound_up;
	bool ended_badly, failed;
};

static uint64_t process_of(const struct sighting *seen)
{
	return hash_pair((uint64_t)seen->speaker.host, (uint64_t)seen->speaker.pid);
}

static bool is_hardware(const struct sighting *seen)
{
	const enum cause cause = seen->rule->cause;

	return cause == CAUSE_GPU_HARDWARE || cause == CAUSE_LINK_DOWN ||
	       cause == CAUSE_IB_TRANSPORT_ERROR;
}

static bool was_caught(const struct inquiry *inquiry, const struct outlook *outlook,
                       const struct sighting *seen)
{
	const struct log_file *file = &inquiry->digest->files[seen->file];

	return !outlook->ended_badly && !is_hardware(seen) &&
	       seen->rule->cause != CAUSE_WRONG_RESULT &&
	       (outlook->success[seen->file] > seen->last_line ||
	        file->steady_progress > seen->last_line + LINES_TO_OUTLIVE_AN_ERROR);
}

static bool was_outlived(const struct inquiry *inquiry, const struct outlook *outlook,
                         const struct sighting *seen)
{
	const struct log_file *file = &inquiry->digest->files[seen->file];
	const bool serious = seen->rule->weight >= SERIOUS_WEIGHT;
	const int set_up = map_get(&outlook->set_up, process_of(seen));
	const long long success = outlook->success[seen->file];

	/* Broken hardware may take many steps to stop a job. */
	if (outlook->failed && is_hardware(seen))
		return false;
	if (set_up != ABSENT && seen->speaker.pid != ABSENT && !is_hardware(seen) &&
	    seen->rule->role != ROLE_LOST_PEER &&
	    comes_before(seen, &inquiry->digest->sightings[set_up]) &&
	    seen->last_line < inquiry->digest->sightings[set_up].last_line)
		return true;
	if (outlook->failed)
		return (file->has_failure ? file->steady_before_failure : file->steady_progress) >
		       seen->last_line;
	if ((serious ? file->steady_progress : file->progress) > seen->last_line ||
	    (file->ends_well && file->lines > seen->last_line))
		return true;
	if (seen->rule->role == ROLE_UNKNOWN &&
	    map_get(&outlook->wound_up, process_of(seen)) > seen - inquiry->digest->sightings)
		return true;
	/* Ranks that leave at different moments see each other's sockets close. */
	return inquiry->succeeded && (!serious || !success || success > seen->last_line);
}

static void survey(struct inquiry *inquiry, struct outlook *outlook)
{
	const struct digest *digest = inquiry->digest;

	for (int i = 0; i < digest->file_count; i++)
		inquiry->worked |= digest->files[i].progress > 0;
	for (int i = 0; i < digest->count; i++) {
		const struct sighting *seen = &digest->sightings[i];
		const enum role role = seen->rule->role;

		if (seen->rule->topic == TOPIC_SUCCESS) {
			outlook->success[seen->file] =
				GREATER(outlook->success[seen->file], seen->last_line);
			inquiry->succeeded = inquiry->worked = true;
		}
		if (seen->rule->topic == TOPIC_INIT_COMPLETE)
			*map_slot(&outlook->set_up, process_of(seen)) = i;
		if (seen->rule->topic == TOPIC_DESTROYED)
			*map_slot(&outlook->wound_up, process_of(seen)) = i;
		outlook->ended_badly |=
			!seen->only_logged &&
			(role == ROLE_DEATH || role == ROLE_TEARDOWN || role == ROLE_WAIT);
	}
}

void mark_survived(struct inquiry *inquiry)
{
	const struct digest *digest = inquiry->digest;
	struct sighting *const end = digest->sightings + digest->count;
	struct outlook outlook = {
		.success = must_calloc((size_t)digest->file_count, sizeof(long long))};
	uint16_t roles = 0;
	bool task_failed = false;

	survey(inquiry, &outlook);
	for (struct sighting *seen = digest->sightings; seen < end; seen++) {
		seen->survived = sighting_is_failure(seen) && was_caught(inquiry, &outlook, seen);
		outlook.failed |= sighting_is_failure(seen) && !seen->survived;
	}
	for (struct sighting *seen = digest->sightings; seen < end; seen++) {
		if (sighting_is_trouble(seen) && seen->only_logged)
			seen->survived = was_outlived(inquiry, &outlook, seen);
		if (seen > digest->sightings && seen->file != seen[-1].file) {
			roles = 0;
			task_failed = false;
		}
		seen->roles_before = roles;
		seen->follows_failed_task = task_failed;
		task_failed |= seen->rule->role == ROLE_DEATH && seen->rule->topic == TOPIC_NONE &&
		               seen->speaker.local == ABSENT;
		if (sighting_is_trouble(seen) && !seen->survived) {
			roles |= 1U << seen->rule->role;
			inquiry->troubled = true;
		}
	}
	free(outlook.success);
	map_clear(&outlook.set_up);
	map_clear(&outlook.wound_up);
}
