#include "src/batch/schedule/gpu.h"

#include "kernels/base/host.h"
#include "kernels/cuda/gpu.h"
#include "src/batch/schedule/codec_self_test.h"

#include <stdlib.h>

enum {
    SMALL_BATCH = 32, /* files for each unit, however small they are */
    MOST_TRAYS = 128,
    GOOD_TRAY_BYTES = 64 << 20,
};

static void push(gp_batch_list *queue, gp_decode_batch *tray) {
    tray->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = tray;
    queue->last = tray;
    queue->trays++;
    queue->files += tray->count;
}

static gp_decode_batch *pop(gp_batch_list *queue) {
    gp_decode_batch *tray = queue->first;
    if (tray) {
        queue->first = tray->next;
        queue->trays--;
        queue->files -= tray->count;
    }
    return tray;
}

static bool is_batch(const gp_gpu *gpu, const gp_batch_list *queue) {
    return queue->trays >= 24 || queue->files >= 6 * SMALL_BATCH;
}

static void decode(const gp_gpu *gpu, const gp_batch_list *batch) {
    gp_jpeg *files[MOST_TRAYS * GP_BATCH_FILES];
    int count = 0;
    for (gp_decode_batch *tray = batch->first; tray; tray = tray->next) {
        for (int i = 0; i < tray->count; i++)
            files[count++] = &tray->files[i];
    }
    const double start = gp_host_now_ms();
    const bool worked =
        gpu->device->backend->jpeg->decode(gpu->codec, files, count, &(gp_error){0}) == GP_OK;
    const double ms = (gp_host_now_ms() - start) / count;
    for (gp_decode_batch *tray = batch->first; tray; tray = tray->next) {
        for (int i = 0; i < tray->count; i++) {
            tray->files[i].decoded &= worked;
            tray->tasks[i]->result.read_ms += ms;
        }
    }
}

/* Called with the monitor locked. While one batch is decoded, the next is loaded. */
static void serve(gp_gpu *gpu) {
    while (!gpu->stopping) {
        gp_batch_list batch = {0};
        while (gpu->codec && gpu->loaded.first && !is_batch(gpu, &batch))
            push(&batch, pop(&gpu->loaded));
        if (!batch.first) {
            pthread_cond_wait(&gpu->wake, &gpu->monitor->lock);
            continue;
        }
        pthread_cond_broadcast(&gpu->monitor->changed);
        pthread_mutex_unlock(&gpu->monitor->lock);
        decode(gpu, &batch);
        pthread_mutex_lock(&gpu->monitor->lock);
        while (batch.first)
            push(&gpu->decoded, pop(&batch));
        pthread_cond_broadcast(&gpu->monitor->changed);
    }
}

/* The trays have half of the memory, and the workers the other. */
static int open_device(gp_gpu *gpu) {
    const int rc = gp_cuda_open(&gpu->device, gpu->ordinal, &gpu->why_not);
    if (rc < 0)
        return rc;
    const int64_t budget = gp_min(gp_memory_budget_of(gpu->device->backend->memory(gpu->device)),
                                  gp_memory_budget(INT64_MAX)) /
                           2 / gpu->sharers;
    gpu->most_trays = (int)gp_clamp(budget / GOOD_TRAY_BYTES, 2, MOST_TRAYS);
    gpu->tray_bytes = budget / gpu->most_trays;
    gpu->encodes = gp_encoder_self_test(gpu->device);
    return GP_OK;
}

static void open_decoder(gp_gpu *gpu) {
    if (gpu->device->backend->jpeg->open(gpu->device, &gpu->codec, &gpu->why_not) < 0 ||
        gp_decoder_self_test(gpu->device, gpu->codec, &gpu->why_not) < 0)
        gpu->codec = NULL;
}

static void *run(void *opaque) {
    gp_gpu *gpu = opaque;
    gp_monitor *monitor = gpu->monitor;
    const bool opened = open_device(gpu) == GP_OK;
    if (opened && gpu->decodes)
        open_decoder(gpu);
    pthread_mutex_lock(&monitor->lock);
    gpu->state = opened ? GP_READY : GP_UNAVAILABLE;
    pthread_cond_broadcast(&monitor->changed);
    serve(gpu);
    pthread_mutex_unlock(&monitor->lock);
    gp_gpu_free_trays(gpu);
    if (opened)
        gpu->device->backend->close(gpu->device);
    return NULL;
}

void gp_gpu_start(gp_gpu *gpu) {
    pthread_cond_init(&gpu->wake, NULL);
    gpu->started = pthread_create(&gpu->thread, NULL, run, gpu) == 0;
    if (!gpu->started) {
        gpu->state = GP_UNAVAILABLE;
        gp_error_set(&gpu->why_not, "the system refused a thread");
    }
}

void gp_gpu_stop(gp_gpu *gpu) {
    pthread_mutex_lock(&gpu->monitor->lock);
    gpu->stopping = true;
    pthread_cond_signal(&gpu->wake);
    pthread_mutex_unlock(&gpu->monitor->lock);
    if (gpu->started)
        pthread_join(gpu->thread, NULL);
    pthread_cond_destroy(&gpu->wake);
}

gp_readiness gp_gpu_state(gp_gpu *gpu, bool wait) {
    pthread_mutex_lock(&gpu->monitor->lock);
    while (wait && gpu->state == GP_STARTING)
        pthread_cond_wait(&gpu->monitor->changed, &gpu->monitor->lock);
    const gp_readiness state = gpu->state;
    pthread_mutex_unlock(&gpu->monitor->lock);
    return state;
}

gp_decode_batch *gp_gpu_take_empty(gp_gpu *gpu) {
    if (gpu->trays_out == gpu->most_trays || is_batch(gpu, &gpu->loaded) ||
        is_batch(gpu, &gpu->decoded))
        return NULL;
    gp_decode_batch *tray = gpu->empty ? gpu->empty : calloc(1, sizeof *tray);
    if (tray) {
        gpu->empty = tray->next;
        gpu->trays_out++;
    }
    return tray;
}

void gp_gpu_submit(gp_gpu *gpu, gp_decode_batch *tray) {
    push(&gpu->loaded, tray);
    pthread_cond_signal(&gpu->wake);
}

gp_decode_batch *gp_gpu_take_decoded(gp_gpu *gpu) {
    return pop(&gpu->decoded);
}

void gp_gpu_give_back(gp_gpu *gpu, gp_decode_batch *tray) {
    tray->next = gpu->empty;
    gpu->empty = tray;
    gpu->trays_out--;
}

void gp_gpu_free_trays(gp_gpu *gpu) {
    for (gp_decode_batch *tray; (tray = gpu->empty);) {
        gpu->empty = tray->next;
        gp_decode_batch_free(tray, gpu->device->backend);
        free(tray);
    }
}
