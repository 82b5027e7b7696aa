#include "src/engine/solving.h"

#include "kernels/base/host.h"
#include "src/engine/stages.h"

#include <stdlib.h>

typedef struct solving {
    gp_solving base;
    gp_run *run;
} solving;

static void on_progress(gp_solving *s, double share) {
    gp_run *run = ((solving *)s)->run;
    run->on_progress(run, share);
}

/* An input that cannot give its rows again, in any order, is held whole. */
static int hold_input(gp_solving *s, gp_buffer *held, gp_error *err) {
    const gp_desc *desc = &s->in.desc;
    if (s->in.data || (!s->source->sequential && gp_tensor_is_dense(&s->in)))
        return GP_OK;
    int rc = gp_buffer_reserve(held, gp_desc_bytes(desc), err);
    if (rc < 0)
        gp_error_prefix(err, "only a plain file in C order can be read in pieces, so this");
    else if ((rc = s->source->fetch(s->source, (gp_range){0, gp_desc_count(desc)}, held->data,
                                    err)) == GP_OK)
        rc = s->source->finish(s->source, err);
    s->in.data = held->data;
    return rc;
}

/* Only the last repetition writes. Whatever is not reading, uploading or writing is kernel time. */
static int repeat(gp_solving *s, const gp_loaded_chain *loaded, gp_run *run, double *times) {
    const gp_call *call = loaded->ops->calls;
    const gp_plan *side = loaded->chain.links[1].side_plan;
    const gp_solver_record *record = &s->record;
    int rc = GP_OK;
    for (int i = 0; i < run->repeat && rc == GP_OK; i++) {
        const bool last = i == run->repeat - 1;
        s->outputs[0] = (gp_solver_output){last ? run->sinks[0] : NULL, loaded->chain.out.dtype};
        if (side && last)
            s->outputs[1] = (gp_solver_output){run->sinks[1], side->out.dtype};
        free(s->record.objectives);
        s->record = (gp_solver_record){0};
        const double start = gp_host_now_ms();
        rc = call->op->solve(call->params, s, run->err);
        times[i] = gp_host_now_ms() - start - record->read - record->upload - record->write;
    }
    return rc;
}

int gp_solve(gp_device *device, const gp_loaded_chain *loaded, gp_run *run) {
    const gp_chain *chain = &loaded->chain;
    solving s = {{{chain->in, chain->view, .data = run->sources[0]->data},
                  run->sources[0],
                  device,
                  .on_progress = on_progress},
                 run};
    s.base.in.desc.meaning = chain->links->plan.out.meaning;
    double *times = calloc((size_t)run->repeat, sizeof *times);
    gp_buffer held = {0};
    const double start = gp_host_now_ms();
    int rc = times ? hold_input(&s.base, &held, run->err) : GP_FAIL_MEMORY(run->err);
    run->timings.read += gp_host_now_ms() - start;
    if (rc == GP_OK && (rc = repeat(&s.base, loaded, run, times)) == GP_OK)
        run->timings.links[1] = gp_median_time(times, run->repeat);
    run->solved = s.base.record;
    run->pieces = run->solved.pieces;
    run->timings.read += run->solved.read;
    run->timings.upload += run->solved.upload;
    run->timings.write += run->solved.write;
    gp_buffer_free(&held);
    free(times);
    return rc;
}
