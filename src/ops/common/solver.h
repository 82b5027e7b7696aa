/* A solver is an operation that reads its input as often as it likes, and runs steps itself. Its
 * plan has no steps, and only describes its results. */
#ifndef GP_OPS_COMMON_SOLVER_H
#define GP_OPS_COMMON_SOLVER_H

#include "src/core/stream.h"
#include "src/core/tensor.h"

/* The main result, or the side one. */
typedef struct gp_solver_output {
    gp_tensor_sink *sink; /* NULL if it is not wanted */
    gp_dtype dtype;
} gp_solver_output;

/* What a solver tells about its run. The times are in milliseconds. */
typedef struct gp_solver_record {
    double read, upload, write;
    int64_t pieces;
    double *objectives; /* of each round, from malloc; or NULL */
    int64_t rounds;
    const char *warning; /* a literal, or NULL */
} gp_solver_record;

typedef struct gp_solving gp_solving;

/* It may be the first member of the caller's struct. */
struct gp_solving {
    gp_tensor in;             /* Unless it has data, it is dense. */
    gp_tensor_source *source; /* gives any range of it, if it has no data */
    gp_device *device;
    gp_solver_output outputs[2];
    void (*on_progress)(gp_solving *s, double share);
    gp_solver_record record;
};

/* Converts the samples to the output's type. */
int gp_solver_put(gp_solving *s, int output, gp_dtype dtype, const void *samples, int64_t count,
                  gp_error *err);

/* Memory on the device. As in any other run, getting it and giving it back is not kernel time.
 * `pinned` may be NULL. */
int gp_solver_reserve(gp_solving *s, gp_buffer *buffer, int64_t bytes, gp_error *err);
void gp_solver_release(gp_solving *s, gp_buffer *on_device, gp_buffer *pinned);

/* Memory that the device works in, and that the host can read. Start from a zeroed struct, and
 * reserve only the first buffer. */
typedef struct gp_mirror {
    gp_buffer on_device, on_host;
} gp_mirror;

/* Waits for the device, and gives the first bytes. */
int gp_mirror_read(gp_solving *s, gp_mirror *mirror, int64_t bytes, void **samples, gp_error *err);
void gp_mirror_free(gp_solving *s, gp_mirror *mirror);

/* The bytes that it may use on its device, and those that it may use on the host as well. */
int64_t gp_solver_device_budget(const gp_solving *s);
int64_t gp_solver_budget(const gp_solving *s);

/* Fails unless so many bytes, which it cannot do without, leave room for pieces of the input. */
int gp_solver_check_memory(const gp_solving *s, int64_t bytes, gp_error *err);

#endif
