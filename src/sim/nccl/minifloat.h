/* Conversions between float and the 16- and 8-bit formats, rounding to nearest even. They have
 * no branches, so that loops over them vectorise. */
#ifndef BINDCHECK_SIM_NCCL_MINIFLOAT_H
#define BINDCHECK_SIM_NCCL_MINIFLOAT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define FLOAT_MANTISSA_BITS 23
#define FLOAT_BIAS 127
#define FLOAT_INFINITY 0x7f800000U
#define FLOAT_NAN 0x7fc00000U
#define FLOAT_MAGNITUDE 0x7fffffffU

#define ALWAYS_INLINE static inline __attribute__((always_inline))

struct minifloat {
	unsigned int sign_bit, mantissa_bits, bias;
	uint32_t largest;  /* the code of the largest finite value */
	uint32_t overflow; /* what anything larger becomes */
	bool has_infinity;
};

/* Conversions to fp8 saturate, even from infinity. */
#define HALF ((struct minifloat){15, 10, 15, 0x7bff, 0x7c00, true})
#define E4M3 ((struct minifloat){7, 3, 7, 0x7e, 0x7e, false})
#define E5M2 ((struct minifloat){7, 2, 15, 0x7b, 0x7b, true})

ALWAYS_INLINE uint32_t bits_of(float value)
{
	uint32_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits;
}

ALWAYS_INLINE float float_of(uint32_t bits)
{
	float value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

ALWAYS_INLINE uint32_t choose(bool condition, uint32_t yes, uint32_t no)
{
	const uint32_t mask = 0U - condition;

	return (yes & mask) | (no & ~mask);
}

ALWAYS_INLINE uint32_t shift_rounding(uint32_t bits, unsigned int shift)
{
	return (bits + (1U << (shift - 1)) - 1 + ((bits >> shift) & 1)) >> shift;
}

/* The power of two next to which floats are spaced like the format's subnormals. */
ALWAYS_INLINE uint32_t subnormal_anchor(struct minifloat format)
{
	return (FLOAT_BIAS + FLOAT_MANTISSA_BITS + 1 - format.bias - format.mantissa_bits)
	       << FLOAT_MANTISSA_BITS;
}

ALWAYS_INLINE float minifloat_decode(struct minifloat format, uint32_t code)
{
	const uint32_t magnitude = code & ((1U << format.sign_bit) - 1);
	const uint32_t anchor = subnormal_anchor(format);
	const uint32_t small = bits_of(float_of(anchor + magnitude) - float_of(anchor));
	const uint32_t normal = (magnitude << (FLOAT_MANTISSA_BITS - format.mantissa_bits)) +
	                        ((FLOAT_BIAS - format.bias) << FLOAT_MANTISSA_BITS);
	const uint32_t special = choose(format.has_infinity & (magnitude == format.largest + 1),
	                                FLOAT_INFINITY, FLOAT_NAN);
	const uint32_t finite = choose(magnitude < 1U << format.mantissa_bits, small, normal);

	return float_of(code >> format.sign_bit << 31 |
	                choose(magnitude > format.largest, special, finite));
}

ALWAYS_INLINE uint32_t minifloat_encode(struct minifloat format, float value)
{
	const uint32_t magnitude = bits_of(value) & FLOAT_MAGNITUDE;
	const uint32_t rebias = (FLOAT_BIAS - format.bias) << FLOAT_MANTISSA_BITS;
	const uint32_t anchor = subnormal_anchor(format);
	const uint32_t small = bits_of(float_of(magnitude) + float_of(anchor)) - anchor;
	const uint32_t normal =
		shift_rounding(magnitude - rebias, FLOAT_MANTISSA_BITS - format.mantissa_bits);
	const uint32_t code =
		choose(magnitude < rebias + (1U << FLOAT_MANTISSA_BITS), small, normal);
	const uint32_t sign = bits_of(value) >> 31 << format.sign_bit;

	return choose(magnitude > FLOAT_INFINITY, (1U << format.sign_bit) - 1,
	              sign | choose(code > format.largest, format.overflow, code));
}

ALWAYS_INLINE float bfloat_decode(uint32_t code)
{
	return float_of(code << 16);
}

ALWAYS_INLINE uint32_t bfloat_encode(float value)
{
	return choose((bits_of(value) & FLOAT_MAGNITUDE) > FLOAT_INFINITY, 0x7fff,
	              shift_rounding(bits_of(value), 16));
}

#endif
