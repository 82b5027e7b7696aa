/* Telling the user how to go on with a job that has left files undone. */
#ifndef GP_BATCH_INPUTS_RESUME_H
#define GP_BATCH_INPUTS_RESUME_H

#include "src/batch/inputs/item.h"

/* What has become of an item. */
typedef enum gp_progress { GP_UNDONE, GP_WRITTEN, GP_LEFT_AS_IT_WAS } gp_progress;

/* `done` has an entry for each item. If the job has replaced some inputs and
 * not others, a second run would do the first ones twice. This then lists the others in a file,
 * sets `advice` to say how to use that, and returns true. `failed` says that they were tried. */
bool gp_resume_in_place(const gp_listing *listing, const gp_progress *done, bool failed,
                        gp_error *advice);

/* Sets `advice` to what an interrupted job has finished, and how to go on. */
void gp_resume_interrupted(const gp_job *job, const gp_listing *listing, const gp_progress *done,
                           gp_error *advice);

#endif
