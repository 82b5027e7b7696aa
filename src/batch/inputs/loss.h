/* The one rule for --in-place: a file is replaced only by one that holds all that it held, apart
 * from the change that was asked for. */
#ifndef GP_BATCH_INPUTS_LOSS_H
#define GP_BATCH_INPUTS_LOSS_H

#include "src/batch/inputs/item.h"
#include "src/engine/chain.h"

/* What reading found in the file that is to be replaced. */
typedef struct gp_original {
    const gp_format *format;
    const gp_tensor *tensor;
    const gp_omissions *omissions;
} gp_original;

/* For a format that has both kinds of coding. */
bool gp_output_is_lossless(const gp_job *job, const gp_tensor *in, const gp_format *format);

enum { GP_UNCHANGED = 1 };

/* Returns GP_OK if the chain's result may be written, and GP_UNCHANGED if it would only replace the
 * item's input with itself. Otherwise it fails, and names all that would be lost. */
int gp_loss_check(const gp_job *job, const gp_item *item, const gp_original *original,
                  const gp_chain *chain, const gp_format *format, gp_error *err);

#endif
