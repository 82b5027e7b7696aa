/* Ending the process on a signal, at a moment when the files on the disk agree with each other and
 * with the job's record of them. This state is the process's, as signals are. */
#ifndef GP_IO_INTERRUPT_H
#define GP_IO_INTERRUPT_H

#include "kernels/base/error.h"

/* Between these two calls, which may nest, an interruption waits. Once one has been requested, the
 * outermost gp_interrupt_defer never returns. */
void gp_interrupt_defer(void);
void gp_interrupt_allow(void);

/* Records what a job has finished, and sets `advice` to what the user should be told. Other threads
 * may still be working, but they can no longer create or rename a file. */
typedef void gp_interrupt_handler(void *context, gp_error *advice);

/* `handler` may be NULL. */
void gp_interrupt_set_handler(gp_interrupt_handler *handler, void *context);

/* A signal handler may call this. */
void gp_interrupt_request(void);

/* After a request: waits for what is deferred, and calls the handler. The calling thread may still
 * write files. It must then end the process. */
void gp_interrupt_handle(gp_error *advice);

#endif
