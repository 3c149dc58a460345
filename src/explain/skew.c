/* Hosts that differ in what they load, how they are set, or the network that they chose. */
#include "explain/inquiry.h"

#include "util/text.h"

#include <string.h>
#include <strings.h>

/* Above the lines that say only that the ranks disagree. */
#define EXPLAINS_DISAGREEMENT_WEIGHT 83
#define VERSIONS_IN_SET_UP_WEIGHT 73
#define OLD_DRIVER_WEIGHT 64
#define VERSIONS_BEFORE_WORK_WEIGHT 49
#define SETTINGS_WEIGHT 47

/* A line that shows the ranks expecting different bytes of each other. */
static const struct sighting *disagreement(const struct inquiry *inquiry)
{
	static const enum cause causes[] = {CAUSE_VERSION_MISMATCH, CAUSE_CONFIG_SKEW,
	                                    CAUSE_COLLECTIVE_MISMATCH};
	const struct sighting *seen = NULL;

	for (size_t i = 0; i < ARRAY_LEN(causes) && !seen; i++)
		seen = first_fault(inquiry, causes[i]);
	return inquiry->worked ? NULL : seen;
}

static int weigh_versions(const struct inquiry *inquiry)
{
	if (disagreement(inquiry))
		return EXPLAINS_DISAGREEMENT_WEIGHT;
	/* A program's own error is not NCCL's doing, though a crash or a hang can be. */
	if (failed_in_set_up(inquiry) &&
	    (communication_failed(inquiry) || !next_in_role(inquiry, ROLE_CRASH, NULL)))
		return VERSIONS_IN_SET_UP_WEIGHT;
	return !inquiry->worked && communication_failed(inquiry) ? VERSIONS_BEFORE_WORK_WEIGHT
	                                                         : ONLY_A_WARNING;
}

static char *version_text(const struct inquiry *inquiry, const struct sighting *seen)
{
	const int host = seen->speaker.host;

	return text_format("%s%s%s", name_of(inquiry, seen->word), host ? " on " : "",
	                   name_of(inquiry, host));
}

static void add_versions(struct inquiry *inquiry, const struct sighting *first,
                         const struct sighting *other, int weight)
{
	AUTO_TEXT one = version_text(inquiry, first);
	AUTO_TEXT another = version_text(inquiry, other);
	struct theory *theory = theory_add(inquiry, CAUSE_VERSION_MISMATCH, weight,
	                                   "the logs show both NCCL %s and NCCL %s", one, another);

	theory_cite(inquiry, theory, first);
	theory_cite(inquiry, theory, other);
	theory_cite(inquiry, theory, disagreement(inquiry));
}

/* With one version on both sides, a message of the wrong size was meant for another call. */
static void suspect_crossed_set_up(struct inquiry *inquiry, const struct sighting *version)
{
	const struct sighting *cut = next_about(inquiry, TOPIC_TRUNCATED, NULL), *other = version;

	while (other && (!other->speaker.host || other->speaker.host == version->speaker.host))
		other = next_about(inquiry, TOPIC_NCCL_VERSION, other);
	if (!cut || !other || !version->speaker.host)
		return;
	struct theory *theory = theory_add(
		inquiry, CAUSE_COLLECTIVE_MISMATCH, cut->rule->weight + 1,
		"the ranks disagree on the size of a set-up message, though the hosts load the same NCCL");

	theory_cite(inquiry, theory, cut);
	theory_cite(inquiry, theory, version);
	theory_cite(inquiry, theory, other);
}

static void suspect_versions(struct inquiry *inquiry)
{
	const struct sighting *first = next_about(inquiry, TOPIC_NCCL_VERSION, NULL),
			      *other = first;

	while (other && other->word == first->word)
		other = next_about(inquiry, TOPIC_NCCL_VERSION, other);
	if (!other) {
		suspect_crossed_set_up(inquiry, first);
		return;
	}
	/* One process can hold two copies of NCCL, each for communicators of its own. */
	const bool one_host = first->speaker.host && first->speaker.host == other->speaker.host;

	add_versions(inquiry, first, other, one_host ? ONLY_A_WARNING : weigh_versions(inquiry));
}

/* What is installed need not be what is loaded, so these are compared only with each other. */
static void suspect_packages(struct inquiry *inquiry)
{
	const struct sighting *first = next_about(inquiry, TOPIC_INSTALLED, NULL), *other = first;

	while (other && other->word == first->word)
		other = next_about(inquiry, TOPIC_INSTALLED, other);
	if (other && first->speaker.host && other->speaker.host &&
	    first->speaker.host != other->speaker.host)
		add_versions(inquiry, first, other, weigh_versions(inquiry));
}

/* A driver runs the programs of its own major version of CUDA, and of older ones. */
static void suspect_driver(struct inquiry *inquiry)
{
	const struct sighting *build = NULL, *driver = NULL;

	while ((build = next_about(inquiry, TOPIC_NCCL_VERSION, build)) && build->number == ABSENT)
		;
	if (!build || !failed_in_set_up(inquiry) || !communication_failed(inquiry))
		return;
	while ((driver = next_about(inquiry, TOPIC_DRIVER_VERSION, driver)) &&
	       (driver->number <= 0 || driver->number / 1000 >= build->number))
		;
	if (!driver)
		return;
	struct theory *theory =
		theory_add(inquiry, CAUSE_DRIVER_TOO_OLD, OLD_DRIVER_WEIGHT,
	                   "NCCL was built for CUDA %lld, and the driver supports only %lld.%lld",
	                   build->number, driver->number / 1000, driver->number % 1000 / 10);

	theory_blame_host(inquiry, theory, driver->speaker.host);
	theory_cite(inquiry, theory, driver);
	theory_cite(inquiry, theory, build);
}

static struct theory *add_skew(struct inquiry *inquiry, const struct sighting *one,
                               const struct sighting *other)
{
	const int weight = disagreement(inquiry) ? EXPLAINS_DISAGREEMENT_WEIGHT - 1
	                   : communication_failed(inquiry) && !inquiry->worked ? SETTINGS_WEIGHT
	                                                                       : ONLY_A_WARNING;
	struct theory *theory = theory_add(inquiry, CAUSE_CONFIG_SKEW, weight, "the ranks differ");

	theory_cite(inquiry, theory, one);
	theory_cite(inquiry, theory, other);
	theory_cite(inquiry, theory, disagreement(inquiry));
	return theory;
}

/* NCCL falls back to sockets on a host whose adapters it cannot use, and tells no other host. */
static void suspect_networks(struct inquiry *inquiry)
{
	const struct sighting *sockets = NULL, *other = NULL;

	for (const struct sighting *seen = NULL; (seen = next_about(inquiry, TOPIC_NETWORK, seen));)
		*(strcmp(name_of(inquiry, seen->word), "Socket") ? &other : &sockets) = seen;
	if (!sockets || !other || sockets->speaker.host == other->speaker.host)
		return;
	struct theory *theory = add_skew(inquiry, sockets, other);

	text_append(&theory->message, " ", "in their network: some use %s and some sockets",
	            name_of(inquiry, other->word));
	theory->fix =
		"Make the adapters usable on every host (ibv_devinfo), or set NCCL_IB_DISABLE=1 on all.";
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
		text_append(&add_skew(inquiry, other, seen)->message, " ", "in %.*s",
		            (int)variable.length, text);
		break;
	}
	map_clear(&first);
}

void suspect_skew(struct inquiry *inquiry)
{
	suspect_versions(inquiry);
	suspect_packages(inquiry);
	suspect_driver(inquiry);
	suspect_settings(inquiry);
	suspect_networks(inquiry);
}
