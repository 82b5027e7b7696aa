#include "src/batch/schedule/gpu.h"

#include "kernels/cuda/gpu.h"
#include "src/batch/schedule/codec_self_test.h"

#include <stdlib.h>

enum {
    /* The decoders take so much at once, which hides how long one file takes. A PNG keeps only one
     * multiprocessor busy. */
    ROUND_BATCHES = 56,
    ROUND_JPEG_BATCHES = 24,
    ROUND_PNGS = 112,
    MOST_BATCHES = 128,
    GOOD_BATCH_BYTES = 64 << 20,

    /* Progressive files stay for many rounds, so they gain from more, if all can be large. */
    MOST_LARGE_BATCHES = 224,
    LARGE_BATCH_BYTES = 224 << 20,
};

static void count(gp_batch_list *list, const gp_decode_batch *batch, int sign) {
    list->files += sign * (batch->unfinished ? batch->unfinished : batch->count);
    if (batch->unfinished) /* What is left of it makes a round no longer. */
        return;
    list->batches += sign;
    list->jpeg_batches += batch->pngs < batch->count ? sign : 0;
    list->pngs += sign * batch->pngs;
}

static void push(gp_batch_list *list, gp_decode_batch *batch) {
    batch->next = NULL;
    *(list->first ? &list->last->next : &list->first) = batch;
    list->last = batch;
    count(list, batch, 1);
}

static gp_decode_batch *pop(gp_batch_list *list) {
    gp_decode_batch *batch = list->first;
    if (batch) {
        list->first = batch->next;
        count(list, batch, -1);
    }
    return batch;
}

static bool fills_round(const gp_batch_list *list) {
    return list->batches >= ROUND_BATCHES || list->jpeg_batches >= ROUND_JPEG_BATCHES ||
           list->files >= GP_ROUND_FILES || list->pngs >= ROUND_PNGS;
}

/* Called with the monitor locked. While one round is decoded, the next is loaded. */
static void serve(gp_gpu *gpu) {
    gp_batch_list unfinished = {0};
    while (!gpu->stopping) {
        gp_batch_list round = unfinished;
        while (gpu->codec && gpu->loaded.first && !fills_round(&round))
            push(&round, pop(&gpu->loaded));
        if (!round.first) {
            pthread_cond_wait(&gpu->wake, &gpu->monitor->lock);
            continue;
        }
        pthread_cond_broadcast(&gpu->monitor->changed);
        pthread_mutex_unlock(&gpu->monitor->lock);
        gp_decode_batches(round.first, gpu->device, gpu->codec, &(gp_error){0});
        pthread_mutex_lock(&gpu->monitor->lock);
        unfinished = (gp_batch_list){0};
        gpu->batches_staying = 0;
        for (gp_decode_batch *batch; (batch = pop(&round));) {
            gpu->batches_staying += batch->unfinished > 0;
            push(batch->unfinished ? &unfinished : &gpu->decoded, batch);
        }
        pthread_cond_broadcast(&gpu->monitor->changed);
    }
}

/* The batches have half of the memory, and the workers the other. */
static int open_device(gp_gpu *gpu) {
    const int rc = gp_cuda_open(&gpu->device, gpu->ordinal, &gpu->why_not);
    if (rc < 0)
        return rc;
    const int64_t budget = gp_min(gp_memory_budget_of(gpu->device->backend->memory(gpu->device)),
                                  gp_memory_budget(INT64_MAX)) /
                           2 / gpu->sharers;
    gpu->most_batches = (int)gp_max(gp_clamp(budget / GOOD_BATCH_BYTES, 2, MOST_BATCHES),
                                    gp_min(budget / LARGE_BATCH_BYTES, MOST_LARGE_BATCHES));
    gpu->batch_bytes = budget / gpu->most_batches;
    gpu->encodes = gp_encoder_self_test(gpu->device);
    return GP_OK;
}

static void close_decoder(gp_gpu *gpu) {
    if (gpu->codec)
        gpu->device->backend->jpeg->close(gpu->codec);
    gpu->codec = NULL;
}

static void *run(void *opaque) {
    gp_gpu *gpu = opaque;
    gp_monitor *monitor = gpu->monitor;
    gp_limits_bind(gpu->limits);
    const bool opened = open_device(gpu) == GP_OK;
    if (opened && gpu->decodes &&
        (gpu->device->backend->jpeg->open(gpu->device, &gpu->codec, &gpu->why_not) < 0 ||
         gp_decoder_self_test(gpu->device, gpu->codec, &gpu->why_not) < 0))
        close_decoder(gpu);
    pthread_mutex_lock(&monitor->lock);
    gpu->state = opened ? GP_READY : GP_UNAVAILABLE;
    pthread_cond_broadcast(&monitor->changed);
    serve(gpu);
    pthread_mutex_unlock(&monitor->lock);
    gp_gpu_free_batches(gpu);
    close_decoder(gpu);
    if (opened)
        gpu->device->backend->close(gpu->device);
    return NULL;
}

gp_gpu *gp_gpu_start(gp_monitor *monitor, int ordinal, int sharers, bool decodes) {
    gp_gpu *gpu = malloc(sizeof *gpu);
    if (!gpu)
        return NULL;
    *gpu = (gp_gpu){
        monitor, gp_limits_current(), ordinal, sharers, decodes, .wake = PTHREAD_COND_INITIALIZER};
    gpu->started = pthread_create(&gpu->thread, NULL, run, gpu) == 0;
    if (!gpu->started) {
        gpu->state = GP_UNAVAILABLE;
        gp_error_set(&gpu->why_not, "the system refused a thread");
    }
    return gpu;
}

void gp_gpu_stop(gp_gpu *gpu) {
    pthread_mutex_lock(&gpu->monitor->lock);
    gpu->stopping = true;
    pthread_cond_signal(&gpu->wake);
    pthread_mutex_unlock(&gpu->monitor->lock);
    if (gpu->started)
        pthread_join(gpu->thread, NULL);
    free(gpu);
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
    if (gpu->batches_out >= gp_min(gpu->most_batches, MOST_BATCHES + gpu->batches_staying) ||
        fills_round(&gpu->loaded) || fills_round(&gpu->decoded))
        return NULL;
    gp_decode_batch *batch = gpu->empty ? gpu->empty : calloc(1, sizeof *batch);
    if (batch) {
        gpu->empty = batch->next;
        gpu->batches_out++;
        gp_decode_batch_clear(batch);
    }
    return batch;
}

void gp_gpu_submit(gp_gpu *gpu, gp_decode_batch *batch) {
    push(&gpu->loaded, batch);
    pthread_cond_signal(&gpu->wake);
}

gp_decode_batch *gp_gpu_take_decoded(gp_gpu *gpu) {
    return pop(&gpu->decoded);
}

void gp_gpu_give_back(gp_gpu *gpu, gp_decode_batch *batch) {
    batch->next = gpu->empty;
    gpu->empty = batch;
    gpu->batches_out--;
}

void gp_gpu_free_batches(gp_gpu *gpu) {
    for (gp_decode_batch *batch; (batch = gpu->empty);) {
        gpu->empty = batch->next;
        gp_decode_batch_free(batch, gpu->device);
        free(batch);
    }
}
