/* A pass down a steep axis, for passes.cu. */
#ifndef GP_KERNELS_CUDA_RESAMPLE_STEEP_CUH
#define GP_KERNELS_CUDA_RESAMPLE_STEEP_CUH

#include "kernels/cuda/resample/shrink_args.cuh"

constexpr int STEEP_OPEN = 6; /* the most outputs that one input may be under */

/* The inputs from one multiple of GP_RUN to the next. */
struct steep_run {
    int first_visit;
    int origin; /* The run's sums for output o are in row origin + o of all the runs' sums. */
};

struct steep_output {
    int first_run, last_run;
    int first_visit, end_visit;
};

struct steep_visit {
    int row;
    int oldest; /* twice the oldest open output, plus 1 if that is complete after this row */
    float weights[STEEP_OPEN];
};

/* In device memory. They are null if the axis does not suit. */
struct steep_tables {
    steep_run *runs;
    steep_output *outputs;
    steep_visit *visits;
};

/* Tables for samples of type `in`, which are also kept in the host's memory. */
struct steep_axis {
    steep_tables device, host;
    gp_dtype in;
    int open;
};

[[nodiscard]] int steep_prepare(gp_tables *tables, const gp_axis &axis, gp_dtype in,
                                steep_axis *steep, gp_error *err);
void steep_free(steep_axis *steep);

struct steep_pass {
    const char *in; /* where row 0 of the first image would be */
    int64_t in_row_bytes, in_image_bytes;
    int64_t images, columns;
    gp_range outputs;

    /* Columns come in groups, of which only the first `group_used` count. With `row` counted
     * through the outputs of all the images, a result goes to row * row_stride + group *
     * group_stride + column within it * column_stride. If the
     * group stride is 0, there is one group, and it is stored as plain float32. */
    int64_t group_columns, group_used;
    int64_t row_stride, group_stride, column_stride;
    void *out;
    gp_store store;
    int64_t out_index; /* of the first sample, in the whole output */
};

/* An upper bound on the rows of float32 that a pass keeps in `sums`. */
constexpr int64_t steep_sum_rows(int64_t inputs, int64_t outputs) {
    return outputs + (2 * inputs / GP_RUN + 2) * STEEP_OPEN;
}

[[nodiscard]] int steep_run_pass(const gp_cuda *cuda, const steep_axis &steep,
                                 const steep_pass &pass, gp_buffer *sums, gp_error *err);

#endif
