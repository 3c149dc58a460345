/* The loops for elements of up to 32 bits. */
#include "oracle/lanes/loops.h"

const struct oracle_kernel oracle_kernel32 = {.fill = fill, .compare = compare, .accepts = accepts};
