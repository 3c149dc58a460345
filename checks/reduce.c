/* Reductions: every element is right on every rank. */
#include "harness/check.h"

#define MIB ((size_t)1 << 20)
#define REPEATS 3

static void all_reduce(struct ctx *c)
{
	static const ncclDataType_t types[] = {ncclFloat32, ncclInt32, ncclBfloat16};
	static const size_t most_bytes[LEVEL_COUNT] = {
		[LEVEL_QUICK] = MIB,
		[LEVEL_STANDARD] = 4 * MIB,
		[LEVEL_FULL] = 64 * MIB,
	};
	struct comm *comm = ctx_warm_comm(c);
	const struct reduction_buffers buffers = reduction_buffers(c, most_bytes[c->level]);

	for (size_t bytes = 4; bytes <= most_bytes[c->level]; bytes *= 4) {
		for (size_t t = 0; t < ARRAY_LEN(types); t++) {
			const size_t count = bytes / oracle_type_size(types[t]);

			for (int repeat = 0; repeat < REPEATS; repeat++) {
				const struct oracle_case data =
					reduction_case(c, types[t], ORACLE_SUM);
				/* The last is one short, for the tail that vector code leaves. */
				const bool odd = repeat == REPEATS - 1 && count > 1;

				reduction_verify(c, comm, &buffers, &data, count - odd,
				                 repeat == 1);
			}
		}
	}
}

static const struct check checks[] = {
	{
		.name = "reduce.all-reduce",
		.summary = "Every element of an all-reduce is right on every rank",
		.needs.communicator = true,
		.run = all_reduce,
	},
};

const struct family reduce_family = {.checks = checks, .count = ARRAY_LEN(checks)};
