/* Lays NaN, infinities and zeros over one float element in eight. */
#ifndef BINDCHECK_ORACLE_LANES_SPECIALS_H
#define BINDCHECK_ORACLE_LANES_SPECIALS_H

#include <string.h>

#include "oracle/lanes/block.h"

enum special {
	SPECIAL_NAN,
	SPECIAL_INFINITY,
	SPECIAL_ZERO,
	SPECIAL_CLASH, /* inf - inf, inf * 0, or one number against NaNs */
};

/* An element becomes (element & keep) ^ toggle. */
struct edit {
	lane keep, toggle;
};

enum role {
	ROLE_LEADER,
	ROLE_SECOND,
	ROLE_OTHER,
	ROLE_RESULT,
	ROLE_COUNT
};

struct special_rule {
	struct edit of[ROLE_COUNT];
};

static const struct edit unchanged = {.keep = ~(lane)0};

static inline struct special_rule special_rule(const struct oracle_plan *plan, enum special kind)
{
	const bool extreme = plan->op == ORACLE_MIN || plan->op == ORACLE_MAX;
	/* NCCL's conversions to fp8 saturate, so even e5m2 loses its infinities. */
	const bool has_infinity = plan->format.bits > 8;
	const lane sign = (lane)sign_bit(&plan->format);
	const lane infinity = (lane)plan->format.last_number;
	const struct edit nan = {sign, sign - 1};
	const struct edit zero = {sign, 0};
	const struct edit huge = {extreme ? 0 : sign,
	                          infinity | (plan->op == ORACLE_MIN ? sign : 0)};
	const struct edit opposite = {sign, infinity | sign};

	if (kind == SPECIAL_ZERO)
		return (struct special_rule){{zero, zero, zero, zero}};
	if (kind == SPECIAL_INFINITY && has_infinity)
		return (struct special_rule){{huge, unchanged, unchanged, huge}};
	if (kind == SPECIAL_CLASH && extreme)
		return (struct special_rule){{unchanged, nan, nan, unchanged}};
	if (kind == SPECIAL_CLASH && has_infinity && plan->nranks > 1)
		return (struct special_rule){
			{huge, plan->op == ORACLE_PROD ? zero : opposite, unchanged, nan}};
	if (extreme)
		return (struct special_rule){{nan, nan, nan, nan}};
	return (struct special_rule){{nan, unchanged, unchanged, nan}};
}

static inline lane special_of(lane draw)
{
	return draw * GOLDEN >> (LANE_BITS - 5);
}

/* Eight bytes, each 0 or 1, as eight bits. */
static inline uint64_t pack_flags(const uint8_t *flags)
{
	const uint64_t gather =
		__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 0x8040201008040201 : 0x0102040810204080;
	uint64_t bytes;

	memcpy(&bytes, flags, sizeof(bytes));
	return bytes * gather >> 56;
}

/* Lists the special lanes, which are too few to be worth a vector pass for each kind. */
static inline int find_specials(const struct block *b, uint8_t *lanes)
{
	uint8_t is_special[BLOCK_LENGTH] = {0};
	int count = 0;

	for (int i = 0; i < b->length; i++)
		is_special[i] = special_of(b->draw[i]) <= SPECIAL_CLASH;
	for (int start = 0; start < b->length; start += 64) {
		uint64_t set = 0;

		for (int i = 0; i < 64; i += 8)
			set |= pack_flags(&is_special[start + i]) << i;
		for (; set; set &= set - 1)
			lanes[count++] = (uint8_t)(start + __builtin_ctzll(set));
	}
	return count;
}

static inline void add_specials(struct block *b, const struct oracle_plan *plan, bool is_input)
{
	struct special_rule rules[SPECIAL_CLASH + 1];
	uint8_t lanes[BLOCK_LENGTH];
	const int count = find_specials(b, lanes);

	for (int kind = 0; kind <= SPECIAL_CLASH; kind++)
		rules[kind] = special_rule(plan, kind);
	for (int n = 0; n < count; n++) {
		const int i = lanes[n];
		const lane role =
			is_input ? pick(b->position[i] < ROLE_OTHER, b->position[i], ROLE_OTHER)
				 : ROLE_RESULT;
		const struct edit edit = rules[special_of(b->draw[i])].of[role];

		b->value[i] = (b->value[i] & edit.keep) ^ edit.toggle;
	}
}

#endif
