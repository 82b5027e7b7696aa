/* Each read is cut into bands of MCU rows, and a thread takes a band from its codes to its pixels.
 * An index says where each band starts. Making one takes over half as long as reading the codes, so
 * a few threads do without: each band is then one row, and they read the codes in turn.
 *
 * Where chroma is halved down the picture, the two rows of pixels at the seam between MCU rows need
 * the chroma of both. So a band leaves its edges at its seams, and whichever neighbour finishes
 * second makes those pixels. */
#include "kernels/cpu/jpeg/decoder.h"

#include "kernels/base/pool.h"

#include <sched.h>
#include <stdatomic.h>
#include <string.h>

enum {
    MOST_THREADS = 64,
    MOST_IN_TURN = 3, /* threads */
    BANDS_PER_THREAD = 4,
    MOST_BANDS = MOST_THREADS * BANDS_PER_THREAD,
};

struct gp_jpeg_decoder {
    gp_scan_lookup lookup;
    gp_jpeg_loops loops;
    gp_scan_observer observer;
    gp_scan_index index;
    bool has_runs, in_turn;
    int groups; /* in a row of MCUs */
    int threads;
    int mcu_height;
    int64_t pitches[3], edge_bytes, row_bytes;

    gp_block_lanes *levels; /* a row of MCUs for each thread, if they read in turn */
    uint8_t *planes;        /* a row of MCUs for each thread */
    uint8_t *edges;         /* the upper and the lower one of each seam */
    uint8_t *spare;         /* the rows of the last MCUs that the last read did not ask for */
    atomic_int edges_ready[MOST_BANDS + 1];
    int next_mcu_row;
    gp_scan_cursor cursor; /* at that row */

    /* These are for the read under way. */
    gp_range rows, mcu_rows;
    uint8_t *out;
    int64_t bands;
    gp_scan_cursor end;       /* of the last band that has read its codes */
    atomic_int_fast64_t turn; /* the band that may read next */
    atomic_bool failed;
};

/* Row `y` of each of the planes that start at `memory` and have these heights. */
static gp_plane_rows rows_at(const gp_jpeg_decoder *d, uint8_t *memory, const int heights[2],
                             int luma_y, int chroma_y) {
    uint8_t *luma = memory + GP_PLANE_MARGIN;
    uint8_t *blue = luma + heights[0] * d->pitches[0] + chroma_y * d->pitches[1];
    return (gp_plane_rows){
        {luma + luma_y * d->pitches[0], blue, blue + heights[1] * d->pitches[1]}};
}

static int64_t planes_bytes(const gp_jpeg_decoder *d) {
    return d->mcu_height * d->pitches[0] + 16 * d->pitches[1] + GP_PLANE_MARGIN;
}

static gp_plane_rows plane_rows(const gp_jpeg_decoder *d, int worker, int luma_y, int chroma_y) {
    return rows_at(d, d->planes + worker * planes_bytes(d), (int[]){d->mcu_height, 8}, luma_y,
                   chroma_y);
}

static gp_plane_rows edge_rows(const gp_jpeg_decoder *d, int64_t seam, bool lower) {
    return rows_at(d, d->edges + (2 * seam + lower) * d->edge_bytes, (int[]){1, 1}, 0, 0);
}

static void copy_edge(const gp_jpeg_decoder *d, gp_plane_rows to, gp_plane_rows from) {
    for (int c = 0; c < 3; c++)
        memcpy(to.of[c] - 1, from.of[c] - 1, (size_t)gp_jpeg_plane(&d->lookup.frame, c).width + 2);
}

static uint8_t *spare_row(const gp_jpeg_decoder *d, int64_t y) {
    return d->spare + y % d->mcu_height * d->row_bytes;
}

static void merge(const gp_jpeg_decoder *d, gp_plane_rows near, gp_plane_rows far, int64_t y) {
    if (y >= d->rows.begin)
        d->loops.merge(&d->lookup.frame, &near, &far, (int)y,
                       y < d->rows.end ? d->out + (y - d->rows.begin) * d->row_bytes
                                       : spare_row(d, y));
}

static void merge_seam(const gp_jpeg_decoder *d, gp_plane_rows upper, gp_plane_rows lower,
                       int64_t mcu_row) {
    merge(d, upper, lower, mcu_row * d->mcu_height - 1);
    merge(d, lower, upper, mcu_row * d->mcu_height);
}

static int64_t band_start(const gp_jpeg_decoder *d, int64_t band) {
    return d->mcu_rows.begin + gp_length(d->mcu_rows) * band / d->bands;
}

static void leave_edge(gp_jpeg_decoder *d, int64_t seam) {
    if (++d->edges_ready[seam] == 2)
        merge_seam(d, edge_rows(d, seam, false), edge_rows(d, seam, true), band_start(d, seam));
}

static void extend_chroma(const gp_jpeg_decoder *d, int worker) {
    const int width = gp_jpeg_plane(&d->lookup.frame, 1).width;
    for (int i = 0; i < 8 * (d->lookup.frame.components - 1); i++) {
        uint8_t *row = plane_rows(d, worker, 0, i % 8).of[1 + i / 8];
        row[-1] = row[0];
        row[width] = row[width - 1];
    }
}

/* All the rows that need no other MCUs. */
static void merge_within(const gp_jpeg_decoder *d, int worker, int64_t mcu_row) {
    const gp_jpeg_frame *frame = &d->lookup.frame;
    const int64_t top = mcu_row * d->mcu_height;
    const int last_chroma = gp_jpeg_plane(frame, 1).height - 1 - 8 * (int)mcu_row;
    for (int y = 0; y < gp_min(d->mcu_height, frame->height - top); y++) {
        const int near = y / frame->down;
        const int far = frame->down == 1
                            ? near
                            : (int)gp_clamp(near + (y % 2 ? 1 : -1), -8 * mcu_row, last_chroma);
        if (far >= 0 && far < 8)
            merge(d, plane_rows(d, worker, y, near), plane_rows(d, worker, y, far), top + y);
    }
}

static void report_progress(const gp_jpeg_decoder *d, const uint8_t *from, const uint8_t *to) {
    if (d->observer.passed)
        d->observer.passed(d->observer.context,
                           (gp_range){from - d->lookup.bytes, to - d->lookup.bytes});
}

static int first_block(const gp_jpeg_decoder *d, int64_t mcu_row) {
    return (int)mcu_row * gp_mcus_across(&d->lookup.frame) * d->lookup.tables.blocks;
}

static bool seek(const gp_jpeg_decoder *d, gp_scan_cursor *cursor, int64_t mcu_row) {
    const int block = first_block(d, mcu_row);
    gp_scan_index_approach(&d->index, &d->lookup, block, cursor);
    bool usual = true;
    while (usual && cursor->block < block) {
        const uint8_t *from = cursor->reader.next;
        usual = d->loops.skip(&d->lookup, cursor,
                              (int)gp_min(cursor->block + first_block(d, 1), block));
        report_progress(d, from, cursor->reader.next);
    }
    return usual;
}

static bool decode_row(const gp_jpeg_decoder *d, gp_scan_cursor *cursor,
                       const gp_plane_rows *planes) {
    gp_block_lanes sets[GP_MOST_MCU_BLOCKS];
    const uint8_t *from = cursor->reader.next;
    bool usual = true;
    for (int group = 0; usual && group < d->groups; group++)
        usual = d->loops.read(&d->lookup, cursor, group, sets) &&
                d->loops.transform(&d->lookup, sets, group, planes, d->pitches);
    report_progress(d, from, cursor->reader.next);
    return usual;
}

/* The band before this one is already under way, so the wait is short. */
static bool decode_row_in_turn(gp_jpeg_decoder *d, int64_t band, int worker,
                               const gp_plane_rows *planes) {
    const int64_t blocks = d->lookup.tables.blocks;
    gp_block_lanes *sets = d->levels + blocks * worker * d->groups;
    while (d->turn != band)
        sched_yield();
    gp_scan_cursor cursor = band ? d->end : d->cursor;
    bool usual = !d->failed && seek(d, &cursor, band_start(d, band));
    const uint8_t *from = cursor.reader.next;
    for (int group = 0; usual && group < d->groups; group++)
        usual = d->loops.read(&d->lookup, &cursor, group, sets + group * blocks);
    if (!usual)
        d->failed = true;
    d->end = cursor;
    d->turn++;
    report_progress(d, from, cursor.reader.next);
    for (int group = 0; usual && group < d->groups; group++)
        usual = d->loops.transform(&d->lookup, sets + group * blocks, group, planes, d->pitches);
    return usual;
}

static void decode_band(void *context, int64_t band, int worker) {
    gp_jpeg_decoder *d = context;
    const gp_range own = {band_start(d, band), band_start(d, band + 1)};
    const bool has_seams = d->lookup.frame.down == 2;
    const gp_plane_rows top = plane_rows(d, worker, 0, 0);
    const gp_plane_rows kept = edge_rows(d, band + 1, false);
    gp_scan_cursor cursor = d->cursor;
    bool usual = d->in_turn || seek(d, &cursor, own.begin);
    for (int64_t row = own.begin; usual && row < own.end; row++) {
        usual =
            d->in_turn ? decode_row_in_turn(d, band, worker, &top) : decode_row(d, &cursor, &top);
        if (!usual)
            break;
        extend_chroma(d, worker);
        if (has_seams && row == own.begin) {
            copy_edge(d, edge_rows(d, band, true), top);
            leave_edge(d, band);
        } else if (has_seams) {
            merge_seam(d, kept, top, row);
        }
        merge_within(d, worker, row);
        if (has_seams)
            copy_edge(d, kept, plane_rows(d, worker, d->mcu_height - 1, 7));
    }
    if (!usual)
        d->failed = true;
    else if (band + 1 < d->bands && has_seams)
        leave_edge(d, band + 1);
    else if (band + 1 == d->bands && !d->in_turn)
        d->end = cursor;
}

static bool decode_mcu_rows(gp_jpeg_decoder *d) {
    const gp_jpeg_frame *frame = &d->lookup.frame;
    const int64_t pixels = gp_length(d->mcu_rows) * d->mcu_height * frame->width;
    const int64_t most = gp_min(gp_length(d->mcu_rows), (int64_t)d->threads * BANDS_PER_THREAD);
    d->bands = d->in_turn       ? most
               : d->threads > 1 ? gp_clamp(pixels / (GP_JPEG_THREAD_PIXELS / 4), 1, most)
                                : 1;
    d->turn = 0;
    d->edges_ready[0] = d->mcu_rows.begin == d->next_mcu_row && d->next_mcu_row > 0;
    for (int64_t seam = 1; seam <= d->bands; seam++)
        d->edges_ready[seam] = 0;
    gp_run_tasks(d->threads, d->bands, decode_band, d);
    if (d->failed)
        return false;
    if (frame->down == 2)
        copy_edge(d, edge_rows(d, 0, false), edge_rows(d, d->bands, false));
    d->cursor = d->end;
    d->next_mcu_row = (int)d->mcu_rows.end;
    return true;
}

static void add_runs(gp_jpeg_decoder *d) {
    if (!d->has_runs)
        gp_scan_lookup_add_runs(&d->lookup);
    d->has_runs = true;
}

bool gp_jpeg_decoder_read(gp_jpeg_decoder *d, gp_range rows, uint8_t *out) {
    const gp_jpeg_frame *frame = &d->lookup.frame;
    const int reach = frame->down - 1; /* of a row's chroma, into the rows around it */
    const int last = gp_mcus_down(frame);
    const int64_t made =
        d->next_mcu_row == last ? frame->height : (int64_t)d->next_mcu_row * d->mcu_height - reach;
    for (int64_t y = rows.begin; y < gp_min(rows.end, made); y++)
        memcpy(out + (y - rows.begin) * d->row_bytes, spare_row(d, y), (size_t)d->row_bytes);
    if (rows.end <= made)
        return true;
    d->rows = rows;
    d->out = out;
    gp_range left = {gp_clamp((rows.begin - reach) / d->mcu_height, d->next_mcu_row, last - 1),
                     gp_min(gp_ceil_div(rows.end + reach, d->mcu_height), last)};
    if (left.begin > d->next_mcu_row)
        add_runs(d);
    const int64_t most = d->in_turn ? (int64_t)d->threads * BANDS_PER_THREAD : last;
    bool usual = true;
    for (; usual && left.begin < left.end; left.begin += most) {
        d->mcu_rows = (gp_range){left.begin, gp_min(left.begin + most, left.end)};
        usual = decode_mcu_rows(d);
    }
    return usual;
}

/* The memory is zeroed, since whole vectors are read from a plane's margins. */
static bool allocate(gp_jpeg_decoder *d) {
    const gp_jpeg_frame *frame = &d->lookup.frame;
    const int64_t groups = d->groups = (int)gp_ceil_div(gp_mcus_across(frame), GP_GROUP_MCUS);
    for (int c = 0; c < 3; c++)
        d->pitches[c] = groups * GP_GROUP_MCUS * 8 * (c ? 1 : frame->across) + GP_PLANE_MARGIN + 64;
    d->edge_bytes = d->pitches[0] + 2 * d->pitches[1] + GP_PLANE_MARGIN;
    d->planes = calloc((size_t)d->threads, (size_t)planes_bytes(d));
    d->edges = calloc(2 * ((size_t)d->threads * BANDS_PER_THREAD + 1), (size_t)d->edge_bytes);
    d->spare = malloc((size_t)(d->mcu_height * d->row_bytes));
    if (d->in_turn)
        d->levels =
            aligned_alloc(_Alignof(gp_block_lanes),
                          (size_t)(groups * d->threads * gp_mcu_blocks(frame)) * sizeof *d->levels);
    return d->planes && d->edges && d->spare && (d->levels || !d->in_turn);
}

gp_jpeg_decoder *gp_jpeg_decoder_open(const gp_jpeg *file, const gp_jpeg_loops *loops, int threads,
                                      gp_scan_observer observer) {
    gp_jpeg_decoder *d = calloc(1, sizeof *d);
    if (!d)
        return NULL;
    gp_scan_lookup_init(&d->lookup, &file->frame, &file->scan, file->bytes);
    d->loops = *loops;
    d->observer = observer;
    d->mcu_height = 8 * file->frame.down;
    d->row_bytes = (int64_t)file->frame.width * file->frame.components;
    d->cursor = gp_scan_cursor_at(&d->lookup, 0, &(gp_origin){0});
    d->in_turn = threads > 1 && threads <= MOST_IN_TURN;
    if (threads > MOST_IN_TURN) {
        add_runs(d);
        d->index = gp_scan_index_make(&d->lookup, loops, threads, observer);
    }
    d->threads = d->index.count || d->in_turn ? (int)gp_min(threads, MOST_THREADS) : 1;
    if (allocate(d))
        return d;
    gp_jpeg_decoder_close(d);
    return NULL;
}

void gp_jpeg_decoder_close(gp_jpeg_decoder *d) {
    if (!d)
        return;
    free(d->index.origins);
    free(d->levels);
    free(d->planes);
    free(d->edges);
    free(d->spare);
    free(d);
}
