/* Runs a solver. See src/ops/common/solver.h. */
#ifndef GP_ENGINE_SOLVING_H
#define GP_ENGINE_SOLVING_H

#include "src/engine/plan_cache.h"
#include "src/engine/run.h"

/* The run's first source is in host memory or in a file. */
int gp_solve(gp_device *device, const gp_loaded_chain *loaded, gp_run *run);

#endif
