/* A decoded tray, from its planes to its output files. The GPU is waited for once for as many files
 * as fit in a buffer, where the ordinary way waits several times for each. */
#ifndef GP_BATCH_SCHEDULE_DELIVER_H
#define GP_BATCH_SCHEDULE_DELIVER_H

#include "src/batch/schedule/worker.h"

/* Finishes what tasks it can, and returns those that must go the ordinary way. */
gp_task *gp_decode_batch_deliver(gp_decode_batch *tray, gp_worker *worker);

#endif
