/* One file through a chain: its pieces are read, uploaded, computed, downloaded and written, each
 * of those beside the others. */
#ifndef GP_RUN_STREAM_H
#define GP_RUN_STREAM_H

#include "src/run/ids.h"
#include "src/run/pieces.h"

/* Start from a zeroed struct with the first group set. Buffers last between files. */
typedef struct gp_stream {
    gp_executor *executor;
    const gp_observer *observer;
    int repeat;

    gp_buffer host[GP_CARGOES][GP_MAX_DEPTH], device[GP_CARGOES][GP_MAX_DEPTH];
} gp_stream;

/* Closes the sink. Adds to the result's times, and fills in its operations. */
int gp_stream_run(gp_stream *stream, gp_input *input, gp_sink *sink, gp_file_result *result);

/* Before the executor is closed. */
void gp_stream_free(gp_stream *stream);

#endif
