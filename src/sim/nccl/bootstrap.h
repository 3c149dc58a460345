/* How ranks first find each other: through a thread of the process that made the unique id. */
#ifndef BINDCHECK_SIM_NCCL_BOOTSTRAP_H
#define BINDCHECK_SIM_NCCL_BOOTSTRAP_H

#include "sim/nccl/mesh.h"

ncclResult_t bootstrap_create(ncclUniqueId *id);
uint64_t bootstrap_id_hash(const ncclUniqueId *id);
/* Waits for all ranks, then sets the mesh's peers. */
ncclResult_t bootstrap_join(const ncclUniqueId *id, const struct peer *self, struct mesh *mesh);

#endif
