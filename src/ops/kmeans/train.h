/* The rounds of `kmeans`. */
#ifndef GP_OPS_KMEANS_TRAIN_H
#define GP_OPS_KMEANS_TRAIN_H

#include "src/ops/common/solver.h"

/* The operation's `solve`. */
int gp_kmeans_train(const void *params, gp_solving *s, gp_error *err);

#endif
