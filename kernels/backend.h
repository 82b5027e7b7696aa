/* The interface that a back end implements. It executes steps and decides nothing about results. */
#ifndef GP_KERNELS_BACKEND_H
#define GP_KERNELS_BACKEND_H

#include "kernels/base/buffer.h"
#include "kernels/base/error.h"
#include "kernels/steps/step.h"

typedef struct gp_device gp_device;

/* A part of a step. Every pointer lies in a buffer that the device reserved, or anywhere in host
 * memory if the device shares it, and is aligned for a sample, or for a pixel that has alpha. */
typedef struct gp_work {
    gp_range rows;
    const void *in[GP_MAX_PORTS];   /* Each holds at least what these rows need of that input. */
    int64_t in_first[GP_MAX_PORTS]; /* the index, in the whole input, of the sample at `in` */
    void *out[GP_MAX_PORTS];        /* Each receives row `rows.begin` and those after it. */
} gp_work;

/* A step made ready for a device. Both must outlive it. */
typedef struct gp_program {
    gp_device *device;
    const gp_step *step;
    void *state;
} gp_program;

/* How one kind of step runs on one kind of device. */
typedef struct gp_kernel {
    /* Optional: makes what `run` needs, such as tables in device memory. The state is released
     * even if this fails. */
    int (*prepare)(gp_device *device, const gp_step *step, void **state, gp_error *err);
    /* May return before the work is done; `wait` waits for it. */
    int (*run)(gp_device *device, const gp_step *step, void *state, const gp_work *work,
               gp_error *err);
    void (*release)(void *state);

    /* These are optional; see the functions of gp_program. */
    int64_t (*memory)(const gp_program *program, gp_range rows);
    int (*ready)(const gp_program *program, gp_range rows, gp_error *err);
    gp_range (*widen)(const gp_program *program, gp_range rows);
    int64_t (*part_samples)(const gp_program *program);
    int (*feed)(const gp_program *program, gp_range samples, const void *in, void *out,
                gp_error *err);
} gp_kernel;

enum { GP_MAX_EVENTS = 1024 };

typedef struct gp_backend {
    const char *kind;
    bool shares_host_memory; /* so there is no need to upload or download */
    const gp_kernel *kernels[GP_STEP_KINDS];

    /* As gp_buffer_reserve and gp_buffer_free, in the device's memory. */
    int (*reserve)(gp_buffer *buffer, int64_t bytes, gp_error *err);
    void (*release)(gp_buffer *buffer);
    /* The same for host memory that the device copies at full speed. Slow to get. */
    int (*pin)(gp_buffer *buffer, int64_t bytes, gp_error *err);
    void (*unpin)(gp_buffer *buffer);
    int64_t (*memory)(gp_device *device); /* in bytes; unset if it shares the host's */

    /* To or from the host. Any thread may call it while others work, and it waits for no run. */
    int (*copy)(gp_device *device, void *to, const void *from, int64_t bytes, gp_error *err);

    /* The same in turn with the runs, for pinned memory. Unset if it shares the host's. */
    int (*queue_copy)(gp_device *device, void *to, const void *from, int64_t bytes, gp_error *err);

    /* Notes the time at which the work so far is done, under a number below GP_MAX_EVENTS. */
    int (*record_event)(gp_device *device, int number, gp_error *err);
    /* Returns when all the work so far is done. After that, events can be read. */
    int (*wait)(gp_device *device, gp_error *err);
    double (*ms_between)(gp_device *device, int from, int to);

    /* For a GPU: another device on the same one, for the calling thread. */
    int (*open_queue)(const gp_device *device, gp_device **queue, gp_error *err);
    /* Optional: makes this the calling thread's GPU. The gp_device and gp_program functions call
     * it. A thread calls it itself before it queues work on a device that another thread opened. */
    void (*attach)(gp_device *device);
    /* Optional: sets the unscaled lengths of a book whose centroids are in the device's memory. */
    int (*find_lengths)(gp_device *device, gp_codebook *book, gp_error *err);
    /* These are NULL but on a GPU. */
    const struct gp_jpeg_engine *jpeg;
    const struct gp_png_engine *png;

    void (*close)(gp_device *device);
} gp_backend;

/* The first member of each back end's own struct. One thread runs work on it at a time. */
struct gp_device {
    const gp_backend *backend;
    char name[256];
};

static inline void gp_device_attach(gp_device *device) {
    if (device->backend->attach)
        device->backend->attach(device);
}

/* The back end's four functions for memory, from any thread. Nothing else calls those directly. */
int gp_device_reserve(gp_device *device, gp_buffer *buffer, int64_t bytes, gp_error *err);
void gp_device_release(gp_device *device, gp_buffer *buffer);
int gp_device_pin(gp_device *device, gp_buffer *buffer, int64_t bytes, gp_error *err);
void gp_device_unpin(gp_device *device, gp_buffer *buffer);

/* Unload the program even if this fails. */
int gp_program_load(gp_program *program, gp_device *device, const gp_step *step, gp_error *err);
int gp_program_run(const gp_program *program, const gp_work *work, gp_error *err);
void gp_program_unload(gp_program *program);

/* The device memory that a run of these rows takes, beyond its input, its output and the step's
 * tables. A CPU thread's few cached rows are left out. */
int64_t gp_program_memory(const gp_program *program, gp_range rows);

/* Does now what a run of these rows would do first, so that its time is the kernels' alone. */
int gp_program_ready(const gp_program *program, gp_range rows, gp_error *err);

/* The least range around these rows that gets the bytes which a run of the whole step gives. Only
 * an FFT needs more than the rows themselves. */
gp_range gp_program_widen(const gp_program *program, gp_range rows);

/* A steep shrink needs much of its input for each row. It can be fed that input in parts instead,
 * which start at multiples of this many samples. It is 0 for any other step, and on a GPU. */
int64_t gp_program_part_samples(const gp_program *program);

/* Takes each part in turn, from the first. It writes the rows that it completes into `out`, which
 * is the whole output. */
int gp_program_feed(const gp_program *program, gp_range samples, const void *in, void *out,
                    gp_error *err);

/* The address of an input sample, by its index in the whole input. */
static inline const void *gp_work_input(const gp_work *work, const gp_step *step, int64_t index) {
    return (const char *)work->in[0] +
           (index - work->in_first[0]) * gp_dtype_size(step->load.dtype);
}

/* Where the first sample of a whole input would be, whether or not the work has it. */
static inline const void *gp_work_origin(const gp_work *work, const gp_step *step, int input) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave its object
    return (const void *)((uintptr_t)work->in[input] -
                          (uintptr_t)(work->in_first[input] *
                                      gp_dtype_size(gp_step_input_dtype(step, input))));
}

/* The address of an output row, by its index in the whole output. */
static inline void *gp_work_output(const gp_work *work, const gp_step *step, int64_t row) {
    return (char *)work->out[0] + (row - work->rows.begin) * gp_step_row_bytes(step);
}

#endif
