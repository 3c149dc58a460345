/* Bandwidth within and between hosts, on verified data, each link against its like. */
#include "families.h"
#include "util/text.h"

#include <math.h>
#include <string.h>

#define MOST_HOST_ROUNDS 7
#define MOST_NETWORK_ROUNDS 3
#define FULL_LEVEL_BYTES (64 * MIB)
/* Calls are timed in bursts of about this length, which stands clear of timer and launch noise. */
#define BURST_SECONDS 0.01
#define LONGEST_BURST_SECONDS 0.05
#define MOST_BURST_CALLS 500
#define SLOW_RATIO 3.0
#define SLOW_GAP_SECONDS 0.01
/* Busy CPUs make some measurements slow. A bad link makes them all slow. */
#define MOST_MEASUREMENTS 10
/* Not the median, since one bad rank of three is on most of the links. */
#define USUAL_QUANTILE 0.25

struct probe {
	struct comm *comm; /* NULL for a rank that sits out */
	struct trial trial;
	int link, kind;        /* the same on the ranks of a link, and on links that are alike */
	double floor;          /* in GB/s, or 0 */
	int calls, most_calls; /* in a burst */
	double seconds, usual; /* for a call, at best */
};

/* As nccl-tests defines it, in GB/s. */
static double bus_bandwidth(const struct probe *probe, double seconds)
{
	const double n = probe->comm->nranks;
	const double factor = probe->trial.collective == ALL_REDUCE ? 2 * (n - 1) / n : 1;

	return factor * (double)probe->trial.sample.bytes / seconds / 1e9;
}

static bool is_slow(const struct probe *probe)
{
	return probe->comm && probe->seconds > SLOW_RATIO * probe->usual &&
	       (probe->seconds - probe->usual) * probe->calls > SLOW_GAP_SECONDS;
}

static bool is_under_floor(const struct probe *probe)
{
	return probe->comm && bus_bandwidth(probe, probe->seconds) < probe->floor;
}

static void measure(struct ctx *c, struct probe *probe, bool takes_part)
{
	/* Fewer on a slow link, or measuring it would take minutes. */
	probe->calls =
		(int)GREATER(LESSER(LONGEST_BURST_SECONDS / probe->seconds, probe->most_calls), 1);
	const double mine =
		takes_part ? trial_time(c, probe->comm, &probe->trial, probe->calls) / probe->calls
			   : 0;
	const double slowest = ctx_quantile(c, probe->link, &mine, takes_part, 1);

	if (takes_part)
		probe->seconds = LESSER(probe->seconds, slowest);
}

static void measure_first(struct ctx *c, struct probe *probe)
{

	probe->seconds = INFINITY;
	measure(c, probe, probe->comm);
	const double typical = ctx_quantile(c, 0, &probe->seconds, !!probe->comm, 0.5);

	if (typical <= 0 || typical >= BURST_SECONDS / 2)
		return;
	probe->most_calls = (int)LESSER(BURST_SECONDS / typical, MOST_BURST_CALLS);
	measure(c, probe, probe->comm);
}

static void find_usual(struct ctx *c, struct probe *probes, int count, int kind)
{
	double times[MOST_HOST_ROUNDS + MOST_NETWORK_ROUNDS];
	size_t alike = 0;

	for (int i = 0; i < count; i++)
		if (probes[i].comm && probes[i].kind == kind)
			times[alike++] = probes[i].seconds;
	const double usual = ctx_quantile(c, kind, times, alike, USUAL_QUANTILE);

	for (int i = 0; i < count; i++)
		if (probes[i].kind == kind)
			probes[i].usual = usual;
}

static void measure_suspects_again(struct ctx *c, struct probe *probe)
{
	for (int i = 1; i < MOST_MEASUREMENTS; i++) {
		const bool is_suspect = is_slow(probe) || is_under_floor(probe);

		if (!ctx_any(c, is_suspect))
			return;
		measure(c, probe, is_suspect);
	}
}

static bool choose_sample(struct ctx *c, struct sample *sample)
{
	const size_t most = samples_most_bytes(c);
	const size_t bytes = c->job->choice.most_bytes ? most : LESSER(most, FULL_LEVEL_BYTES);

	*sample = (struct sample){ncclFloat32, ORACLE_SUM,
	                          GREATER(bytes / sizeof(float), 1) * sizeof(float)};
	if (trial_fits(c, 2 * bytes))
		return true;
	ctx_skip(c, "too little free GPU memory");
	return false;
}

static void time_all_reduce(struct ctx *c, struct probe *probe, const char *scope, bool is_job)
{
	const struct observation slow = {CAUSE_SLOW, SEVERITY_WARNING, .blames_host = true};
	const struct observation under = {.cause = CAUSE_SLOW,
	                                  .severity = SEVERITY_ERROR,
	                                  .blames_nobody = is_job,
	                                  .blames_host = !is_job};

	measure_first(c, probe);
	find_usual(c, probe, 1, probe->kind);
	measure_suspects_again(c, probe);
	if (!probe->comm)
		return;
	const double found = bus_bandwidth(probe, probe->seconds);

	if (probe->comm->rank == 0)
		ctx_report_link(c, scope, NO_RANK, probe->trial.sample.bytes, found,
		                is_slow(probe) || is_under_floor(probe));
	ctx_expect(c, !is_slow(probe), slow,
	           "the host's all-reduce reaches %.3g GB/s, and that of its like %.3g", found,
	           bus_bandwidth(probe, probe->usual));
	ctx_expect(c, !is_under_floor(probe), under,
	           "the %s's all-reduce of %zu bytes reaches %.3g GB/s, under the floor of %g",
	           scope, probe->trial.sample.bytes, found, probe->floor);
}

static void all_reduce(struct ctx *c)
{
	struct probe job = {
		ctx_warm_comm(c), {.collective = ALL_REDUCE}, .floor = c->job->least_bandwidth};

	if (!choose_sample(c, &job.trial.sample))
		return;
	if (c->nhosts > 1 && c->nhosts < c->nranks) {
		struct comm *comm = comm_create_among(c, c->host, c->host_rank, c->host_size);
		struct probe host = {c->host_size > 1 ? comm : NULL, job.trial, c->host,
		                     c->host_size, .floor = job.floor};

		comm->label = "within a host";
		time_all_reduce(c, &host, "host", false);
		/* The job cannot be faster than that host, and would only hide it. */
		if (ctx_any(c, is_under_floor(&host)))
			job.floor = 0;
		comm_destroy(c, comm);
	}
	time_all_reduce(c, &job, "job", true);
	AUTO_TEXT size = text_bytes(job.trial.sample.bytes);

	ctx_answer(c, "bus bandwidth %.3g GB/s at %s", bus_bandwidth(&job, job.seconds), size);
}

/* A round-robin tournament among `count`. With an odd count, one gets itself and sits out. */
static int opponent(int own, int count, int round)
{
	const int circle = count - 1 + count % 2;
	const int facing = ((2 * round - own) % circle + circle) % circle;

	if (round >= circle)
		return own;
	if (own == circle)
		return round;
	return facing == own && count % 2 == 0 ? circle : facing;
}

/* Within a host every pair meets. Between hosts, GPUs meet their opposite number, as rings do. */
static struct probe pair_up(struct ctx *c, int round, bool across, int most_per_host)
{
	const int host = across ? opponent(c->host, c->nhosts, round) : c->host;
	const int host_rank = across ? c->host_rank : opponent(c->host_rank, c->host_size, round);
	struct {
		int rank;
		char bus_id[sizeof(c->bus_id)];
	} peer = {.rank = c->rank};

	memcpy(peer.bus_id, c->bus_id, sizeof(peer.bus_id));
	ctx_exchange(c, c->host * most_per_host + c->host_rank, host * most_per_host + host_rank,
	             &peer, sizeof(peer));
	const double seen = across ? CONNECTION_NETWORK : ctx_connection_to(c, peer.bus_id);
	const int link = LESSER(c->rank, peer.rank);

	return (struct probe){
		.comm = peer.rank == c->rank ? NULL : ctx_warm_comm(c),
		.trial = {EXCHANGE, .root = peer.rank},
		.link = link,
		.kind = (int)ctx_quantile(c, link, &seen, 1, 1),
	};
}

/* A rank is the culprit if it has several links, or several of one sort, and all are slow. */
static bool is_on_only_slow_links(const struct probe *probes, int count, bool across)
{
	int links[2] = {0}, slow[2] = {0};

	for (int i = 0; i < count; i++) {
		const bool sort = probes[i].kind == CONNECTION_NETWORK;

		links[sort] += probes[i].comm != NULL;
		slow[sort] += is_slow(&probes[i]);
	}
	return slow[across] == links[across] &&
	       (links[across] > 1 || (links[!across] && slow[!across] == links[!across]));
}

static void judge_pair(struct ctx *c, const struct probe *probes, int count,
                       const struct probe *probe)
{
	const bool across = probe->kind == CONNECTION_NETWORK;
	const bool own_fault = is_on_only_slow_links(probes, count, across);
	const int peer = probe->trial.root;
	bool peers_fault = own_fault;

	ctx_exchange(c, c->rank, peer, &peers_fault, sizeof(peers_fault));
	if (!probe->comm)
		return;
	const double found = bus_bandwidth(probe, probe->seconds);
	/* Links of an unknown sort may rightly differ, as where only some GPUs have an NVLink
	 * bridge. */
	const bool slow =
		is_slow(probe) && (probe->kind != CONNECTION_UNKNOWN || own_fault || peers_fault);

	if (c->rank < peer)
		ctx_report_link(c, across ? "host-pair" : "rank-pair", peer,
		                probe->trial.sample.bytes, found, slow);
	ctx_expect(c, !slow || (peers_fault && !own_fault),
	           (struct observation){.cause = CAUSE_SLOW, .severity = SEVERITY_WARNING},
	           "the link between ranks %d and %d carries %.3g GB/s, and its like %.3g",
	           probe->link, GREATER(c->rank, peer), found, bus_bandwidth(probe, probe->usual));
}

static int rounds_among(int count, int most)
{
	return count > 1 ? LESSER(count - 1 + count % 2, most) : 0;
}

static void pairs(struct ctx *c)
{
	const int most_per_host = (int)ctx_greatest(c, c->host_size);
	const int within = rounds_among(most_per_host, MOST_HOST_ROUNDS);
	const int count = within + rounds_among(c->nhosts, MOST_NETWORK_ROUNDS);
	struct probe probes[MOST_HOST_ROUNDS + MOST_NETWORK_ROUNDS];
	struct sample sample;

	ctx_warm_comm(c);
	if (!choose_sample(c, &sample))
		return;
	for (int i = 0; i < count; i++) {
		probes[i] = pair_up(c, i < within ? i : i - within, i >= within, most_per_host);
		probes[i].trial.sample = sample;
		measure_first(c, &probes[i]);
	}
	for (int kind = 0; kind < CONNECTION_COUNT; kind++)
		find_usual(c, probes, count, kind);
	for (int i = 0; i < count; i++)
		measure_suspects_again(c, &probes[i]);
	for (int i = 0; i < count; i++)
		judge_pair(c, probes, count, &probes[i]);
	ctx_answer(c, "no link is far slower than its like");
}

static const struct advice advice = {
	.meaning =
		"The ranks named hold every job back. Look at their PCIe link width, NVLink state, network port, clocks and CPU binding.",
	.in_c = "Nothing in the program is wrong. Leave the host out until it is repaired.",
	.in_pytorch =
		"The same. In a profile, the slow rank is the one that waits least in collectives.",
};

static const struct check checks[] = {
	{
		.name = "link.latency",
		.summary = "No rank is late to every call",
		.method =
			"Times small all-reduces. If they take over 10 ms, ranks arrive last in turn: one that is slow although all others were waiting is late by itself.",
		.advice = &advice,
		STANDARD_WITH_PEERS,
		.run = find_late_ranks,
	},
	{
		.name = "link.all-reduce",
		.summary = "All-reduce bandwidth, of each host and of the job",
		.method =
			"Times verified all-reduces within each host and over the job. A host that takes three times as long as its like, and 10 ms more, ten times in a row, is slow. Less than --min-bandwidth is an error.",
		.advice = &advice,
		STANDARD_WITH_PEERS,
		.run = all_reduce,
	},
	{
		.name = "link.pairs",
		.summary = "No pair of GPUs is far slower than its like",
		.method =
			"Each rank exchanges verified data with up to 7 ranks of its host and with its opposite number on up to 3 other hosts. NVLink, PCIe and network links are compared apart, by the same rule.",
		.advice = &advice,
		STANDARD_WITH_PEERS,
		.run = pairs,
	},
};

const struct family link_family = {.checks = checks, .count = ARRAY_LEN(checks)};
