#include "src/engine/plan_cache.h"

#include <stdlib.h>

enum { KEPT_BYTES = 2 << 20 }; /* of the tables of chains that are not in use */

typedef struct gp_loaded_chain {
    gp_chain chain;
    gp_executor executor;
    int64_t table_bytes;
} loaded_chain;

static void drop(loaded_chain *loaded) {
    gp_executor_unload(&loaded->executor);
    gp_chain_free(&loaded->chain);
    free(loaded);
}

/* Keeps the most recent that fit, and a place for one more. */
static void make_room(gp_runner *runner) {
    int64_t room = gp_min(KEPT_BYTES, gp_memory_budget(0) / 64);
    int count = 0;
    for (int i = 0; i < runner->count; i++) {
        loaded_chain *loaded = runner->kept[i];
        if (count < GP_KEPT_CHAINS - 1 && loaded->table_bytes <= room) {
            room -= loaded->table_bytes;
            runner->kept[count++] = loaded;
        } else {
            drop(loaded);
        }
    }
    runner->count = count;
}

static int add(gp_runner *runner, const gp_job *job, const gp_tensor *in, const gp_format *format,
               gp_error *err) {
    make_room(runner);
    loaded_chain *loaded = calloc(1, sizeof *loaded);
    if (!loaded)
        return GP_FAIL_MEMORY(err);
    loaded->executor.device = runner->device;
    int rc = gp_chain_plan(&loaded->chain, job, in, format, err);
    if (rc < 0 || (rc = gp_executor_load(&loaded->executor, &loaded->chain, err)) < 0) {
        drop(loaded);
        return rc;
    }
    loaded->table_bytes = gp_executor_table_bytes(&loaded->executor);
    runner->kept[runner->count++] = loaded;
    return GP_OK;
}

int gp_runner_prepare(gp_runner *runner, const gp_job *job, const gp_tensor *in,
                      const gp_format *format, gp_executor **executor, gp_error *err) {
    int at = 0;
    while (at < runner->count && !gp_chain_suits(&runner->kept[at]->chain, in, format))
        at++;
    if (at == runner->count) {
        const int rc = add(runner, job, in, format, err);
        if (rc < 0)
            return rc;
        at = runner->count - 1;
    }
    loaded_chain *found = runner->kept[at];
    for (; at > 0; at--)
        runner->kept[at] = runner->kept[at - 1];
    runner->kept[0] = found;
    *executor = &found->executor;
    return GP_OK;
}

void gp_runner_close(gp_runner *runner) {
    if (!runner->device)
        return;
    while (runner->count > 0)
        drop(runner->kept[--runner->count]);
    gp_buffers_free(&runner->buffers, runner->device->backend);
    runner->device->backend->close(runner->device);
    *runner = (gp_runner){0};
}
