#include "src/batch/context.h"

#include "kernels/cuda/gpu.h"

#include <stdlib.h>

gp_context *gp_context_open(const gp_limits *limits) {
    gp_context *context = calloc(1, sizeof *context);
    if (!context)
        return NULL;
    context->limits = *limits;
    gp_limits_bind(&context->limits);
    gp_scheduler_init(&context->scheduler);
    return context;
}

static void stop_gpus(gp_context *context) {
    gp_scheduler_release(&context->scheduler);
    while (context->gpu_count > 0)
        gp_gpu_stop(context->gpus[--context->gpu_count]);
}

void gp_context_set_limits(gp_context *context, const gp_limits *limits) {
    if (limits->max_memory != context->limits.max_memory)
        stop_gpus(context);
    else if (limits->threads != context->limits.threads)
        gp_scheduler_release(&context->scheduler);
    context->limits = *limits;
    gp_limits_bind(&context->limits);
}

static int choose_gpus(const gp_job *job, gp_device_choice *chosen, gp_error *err) {
    *chosen = job->device.kind == GP_DEVICE_CUDA ? job->device : (gp_device_choice){.count = 1};
    if (chosen->count)
        return GP_OK;
    const int count = gp_cuda_count(err);
    for (; chosen->count < gp_min(count, GP_MAX_GPUS); chosen->count++)
        chosen->ordinals[chosen->count] = chosen->count;
    return count < 0 ? count : GP_OK;
}

static bool are_running(const gp_context *context, const gp_device_choice *chosen, bool decode) {
    bool same = context->gpu_count == chosen->count;
    for (int i = 0; same && i < chosen->count; i++)
        same = context->gpus[i]->ordinal == chosen->ordinals[i] &&
               (context->gpus[i]->decodes || !decode);
    return same;
}

int gp_context_start_gpus(gp_context *context, const gp_job *job, const gp_device_plan *plan,
                          gp_error *err) {
    gp_cuda_expect(plan->gpu_decodes ? GP_USE_DECODER : GP_USE_KERNELS);
    gp_device_choice chosen;
    int rc = choose_gpus(job, &chosen, err);
    if (!are_running(context, &chosen, plan->gpu_decodes))
        stop_gpus(context);
    while (context->gpu_count < chosen.count && rc == GP_OK) {
        gp_gpu *gpu = gp_gpu_start(&context->scheduler.monitor, chosen.ordinals[context->gpu_count],
                                   chosen.count, plan->gpu_decodes);
        if (gpu)
            context->gpus[context->gpu_count++] = gpu;
        else
            rc = GP_FAIL_MEMORY(err);
    }
    const bool needs_decoder = gp_job_demands_decoder(job);
    const bool waits = needs_decoder || job->device.kind == GP_DEVICE_CUDA;
    for (int i = 0; i < context->gpu_count && rc == GP_OK && waits; i++) {
        gp_gpu *gpu = context->gpus[i];
        if (gp_gpu_state(gpu, true) != GP_READY || (needs_decoder && !gpu->codec))
            rc = GP_FAIL(err, GP_EDEVICE, "%s", gpu->why_not.message);
    }
    if (rc < 0)
        gp_error_prefix(err, needs_decoder ? "cannot decode on the GPU" : "cannot use CUDA");
    return rc;
}

void gp_context_close(gp_context *context) {
    if (!context)
        return;
    stop_gpus(context);
    gp_scheduler_free(&context->scheduler);
    gp_limits_bind(NULL);
    free(context);
}
