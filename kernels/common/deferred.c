/* GP_STEP_DEFERRED on any device. */
#include "kernels/backend.h"

#include <stdlib.h>

typedef struct deferred_state {
    gp_slabs slabs;
    gp_step steps[2];
    gp_program programs[2];
    int last; /* which of the two ran last */
} deferred_state;

static int prepare(gp_device *device, const gp_step *step, void **state, gp_error *err) {
    return (*state = calloc(1, sizeof(deferred_state))) ? GP_OK : GP_FAIL_MEMORY(err);
}

/* A step may look at the positions of its outputs' neighbours too. */
static gp_box with_neighbours(gp_box box, const int64_t *size) {
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
        box.along[axis] = (gp_range){gp_max(box.along[axis].begin - 1, 0),
                                     gp_min(box.along[axis].end + 1, size[axis])};
    return box;
}

/* The last program stays until the next is loaded, so that a GPU keeps the grids which they share.
 * Slabs are not shared, and there is room for only one set. */
static int load(deferred_state *state, gp_device *device, const gp_step *step, gp_store store,
                gp_box box, gp_error *err) {
    gp_program *last = &state->programs[state->last];
    int rc = device->backend->wait(device, err);
    if (gp_deformation_is_paged(&step->warp.deformation))
        gp_program_unload(last);
    state->last ^= 1;
    gp_step *own = &state->steps[state->last];
    *own = *step;
    own->store = store;
    box = with_neighbours(box, step->warp.out);
    if (rc == GP_OK)
        rc = gp_slabs_fetch(&state->slabs, &own->warp.deformation, box.along, err);
    if (rc == GP_OK)
        rc = gp_program_load(&state->programs[state->last], device, own, err);
    gp_program_unload(last);
    return rc;
}

static int run(gp_device *device, const gp_step *whole, void *opaque, const gp_work *work,
               gp_error *err) {
    deferred_state *state = opaque;
    int rc = GP_OK;
    for (gp_range rows = work->rows, taken; rows.begin < rows.end && rc == GP_OK;) {
        const gp_step *step = gp_deferred_take(&whole->deferred, &rows, &taken);
        while (taken.begin < taken.end && rc == GP_OK) {
            gp_work part = *work;
            part.rows.begin = taken.begin;
            const gp_box box = gp_take_box(step->warp.out, &taken);
            part.rows.end = taken.begin;
            part.out[0] = gp_work_output(work, whole, part.rows.begin);
            if ((rc = load(state, device, step, whole->store, box, err)) == GP_OK)
                rc = gp_program_run(&state->programs[state->last], &part, err);
        }
    }
    return rc;
}

static void release(void *opaque) {
    deferred_state *state = opaque;
    for (int i = 0; i < GP_COUNT(state->programs); i++)
        gp_program_unload(&state->programs[i]);
    gp_slabs_free(&state->slabs);
    free(state);
}

static int64_t memory(const gp_program *program, gp_range rows) {
    int64_t most = 0;
    for (gp_range taken; rows.begin < rows.end;) {
        const gp_warp *warp = &gp_deferred_take(&program->step->deferred, &rows, &taken)->warp;
        while (taken.begin < taken.end && gp_deformation_is_paged(&warp->deformation)) {
            const gp_box box = with_neighbours(gp_take_box(warp->out, &taken), warp->out);
            most = gp_max(most, gp_slabs_bytes(&warp->deformation, box.along));
        }
    }
    return most;
}

const gp_kernel gp_deferred_cpu = {prepare, run, release, .memory = memory};
const gp_kernel gp_deferred_cuda = {prepare, run, release, .memory = memory};
