#include "src/formats/packer.h"

#include "kernels/base/pool.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/deflate/deflate.h"
#include "kernels/cpu/simd/dsp.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <zlib.h>

enum {
    BANDS_PER_THREAD = 2, /* in a round, which evens out bands of unequal cost */
    MOST_THREADS = 64,
    BYTES_PER_THREAD = 3 << 20,
    WRAPPER_BYTES = 18,
};

typedef struct packed_band {
    int64_t size; /* or 0 if memory ran out */
    uint32_t checksum;
} packed_band;

struct gp_packer {
    gp_packing packing;
    gp_write_options options;
    gp_dsp dsp;
    int64_t band_rows;
    int64_t scratch_pitch, out_pitch; /* for each thread, and for each band */
    gp_buffer scratch, out;

    /* Bands are packed in rounds, and rows wait until they fill one. */
    gp_range round;
    int threads;
    const uint8_t *round_start;
    gp_buffer waiting, above;
    int64_t given;
    packed_band bands[MOST_THREADS * BANDS_PER_THREAD];
    uint32_t checksum; /* of the stream so far */
};

static gp_range rows_of(const gp_packer *p, int64_t band) {
    const int64_t begin = p->round.begin + band * p->band_rows;
    return (gp_range){begin, gp_min(begin + p->band_rows, p->round.end)};
}

static bool starts_stream(const gp_packing *packing, gp_range rows) {
    return packing->strip_rows || rows.begin == 0;
}

static bool ends_stream(const gp_packing *packing, gp_range rows) {
    return packing->strip_rows || rows.end == packing->rows;
}

static bool copies_bands(const gp_packing *packing) {
    return packing->prepare || packing->level == GP_OWN_LEVEL;
}

static int64_t put_header(const gp_packing *packing, uint8_t *out) {
    static const uint8_t zlib[] = {0x78, 0x01};
    static const uint8_t gzip[] = {0x1f, 0x8b, Z_DEFLATED, [9] = 0xff}; /* no time and no system */
    const size_t size = packing->gzip ? sizeof gzip : sizeof zlib;
    memcpy(out, packing->gzip ? gzip : zlib, size);
    return (int64_t)size;
}

static int64_t put_trailer(const gp_packer *p, uint8_t *out) {
    const gp_packing *packing = &p->packing;
    const uint64_t length = (uint64_t)(packing->rows * packing->row_bytes);
    const uint64_t trailer =
        packing->gzip ? p->checksum | length << 32 : __builtin_bswap32(p->checksum);
    memcpy(out, &trailer, sizeof trailer);
    return packing->gzip ? 8 : 4;
}

/* Only a very long row makes more than one band for the back end. */
static int64_t pack_own(const gp_packer *p, gp_deflate_work *work, gp_span bytes, bool last,
                        uint8_t *out) {
    const gp_packing *packing = &p->packing;
    int64_t size = 0;
    do {
        const gp_span part = gp_take(&bytes, (size_t)gp_min((int64_t)bytes.size, GP_LARGEST_BAND));
        work->band =
            gp_band_of(part.at, (int)part.size, packing->left, packing->up, packing->predicted);
        work->stores = packing->level == 0;
        work->last = last && !bytes.size;
        size += p->dsp.deflate(work, out + size);
    } while (bytes.size);
    return size;
}

static int64_t pack_with_library(int level, gp_span bytes, uint8_t *out) {
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(level);
    const size_t room = libdeflate_deflate_compress_bound(NULL, bytes.size);
    const size_t size =
        compressor ? libdeflate_deflate_compress(compressor, bytes.at, bytes.size, out, room) : 0;
    libdeflate_free_compressor(compressor);
    return (int64_t)size;
}

static void pack_band(void *context, int64_t band, int thread) {
    gp_packer *p = context;
    const gp_packing *packing = &p->packing;
    const gp_range rows = rows_of(p, band);
    gp_deflate_work *work = (void *)((char *)p->scratch.data + thread * p->scratch_pitch);
    gp_span bytes = {p->round_start + band * p->band_rows * packing->stride,
                     (size_t)(gp_length(rows) * packing->row_bytes)};
    if (copies_bands(packing)) {
        uint8_t *copy = (uint8_t *)(work + 1);
        const uint8_t *above = band ? bytes.at - packing->stride : p->above.data;
        if (packing->prepare)
            packing->prepare(packing->context, &(gp_band_rows){rows, bytes.at, above, &p->dsp},
                             copy);
        else
            memcpy(copy, bytes.at, bytes.size);
        memset(copy + bytes.size, 0, GP_BAND_PADDING);
        bytes.at = copy;
    }
    uint8_t *out = (uint8_t *)p->out.data + band * p->out_pitch;
    const int64_t header = starts_stream(packing, rows) ? put_header(packing, out) : 0;
    const int64_t size = packing->level > GP_OWN_LEVEL
                             ? pack_with_library(packing->level, bytes, out + header)
                             : pack_own(p, work, bytes, ends_stream(packing, rows), out + header);
    p->bands[band] = (packed_band){size ? header + size : 0,
                                   packing->gzip ? libdeflate_crc32(0, bytes.at, bytes.size)
                                                 : libdeflate_adler32(1, bytes.at, bytes.size)};
}

static int emit_band(gp_packer *p, int64_t band, gp_error *err) {
    const gp_packing *packing = &p->packing;
    const gp_range rows = rows_of(p, band);
    packed_band packed = p->bands[band];
    if (!packed.size)
        return GP_FAIL_MEMORY(err);
    p->checksum = starts_stream(packing, rows)
                      ? packed.checksum
                      : (uint32_t)(packing->gzip ? crc32_combine : adler32_combine)(
                            p->checksum, packed.checksum, gp_length(rows) * packing->row_bytes);
    uint8_t *out = (uint8_t *)p->out.data + band * p->out_pitch;
    if (ends_stream(packing, rows))
        packed.size += put_trailer(p, out + packed.size);
    return packing->emit(packing->context, (gp_span){out, (size_t)packed.size}, err);
}

static int pack_round(gp_packer *p, const uint8_t *rows, gp_error *err) {
    const gp_packing *packing = &p->packing;
    const int64_t bands = gp_ceil_div(gp_length(p->round), p->band_rows);
    int rc = gp_buffer_reserve(&p->scratch, gp_min(p->threads, bands) * p->scratch_pitch, err);
    if (rc < 0 || (rc = gp_buffer_reserve(&p->out, bands * p->out_pitch, err)) < 0)
        return rc;
    p->round_start = rows;
    gp_run_tasks(p->threads, bands, pack_band, p);
    for (int64_t band = 0; band < bands && rc == GP_OK; band++)
        rc = emit_band(p, band, err);
    if (rc == GP_OK && packing->prepare && packing->stride && p->round.end < packing->rows &&
        (rc = gp_buffer_reserve(&p->above, packing->stride, err)) == GP_OK)
        memcpy(p->above.data, rows + (gp_length(p->round) - 1) * packing->stride,
               (size_t)packing->stride);
    return rc;
}

static void plan_round(gp_packer *p) {
    const int64_t each = BYTES_PER_THREAD * gp_max(p->out_pitch / GP_BAND_BYTES, 1);
    p->threads = (int)gp_min(gp_write_threads(&p->options, each), MOST_THREADS);
    const int64_t bands = p->threads > 1 ? p->threads * BANDS_PER_THREAD : 1;
    p->round = (gp_range){p->given, gp_min(p->given + bands * p->band_rows, p->packing.rows)};
}

int gp_packer_put(gp_packer *p, const void *rows, int64_t count, gp_error *err) {
    const int64_t stride = p->packing.stride;
    const uint8_t *next = rows;
    int rc = GP_OK;
    while (count > 0 && rc == GP_OK) {
        if (p->given == p->round.end)
            plan_round(p);
        const int64_t taken = gp_min(count, p->round.end - p->given);
        const bool waits = taken < gp_length(p->round);
        if (waits && (rc = gp_buffer_reserve(&p->waiting, gp_length(p->round) * stride, err)) < 0)
            return rc;
        if (waits)
            memcpy((char *)p->waiting.data + (p->given - p->round.begin) * stride, next,
                   (size_t)(taken * stride));
        p->given += taken;
        if (p->given == p->round.end)
            rc = pack_round(p, waits ? p->waiting.data : next, err);
        next += taken * stride;
        count -= taken;
    }
    return rc;
}

int gp_packer_put_packed(gp_packer *p, gp_span blocks, uint32_t checksum, gp_error *err) {
    p->round = (gp_range){p->given, gp_min(p->given + p->band_rows, p->packing.rows)};
    p->given = p->round.end;
    const int rc = gp_buffer_reserve(&p->out, p->out_pitch, err);
    if (rc < 0)
        return rc;
    uint8_t *out = p->out.data;
    const int64_t header = starts_stream(&p->packing, p->round) ? put_header(&p->packing, out) : 0;
    memcpy(out + header, blocks.at, blocks.size);
    p->bands[0] = (packed_band){header + (int64_t)blocks.size, checksum};
    return emit_band(p, 0, err);
}

int gp_packer_open(gp_packer **packer, const gp_packing *packing, const gp_write_options *options,
                   gp_error *err) {
    gp_packer *p = *packer = calloc(1, sizeof *p);
    if (!p)
        return GP_FAIL_MEMORY(err);
    p->packing = *packing;
    p->options = *options;
    gp_dsp_init(&p->dsp, gp_cpu_best_level());
    p->band_rows = packing->strip_rows ? packing->strip_rows
                   : packing->level > GP_OWN_LEVEL
                       ? packing->rows
                       : gp_min(gp_band_height(packing->row_bytes), packing->rows);
    const int64_t bytes = p->band_rows * packing->row_bytes;
    const int64_t copy = copies_bands(packing) ? bytes + GP_BAND_PADDING : 0;
    p->scratch_pitch = gp_round_up((int64_t)sizeof(gp_deflate_work) + copy, GP_CACHE_LINE);
    p->out_pitch =
        WRAPPER_BYTES + gp_max(gp_deflate_bound(bytes),
                               (int64_t)libdeflate_deflate_compress_bound(NULL, (size_t)bytes));
    return GP_OK;
}

void gp_packer_close(gp_packer *p) {
    if (!p)
        return;
    gp_buffer_free(&p->scratch);
    gp_buffer_free(&p->out);
    gp_buffer_free(&p->waiting);
    gp_buffer_free(&p->above);
    free(p);
}

int gp_pack(const gp_packing *packing, const void *rows, const gp_write_options *options,
            gp_error *err) {
    gp_packer *packer;
    int rc = gp_packer_open(&packer, packing, options, err);
    if (rc == GP_OK)
        rc = gp_packer_put(packer, rows, packing->rows, err);
    gp_packer_close(packer);
    return rc;
}

static int emit_to_file(void *file, gp_span bytes, gp_error *err) {
    return fwrite(bytes.at, 1, bytes.size, file) == bytes.size ? GP_OK : GP_FAIL_SYSTEM(err);
}

gp_packing gp_packing_of_samples(const gp_desc *desc, int level, FILE *file) {
    const bool interleaved = desc->layout[desc->rank - 1] == 'c';
    const int64_t pixel =
        gp_dtype_size(desc->dtype) * (interleaved ? gp_desc_length(desc, 'c') : 1);
    return (gp_packing){.level = level,
                        .rows = gp_desc_bytes(desc),
                        .stride = 1,
                        .row_bytes = 1,
                        .left = pixel,
                        .up = pixel * gp_desc_length(desc, 'w'),
                        .emit = emit_to_file,
                        .context = file};
}
