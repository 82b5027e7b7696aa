/* Running a chain on a device, and timing it. */
#ifndef GP_RUN_EXECUTE_H
#define GP_RUN_EXECUTE_H

#include "kernels/backend.h"
#include "src/run/chain.h"

/* Start from a zeroed struct with a device, which it then owns. Buffers last between chains. */
typedef struct gp_executor {
    gp_device *device;
    const gp_chain *chain;
    gp_program programs[GP_MAX_LINKS][GP_MAX_STEPS];
    /* An operation's input stays whole for --repeat while its steps alternate between the others.
     */
    gp_buffer buffers[3];
    gp_buffer downloaded;
} gp_executor;

/* The chain must last until it is unloaded, which is needed even if this fails. */
int gp_executor_load(gp_executor *executor, const gp_chain *chain, gp_error *err);
void gp_executor_unload(gp_executor *executor);

/* `in` and `*out` are host memory; `*out` lasts until the next run. Fills the result's device
 * times and operations. */
int gp_executor_run(gp_executor *executor, const void *in, int repeat, const void **out,
                    gp_file_result *result, gp_error *err);

void gp_executor_close(gp_executor *executor);

#endif
