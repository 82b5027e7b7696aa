/* What the CPU's kernels share. */
#ifndef GP_KERNELS_CPU_RUNTIME_DEVICE_H
#define GP_KERNELS_CPU_RUNTIME_DEVICE_H

#include "kernels/common/spectrum_cache.h"
#include "kernels/cpu/simd/dsp.h"

#include <stdatomic.h>

typedef struct gp_cpu {
    gp_device base;
    gp_dsp dsp;
    int threads;
    const atomic_int *sharers; /* or NULL */
    gp_buffer scratch;
    gp_buffer between[GP_MAX_SPATIAL - 1]; /* the stages of a convolution or of a search */
    gp_spectrum_cache spectrum_cache;
    double events[GP_MAX_EVENTS];
} gp_cpu;

/* One thread's part of the work. */
typedef struct gp_cpu_task {
    const gp_dsp *dsp;
    const gp_step *step;
    const void *state;
    const gp_work *work;
    gp_range rows;
    int64_t column; /* which of the split's columns */
    void *scratch;  /* aligned for any vector; holds what an earlier task left */
} gp_cpu_task;

/* `index` counts samples in the whole output. */
static inline void *gp_cpu_output_at(const gp_cpu_task *task, int64_t index) {
    const gp_step *step = task->step;
    return (char *)task->work->out[0] +
           (index - task->work->rows.begin * step->row_samples) * gp_dtype_size(step->store.dtype);
}

/* How to divide a step among threads. */
typedef struct gp_cpu_split {
    void (*run)(const gp_cpu_task *task);
    int64_t row_cost; /* samples touched for one output row */
    int64_t min_rows;
    int64_t columns; /* independent parts of each row */
    int64_t scratch_bytes;
} gp_cpu_split;

/* The device's present share. */
int64_t gp_cpu_threads(const gp_device *device);

int gp_cpu_run(gp_device *device, const gp_step *step, const void *state, const gp_work *work,
               const gp_cpu_split *split, gp_error *err);

#define GP_DECLARE_CPU_KERNEL(kind, name) extern const gp_kernel gp_##name##_cpu;
GP_FOR_EACH_STEP_KIND(GP_DECLARE_CPU_KERNEL)

#endif
