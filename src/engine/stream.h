/* One file through a chain: its pieces are read, uploaded, computed, downloaded and written, each
 * of those beside the others. */
#ifndef GP_ENGINE_STREAM_H
#define GP_ENGINE_STREAM_H

#include "src/batch/schedule/ids.h"
#include "src/engine/partition.h"
#include "src/io/device_encoder.h"

/* What pieces pass through. Start from a zeroed struct; they last between files. */
typedef struct gp_buffers {
    gp_buffer host[GP_CARGOES][GP_MAX_DEPTH], device[GP_CARGOES][GP_MAX_DEPTH];
    gp_buffer between[GP_BETWEEN];
} gp_buffers;

void gp_buffers_free(gp_buffers *buffers, const gp_backend *backend);

typedef struct gp_stream {
    gp_executor *executor;
    gp_buffers *buffers;
    int repeat;
    bool has_spare_threads; /* for a codec to run beside the kernels */
    void (*on_progress)(void *context, double share);
    void *context;
    gp_encoder *encoder; /* if the device may encode, or NULL */
} gp_stream;

/* Closes the sink into the commit. Adds to the result's times, and fills in its operations. */
int gp_stream_run(const gp_stream *stream, gp_reader *input, gp_writer *sink, gp_commit *commit,
                  gp_file_result *result);

#endif
