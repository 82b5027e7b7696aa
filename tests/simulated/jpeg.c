/* The GPU's own arithmetic, on one thread. */
#include "kernels/math/jpeg/refine.h"
#include "kernels/math/jpeg/stripes.h"
#include "tests/simulated/mcu.h"
#include "tests/simulated/simulated.h"

#include <stdlib.h>

/* It is allocated, so that the leak checker sees a codec that is not closed. */
static int open_codec(gp_device *device, gp_jpeg_codec **codec, gp_error *err) {
    return (*codec = malloc(1)) ? GP_OK : GP_FAIL_MEMORY(err);
}

static void close_codec(gp_jpeg_codec *codec) {
    free(codec);
}

/* In rounds, as on a GPU: the last chunk is walked first, so it sees the round before. */
static void walk(const gp_scan_tables *tables, const uint8_t *bytes, gp_scan_chunk *chunks) {
    const int count = gp_scan_chunk_count(&tables->scan);
    bool repeats[GP_MAX_SCAN_CHUNKS] = {false};
    for (int i = 0; i < count; i++) {
        repeats[i] = gp_scan_chunk_repeats(&tables->scan, bytes, i);
        chunks[i] = gp_scan_chunk_walk(tables, bytes, i, 0);
    }
    bool stale = true;
    for (int round = 1; stale && round < GP_MOST_ROUNDS; round++) {
        stale = false;
        for (int i = count - 1; i > 0; i--) {
            const int state = chunks[gp_scan_chunk_leader(repeats, i)].exit;
            if (state != chunks[i].entry) {
                chunks[i] = gp_scan_chunk_walk(tables, bytes, i, state);
                stale = true;
            }
        }
    }
}

static bool decode_one(const gp_jpeg *file) {
    gp_scan_tables tables = {.scan = file->scan};
    gp_scan_set_blocks(&tables, &file->frame);
    for (int i = 0; i < 1 << GP_QUICK_BITS; i++)
        gp_scan_tabulate(&tables, i);
    gp_scan_chunk chunks[GP_MAX_SCAN_CHUNKS] = {0};
    walk(&tables, file->copy, chunks);
    gp_origin origins[GP_MAX_SCAN_CHUNKS + 1];
    const int count = gp_scan_link(&tables, &file->frame, chunks, origins);
    bool sane = count > 0;
    for (int i = count - 1; i >= 0; i--)
        sane &= gp_scan_chunk_decode(&tables, &file->frame, file->copy, origins, i, file->planes);
    file->planes[0] ^= (uint8_t)simulated_setting("ERROR", 0);
    return sane;
}

/* A few stripes, as far as its leader has come. */
static void walk_scan(gp_progressive_file file, const gp_progression *all, gp_partial_scan *scan) {
    enum { STRIPES = 20 };
    gp_stripe stripe = {0};
    for (int i = 0; i < STRIPES && scan->progress.block < scan->blocks && !scan->progress.faulty;
         i++) {
        const int block = scan->progress.block;
        const int length = gp_stripe_length(scan, block);
        if (scan->leader != GP_NO_SCAN && all->scans[scan->leader].progress.block < block + length)
            return;
        for (int own = 0; own < length; own++)
            gp_stripe_load(&stripe, file, scan, block, own);
        gp_stripe_walk(&stripe, file, scan);
        for (int own = 0; own < length; own++)
            gp_stripe_store(&stripe, file, scan, block, own);
    }
}

/* The last scan goes first, so that it has to wait. */
static void decode_progressively(gp_jpeg *jpeg) {
    const gp_progressive_file file = gp_progressive_file_of(jpeg);
    gp_progression *all = &jpeg->progression;
    for (int i = all->count - 1; i >= 0; i--) {
        for (int entry = 0; !jpeg->unfinished && entry < GP_QUICK_CODES; entry++)
            gp_partial_scan_tabulate(file, &all->scans[i], entry);
        walk_scan(file, all, &all->scans[i]);
    }
    gp_jpeg_judge_walks(jpeg);
    for (int block = 0; jpeg->decoded && block < gp_frame_blocks(&jpeg->frame); block++)
        jpeg->decoded = gp_progressive_block_decode(file, &jpeg->frame, all, &jpeg->scan, block);
}

static int decode(gp_jpeg_codec *codec, gp_jpeg *const *files, int count, gp_error *err) {
    for (int i = 0; i < count; i++) {
        if (files[i]->progressive)
            decode_progressively(files[i]);
        else
            files[i]->decoded = decode_one(files[i]);
    }
    return GP_OK;
}

static int merge(gp_device *device, gp_jpeg *const *files, int count, gp_error *err) {
    for (int i = 0; i < count; i++) {
        const gp_jpeg file = *files[i];
        uint8_t *out = file.pixels;
        for (int y = 0; y < file.frame.height; y++) {
            for (int x = 0; x < file.frame.width; x++) {
                const uint32_t pixel = gp_jpeg_pixel(&file.frame, file.planes, x, y);
                for (int c = 0; c < file.frame.components; c++)
                    *out++ = (uint8_t)(pixel >> 8 * c);
            }
        }
    }
    return GP_OK;
}

static int encode(gp_device *device, const gp_jpeg_encoding *encoding, gp_error *err) {
    uint32_t used = 0;
    for (const gp_jpeg_picture *picture = encoding->pictures;
         picture < encoding->pictures + encoding->count; picture++) {
        const gp_jpeg_frame *frame = &picture->frame;
        int dc[3] = {0};
        for (int segment = 0, mcu = 0; segment < gp_segment_count(frame); segment++) {
            uint32_t words[GP_SEGMENT_BLOCKS * GP_BLOCK_WORDS] = {0};
            int bits = 0;
            for (int i = 0; i < gp_segment_mcus(frame) && mcu < gp_mcu_count(frame); i++)
                bits = put_mcu(words, bits, encoding->tables, picture, mcu++, dc);
            const uint32_t count = (uint32_t)gp_ceil_div(bits, 32);
            const bool fits = used + count <= encoding->room;
            if (fits)
                memcpy(encoding->words + used, words, count * sizeof *words);
            encoding->segments[picture->first_segment + segment] =
                (gp_segment){used, fits ? (uint32_t)bits : 0};
            used += count;
        }
    }
    *encoding->words_used = used;
    return GP_OK;
}

const gp_jpeg_engine simulated_jpeg = {open_codec, close_codec, decode, merge, encode};
