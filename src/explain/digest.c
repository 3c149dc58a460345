#include "explain/digest.h"

#include "explain/calls.h"
#include "util/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* A flood of one message must leave room for the others. */
#define MOST_OF_ONE_RULE (2 * MAX_RANKS + 1024)
#define ALWAYS_KEPT_OF_A_RULE 16
#define KEPT_BY_PROCESS 1024
/* The trouble comes last, so the facts before it must not take all the room. */
#define MOST_BEFORE_FACTS_STOP (MOST_SIGHTINGS - 2 * MAX_RANKS)
#define MOST_QUOTE_BYTES (6 << 20)
#define MOST_NAMES 60000
#define LONGEST_NAME 120
#define LONGEST_FILE_NAME 200
#define MOST_NOTES 20

void digest_open(struct digest *digest)
{
	*digest = (struct digest){.calls = calls_open(), .notes = json_array()};
	MAKE_ROOM(digest->names, digest->name_count);
	/* Never NULL, so that its end can be computed. */
	MAKE_ROOM(digest->sightings, digest->count);
	digest->names[digest->name_count++] = text_format("%s", "");
}

void digest_close(struct digest *digest)
{
	for (int i = 0; i < digest->count; i++)
		free(digest->sightings[i].quote);
	for (int i = 0; i < digest->file_count; i++)
		free(digest->files[i].name);
	for (int i = 0; i < digest->name_count; i++)
		free(digest->names[i]);
	free(digest->sightings);
	free(digest->files);
	free(digest->names);
	map_clear(&digest->by_content);
	map_clear(&digest->by_name);
	calls_close(digest->calls);
	json_decref(digest->notes);
}

static void add_note(struct digest *digest, char *note)
{
	if (json_array_size(digest->notes) < MOST_NOTES)
		array_add_once(digest->notes, text_to_json(note));
	else
		array_add_once(digest->notes, json_string("Further notes are left out."));
	free(note);
}

void digest_note(struct digest *digest, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_note(digest, text_vformat(format, arguments));
	va_end(arguments);
}

void digest_note_loss(struct digest *digest, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_note(digest, text_vformat(format, arguments));
	va_end(arguments);
	digest->partial = true;
}

void digest_note_large_job(struct digest *digest)
{
	if (!digest->too_many_ranks)
		digest_note_loss(digest,
		                 "The job has more than %d ranks; the higher ones cannot be named.",
		                 MAX_RANKS);
	digest->too_many_ranks = true;
}

int digest_add_file(struct digest *digest, const char *name)
{
	/* Open MPI's rank.3/stderr and people's rank_3.log; torchrun's attempt_0/3/stderr.log. */
	static struct pattern numbered = {
		.source =
			"(?i)(^|/|(?<!node|local)[_.-])rank[_.-]?(?<rank>\\d+)(/std\\w+|(\\.[a-z]+)*)$|"
			"attempt_\\d+/(?<local>\\d+)/[^/]*$"};
	const size_t length = strlen(name);

	if (digest->file_count == MOST_FILES) {
		digest_note_loss(digest, "Only the first %d files were read.", MOST_FILES);
		return ABSENT;
	}
	const bool has_number = pattern_find(&numbered, span_of(name));

	MAKE_ROOM(digest->files, digest->file_count);
	digest->files[digest->file_count] = (struct log_file){
		.name = length > LONGEST_FILE_NAME
	                        ? text_format("...%s", name + length - LONGEST_FILE_NAME)
	                        : text_format("%s", name),
		.rank = has_number ? (int)pattern_number(&numbered, CAPTURE_RANK, MAX_RANKS - 1)
	                           : ABSENT,
		.local = has_number ? (int)pattern_number(&numbered, CAPTURE_LOCAL, MAX_RANKS - 1)
	                            : ABSENT,
	};
	return digest->file_count++;
}

static uint64_t hash_content(int rule, const struct sighting *sighting)
{
	const long long fields[] = {sighting->file,  sighting->gpu,        sighting->bus,
	                            sighting->world, sighting->word,       sighting->number,
	                            sighting->size,  sighting->only_logged};
	const uint64_t hash =
		hash_span((uint64_t)rule, (struct span){(const char *)fields, sizeof(fields)});

	return hash_span(
		hash, (struct span){(const char *)&sighting->speaker, sizeof(sighting->speaker)});
}

static bool has_room(struct digest *digest, int rule)
{
	const int known = digest->count_of_rule[rule];
	const int most =
		warn_rule_at(rule)->role == ROLE_FACT ? MOST_BEFORE_FACTS_STOP : MOST_SIGHTINGS;

	if (known < ALWAYS_KEPT_OF_A_RULE || (known < MOST_OF_ONE_RULE && digest->count < most))
		return true;
	if (!digest->overflowed)
		digest_note_loss(
			digest,
			"The logs hold more different messages than are kept (%d, and %d of one "
			"kind), so the later ones of the commonest kinds were dropped.",
			MOST_SIGHTINGS, MOST_OF_ONE_RULE);
	digest->overflowed = true;
	return false;
}

/* Every process of a host says the same, so in a large job one of them will do. */
static bool describes_a_host(const struct warn_rule *rule)
{
	return rule->role == ROLE_HARMLESS || rule->topic == TOPIC_ADDRESS ||
	       rule->topic == TOPIC_DRIVER_VERSION || rule->topic == TOPIC_NCCL_VERSION ||
	       rule->topic == TOPIC_NETWORK || rule->topic == TOPIC_P2P_PATH ||
	       rule->topic == TOPIC_SETTING;
}

int digest_add(struct digest *digest, int rule, const struct sighting *sighting, struct span quote)
{
	struct sighting told_apart = *sighting;

	if (digest->count_of_rule[rule] >= KEPT_BY_PROCESS && describes_a_host(sighting->rule)) {
		told_apart.speaker = (struct speaker){.host = sighting->speaker.host};
		told_apart.file = 0;
	}
	const uint64_t hash = hash_content(rule, &told_apart);
	const int known = map_get(&digest->by_content, hash);

	if (known != ABSENT) {
		if (digest->sightings[known].file == sighting->file)
			digest->sightings[known].last_line = sighting->line;
		digest->sightings[known].count++;
		return known;
	}
	if (!has_room(digest, rule))
		return ABSENT;
	MAKE_ROOM(digest->sightings, digest->count);
	struct sighting *added = &digest->sightings[digest->count];

	*added = *sighting;
	added->last_line = sighting->line;
	added->count = 1;
	if (digest->count_of_rule[rule]++ < ALWAYS_KEPT_OF_A_RULE ||
	    digest->quote_bytes < MOST_QUOTE_BYTES) {
		added->quote = text_format("%.*s", (int)quote.length, quote.start);
		digest->quote_bytes += quote.length;
	}
	*map_slot(&digest->by_content, hash) = digest->count;
	return digest->count++;
}

int digest_name(struct digest *digest, struct span text)
{
	if (!text.length)
		return NO_NAME;
	text.length = LESSER(text.length, LONGEST_NAME);
	const uint64_t hash = hash_span(0, text);
	const int known = map_get(&digest->by_name, hash);

	if (known != ABSENT)
		return known;
	if (digest->name_count == MOST_NAMES)
		return NO_NAME;
	if (digest->name_count == MOST_NAMES - 1)
		digest_note_loss(digest,
		                 "Only the first %d host names and addresses were told apart.",
		                 MOST_NAMES);
	MAKE_ROOM(digest->names, digest->name_count);
	digest->names[digest->name_count] = text_format("%.*s", (int)text.length, text.start);
	*map_slot(&digest->by_name, hash) = digest->name_count;
	return digest->name_count++;
}

const char *digest_name_text(const struct digest *digest, int name)
{
	return digest->names[name];
}

struct span short_host(struct span host)
{
	const char *dot = host.length ? memchr(host.start, '.', host.length) : NULL;

	for (const char *at = host.start; dot && at < dot; at++)
		if (!isdigit((unsigned char)*at))
			return span_between(host.start, dot);
	return host;
}

bool sighting_is_trouble(const struct sighting *sighting)
{
	return sighting->rule->role != ROLE_FACT && sighting->rule->role != ROLE_HARMLESS;
}

bool sighting_is_failure(const struct sighting *sighting)
{
	return sighting_is_trouble(sighting) && !sighting->only_logged;
}
