/* Turns connections into ranks. One without the run's token changes nothing. */
#include "coordinator/team.h"
#include "util/net.h"
#include "util/text.h"

#include <string.h>
#include <unistd.h>

/* A free slot, else the next in turn: a rank says hello at once, so a long silence is no rank. */
static struct channel *stranger_slot(struct team *team)
{
	struct channel *slot = NULL;

	for (int tries = 0; tries <= team->stranger_slots; tries++) {
		slot = &team->strangers[team->next_stranger];
		team->next_stranger = (team->next_stranger + 1) % team->stranger_slots;
		if (!channel_is_open(slot))
			break;
	}
	channel_close(slot);
	return slot;
}

void admission_accept(struct team *team)
{
	const int fd = net_accept(team->listener);

	if (fd >= 0)
		channel_open(stranger_slot(team), fd);
}

static bool shows_token(const struct team *team, const json_t *hello)
{
	const char *shown = field_text(hello, "token");
	unsigned difference = 0;

	if (strlen(shown) != strlen(team->token))
		return false;
	/* To the end, so that the time taken gives nothing away. */
	for (size_t i = 0; shown[i]; i++)
		difference |= (unsigned)(shown[i] ^ team->token[i]);
	return !difference;
}

int admission_hear(struct team *team, struct channel *stranger)
{
	json_auto_t *hello = channel_receive(stranger);
	const struct place place = place_from_json(json_object_get(hello, "place"));

	if (!hello)
		return NO_RANK;
	if (!shows_token(team, hello) || place.nranks != team->evidence.nranks || place.rank < 0 ||
	    place.rank >= place.nranks || team->evidence.ranks[place.rank].state != RANK_ABSENT) {
		channel_close(stranger);
		return NO_RANK;
	}
	json_t *row = json_array_get(team->evidence.table, (size_t)place.rank);

	json_object_set(row, "host", json_object_get(hello, "host"));
	json_object_set_new(row, "local_rank", json_integer(place.local_rank));
	team->retry_window = GREATER(team->retry_window, field_number(hello, "retry_window"));
	team->members[place.rank].channel = *stranger;
	*stranger = CHANNEL_CLOSED;
	team->evidence.ranks[place.rank].state = RANK_DONE;
	team->last_progress = clock_now();
	return place.rank;
}

void admission_close(struct team *team)
{
	if (team->listener >= 0)
		close(team->listener);
	team->listener = -1;
	for (int i = 0; i < team->stranger_slots; i++)
		channel_close(&team->strangers[i]);
}
