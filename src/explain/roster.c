#include "explain/roster.h"

#include "explain/links.h"

#include <stdlib.h>
#include <string.h>

#define ANY_HOST NO_NAME
#define MOST_GPUS_OF_A_HOST 8

/* Which of the numbers that are not ranks in themselves can be taken for ranks in these logs. */
struct trust {
	bool init_lines, members, tasks, locals;
};

static bool is_init(const struct sighting *seen)
{
	return seen->rule->topic == TOPIC_INIT_START || seen->rule->topic == TOPIC_INIT_COMPLETE;
}

static uint64_t name_hash(const struct digest *digest, int name)
{
	return hash_span(0, short_host(span_of(digest_name_text(digest, name))));
}

int roster_host_at(const struct roster *roster, const struct digest *digest, int address)
{
	return GREATER(link_get(&roster->links, HOST_OF_NAME, name_hash(digest, address), 0),
	               NO_NAME);
}

static void link_names(struct roster *roster, const struct digest *digest,
                       const struct sighting *seen)
{
	const char *address = strchr(digest_name_text(digest, seen->word), ':');
	const int host = seen->speaker.host;

	if (host && seen->speaker.alias)
		link_set(&roster->links, HOST_OF_NAME, name_hash(digest, seen->speaker.alias), 0,
		         host);
	if (host && address && seen->rule->topic == TOPIC_ADDRESS)
		link_set(&roster->links, HOST_OF_NAME, hash_span(0, span_of(address + 1)), 0, host);
}

static void join_hosts(struct roster *roster, struct digest *digest)
{
	struct sighting *const end = digest->sightings + digest->count;
	struct map *links = &roster->links, counted = {0};

	for (struct sighting *seen = digest->sightings; seen < end; seen++)
		link_names(roster, digest, seen);
	for (struct sighting *seen = digest->sightings; seen < end; seen++) {
		struct speaker *who = &seen->speaker;

		if (!who->host)
			continue;
		if (roster_host_at(roster, digest, who->host))
			who->host = roster_host_at(roster, digest, who->host);
		link_set(links, HOST_OF_PID, 0, who->pid, who->host);
		link_set(links, HOST_OF_TASK, 0, who->task, who->host);
		*map_slot(&counted, name_hash(digest, who->host)) = who->host;
	}
	for (struct sighting *seen = digest->sightings; seen < end; seen++) {
		struct speaker *who = &seen->speaker;

		if (who->host)
			link_set(links, HOST_OF_NAME, name_hash(digest, who->host), 0, who->host);
		else
			who->host = GREATER(link_get(links, HOST_OF_TASK, 0, who->task), NO_NAME);
	}
	roster->host_count = (int)counted.count;
	map_clear(&counted);
}

static void measure_world(struct roster *roster, const struct digest *digest)
{
	int stated = 0;

	for (int i = 0; i < digest->count; i++) {
		const struct sighting *seen = &digest->sightings[i];
		const struct speaker *who = &seen->speaker;

		stated = GREATER(stated, seen->world);
		roster->world = GREATER(roster->world,
		                        1 + GREATER(GREATER(who->rank, who->member), who->local));
	}
	roster->world_stated = stated && stated >= roster->world;
	roster->world = LESSER(GREATER(roster->world, stated), MAX_RANKS);
}

/* A communicator of the job's size is the job, unless two GPUs claim one place in it. */
static bool init_lines_give_ranks(struct roster *roster, const struct digest *digest)
{
	bool agree = true;

	for (int i = 0; i < digest->count; i++) {
		const struct sighting *seen = &digest->sightings[i];

		if (is_init(seen) && seen->world >= roster->world)
			agree &= link_set(&roster->links, GPU_OF_MEMBER, 0, seen->speaker.member,
			                  (int)(hash_pair((uint64_t)seen->speaker.host,
			                                  (uint64_t)seen->bus) >>
			                        33)) ||
			         link_get(&roster->links, PID_OF_MEMBER, 0, seen->speaker.member) ==
			                 seen->speaker.pid;
		if (is_init(seen) && seen->world >= roster->world)
			link_set(&roster->links, PID_OF_MEMBER, 0, seen->speaker.member,
			         seen->speaker.pid);
	}
	return agree;
}

static uint64_t process_hash(const struct speaker *who)
{
	return hash_pair((uint64_t)who->host, (uint64_t)who->pid);
}

static void learn(struct roster *roster, const struct digest *digest, const struct sighting *seen)
{
	const struct speaker *who = &seen->speaker;
	struct map *links = &roster->links;
	const int rank = seen->rank;

	if (rank == NO_RANK)
		return;
	link_set(links, RANK_OF_PID, ANY_HOST, who->pid, rank);
	link_set(links, who->host ? RANK_OF_PID : RANK_OF_HOSTLESS_PID, (uint64_t)who->host,
	         who->pid, rank);
	link_set(links, RANK_OF_LOCAL, hash_pair((uint64_t)seen->file, ANY_HOST), who->local, rank);
	link_set(links, RANK_OF_LOCAL, hash_pair((uint64_t)seen->file, (uint64_t)who->host),
	         who->local, rank);
	if (!is_init(seen) && seen->rule->topic != TOPIC_IDENTITY)
		return;
	link_set(links, RANK_OF_DEVICE, process_hash(who), seen->gpu, rank);
	link_set(links, RANK_OF_BUS, (uint64_t)who->host, seen->bus, rank);
	link_set(links, RANK_OF_BUS, ANY_HOST, seen->bus, rank);
	if (!seen->word)
		return;
	const long bus = strtol(digest_name_text(digest, seen->word), NULL, 16);

	link_set(links, RANK_OF_SHORT_BUS, (uint64_t)who->host, bus, rank);
	link_set(links, RANK_OF_SHORT_BUS, ANY_HOST, bus, rank);
}

int roster_rank_of(const struct roster *roster, const struct speaker *who)
{
	const struct map *links = &roster->links;
	int rank = who->rank;

	if (rank == NO_RANK)
		rank = link_get(links, RANK_OF_PID, (uint64_t)who->host, who->pid);
	/* One process may drive several GPUs. */
	if (rank == NO_RANK)
		rank = link_get(links, RANK_OF_DEVICE, process_hash(who), who->device);
	if (rank == NO_RANK && link_get(links, HOST_OF_PID, 0, who->pid) == who->host)
		rank = link_get(links, RANK_OF_HOSTLESS_PID, NO_NAME, who->pid);
	return rank;
}

static void weigh_numbers(struct trust *trust, struct roster *roster, const struct digest *digest)
{
	int locals = 0, stopped = 0, failed = 0;
	bool has_tasks = false, has_ranks = false;

	trust->members = trust->tasks = true;
	for (int i = 0; i < digest->count; i++) {
		const struct sighting *seen = &digest->sightings[i];
		const struct speaker *who = &seen->speaker;
		const bool by_launcher =
			seen->rule->role == ROLE_DEATH || seen->rule->role == ROLE_TEARDOWN;

		if (seen->rank != NO_RANK && !is_init(seen) && who->member != ABSENT &&
		    who->group <= 0)
			trust->members &= who->member == seen->rank;
		/* A task that runs a launcher of its own is a node. */
		if (who->task != ABSENT)
			trust->tasks &=
				(seen->rank == NO_RANK || seen->rank == who->task) &&
				(who->member == ABSENT || who->group > 0 || is_init(seen) ||
			         who->member == who->task) &&
				!(by_launcher && who->local != ABSENT) &&
				seen->rule->topic != TOPIC_STOPPED_PID &&
				(who->local == ABSENT || seen->rank == who->task) &&
				link_set(&roster->links, PID_OF_TASK, 0, who->task, who->pid);
		if (by_launcher && who->pid != ABSENT && who->local != ABSENT)
			trust->tasks = false;
		has_tasks |= who->task != ABSENT;
		has_ranks |= seen->rank != NO_RANK || who->member != ABSENT;
		locals = GREATER(locals, who->local + 1);
		stopped += seen->rule->topic == TOPIC_STOPPED_PID;
		failed += by_launcher && who->local != ABSENT && who->rank == NO_RANK;
	}
	/* Local ranks are ranks when every rank that was heard fits on the one host. */
	locals = LESSER(GREATER(locals, stopped + 1), MOST_GPUS_OF_A_HOST);
	trust->locals = roster->host_count <= 1 && !has_tasks && failed <= 1 &&
	                (has_ranks || roster->world_stated) && roster->world <= locals;
}

static int infer_rank(const struct roster *roster, const struct trust *trust,
                      const struct digest *digest, const struct sighting *seen)
{
	const struct speaker *who = &seen->speaker;
	const struct log_file *file = &digest->files[seen->file];
	const int local = who->local != ABSENT ? who->local : file->local;
	int rank = roster_rank_of(roster, who);

	if (rank == NO_RANK && trust->members && !is_init(seen) && who->group <= 0)
		rank = who->member;
	if (rank == NO_RANK && trust->tasks)
		rank = who->task;
	/* Other nodes have the same local ranks, so the line must be known to be from this one. */
	if (rank == NO_RANK &&
	    (who->host || (roster->host_count <= 1 && roster->world <= MOST_GPUS_OF_A_HOST)))
		rank = link_get(&roster->links, RANK_OF_LOCAL,
		                hash_pair((uint64_t)seen->file, (uint64_t)who->host), who->local);
	if (rank == NO_RANK && trust->locals)
		rank = local;
	return rank == NO_RANK && who->task == ABSENT && who->local == ABSENT ? file->rank : rank;
}

static void fill(int *field, int value, int unknown)
{
	if (*field == unknown)
		*field = value;
}

static void seat_ranks(struct roster *roster, const struct digest *digest)
{
	int seated = 0;

	for (int i = 0; i < digest->count; i++)
		rankset_add(&roster->heard, digest->sightings[i].rank);
	FOR_EACH_RANK(rank, &roster->heard) {
		roster->world_stated &= rank < roster->world;
		roster->world = GREATER(roster->world, rank + 1);
	}
	roster->seats = must_calloc((size_t)roster->world, sizeof(*roster->seats));
	for (int rank = 0; rank < roster->world; rank++)
		roster->seats[rank] = (struct seat){NO_NAME, ABSENT, ABSENT, ABSENT, ABSENT};
	for (int i = 0; i < digest->count; i++) {
		const struct sighting *seen = &digest->sightings[i];

		if (seen->rank == NO_RANK)
			continue;
		struct seat *seat = &roster->seats[seen->rank];

		fill(&seat->host, seen->speaker.host, NO_NAME);
		fill(&seat->pid, seen->speaker.pid, ABSENT);
		fill(&seat->local, seen->speaker.local, ABSENT);
		if (is_init(seen) || seen->rule->topic == TOPIC_IDENTITY) {
			fill(&seat->gpu, seen->gpu, ABSENT);
			fill(&seat->bus, seen->bus, ABSENT);
		}
	}
	for (int rank = 0; rank < roster->world; rank++)
		seated += roster->seats[rank].host != NO_NAME;
	for (int rank = 0; roster->world_stated && seated == roster->world && rank < seated; rank++)
		link_set(&roster->links, RANK_OF_HOST, 0, roster->seats[rank].host, rank);
}

int roster_only_rank_on(const struct roster *roster, int host)
{
	return link_get(&roster->links, RANK_OF_HOST, 0, host);
}

static int rank_on_gpu(const struct roster *roster, const struct sighting *seen)
{
	const struct speaker *who = &seen->speaker;
	int rank = NO_RANK;

	if (who->host || roster->host_count <= 1) {
		rank = link_get(&roster->links, RANK_OF_BUS, (uint64_t)who->host, seen->bus);
		/* Without a PCI domain, the byte names the GPU. */
		if (rank == NO_RANK)
			rank = link_get(&roster->links, RANK_OF_SHORT_BUS, (uint64_t)who->host,
			                seen->bus >> 8);
	}
	if (rank != NO_RANK)
		return rank;
	rank = link_get(&roster->links, RANK_OF_PID, (uint64_t)who->host, who->pid);
	/* A process can hold a context on another rank's GPU. */
	return rank != NO_RANK && roster->seats[rank].bus == ABSENT ? rank : NO_RANK;
}

static void place(const struct roster *roster, struct sighting *seen)
{
	int *host = &seen->speaker.host;

	/* The driver speaks of a GPU, whoever ran dmesg, and every host has the same bus ids. */
	if (seen->rule->role == ROLE_FAULT && seen->rule->cause != CAUSE_DUPLICATE_GPU &&
	    seen->bus != ABSENT)
		seen->rank = rank_on_gpu(roster, seen);
	else if (seen->rank == NO_RANK)
		seen->rank = roster_only_rank_on(roster, *host);
	if (!*host && seen->rank != NO_RANK)
		*host = roster->seats[seen->rank].host;
}

void roster_build(struct roster *roster, struct digest *digest)
{
	struct sighting *const end = digest->sightings + digest->count;
	struct trust trust = {0};

	*roster = (struct roster){0};
	join_hosts(roster, digest);
	measure_world(roster, digest);
	trust.init_lines = init_lines_give_ranks(roster, digest);
	for (struct sighting *seen = digest->sightings; seen < end; seen++) {
		const bool is_whole_job =
			trust.init_lines && is_init(seen) && seen->world >= roster->world;

		seen->rank = is_whole_job ? seen->speaker.member : seen->speaker.rank;
		learn(roster, digest, seen);
	}
	roster->world_stated &= trust.init_lines;
	weigh_numbers(&trust, roster, digest);
	/* Twice, since a late line can tell whose an early one was. */
	for (int pass = 0; pass < 2; pass++)
		for (struct sighting *seen = digest->sightings; seen < end; seen++)
			if (seen->rank == NO_RANK) {
				seen->rank = infer_rank(roster, &trust, digest, seen);
				learn(roster, digest, seen);
			}
	seat_ranks(roster, digest);
	for (struct sighting *seen = digest->sightings; seen < end; seen++)
		place(roster, seen);
}

void roster_clear(struct roster *roster)
{
	free(roster->seats);
	map_clear(&roster->links);
}
