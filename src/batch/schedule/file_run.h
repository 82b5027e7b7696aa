/* One file's way from its decoded tensor to its committed outputs, wherever it was decoded. */
#ifndef GP_BATCH_SCHEDULE_FILE_RUN_H
#define GP_BATCH_SCHEDULE_FILE_RUN_H

#include "src/batch/schedule/worker.h"

/* Claims files, reads them and uploads them, until the batch is full or one does not suit the
 * decoder. That one joins the worker's fallbacks. */
void gp_load_batch(gp_worker *worker, gp_decode_batch *batch);

/* Both of these finish each task and the other outputs of its input, or postpone it if it needs
 * more than the worker's share of memory, or add it to the worker's fallbacks. A file that fails
 * after a GPU decoded it is decoded again on the host, which also words its error. One that fails
 * on a GPU that the user did not ask for is done again on the CPU. */
void gp_run_on_host(gp_worker *worker, gp_task *task);
void gp_run_decoded(gp_worker *worker, gp_decode_batch *batch);

#endif
