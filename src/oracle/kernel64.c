/* The loops for 64-bit elements. */
#define ORACLE_WIDE_LANES
#include "oracle/lanes/loops.h"

const struct oracle_kernel oracle_kernel64 = {.fill = fill, .compare = compare, .accepts = accepts};
