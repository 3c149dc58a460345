#include "explain/inquiry.h"

#include "util/text.h"

#include <stdlib.h>

#define MOST_CITATIONS 24

static const struct sighting *next_live(const struct inquiry *inquiry, const struct sighting *seen)
{
	const struct digest *digest = inquiry->digest;

	for (seen = seen ? seen + 1 : digest->sightings; seen < digest->sightings + digest->count;
	     seen++)
		if (!seen->survived)
			return seen;
	return NULL;
}

const struct sighting *next_about(const struct inquiry *inquiry, enum topic topic,
                                  const struct sighting *seen)
{
	while ((seen = next_live(inquiry, seen)) && seen->rule->topic != topic)
		;
	return seen;
}

const struct sighting *next_in_role(const struct inquiry *inquiry, enum role role,
                                    const struct sighting *seen)
{
	while ((seen = next_live(inquiry, seen)) && seen->rule->role != role)
		;
	return seen;
}

const struct sighting *first_fault(const struct inquiry *inquiry, enum cause cause)
{
	const struct sighting *seen = NULL;

	while ((seen = next_in_role(inquiry, ROLE_FAULT, seen)) && seen->rule->cause != cause)
		;
	return seen;
}

struct rankset ranks_in_role(const struct inquiry *inquiry, enum role role)
{
	struct rankset ranks = {0};

	for (const struct sighting *seen = NULL; (seen = next_in_role(inquiry, role, seen));)
		rankset_add(&ranks, seen->rank);
	return ranks;
}

bool comes_before(const struct sighting *first, const struct sighting *second)
{
	return first && second && first->file == second->file && first < second;
}

bool role_comes_before(enum role role, const struct sighting *seen)
{
	return seen->roles_before >> role & 1;
}

bool failed_in_set_up(const struct inquiry *inquiry)
{
	return (inquiry->troubled || next_about(inquiry, TOPIC_INIT_START, NULL)) &&
	       !inquiry->worked && !next_about(inquiry, TOPIC_INIT_COMPLETE, NULL);
}

bool communication_failed(const struct inquiry *inquiry)
{
	static const enum role roles[] = {ROLE_FAULT, ROLE_LOST_PEER, ROLE_WAIT, ROLE_ECHO,
	                                  ROLE_UNKNOWN};

	for (size_t i = 0; i < ARRAY_LEN(roles); i++)
		if (next_in_role(inquiry, roles[i], NULL))
			return true;
	return false;
}

struct rankset other_ranks(const struct inquiry *inquiry, const struct rankset *ranks)
{
	struct rankset others = {0};

	for (int rank = 0; rank < inquiry->roster.world; rank++)
		if (!rankset_has(ranks, rank))
			rankset_add(&others, rank);
	return others;
}

const char *name_of(const struct inquiry *inquiry, int name)
{
	return digest_name_text(inquiry->digest, name);
}

struct theory *theory_add(struct inquiry *inquiry, enum cause cause, int weight, const char *format,
                          ...)
{
	struct theory *theory = &inquiry->theories[inquiry->theory_count++];
	va_list arguments;

	va_start(arguments, format);
	*theory = (struct theory){
		.cause = cause,
		.weight = weight,
		.hosts = json_object(),
		.gpu = ABSENT,
		.bus = ABSENT,
		.message = text_vformat(format, arguments),
		.evidence = json_array(),
	};
	va_end(arguments);
	return theory;
}

json_t *citation(const struct digest *digest, const struct sighting *seen)
{
	/* Apart, so that bad bytes in one do not spoil the other. */
	json_auto_t *file = text_to_json(digest->files[seen->file].name);
	json_auto_t *quote = text_to_json(seen->quote ? seen->quote : "(not kept)");
	AUTO_TEXT text = text_format("%s:%lld: %s", json_string_value(file), seen->line,
	                             json_string_value(quote));

	if (seen->count > 1)
		text_append(&text, " ", "(%lld like it)", seen->count);
	return json_string(text);
}

void theory_cite(const struct inquiry *inquiry, struct theory *theory, const struct sighting *seen)
{
	if (seen && json_array_size(theory->evidence) < MOST_CITATIONS)
		array_add_once(theory->evidence, citation(inquiry->digest, seen));
	else if (seen)
		theory->evidence_left_out++;
}

void theory_cite_all(const struct inquiry *inquiry, struct theory *theory, enum role role)
{
	for (const struct sighting *seen = NULL; (seen = next_in_role(inquiry, role, seen));)
		theory_cite(inquiry, theory, seen);
}

void theory_blame_host(const struct inquiry *inquiry, struct theory *theory, int host)
{
	if (host)
		json_object_set_new(theory->hosts, name_of(inquiry, host), json_null());
}

static int heaviest_first(const void *left, const void *right)
{
	const struct theory *a = left, *b = right;

	return a->weight != b->weight ? b->weight - a->weight : (int)a->cause - (int)b->cause;
}

void inquiry_open(struct inquiry *inquiry, struct digest *digest)
{
	*inquiry = (struct inquiry){.digest = digest};
	roster_build(&inquiry->roster, digest);
	mark_survived(inquiry);
	inquiry->silence_counts = !digest->partial && !next_about(inquiry, TOPIC_FOLDED, NULL);
	suspect_faults(inquiry);
	suspect_deaths(inquiry);
	suspect_waits(inquiry);
	suspect_collectives(inquiry);
	suspect_binding(inquiry);
	suspect_skew(inquiry);
	suspect_paths(inquiry);
	qsort(inquiry->theories, (size_t)inquiry->theory_count, sizeof(*inquiry->theories),
	      heaviest_first);
}

void inquiry_close(struct inquiry *inquiry)
{
	for (int i = 0; i < inquiry->theory_count; i++) {
		free(inquiry->theories[i].message);
		json_decref(inquiry->theories[i].hosts);
		json_decref(inquiry->theories[i].evidence);
	}
	roster_clear(&inquiry->roster);
}
