/* The two ends of a run. The engine pulls samples from sources and pushes them into sinks, and does
 * not know what lies behind either. Each is the first member of its owner's struct. */
#ifndef GP_CORE_STREAM_H
#define GP_CORE_STREAM_H

#include "kernels/backend.h"

typedef struct gp_tensor_source gp_tensor_source;
typedef struct gp_tensor_sink gp_tensor_sink;

struct gp_tensor_source {
    const void *data; /* all the samples, or NULL if they must be fetched */
    bool on_device;   /* `data` lies in the memory of the device that runs the steps. */
    bool sequential;  /* Each fetch must start at or after the end of the last. */
    bool coded;       /* Fetching runs a codec, which is slow enough to overlap with the steps. */
    int decoders;     /* the threads that share the decoding of each range, or 0 */
    int64_t held;     /* the bytes of host memory that it takes meanwhile */

    /* Copies these samples, in the order in which they are stored. */
    int (*fetch)(gp_tensor_source *source, gp_range samples, void *out, gp_error *err);

    /* Optional: comes after the last fetch, and fails if what remains is damaged. */
    int (*finish)(gp_tensor_source *source, gp_error *err);
};

struct gp_tensor_sink {
    bool collects; /* It keeps all the samples until it has the last. */
    bool coded;    /* It encodes samples as they come. */

    /* Takes the next samples, in order. */
    int (*put)(gp_tensor_sink *sink, const void *samples, int64_t count, gp_error *err);

    /* Optional: these encode a whole result on the GPU that has it, together with other sinks'
     * results. If the second returns true, `put` follows with NULL in place of the samples. */
    void (*queue_encoding)(gp_tensor_sink *sink, const void *samples);
    bool (*finish_encoding)(gp_tensor_sink *sink, gp_device *device);
};

#endif
