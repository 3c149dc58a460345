/* Reductions, bit for bit. */
#include "harness.h"
#include "sim/nccl/minifloat.h"

#include <math.h>

#define RANKS 3
#define LONG_COUNT 1001

static const size_t widths[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};

/* Each outcome is the same in any order. */
static const struct {
	ncclDataType_t type;
	ncclRedOp_t op;
	uint64_t inputs[RANKS], result;
} cases[] = {
	{ncclInt8, ncclSum, {100, 100, 100}, 44},
	{ncclInt8, ncclAvg, {100, 100, 0}, 0xee}, /* -56 / 3 = -18 */
	{ncclUint8, ncclAvg, {100, 100, 0}, 66},
	{ncclInt8, ncclMax, {0xff, 1, 0x80}, 1},
	{ncclUint8, ncclMin, {0xff, 1, 0x80}, 1},
	{ncclInt32, ncclProd, {0x10000, 0x10001, 3}, 0x30000},
	{ncclInt32, ncclMin, {0xffffffff, 1, 2}, 0xffffffff},
	{ncclInt32, ncclAvg, {0xfffffff9, 0, 0}, 0xfffffffe},
	{ncclUint32, ncclMax, {0xffffffff, 1, 2}, 0xffffffff},
	{ncclInt64, ncclSum, {INT64_MAX, 1, 1}, 0x8000000000000001},
	{ncclInt64, ncclMax, {UINT64_MAX, 1, 2}, 2},
	{ncclUint64, ncclAvg, {UINT64_MAX, 0, 0}, 0x5555555555555555},
	{ncclFloat16, ncclSum, {0x7bff, 0x7bff, 0}, 0x7c00},       /* overflows */
	{ncclFloat16, ncclProd, {0x0002, 0x3800, 0xbc00}, 0x8001}, /* subnormal */
	{ncclFloat16, ncclMax, {0x7e00, 0xbc00, 0x7e00}, 0xbc00},  /* NaN loses */
	{ncclFloat32, ncclMin, {0x7fc00000, 0x40000000, 0x3f800000}, 0x3f800000},
	{ncclFloat32, ncclAvg, {0x3f800000, 0, 0}, 0x3eaaaaab},
	{ncclFloat64, ncclAvg, {0x3ff0000000000000, 0, 0}, 0x3fd5555555555555},
	{ncclFloat64, ncclSum, {1, 2, 3}, 6},
	{ncclBfloat16, ncclAvg, {0x3f80, 0, 0}, 0x3eab},           /* 0.333984375 */
	{ncclBfloat16, ncclSum, {0x4380, 0x3f40, 0x3e80}, 0x4380}, /* 256 + 0.75 + 0.25 */
	{ncclFloat8e4m3, ncclAvg, {0x38, 0, 0}, 0x2b},             /* 0.34375 */
	{ncclFloat8e4m3, ncclSum, {0x7e, 0x7e, 0}, 0x7e},          /* saturates */
	{ncclFloat8e4m3, ncclMin, {0x7f, 0x38, 0x40}, 0x38},
	{ncclFloat8e5m2, ncclProd, {0x40, 0x40, 0xbc}, 0xc4},
	{ncclFloat8e5m2, ncclSum, {0x7f, 0x3c, 0x3c}, 0x7f},
};

/* The buffer is misaligned on purpose. */
static uint64_t reduce(const struct rank *self, ncclDataType_t type, ncclRedOp_t op, uint64_t input,
                       size_t count)
{
	const size_t width = widths[type];
	char host[(LONG_COUNT + 1) * sizeof(input)];
	uint64_t result = 0;

	for (size_t i = 0; i <= count; i++)
		memcpy(host + i * width, &input, width);
	char *buffer = (char *)upload(host, (count + 1) * width) + width;

	OK(ncclAllReduce(buffer, buffer, count, type, op, self->comm, self->stream));
	download(host, buffer, count * width);
	ck_assert(memcmp(host, host + width, (count - 1) * width) == 0);
	memcpy(&result, host, width);
	return result;
}

static void reduce_cases(struct rank *self)
{
	for (int i = 0; i < 2 * LENGTH(cases); i++) {
		const int row = i / 2;
		const uint64_t result =
			reduce(self, cases[row].type, cases[row].op, cases[row].inputs[self->rank],
		               i % 2 ? LONG_COUNT : 1);

		ck_assert_msg(result == cases[row].result, "case %d gave %#jx", row,
		              (uintmax_t)result);
	}
}

START_TEST(reductions_match_the_gpu)
{
	set_env("NCCL_ALGO", _i ? "ring" : "tree");
	run_job(RANKS, 0, reduce_cases);
}
END_TEST

/* In bfloat16, 256 + 1 rounds back to 256, so only an order that adds the ones first gets 258. */
static void add_in_some_order(struct rank *self)
{
	ck_assert_uint_eq(reduce(self, ncclBfloat16, ncclSum, self->rank ? 0x3f80 : 0x4380, 1),
	                  self->row ? 0x4381 : 0x4380);
}

START_TEST(ring_and_tree_round_differently)
{
	set_env("NCCL_ALGO", _i ? "ring" : "tree");
	run_job(RANKS, _i, add_in_some_order);
}
END_TEST

static void scale_by_own_scalar(struct rank *self)
{
	int scalar = self->rank + 2;
	ncclRedOp_t op;

	OK(ncclRedOpCreatePreMulSum(&op, self->rank ? upload_int(scalar) : &scalar, ncclInt32,
	                            self->rank ? ncclScalarDevice : ncclScalarHostImmediate,
	                            self->comm));
	ck_assert_uint_eq(reduce(self, ncclInt32, op, 10, LONG_COUNT), self->size == 1 ? 20 : 50);
	ck_assert_int_eq(ncclAllReduce(NULL, NULL, 1, ncclFloat32, op, self->comm, NULL), 4);
	OK(ncclRedOpDestroy(op, self->comm));
	ck_assert_int_eq(ncclRedOpDestroy(op, self->comm), ncclInvalidArgument);
}

START_TEST(premulsum_uses_each_ranks_scalar)
{
	run_job(_i, 0, scale_by_own_scalar);
}
END_TEST

static float value_by_definition(struct minifloat format, uint32_t code)
{
	const uint32_t unit = 1U << format.mantissa_bits, exponent = code / unit;

	return ldexpf((float)(exponent ? unit + code % unit : code),
	              (int)(exponent ? exponent : 1) - (int)format.bias -
	                      (int)format.mantissa_bits);
}

static bool converts_exactly(struct minifloat format, uint32_t code)
{
	const float value = value_by_definition(format, code);
	const float tie = (value + value_by_definition(format, code + 1)) / 2;
	const uint32_t above = code < format.largest ? code + 1 : format.overflow;

	return minifloat_decode(format, code) == value && minifloat_encode(format, value) == code &&
	       minifloat_encode(format, -value) == (code | 1U << format.sign_bit) &&
	       minifloat_encode(format, nextafterf(tie, 0)) == code &&
	       minifloat_encode(format, tie) == (code % 2 ? above : code) &&
	       minifloat_encode(format, nextafterf(tie, INFINITY)) == above;
}

START_TEST(every_code_and_every_tie_converts_exactly)
{
	const struct minifloat formats[] = {HALF, E4M3, E5M2};
	const struct minifloat format = formats[_i];
	uint32_t code = 0;

	while (code <= format.largest && converts_exactly(format, code))
		code++;
	ck_assert_uint_eq(code, format.largest + 1);
	ck_assert_uint_eq(minifloat_encode(format, INFINITY), format.overflow);
	ck_assert(isnan(minifloat_decode(format, minifloat_encode(format, NAN))));
	ck_assert(!isinf(minifloat_decode(format, code)) == !format.has_infinity);
}
END_TEST

void add_numerics_tests(TCase *tests)
{
	tcase_add_loop_test(tests, reductions_match_the_gpu, 0, 2);
	tcase_add_loop_test(tests, ring_and_tree_round_differently, 0, 2);
	tcase_add_loop_test(tests, premulsum_uses_each_ranks_scalar, 1, 3);
	tcase_add_loop_test(tests, every_code_and_every_tie_converts_exactly, 0, 3);
}
