/* The rows of a file, or a sample of them, as float32 or float64. They stay on the device if they
 * fit, and are otherwise read again for each pass. */
#ifndef GP_OPS_SEARCH_VECTOR_SET_H
#define GP_OPS_SEARCH_VECTOR_SET_H

#include "src/ops/common/solver.h"

/* Start from a struct that has only the first group set. */
typedef struct gp_vector_set {
    gp_solving *solving;
    const gp_tensor *tensor;
    gp_tensor_source *source; /* if the tensor has no data */
    gp_dtype dtype;
    int64_t count; /* With fewer than the file has, one is drawn from each of so many stretches. */
    uint64_t seed;

    int64_t piece_rows;
    const char *resident; /* on the device, or NULL */
    gp_buffer on_device, on_host;
} gp_vector_set;

/* Of a tensor whose rows are its last axis. */
int64_t gp_count_rows(const gp_desc *desc);

/* The same bits for the same two numbers, on every machine. */
uint64_t gp_random_bits(uint64_t seed, uint64_t index);

int64_t gp_vector_bytes(const gp_vector_set *set);

/* Into host memory. It fails, naming the row, if a value is missing or is no finite float32. */
int gp_vector_set_read(const gp_vector_set *set, gp_range rows, void *out, gp_error *err);

/* Reads all of it for those faults alone. */
int gp_vector_set_check(const gp_vector_set *set, gp_error *err);

/* Keeps it on the device if it takes at most `room` bytes. Otherwise it is only checked. A step
 * may take `extra` bytes for each row of a piece. */
int gp_vector_set_open(gp_vector_set *set, int64_t room, int64_t extra, gp_error *err);

/* The piece that starts at this row. */
gp_range gp_vector_set_piece(const gp_vector_set *set, int64_t first);

/* Runs a program whose first input is these rows, which are at most a piece. */
int gp_vector_set_run(gp_vector_set *set, gp_range rows, const gp_program *program, gp_work work,
                      gp_error *err);

void gp_vector_set_close(gp_vector_set *set);

#endif
