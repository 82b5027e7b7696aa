/* What an output says beside its samples, and how they are to be coded. */
#ifndef GP_BATCH_INPUTS_OUTPUT_H
#define GP_BATCH_INPUTS_OUTPUT_H

#include "src/batch/inputs/loss.h"
#include "src/io/writer.h"

/* A writer with the job's options, for a tensor that has no metadata. */
gp_writer gp_output_writer(const gp_job *job, const char *path, const gp_format *format,
                           const gp_desc *desc);

/* Gives the writer of an item's result what that keeps of its input, and adds the rest to `lost`.
 */
int gp_output_inherit(gp_writer *writer, const gp_job *job, const gp_item *item,
                      const gp_original *original, const gp_colour_route *route, gp_omissions *lost,
                      gp_error *err);

#endif
