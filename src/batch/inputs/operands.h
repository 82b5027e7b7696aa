/* The files that operations' options name, such as a kernel. */
#ifndef GP_BATCH_INPUTS_OPERANDS_H
#define GP_BATCH_INPUTS_OPERANDS_H

#include "src/batch/inputs/item.h"

/* Has each operation read its files into its options. Unload even if this fails. */
int gp_operands_load(const gp_job *job, const gp_listing *listing, gp_error *err);

void gp_operands_unload(const gp_job *job);

#endif
