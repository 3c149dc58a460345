/* The loops for elements of up to 32 bits. */
#include "oracle/lanes/loops.h"

const struct oracle_kernel *const oracle_kernels32[ORACLE_VARIANT_COUNT] = {VARIANTS};
