/* The one rule for --in-place: a file is replaced only by one that holds all that it held, apart
 * from the change that was asked for. */
#ifndef GP_RUN_LOSS_H
#define GP_RUN_LOSS_H

#include "src/run/chain.h"

/* Fails, naming all that would be lost, if the chain's result is to replace this input. */
int gp_loss_check(const gp_omissions *omissions, gp_error *err);

#endif
