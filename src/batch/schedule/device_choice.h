/* Which devices a job uses, from a model of their costs over a few of its files. */
#ifndef GP_BATCH_SCHEDULE_DEVICE_CHOICE_H
#define GP_BATCH_SCHEDULE_DEVICE_CHOICE_H

#include "src/batch/schedule/cost_model.h"
#include "src/batch/schedule/job_state.h"

enum { GP_COST_SAMPLES = 16 }; /* files that speak for a job */

typedef struct gp_device_plan {
    int threads;
    bool gpu_decodes; /* Pictures go to a GPU's decoder, and stay there for their operations */
    bool gpu_kernels; /* files that the host decodes go to a GPU */

    /* Whether a file may go to the CPU or a GPU, whichever is free. Otherwise its way follows from
     * the job alone, as results outside the same-bytes rule need. */
    bool mixes;
    double cpu_ms;   /* for a file on one core */
    double gpu_ms;   /* between files, once the GPU is at its full rate */
    double ready_at; /* when it should be, by gp_host_now_ms */
} gp_device_plan;

/* For jobs that run together, and ask for the same devices. It does not touch the driver.
 *
 * `*repaid` is the share of a GPU's start that is not held against them, from 0 to 1. What they
 * lose by staying on the CPU is added to it, so that a long run of small jobs comes to start the
 * GPU. */
gp_device_plan gp_device_plan_choose(const gp_job_state *jobs, double *repaid);

/* For so many files that are only to be decoded, from the costs of a few. */
gp_device_plan gp_device_plan_for_reading(const gp_cost *costs, int count, int64_t files,
                                          int threads);

/* Whether a core that took a file now would be done before the GPU is with so many. */
bool gp_device_plan_cpu_helps(const gp_device_plan *plan, int64_t files_left);

#endif
