/* What NCCL refuses once it has seen every rank: mixed versions, and ranks that share a GPU. */
#ifndef BINDCHECK_SIM_NCCL_PEER_CHECKS_H
#define BINDCHECK_SIM_NCCL_PEER_CHECKS_H

#include "sim/nccl/mesh.h"

ncclResult_t peer_checks_run(const struct mesh *mesh);

#endif
