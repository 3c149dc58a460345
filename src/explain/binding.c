/* Which GPU each process used, against the one that it should have used. */
#include "explain/inquiry.h"

#include "util/text.h"

#include <stdlib.h>
#include <string.h>

#define WRONG_GUESS_WEIGHT 87
#define CROWDED_GPU_WEIGHT 81
#define SHARED_GPU_WEIGHT 75
#define FIRST_BARRIER_WEIGHT 52
#define TWO_GPUS_WEIGHT 51
/* The guesses that are known look right, so other accounts of a first hang go before it. */
#define PLAUSIBLE_GUESS_WEIGHT 44
#define BARE_INVALID_USAGE_WEIGHT 30
#define STOPPED_AT_BARRIER_WEIGHT 25
/* A context that does no work holds less. */
#define LARGEST_IDLE_CONTEXT_MIB 1500

static const struct sighting *next_guess(const struct inquiry *inquiry, const struct sighting *seen)
{
	const struct digest *digest = inquiry->digest;

	for (seen = seen ? seen + 1 : digest->sightings; seen < digest->sightings + digest->count;
	     seen++)
		if (seen->rule->topic == TOPIC_BARRIER_GUESS ||
		    seen->rule->topic == TOPIC_BARRIER_UNBOUND)
			return seen;
	return NULL;
}

/* Ranks whose barrier took one GPU while their work is on another. Cites both lines of each. */
static void find_wrong_guesses(const struct inquiry *inquiry, struct theory *theory)
{
	const struct sighting **guesses =
		must_calloc((size_t)inquiry->roster.world, sizeof(void *));

	for (const struct sighting *seen = NULL;
	     (seen = next_about(inquiry, TOPIC_BARRIER_GUESS, seen));)
		if (seen->rank != NO_RANK && seen->gpu != ABSENT && !guesses[seen->rank])
			guesses[seen->rank] = seen;
	for (int i = 0; i < inquiry->digest->count; i++) {
		const struct sighting *seen = &inquiry->digest->sightings[i];
		const struct sighting *guess = seen->rank == NO_RANK ? NULL : guesses[seen->rank];
		const enum topic topic = seen->rule->topic;

		if (!guess || rankset_has(&theory->ranks, seen->rank))
			continue;
		const bool states_gpu = seen->gpu != ABSENT &&
		                        (topic == TOPIC_OWN_DEVICE || topic == TOPIC_INIT_START ||
		                         topic == TOPIC_INIT_COMPLETE);
		/* A process that sees only its own GPU calls it 0, whatever its local rank. */
		const int own = states_gpu ? seen->gpu : guess->gpu ? seen->speaker.local : ABSENT;

		if (own == ABSENT || own == guess->gpu)
			continue;
		if (!theory->ranks.count)
			text_append(&theory->message, ": ",
			            "rank %d guessed GPU %d, but its own is %d", seen->rank,
			            guess->gpu, own);
		rankset_add(&theory->ranks, seen->rank);
		theory_cite(inquiry, theory, guess);
		theory_cite(inquiry, theory, seen);
	}
	free(guesses);
}

/* A timeout in the job's first barrier that no absent rank explains. */
static const struct sighting *stuck_first_barrier(const struct inquiry *inquiry)
{
	struct rankset arrived = ranks_in_role(inquiry, ROLE_WAIT);
	const struct sighting *seen, *stuck = NULL;

	for (seen = NULL; (seen = next_about(inquiry, TOPIC_WATCHDOG, seen));)
		if (seen->number == 1 && seen->size <= 1 &&
		    strstr(name_of(inquiry, seen->word), "ALLREDUCE"))
			stuck = seen;
	/* A rank that changes GPU asks for a second communicator, which the others never make. */
	for (seen = NULL;
	     rankset_has(&arrived, 0) && (seen = next_about(inquiry, TOPIC_UNIQUE_ID, seen));)
		if (!strcmp(name_of(inquiry, seen->word), "1"))
			stuck = seen;
	for (seen = NULL; (seen = next_guess(inquiry, seen));)
		rankset_add(&arrived, seen->rank);
	return other_ranks(inquiry, &arrived).count ? NULL : stuck;
}

/* The guess is the rank modulo the number of GPUs. If a host's ranks all got one, and they are no
 * neighbours, the host has other GPUs and its ranks are numbered in turn with other hosts'. */
static bool all_guessed_alike(const struct inquiry *inquiry, int host)
{
	struct rankset ranks = {0};
	int gpu = ABSENT;

	for (const struct sighting *seen = NULL;
	     (seen = next_about(inquiry, TOPIC_BARRIER_GUESS, seen));) {
		if (seen->speaker.host != host || seen->rank == NO_RANK || seen->gpu == ABSENT)
			continue;
		if ((gpu != ABSENT && gpu != seen->gpu) || rankset_has(&ranks, seen->rank - 1) ||
		    rankset_has(&ranks, seen->rank + 1))
			return false;
		gpu = seen->gpu;
		rankset_add(&ranks, seen->rank);
	}
	return ranks.count > 1;
}

static const struct sighting *collision_in_barrier(const struct inquiry *inquiry)
{
	const struct sighting *duplicate = first_fault(inquiry, CAUSE_DUPLICATE_GPU);

	if (!duplicate)
		duplicate = next_about(inquiry, TOPIC_INVALID_USAGE, NULL);
	if (!duplicate)
		return NULL;
	if (duplicate->rule->topic == TOPIC_GPU_BUSY &&
	    next_about(inquiry, TOPIC_BARRIER_FRAME, NULL))
		return duplicate;
	for (const struct sighting *seen = NULL; (seen = next_guess(inquiry, seen));)
		if (seen->gpu != ABSENT)
			return all_guessed_alike(inquiry, duplicate->speaker.host) ? duplicate
			                                                           : NULL;
	/* With no GPU named, the barrier took the current one: 0 on every unbound rank. */
	return next_about(inquiry, TOPIC_BARRIER_FRAME, NULL) &&
	                       next_about(inquiry, TOPIC_BARRIER_UNBOUND, NULL)
	               ? duplicate
	               : NULL;
}

/* The time limit, or a signal that found a rank inside the barrier. */
static const struct sighting *stopped_from_outside(const struct inquiry *inquiry)
{
	const struct sighting *limit = next_about(inquiry, TOPIC_TIME_LIMIT, NULL);

	if (limit || next_in_role(inquiry, ROLE_DEATH, NULL) ||
	    !next_about(inquiry, TOPIC_BARRIER_FRAME, NULL))
		return limit;
	return next_in_role(inquiry, ROLE_TEARDOWN, NULL);
}

static const struct sighting *symptom_of_wrong_gpu(const struct inquiry *inquiry)
{
	const struct sighting *const symptoms[] = {
		first_fault(inquiry, CAUSE_DUPLICATE_GPU),
		first_fault(inquiry, CAUSE_WRONG_DEVICE),
		next_in_role(inquiry, ROLE_WAIT, NULL),
		next_about(inquiry, TOPIC_INVALID_USAGE, NULL),
		stopped_from_outside(inquiry),
		next_about(inquiry, TOPIC_BARRIER_FRAME, NULL)
			? first_fault(inquiry, CAUSE_OUT_OF_MEMORY)
			: NULL,
	};

	for (size_t i = 0; i < ARRAY_LEN(symptoms); i++)
		if (symptoms[i])
			return symptoms[i];
	return NULL;
}

static void convict(const struct inquiry *inquiry, struct theory *theory, int weight,
                    const struct sighting *harm, const char *how)
{
	theory->weight = weight;
	text_append(&theory->message, "; ", "%s", how);
	theory_cite(inquiry, theory, harm);
}

static void suspect_barrier(struct inquiry *inquiry, const struct sighting *crowding)
{
	const struct sighting *guess = next_guess(inquiry, NULL), *harm;

	if (!guess)
		return;
	struct theory *theory = theory_add(inquiry, CAUSE_BARRIER_BEFORE_BIND, ONLY_A_WARNING,
	                                   "a barrier had to guess its GPU");
	const bool got_past = inquiry->digest->files[guess->file].steady_progress > guess->line;

	find_wrong_guesses(inquiry, theory);
	if (!theory->ranks.count)
		theory_cite(inquiry, theory, guess);
	if (theory->ranks.count && !got_past && (harm = symptom_of_wrong_gpu(inquiry)))
		convict(inquiry, theory, WRONG_GUESS_WEIGHT, harm, "the job got no further");
	else if ((harm = collision_in_barrier(inquiry)))
		convict(inquiry, theory, WRONG_GUESS_WEIGHT, harm,
		        "several ranks took the same one");
	else if (crowding)
		convict(inquiry, theory, WRONG_GUESS_WEIGHT, crowding,
		        "the contexts that it left filled that GPU");
	else if ((harm = stuck_first_barrier(inquiry)))
		convict(inquiry, theory,
		        guess->gpu == ABSENT ? FIRST_BARRIER_WEIGHT : PLAUSIBLE_GUESS_WEIGHT, harm,
		        "every rank arrived, and yet the job's first collectives never finished");
	else if (!inquiry->worked && (harm = stopped_from_outside(inquiry)))
		convict(inquiry, theory, STOPPED_AT_BARRIER_WEIGHT, harm,
		        "the job then did nothing until it was stopped");
	else if (!theory->ranks.count)
		text_append(
			&theory->message, "; ",
			"these logs show no harm from it, but another layout of ranks can hang");
}

/* In nvidia-smi's table, a process that works on one GPU and idles on another. Returns the
 * out-of-memory error that this explains, if any. */
static const struct sighting *suspect_stray_contexts(struct inquiry *inquiry)
{
	const struct sighting *seen, *full = first_fault(inquiry, CAUSE_OUT_OF_MEMORY);
	struct theory *theory = NULL;
	struct map largest = {0};

	for (seen = NULL; (seen = next_about(inquiry, TOPIC_CONTEXT, seen));) {
		int *known =
			map_slot(&largest, hash_pair((uint64_t)seen->file, (uint64_t)seen->number));

		if (*known == ABSENT || seen->size >= inquiry->digest->sightings[*known].size)
			*known = (int)(seen - inquiry->digest->sightings);
	}
	for (seen = NULL; (seen = next_about(inquiry, TOPIC_CONTEXT, seen));) {
		const struct sighting *own = &inquiry->digest->sightings[map_get(
			&largest, hash_pair((uint64_t)seen->file, (uint64_t)seen->number))];

		if (own->gpu == seen->gpu || seen->size > LARGEST_IDLE_CONTEXT_MIB ||
		    (seen->gpu && own->size <= LARGEST_IDLE_CONTEXT_MIB))
			continue;
		if (!theory) {
			theory = theory_add(
				inquiry, CAUSE_STRAY_CONTEXT, ONLY_A_WARNING,
				"processes that work on other GPUs also hold a context on GPU %d",
				seen->gpu);
			theory->gpu = seen->gpu;
		}
		theory_cite(inquiry, theory, seen);
		theory_cite(inquiry, theory, own);
	}
	map_clear(&largest);
	if (!theory || !full || (full->gpu != ABSENT && full->gpu != theory->gpu))
		return NULL;
	convict(inquiry, theory, CROWDED_GPU_WEIGHT, full, "a GPU then ran out of memory");
	return full;
}

static const struct sighting *next_init(const struct inquiry *inquiry, const struct sighting *seen)
{
	const struct digest *digest = inquiry->digest;

	for (seen = seen ? seen + 1 : digest->sightings; seen < digest->sightings + digest->count;
	     seen++)
		if (seen->rank != NO_RANK && seen->bus != ABSENT && seen->speaker.host &&
		    seen->rule->role == ROLE_FACT)
			return seen;
	return NULL;
}

/* Two init lines that agree in the GPU and differ in the rank, or the reverse. */
static void suspect_pair(struct inquiry *inquiry, bool same_gpu)
{
	struct theory *theory = NULL;
	struct map first = {0};

	for (const struct sighting *seen = NULL; !theory && (seen = next_init(inquiry, seen));) {
		const uint64_t key =
			same_gpu ? (uint64_t)seen->bus
				 : hash_pair((uint64_t)seen->speaker.pid, (uint64_t)seen->rank);
		int *known = map_slot(&first, hash_pair((uint64_t)seen->speaker.host, key));

		if (*known == ABSENT)
			*known = (int)(seen - inquiry->digest->sightings);
		const struct sighting *other = &inquiry->digest->sightings[*known];

		if (same_gpu && other->rank != seen->rank) {
			theory = theory_add(inquiry, CAUSE_DUPLICATE_GPU, SHARED_GPU_WEIGHT,
			                    "ranks %d and %d use the same GPU", other->rank,
			                    seen->rank);
			theory->bus = seen->bus;
			theory_blame_host(inquiry, theory, seen->speaker.host);
		} else if (!same_gpu && other->bus != seen->bus &&
		           seen->world >= inquiry->roster.world && other->world == seen->world) {
			theory = theory_add(
				inquiry, CAUSE_WRONG_DEVICE,
				symptom_of_wrong_gpu(inquiry) ? TWO_GPUS_WEIGHT : ONLY_A_WARNING,
				"one process made communicators as rank %d on both GPU %d and GPU %d",
				seen->rank, other->gpu, seen->gpu);
			rankset_add(&theory->ranks, seen->rank);
		}
		if (theory) {
			theory_cite(inquiry, theory, other);
			theory_cite(inquiry, theory, seen);
		}
	}
	map_clear(&first);
}

void suspect_binding(struct inquiry *inquiry)
{
	const struct sighting *refusal = next_about(inquiry, TOPIC_INVALID_USAGE, NULL);

	suspect_barrier(inquiry, suspect_stray_contexts(inquiry));
	if (refusal && !inquiry->worked && !next_about(inquiry, TOPIC_INIT_COMPLETE, NULL))
		theory_cite(
			inquiry,
			theory_add(
				inquiry, CAUSE_DUPLICATE_GPU, BARE_INVALID_USAGE_WEIGHT,
				"NCCL refused the job's first communicator, which it mostly does for two "
				"ranks on one GPU; NCCL_DEBUG=WARN would confirm it"),
			refusal);
	/* MIG instances share a bus id, so this counts only once NCCL has objected. */
	if (refusal || first_fault(inquiry, CAUSE_DUPLICATE_GPU))
		suspect_pair(inquiry, true);
	suspect_pair(inquiry, false);
}
