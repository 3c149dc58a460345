/* Hosts that differ in what they load, how they are set, or the network that they chose. */
#include "explain/inquiry.h"

#include "util/text.h"

#include <string.h>
#include <strings.h>

#define VERSIONS_IN_SET_UP_WEIGHT 73
#define UNROUTABLE_WEIGHT 58
#define SETTINGS_WEIGHT 47

static bool failed_in_set_up(const struct inquiry *inquiry)
{
	return inquiry->troubled && !inquiry->worked &&
	       !next_about(inquiry, TOPIC_INIT_COMPLETE, NULL);
}

/* Something that NCCL itself did went wrong, as against the program or its launcher. */
static bool communication_failed(const struct inquiry *inquiry)
{
	static const enum role roles[] = {ROLE_FAULT, ROLE_LOST_PEER, ROLE_WAIT, ROLE_ECHO,
	                                  ROLE_UNKNOWN};

	for (size_t i = 0; i < ARRAY_LEN(roles); i++)
		if (next_in_role(inquiry, roles[i], NULL))
			return true;
	return false;
}

static char *version_text(const struct inquiry *inquiry, const struct sighting *seen)
{
	const int host = seen->speaker.host;

	return text_format("%s%s%s", name_of(inquiry, seen->word), host ? " on " : "",
	                   name_of(inquiry, host));
}

static void suspect_versions(struct inquiry *inquiry)
{
	const struct sighting *first = next_about(inquiry, TOPIC_NCCL_VERSION, NULL),
			      *other = first;

	while (other && other->word == first->word)
		other = next_about(inquiry, TOPIC_NCCL_VERSION, other);
	if (!other)
		return;
	AUTO_TEXT one = version_text(inquiry, first);
	AUTO_TEXT another = version_text(inquiry, other);
	/* One process can hold two copies of NCCL, each for communicators of its own. */
	const bool one_host = first->speaker.host && first->speaker.host == other->speaker.host;
	const bool harmful =
		!one_host && failed_in_set_up(inquiry) && communication_failed(inquiry);
	struct theory *theory = theory_add(inquiry, CAUSE_VERSION_MISMATCH,
	                                   harmful ? VERSIONS_IN_SET_UP_WEIGHT : ONLY_A_WARNING,
	                                   "the logs show both NCCL %s and NCCL %s", one, another);

	theory_cite(inquiry, theory, first);
	theory_cite(inquiry, theory, other);
	theory_cite(inquiry, theory, first_fault(inquiry, CAUSE_VERSION_MISMATCH));
}

static void suspect_settings(struct inquiry *inquiry)
{
	struct map first = {0};

	for (const struct sighting *seen = NULL;
	     (seen = next_about(inquiry, TOPIC_SETTING, seen));) {
		const char *text = name_of(inquiry, seen->word);
		const struct span variable = {text, strcspn(text, " ")};
		int *known = map_slot(&first, hash_span(0, variable));

		if (*known == ABSENT)
			*known = (int)(seen - inquiry->digest->sightings);
		const struct sighting *other = &inquiry->digest->sightings[*known];

		if (!strcasecmp(name_of(inquiry, other->word), text) ||
		    (other->speaker.pid == seen->speaker.pid &&
		     other->speaker.host == seen->speaker.host))
			continue;
		struct theory *theory = theory_add(
			inquiry, CAUSE_CONFIG_SKEW,
			communication_failed(inquiry) && !inquiry->worked ? SETTINGS_WEIGHT
									  : ONLY_A_WARNING,
			"the ranks have different values of %.*s", (int)variable.length, text);

		theory_cite(inquiry, theory, other);
		theory_cite(inquiry, theory, seen);
		break;
	}
	map_clear(&first);
}

/* Loopback, a container bridge or link-local: of no use from another host. */
static bool is_local_only(const char *address)
{
	static struct pattern local_only = {
		.source =
			"^(lo|docker\\d+|virbr\\d+|veth\\w+|br-\\w+|cni\\d+):|(^|:)(127\\.|169\\.254\\.|172\\.17\\.0\\.1$|fe80:)"};

	return pattern_find(&local_only, span_of(address));
}

static void suspect_interfaces(struct inquiry *inquiry)
{
	const struct sighting *refused = next_about(inquiry, TOPIC_REFUSED, NULL), *address = NULL;
	const bool stalled =
		next_about(inquiry, TOPIC_INIT_START, NULL) || communication_failed(inquiry);

	if (inquiry->roster.host_count < 2 || inquiry->worked || !stalled ||
	    (!inquiry->troubled && next_about(inquiry, TOPIC_INIT_COMPLETE, NULL)))
		return;
	while ((address = next_about(inquiry, TOPIC_ADDRESS, address)) &&
	       !is_local_only(name_of(inquiry, address->word)))
		;
	if (!address && refused && is_local_only(name_of(inquiry, refused->word)))
		address = refused;
	if (!address || (next_about(inquiry, TOPIC_INIT_COMPLETE, NULL) && !refused))
		return;
	struct theory *theory =
		theory_add(inquiry, CAUSE_WRONG_INTERFACE, UNROUTABLE_WEIGHT,
	                   "the job spans hosts but uses %s, which other hosts cannot reach",
	                   name_of(inquiry, address->word));

	theory_cite(inquiry, theory, address);
	theory_cite(inquiry, theory, refused);
}

void suspect_setup(struct inquiry *inquiry)
{
	suspect_versions(inquiry);
	suspect_settings(inquiry);
	suspect_interfaces(inquiry);
}
