/* The network interface that NCCL's bootstrap will take. */
#include "families.h"
#include "util/text.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <string.h>
#include <unistd.h>

/* NCCL's syntax: prefixes, or exact names after "="; all others after "^". */
static bool is_listed(const char *name, const char *list)
{
	const bool inverted = *list == '^';
	const bool exact = list[inverted] == '=';

	for (list += inverted + exact; *list; list += *list == ',') {
		const size_t length = strcspn(list, ",:");

		if (length && !strncmp(name, list, length) && (!exact || !name[length]))
			return !inverted;
		list += strcspn(list, ",");
	}
	return inverted;
}

static bool is_usable(const struct ifaddrs *entry)
{
	const int family = entry->ifa_addr ? entry->ifa_addr->sa_family : AF_UNSPEC;

	return (family == AF_INET || family == AF_INET6) && entry->ifa_flags & IFF_UP;
}

static const char *first_listed(const struct ifaddrs *all, const char *list)
{
	for (; all; all = all->ifa_next)
		if (is_usable(all) && is_listed(all->ifa_name, list))
			return all->ifa_name;
	return NULL;
}

static char *chosen_interface(const char *setting)
{
	static const char *const preferences[] = {"ib", "^docker,lo,virbr", "docker", "lo",
	                                          "virbr"};
	struct ifaddrs *all = NULL;

	getifaddrs(&all);
	const char *name = setting ? first_listed(all, setting) : NULL;

	for (size_t i = 0; !setting && !name && i < ARRAY_LEN(preferences); i++)
		name = first_listed(all, preferences[i]);
	char *copy = name ? text_format("%s", name) : NULL;

	freeifaddrs(all);
	return copy;
}

static bool spans_machines(struct ctx *c)
{
	char mine[256] = "", first[sizeof(mine)];

	gethostname(mine, sizeof(mine) - 1);
	memcpy(first, mine, sizeof(mine));
	ctx_share(c, 0, first, sizeof(first));
	return ctx_any(c, strcmp(mine, first));
}

void check_interface(struct ctx *c)
{
	const struct observation doubtful = {.cause = CAUSE_WRONG_INTERFACE,
	                                     .severity = SEVERITY_WARNING};
	const char *setting = nccl_setting(c, "NCCL_SOCKET_IFNAME");
	const bool must_leave = spans_machines(c);
	AUTO_TEXT name = chosen_interface(setting);

	if (!EXPECT(c, name, CAUSE_WRONG_INTERFACE,
	            "no interface that is up matches NCCL_SOCKET_IFNAME=%s",
	            setting ? setting : ""))
		return;
	ctx_expect(c, !must_leave || !is_listed(name, "lo,docker,virbr"), doubtful,
	           "NCCL will use %s, which other machines cannot reach", name);
	ctx_answer(c, "NCCL's rules choose %s", name);
}
