/* Paths between ranks that NCCL chose and that cannot work, though no single line says so. */
#include "explain/inquiry.h"

#include "util/text.h"

#include <stdlib.h>
#include <string.h>

#define LOW_MEMLOCK_WEIGHT 64
#define UNROUTABLE_WEIGHT 58
#define FIRST_TRANSFER_WEIGHT 46
#define OTHER_SUBNET_WEIGHT 40
/* A program makes a few collectives while it wraps its model. */
#define FIRST_COLLECTIVES 3

/* Loopback, a container bridge or link-local: of no use from another host. */
static bool is_local_only(const char *address)
{
	static struct pattern local_only = {
		.source =
			"^(lo|docker\\d+|virbr\\d+|veth\\w+|br-\\w+|cni\\d+):|"
			"(^|:)(127\\.|169\\.254\\.|172\\.17\\.0\\.1$|192\\.168\\.122\\.1$|fe80:)"};

	return pattern_find(&local_only, span_of(address));
}

/* Ranks of one host use 127.0.0.1 by choice, and the other such addresses by accident. */
static const struct sighting *refused_at_local_address(const struct inquiry *inquiry)
{
	for (const struct sighting *seen = NULL;
	     (seen = next_about(inquiry, TOPIC_REFUSED, seen));) {
		const char *address = name_of(inquiry, seen->word);

		if (is_local_only(address) &&
		    (inquiry->roster.host_count > 1 || strcmp(address, "127.0.0.1")))
			return seen;
	}
	/* Where hosts share a bridge's address, each reaches itself in place of its peer. */
	for (const struct sighting *seen = NULL;
	     (seen = next_in_role(inquiry, ROLE_LOST_PEER, seen));) {
		const char *address = name_of(inquiry, seen->word);

		if (inquiry->roster.host_count > 1 && is_local_only(address) &&
		    !text_starts_with(address, "127."))
			return seen;
	}
	return NULL;
}

static void suspect_local_addresses(struct inquiry *inquiry)
{
	const struct sighting *refused = next_about(inquiry, TOPIC_REFUSED, NULL), *address = NULL;
	const bool stalled =
		next_about(inquiry, TOPIC_INIT_START, NULL) || communication_failed(inquiry);

	if (inquiry->worked || !stalled ||
	    (next_about(inquiry, TOPIC_INIT_COMPLETE, NULL) && !refused))
		return;
	while (inquiry->roster.host_count > 1 &&
	       (address = next_about(inquiry, TOPIC_ADDRESS, address)) &&
	       !is_local_only(name_of(inquiry, address->word)))
		;
	if (!address && !(address = refused_at_local_address(inquiry)))
		return;
	struct theory *theory =
		theory_add(inquiry, CAUSE_WRONG_INTERFACE, UNROUTABLE_WEIGHT,
	                   "the job uses %s, which cannot be reached from another host",
	                   name_of(inquiry, address->word));

	theory_cite(inquiry, theory, address);
	theory_cite(inquiry, theory, refused);
}

/* The first byte of the IPv4 address in "eth0:10.0.0.4", or 0. */
static long first_byte(const struct inquiry *inquiry, const struct sighting *seen)
{
	const char *colon = strrchr(name_of(inquiry, seen->word), ':');

	return colon && strchr(colon, '.') ? strtol(colon + 1, NULL, 10) : 0;
}

static void suspect_subnets(struct inquiry *inquiry)
{
	const struct sighting *first = next_about(inquiry, TOPIC_ADDRESS, NULL), *other = first;

	if (!first || !failed_in_set_up(inquiry) || !first_byte(inquiry, first))
		return;
	while (other &&
	       (other->speaker.host == first->speaker.host || !first_byte(inquiry, other) ||
	        first_byte(inquiry, other) == first_byte(inquiry, first)))
		other = next_about(inquiry, TOPIC_ADDRESS, other);
	if (!other)
		return;
	struct theory *theory =
		theory_add(inquiry, CAUSE_WRONG_INTERFACE, OTHER_SUBNET_WEIGHT,
	                   "set-up failed, and the hosts chose unrelated networks: %s and %s",
	                   name_of(inquiry, first->word), name_of(inquiry, other->word));

	theory_cite(inquiry, theory, first);
	theory_cite(inquiry, theory, other);
}

/* ACS or an IOMMU lets GPUs map each other's memory, and then drops what they write. */
static void suspect_peer_to_peer(struct inquiry *inquiry)
{
	const struct sighting *path = next_about(inquiry, TOPIC_P2P_PATH, NULL), *stuck = NULL;
	const struct rankset waiters = ranks_in_role(inquiry, ROLE_WAIT);

	if (!path || inquiry->worked || inquiry->roster.host_count > 1 ||
	    other_ranks(inquiry, &waiters).count)
		return;
	for (const struct sighting *seen = NULL; (seen = next_about(inquiry, TOPIC_WATCHDOG, seen));
	     stuck = seen)
		if (seen->number > FIRST_COLLECTIVES)
			return;
	if (!stuck)
		return;
	struct theory *theory = theory_add(
		inquiry, CAUSE_P2P_UNAVAILABLE, FIRST_TRANSFER_WEIGHT,
		"every rank entered the first collective, and it never finished over P2P");

	theory_cite(inquiry, theory, stuck);
	theory_cite(inquiry, theory, path);
}

static void suspect_acs(struct inquiry *inquiry)
{
	const struct sighting *acs = next_about(inquiry, TOPIC_ACS, NULL);
	const struct sighting *path = next_about(inquiry, TOPIC_P2P_PATH, NULL);

	if (!acs || !path || inquiry->worked)
		return;
	struct theory *theory =
		theory_add(inquiry, CAUSE_P2P_UNAVAILABLE, FIRST_TRANSFER_WEIGHT,
	                   "NCCL chose P2P on a host that has PCIe ACS on, and no work followed");

	theory_cite(inquiry, theory, acs);
	theory_cite(inquiry, theory, path);
}

static void suspect_memlock(struct inquiry *inquiry)
{
	const struct sighting *limit = next_about(inquiry, TOPIC_MEMLOCK, NULL);
	const struct sighting *refusal = next_about(inquiry, TOPIC_VERBS_OBJECT, NULL);

	if (!limit || !refusal)
		return;
	struct theory *theory =
		theory_add(inquiry, CAUSE_MEMLOCK_LIMIT, LOW_MEMLOCK_WEIGHT,
	                   "%s, and locked memory is limited", refusal->rule->meaning);

	theory_cite(inquiry, theory, refusal);
	theory_cite(inquiry, theory, limit);
}

void suspect_paths(struct inquiry *inquiry)
{
	suspect_local_addresses(inquiry);
	suspect_subnets(inquiry);
	suspect_peer_to_peer(inquiry);
	suspect_acs(inquiry);
	suspect_memlock(inquiry);
}
