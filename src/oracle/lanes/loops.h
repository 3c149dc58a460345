/* Fills and compares buffers a block at a time. Included once for each lane width. */
#ifndef BINDCHECK_ORACLE_LANES_LOOPS_H
#define BINDCHECK_ORACLE_LANES_LOOPS_H

#include "oracle/lanes/extremes.h"
#include "oracle/lanes/floats.h"
#include "oracle/lanes/integers.h"
#include "oracle/lanes/specials.h"

/* Choosing at load time needs glibc's ifunc, which runs before ThreadSanitizer is ready.
 * Clang refuses to combine the two attributes. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && \
	!defined(__SANITIZE_THREAD__)
#define VECTORISED __attribute__((flatten, target_clones("avx2", "default")))
#else
#define VECTORISED __attribute__((flatten))
#endif

/* Flips the sign and the top exponent bit, so no zero, NaN or nearby value survives it. */
#define POISON_BITS ((lane)UINT64_C(0xdadadadadadadada))

static inline void copy_input(struct block *b, int rank)
{
	for (int i = 0; i < b->length; i++)
		b->value[i] = own_draw(b->draw[i], (lane)rank);
}

static inline void make_input(struct block *b, const struct oracle_plan *plan, int rank,
                              size_t first)
{
	if (plan->op == ORACLE_COPY) {
		copy_input(b, rank);
		return;
	}
	place_rank(b, plan, rank, first);
	if (plan->op == ORACLE_MIN || plan->op == ORACLE_MAX)
		extreme_input(b, plan);
	else if (plan->op == ORACLE_PROD && plan->float_math)
		float_prod_input(b, plan);
	else if (plan->op == ORACLE_PROD)
		integer_prod_input(b, plan);
	else if (plan->float_math)
		float_sum_input(b, plan, rank);
	else
		integer_sum_input(b, plan, rank);
	if (plan->specials)
		add_specials(b, plan, true);
}

static inline void make_result(struct block *b, const struct oracle_plan *plan)
{
	if (plan->op == ORACLE_COPY)
		copy_input(b, plan->source);
	else if (plan->op == ORACLE_MIN || plan->op == ORACLE_MAX)
		extreme_result(b, plan);
	else if (plan->op == ORACLE_PROD && plan->float_math)
		float_prod_result(b, plan);
	else if (plan->op == ORACLE_PROD)
		integer_prod_result(b, plan);
	else if (plan->float_math)
		float_sum_result(b, plan);
	else if (plan->op == ORACLE_AVG)
		integer_avg_result(b, plan);
	else
		integer_sum_result(b);
	if (plan->specials)
		add_specials(b, plan, false);
}

/* The caller's buffer may hold floats. */
typedef uint16_t __attribute__((may_alias)) any_16_bits;

static inline void store_block(const struct block *b, int bits, void *restrict out)
{
	if (bits == 8) {
		for (int i = 0; i < b->length; i++)
			((uint8_t *)out)[i] = (uint8_t)b->value[i];
	} else if (bits == 16) {
		for (int i = 0; i < b->length; i++)
			((any_16_bits *)out)[i] = (uint16_t)b->value[i];
	} else {
		memcpy(out, b->value, (size_t)b->length * sizeof(lane));
	}
}

static inline void load_block(const struct block *b, int bits, const void *in, lane *restrict out)
{
	if (bits == 8) {
		for (int i = 0; i < b->length; i++)
			out[i] = ((const uint8_t *)in)[i];
	} else if (bits == 16) {
		for (int i = 0; i < b->length; i++)
			out[i] = ((const any_16_bits *)in)[i];
	} else {
		memcpy(out, in, (size_t)b->length * sizeof(lane));
	}
}

VECTORISED static void fill(const struct oracle_plan *shared, int content, size_t first,
                            size_t count, void *out)
{
	/* A copy, so that the compiler knows no store changes it. */
	const struct oracle_plan plan = *shared;
	const size_t size = (size_t)plan.format.bits / 8;
	struct block b;

	for (size_t done = 0; done < count; done += (size_t)b.length) {
		start_block(&b, &plan, first + done, count - done);
		if (content >= 0)
			make_input(&b, &plan, content, first + done);
		else
			make_result(&b, &plan);
		if (content == ORACLE_POISON) {
			for (int i = 0; i < b.length; i++)
				b.value[i] ^= POISON_BITS;
		}
		store_block(&b, plan.format.bits, (char *)out + done * size);
	}
}

static inline bool is_right(const struct oracle_plan *plan, lane expected, lane found)
{
	const lane all = (lane)low_bits(plan->format.bits);
	const signed_lane last = (signed_lane)plan->format.last_number;
	const signed_lane wanted = (signed_lane)(expected & all >> 1);
	const signed_lane got = (signed_lane)(found & all >> 1);
	const lane slack = pick((wanted != 0) & (wanted < last), (lane)plan->tolerance, 0);
	const bool near = ((found - expected + slack) & all) <= 2 * slack;
	const bool same_class = ((wanted > last) & (got > last)) | ((wanted | got) == 0);

	return near | (plan->float_math & same_class);
}

static bool accepts(const struct oracle_plan *plan, uint64_t expected, uint64_t found)
{
	return is_right(plan, (lane)expected, (lane)found);
}

static inline void compare_block(const struct block *b, const struct oracle_plan *plan,
                                 size_t first, const void *buffer, struct oracle_mismatch *mismatch)
{
	lane found[BLOCK_LENGTH];
	lane wrong = 0;
	int low = 0;
	int high = b->length - 1;

	load_block(b, plan->format.bits, buffer, found);
	for (int i = 0; i < b->length; i++)
		wrong += !is_right(plan, b->value[i], found[i]);
	if (wrong == 0)
		return;
	while (low < high && is_right(plan, b->value[low], found[low]))
		low++;
	while (low < high && is_right(plan, b->value[high], found[high]))
		high--;
	if (mismatch->wrong == 0)
		mismatch->first_index = first + (size_t)low;
	mismatch->last_index = first + (size_t)high;
	mismatch->wrong += wrong;
}

/* The usual case, and quicker than judging each element. */
static inline bool is_identical(const struct block *b, int bits, const void *found)
{
	lane packed[BLOCK_LENGTH];
	const void *expected = b->value;

	if (bits < LANE_BITS) {
		store_block(b, bits, packed);
		expected = packed;
	}
	return memcmp(expected, found, (size_t)b->length * (size_t)bits / 8) == 0;
}

VECTORISED static void compare(const struct oracle_plan *shared, size_t first, size_t count,
                               const void *found, struct oracle_mismatch *mismatch)
{
	const struct oracle_plan plan = *shared;
	const size_t size = (size_t)plan.format.bits / 8;
	struct block b;

	for (size_t done = 0; done < count; done += (size_t)b.length) {
		const void *here = (const char *)found + done * size;

		start_block(&b, &plan, first + done, count - done);
		make_result(&b, &plan);
		if (!is_identical(&b, plan.format.bits, here))
			compare_block(&b, &plan, first + done, here, mismatch);
	}
}

#endif
