/* A block of elements, one to a lane, and the arithmetic that all patterns share.
 * Loops over lanes choose with pick(), never with a branch, so that they vectorise. */
#ifndef BINDCHECK_ORACLE_LANES_BLOCK_H
#define BINDCHECK_ORACLE_LANES_BLOCK_H

#include <string.h>

#include "oracle/kernel.h"

#ifdef ORACLE_WIDE_LANES
typedef uint64_t lane;
typedef int64_t signed_lane;
typedef double real;
enum {
	LANE_BITS = 64,
	REAL_FRACTION_BITS = 52,
	REAL_BIAS = 1023
};

static inline lane mix(lane x)
{
	return mix64(x);
}

/* AVX2 cannot convert 64-bit integers, so each half is set into the fraction of a constant. */
static inline real to_real(lane x)
{
	const lane halves[] = {x >> 32 | 0x4530000000000000, (x & UINT32_MAX) | 0x4330000000000000};
	real high, low;

	memcpy(&high, &halves[0], sizeof(high));
	memcpy(&low, &halves[1], sizeof(low));
	return (high - 0x1p84) + (low - 0x1p52);
}
#else
typedef uint32_t lane;
typedef int32_t signed_lane;
typedef float real;
enum {
	LANE_BITS = 32,
	REAL_FRACTION_BITS = 23,
	REAL_BIAS = 127
};

/* The multipliers are those of the public-domain hash lowbias32. */
static inline lane mix(lane x)
{
	x = (x ^ x >> 16) * 0x7feb352dU;
	x = (x ^ x >> 15) * 0x846ca68bU;
	return x ^ x >> 16;
}

static inline real to_real(lane x)
{
	return (real)(signed_lane)x;
}
#endif

#define GOLDEN ((lane)(GOLDEN_64 >> (64 - LANE_BITS)))
#define BLOCK_LENGTH 256

struct block {
	int length;
	lane draw[BLOCK_LENGTH];     /* random, and the same on every rank */
	lane position[BLOCK_LENGTH]; /* how far this rank stands after the element's leader */
	lane value[BLOCK_LENGTH];    /* bits above the element's width are ignored */
};

static inline lane pick(bool condition, lane if_true, lane if_false)
{
	return if_false ^ ((if_true ^ if_false) & -(lane)condition);
}

/* Exact for x up to 256 and a divisor up to 2^14. */
static inline uint32_t small_quotient(uint32_t x, int divisor)
{
	return x * (((1U << 22) + (uint32_t)divisor - 1) / (uint32_t)divisor) >> 22;
}

/* The draw is well mixed already, so one round is enough to set the positions apart. */
static inline lane own_draw(lane draw, lane position)
{
	lane x = draw + position * GOLDEN;

	x = (x ^ x >> LANE_BITS / 2) * GOLDEN;
	return x ^ x >> LANE_BITS / 2;
}

/* Each share is one step of a random walk from 0 to `draw`, so the shares add up to `draw`
 * without anyone adding them. These give the two ends of the step, for a position below `end`. */
static inline lane step_from(lane draw, lane position)
{
	return pick(position == 0, 0, own_draw(draw, position));
}

static inline lane step_to(lane draw, lane position, lane end)
{
	return pick(position + 1 == end, draw, own_draw(draw, position + 1));
}

/* Takes as many of `count` elements as lie before the next multiple of BLOCK_LENGTH. */
static inline void start_block(struct block *b, const struct oracle_plan *plan, size_t first,
                               size_t count)
{
	const size_t offset = first % BLOCK_LENGTH;
	const uint64_t key = mix64(plan->key + first / BLOCK_LENGTH * GOLDEN_64);
	lane counter = (lane)key + (lane)offset * GOLDEN;

	b->length = (int)(count < BLOCK_LENGTH - offset ? count : BLOCK_LENGTH - offset);
	for (int i = 0; i < b->length; i++) {
		b->draw[i] = mix(counter) ^ (lane)(key >> 32);
		counter += GOLDEN;
	}
}

/* The lead passes to the next rank with each index. */
static inline void place_rank(struct block *b, const struct oracle_plan *plan, int rank,
                              size_t first)
{
	const int n = plan->nranks;
	const int start = (rank + 2 * n - plan->first_leader - (int)(first % (size_t)n)) % n;

	for (int i = 0; i < b->length; i++) {
		const int position = start - i + (int)small_quotient((uint32_t)i, n) * n;

		b->position[i] = (uint32_t)(position < 0 ? position + n : position);
	}
}

#endif
