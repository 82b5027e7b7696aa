#include "kernels/cpu/jpeg/index.h"

#include "kernels/base/pool.h"

enum {
    LEAST_CHUNK_BYTES = 2 << 10,
    MOST_CHUNKS = 1 << 15,
    RUNS_PER_THREAD = 3,
    LONGEST_RUN = 512 << 10, /* bytes, so that the threads stay near each other in the file */
};

typedef struct walker {
    const gp_scan_lookup *lookup;
    const gp_jpeg_loops *loops;
    gp_scan_observer observer;
    gp_scan_chunk *chunks;
    int64_t count, run_chunks;
} walker;

/* The chunk before a run is walked only to fall into step. */
static void walk_run(void *context, int64_t run, int worker) {
    const walker *w = context;
    const gp_range own = {run * w->run_chunks, gp_min((run + 1) * w->run_chunks, w->count)};
    int state = run ? w->loops->walk(w->lookup, (int)own.begin - 1, 0).exit : 0;
    for (int64_t i = own.begin; i < own.end; i++) {
        w->chunks[i] = w->loops->walk(w->lookup, (int)i, state);
        state = w->chunks[i].marker ? 0 : w->chunks[i].exit;
    }
    const gp_jpeg_scan *scan = &w->lookup->tables.scan;
    if (w->observer.passed)
        w->observer.passed(
            w->observer.context,
            (gp_range){scan->begin + own.begin * scan->chunk_bytes,
                       gp_min(scan->begin + own.end * scan->chunk_bytes, scan->size)});
}

gp_scan_index gp_scan_index_make(gp_scan_lookup *lookup, const gp_jpeg_loops *loops, int threads,
                                 gp_scan_observer observer) {
    gp_jpeg_scan *scan = &lookup->tables.scan;
    scan->chunk_bytes = (int)gp_max(scan->size / MOST_CHUNKS, LEAST_CHUNK_BYTES);
    walker w = {lookup, loops, observer, .count = gp_scan_chunk_count(scan)};
    w.run_chunks = gp_clamp(gp_ceil_div(w.count, (int64_t)threads * RUNS_PER_THREAD), 1,
                            LONGEST_RUN / scan->chunk_bytes);
    w.chunks = malloc((size_t)(w.count + 1) * sizeof *w.chunks);
    gp_scan_index index = {malloc((size_t)(w.count + 1) * sizeof *index.origins), 0};
    if (w.chunks && index.origins) {
        gp_run_tasks(threads, gp_ceil_div(w.count, w.run_chunks), walk_run, &w);
        for (int i = 1; i < w.count && !w.chunks[i - 1].marker && !w.chunks[i - 1].faulty; i++) {
            if (w.chunks[i].entry != w.chunks[i - 1].exit)
                w.chunks[i] = loops->walk(lookup, i, w.chunks[i - 1].exit);
        }
        index.count = gp_scan_link(&lookup->tables, &lookup->frame, w.chunks, index.origins);
    }
    free(w.chunks);
    return index;
}

void gp_scan_index_approach(const gp_scan_index *index, const gp_scan_lookup *lookup, int block,
                            gp_scan_cursor *cursor) {
    int low = 0;
    for (int high = index->count; high - low > 1;) {
        const int middle = (low + high) / 2;
        *(index->origins[middle].block <= block ? &low : &high) = middle;
    }
    if (index->count && index->origins[low].block > cursor->block)
        *cursor = gp_scan_cursor_at(lookup, low, &index->origins[low]);
}
