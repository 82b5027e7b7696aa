#include "src/engine/feeding.h"

#include "kernels/base/host.h"

enum { WORTH_FEEDING = 8 << 20 }; /* bytes of input for one row */

typedef struct feeder {
    gp_stages *stages;
    int64_t part, samples;
    int depth;
    gp_buffer buffers[GP_MAX_DEPTH];
} feeder;

static gp_range part_at(const feeder *f, int64_t index) {
    return (gp_range){index * f->part, gp_min((index + 1) * f->part, f->samples)};
}

static int read_part(void *context, int64_t index, gp_error *err) {
    const feeder *f = context;
    gp_run *run = f->stages->run;
    const double start = gp_host_now_ms();
    const int rc = run->sources[0]->fetch(run->sources[0], part_at(f, index),
                                          f->buffers[index % f->depth].data, err);
    run->timings.read += gp_host_now_ms() - start;
    return rc;
}

static int feed_part(void *context, int64_t index, gp_error *err) {
    const feeder *f = context;
    const gp_stages *s = f->stages;
    const gp_range samples = part_at(f, index);
    const double start = gp_host_now_ms();
    const int rc = gp_program_feed(s->loaded->programs, samples, f->buffers[index % f->depth].data,
                                   s->fed.data, err);
    s->run->timings.links[s->loaded->chain.graph.nodes->group] += gp_host_now_ms() - start;
    s->run->on_progress(s->run, (double)samples.end / (double)f->samples);
    return rc;
}

int gp_feed_first_node(gp_stages *stages, gp_error *err) {
    const gp_run *run = stages->run;
    const gp_graph *graph = &stages->loaded->chain.graph;
    const gp_step *step = graph->nodes->step;
    const int64_t size = gp_dtype_size(graph->inputs->dtype);
    feeder f = {stages, gp_program_part_samples(stages->loaded->programs), graph->inputs->samples,
                .depth = run->has_spare_threads ? GP_MAX_DEPTH : 1};
    if (!f.part || !run->sources[0]->coded || run->repeat > 1)
        return GP_OK;
    const int64_t window = gp_length(gp_step_input_needs(step, 0, (gp_range){0, 1})) * size;
    const int64_t result = step->rows * gp_step_row_bytes(step);
    if (window < gp_max(WORTH_FEEDING, result))
        return GP_OK;
    int rc = gp_buffer_reserve(&stages->fed, result, err);
    for (int i = 0; i < f.depth && rc == GP_OK; i++)
        rc = gp_buffer_reserve(&f.buffers[i], f.part * size, err);
    if (rc == GP_OK)
        rc = gp_pipeline_run(&(gp_pipeline){{read_part, feed_part}, 2, 1, f.depth, &f},
                             gp_ceil_div(f.samples, f.part), err);
    for (int i = 0; i < f.depth; i++)
        gp_buffer_free(&f.buffers[i]);
    return rc;
}
