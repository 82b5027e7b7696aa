#include "src/compare/schedule.h"

#include "kernels/base/host.h"
#include "kernels/cuda/gpu.h"
#include "src/batch/context.h"
#include "src/ops/measure/plan.h"

#include <stdlib.h>

enum {
    WINDOW_PER_THREAD = 256, /* pairs whose results wait to be passed on in order */
    LARGEST_WINDOW = 4096,
    LEAST_SHARE = 32 << 20, /* bytes of memory for a thread */
    BUFFERS = GP_SIDES * 2, /* of a thread: each file's bytes and its samples */
};

/* One pair of the window. */
typedef struct slot {
    gp_compare_result result;
    bool needs_more_memory;
    struct slot *next; /* in whichever list holds it */
} slot;

typedef struct worker {
    gp_frames frames;
    slot *fallbacks;

    gp_device *device; /* on its GPU, once it has used that */
    gp_buffer pixels;  /* of a batch's JPEGs, there */
    gp_buffer pictures[GP_SIDES];
} worker;

typedef struct schedule {
    const gp_comparison *comparison;
    const gp_pair_setting *setting;
    gp_dispatch dispatch;
    worker *workers;

    slot *window;
    int64_t size;
    pthread_mutex_t lock; /* guards the two that follow */
    int64_t claimed;
    slot *returned;
} schedule;

static void push(slot **list, slot *own) {
    own->next = *list;
    *list = own;
}

static slot *pop(slot **list) {
    slot *own = *list;
    if (own)
        *list = own->next;
    return own;
}

static int64_t pairs_left(void *context) {
    schedule *s = context;
    pthread_mutex_lock(&s->lock);
    const int64_t left = s->size - s->claimed + (s->returned != NULL);
    pthread_mutex_unlock(&s->lock);
    return left;
}

static slot *claim(schedule *s) {
    pthread_mutex_lock(&s->lock);
    slot *own = pop(&s->returned);
    if (!own && s->claimed < s->size)
        own = &s->window[s->claimed++];
    pthread_mutex_unlock(&s->lock);
    return own;
}

static void put_back(schedule *s, slot *own) {
    pthread_mutex_lock(&s->lock);
    push(&s->returned, own);
    pthread_mutex_unlock(&s->lock);
}

static bool has_fallback(void *context, int thread) {
    return ((schedule *)context)->workers[thread].fallbacks;
}

static void compare(const schedule *s, worker *w, slot *own, const gp_decoded_picture *decoded) {
    own->result = gp_compare_pair(&w->frames, s->setting, own->result.pair, decoded);
    own->needs_more_memory = gp_memory_share_fell_short();
}

static bool open_device(const schedule *s, int thread) {
    worker *w = &s->workers[thread];
    const gp_device *first = gp_dispatch_gpu(&s->dispatch, thread)->device;
    if (w->device)
        gp_device_attach(w->device);
    return w->device || first->backend->open_queue(first, &w->device, &(gp_error){0}) == GP_OK;
}

/* A GPU that has started also measures the pairs that the host decodes. */
static void run_on_host(void *context, int thread, bool assists) {
    schedule *s = context;
    worker *w = &s->workers[thread];
    slot *own = w->fallbacks ? pop(&w->fallbacks) : claim(s);
    gp_gpu *gpu =
        gp_comparison_measures(s->comparison) ? gp_dispatch_gpu(&s->dispatch, thread) : NULL;
    const bool measures =
        own && gpu && gp_gpu_state(gpu, false) == GP_READY && open_device(s, thread);
    w->frames.devices.gpu = measures ? w->device : NULL;
    if (own)
        compare(s, w, own, NULL);
}

/* Two files of one size are nearly always copies, which need no decoding. */
static bool needs_decoding(const gp_comparison *c, const gp_pair *pair) {
    struct stat status[GP_SIDES];
    for (int i = 0; i < GP_SIDES; i++) {
        const char *path = pair->paths[i];
        if (!path || pair->raw[i] || strcmp(path, "-") == 0 || stat(path, &status[i]) != 0 ||
            !S_ISREG(status[i].st_mode))
            return false;
    }
    return !pair->skip_reason && !c->reading.in_format &&
           status[GP_A].st_size != status[GP_B].st_size;
}

static gp_batch_verdict take(const schedule *s, int thread, gp_decode_batch *batch, slot *own) {
    const gp_pair *pair = own->result.pair;
    if (!needs_decoding(s->comparison, pair) || !open_device(s, thread))
        return GP_UNSUITED;
    gp_batch_input inputs[GP_SIDES];
    for (int i = 0; i < GP_SIDES; i++) {
        inputs[i] = (gp_batch_input){pair->paths[i], gp_format_by_name(pair->paths[i]),
                                     .whole = true, .owner = own};
        if (!gp_decoder_may_take(&s->comparison->reading, inputs[i].format))
            return GP_UNSUITED;
    }
    return gp_decode_batch_take(batch, s->workers[thread].device,
                                gp_dispatch_gpu(&s->dispatch, thread)->batch_bytes, inputs,
                                GP_SIDES);
}

static void load_batch(void *context, int thread, gp_decode_batch *batch) {
    schedule *s = context;
    worker *w = &s->workers[thread];
    gp_batch_verdict last = GP_TAKEN;
    for (slot *own;
         last == GP_TAKEN && gp_decode_batch_has_room(batch, GP_SIDES) && (own = claim(s));) {
        last = take(s, thread, batch, own);
        if (last == GP_FOR_NEXT_BATCH)
            put_back(s, own);
        else if (last == GP_UNSUITED)
            push(&w->fallbacks, own);
    }
    if (batch->count)
        gp_decode_batch_upload(batch, w->device, &(gp_error){0});
}

static bool download(worker *w, const gp_batch_file *files, gp_decoded_picture *decoded) {
    const gp_backend *backend = w->device->backend;
    gp_error ignored;
    bool queued = true;
    for (int i = 0; i < GP_SIDES && queued; i++) {
        const int64_t bytes = gp_desc_bytes(&files[i].image.desc);
        const uint8_t *pixels = gp_batch_file_pixels(&files[i]);
        queued =
            pixels &&
            gp_device_pin(w->device, &w->pictures[i], gp_buffer_roomy(bytes), &ignored) == GP_OK &&
            backend->queue_copy(w->device, w->pictures[i].data, pixels, bytes, &ignored) == GP_OK;
        decoded[i] = (gp_decoded_picture){files[i].input.format, files[i].image, pixels};
        decoded[i].image.data = w->pictures[i].data;
    }
    return backend->wait(w->device, &ignored) == GP_OK && queued;
}

static void run_batch(void *context, int thread, gp_decode_batch *batch) {
    schedule *s = context;
    worker *w = &s->workers[thread];
    const bool merged =
        open_device(s, thread) &&
        gp_decode_batch_merge(batch, w->device, &w->pixels, &(gp_error){0}) == GP_OK;
    w->frames.devices.gpu = w->device;
    for (int i = 0; i < batch->count; i += GP_SIDES) {
        slot *own = batch->files[i].input.owner;
        gp_decoded_picture decoded[GP_SIDES];
        if (merged && download(w, &batch->files[i], decoded)) {
            compare(s, w, own, decoded);
            own->result.ms += batch->read_ms * GP_SIDES / batch->count;
        } else {
            push(&w->fallbacks, own);
        }
    }
}

static const gp_file_work pair_work = {pairs_left, has_fallback, run_on_host, load_batch,
                                       run_batch};

static void release_workers(schedule *s) {
    for (worker *w = s->workers; w < s->workers + s->dispatch.threads; w++) {
        gp_frames_free(&w->frames, w->device);
        if (!w->device)
            continue;
        for (int i = 0; i < GP_SIDES; i++)
            gp_device_unpin(w->device, &w->pictures[i]);
        gp_device_release(w->device, &w->pixels);
        w->device->backend->close(w->device);
        w->device = NULL;
    }
}

static void compare_alone(schedule *s, slot *own) {
    release_workers(s);
    for (int i = 0; i < s->dispatch.gpu_count; i++)
        gp_gpu_free_batches(s->dispatch.gpus[i]);
    gp_memory_set_shares(1);
    free(own->result.diff_path);
    gp_html_forget(s->setting->page, own->result.pair);
    compare(s, s->workers, own, NULL);
    release_workers(s);
}

static int count_threads(int64_t pairs) {
    if (pairs == 1)
        return 1;
    const int64_t wanted = gp_min(gp_limits_threads(), gp_min(pairs, GP_MAX_WORKERS));
    const int64_t most = gp_min(gp_memory_budget(INT64_MAX) / LEAST_SHARE, gp_host_most_workers());
    return (int)gp_max(gp_min(wanted, most), 1);
}

/* One core's time for the measures of an RGB pixel. */
static double pixel_ns(const gp_comparison *c) {
    const gp_desc desc = gp_desc_image(GP_U8, 1, 1, 3);
    const gp_step ssim = gp_plan_ssim(&desc, 3, 0, 1);
    const gp_step flip = gp_plan_flip(&desc, NULL, false);
    return c->min_ssim.given * gp_step_cost(&ssim) + c->max_flip.given * gp_step_cost(&flip);
}

static gp_device_plan choose_devices(const gp_comparison *c, const gp_pairs *pairs) {
    const int64_t count = (int64_t)pairs->count;
    const int threads = count_threads(count);
    const gp_device_choice *device = &c->reading.device;
    if (device->kind != GP_DEVICE_AUTO || count == 1 || !gp_cuda_may_exist())
        return (gp_device_plan){.threads = threads, .gpu_decodes = device->kind == GP_DEVICE_CUDA};
    gp_cost costs[GP_COST_SAMPLES] = {0};
    int known = 0;
    for (int64_t i = 0; i < count; i += gp_ceil_div(count, GP_COST_SAMPLES / GP_SIDES)) {
        const gp_pair *pair = &pairs->items[i];
        const bool decodes = needs_decoding(c, pair);
        for (int side = 0; side < GP_SIDES; side++)
            known += !decodes || gp_cost_of_reading(&costs[known], pair->paths[side], &c->reading,
                                                    pixel_ns(c) / GP_SIDES);
    }
    return gp_device_plan_for_reading(costs, known, GP_SIDES * count, threads);
}

int gp_compare_all(const gp_pair_setting *setting, const gp_pairs *pairs,
                   void (*record)(void *context, gp_compare_result *result), void *context,
                   gp_error *err) {
    const gp_comparison *comparison = setting->comparison;
    gp_context *devices = gp_context_open(&comparison->reading.limits);
    if (!devices)
        return GP_FAIL_MEMORY(err);
    const gp_device_plan plan = choose_devices(comparison, pairs);
    int rc =
        plan.gpu_decodes ? gp_context_start_gpus(devices, &comparison->reading, &plan, err) : GP_OK;
    const int64_t count = (int64_t)pairs->count;
    const int64_t room =
        gp_clamp(count, 1, gp_min((int64_t)plan.threads * WINDOW_PER_THREAD, LARGEST_WINDOW));
    /* A decoder's batches take half of the memory. */
    const int shares = (plan.threads > 1 ? plan.threads * BUFFERS : 1) * (plan.gpu_decodes ? 2 : 1);
    schedule s = {comparison,
                  setting,
                  {&pair_work, &s, &devices->scheduler.monitor, &plan, devices->gpus,
                   devices->gpu_count, plan.threads, .shares = shares},
                  calloc((size_t)plan.threads, sizeof(worker)),
                  calloc((size_t)room, sizeof(slot)),
                  .lock = PTHREAD_MUTEX_INITIALIZER};
    gp_pool *pool = gp_pool_create();
    if (rc == GP_OK && !(pool && s.workers && s.window))
        rc = GP_FAIL_MEMORY(err);
    for (int64_t first = 0; rc == GP_OK && first < count; first += room) {
        s.size = gp_min(room, count - first);
        s.claimed = 0;
        for (int64_t i = 0; i < s.size; i++)
            s.window[i].result.pair = &pairs->items[first + i];
        gp_dispatch_run(&s.dispatch, pool);
        for (slot *own = s.window; own < s.window + s.size; own++) {
            if (own->needs_more_memory)
                compare_alone(&s, own);
            record(context, &own->result);
            free(own->result.diff_path);
        }
    }
    if (s.workers)
        release_workers(&s);
    free(s.workers);
    free(s.window);
    gp_pool_free(pool);
    gp_context_close(devices);
    gp_limits_bind(&comparison->reading.limits);
    return rc;
}
