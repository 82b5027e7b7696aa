#include "src/formats/jpeg/progression.h"

#include "src/formats/bytes.h"
#include "src/formats/jpeg/markers.h"

enum { TABLES = 4, MOST_SHIFT = 13, UNSEEN = -1 };

typedef struct parser {
    gp_jpeg *jpeg;
    uint8_t *bytes;
    const int *ids;
    int32_t at;
    int restart;                        /* MCUs between restart markers, or 0 */
    int32_t codes[2][TABLES];           /* where the DC and AC codes are, or 0 */
    int8_t shifts[3][GP_BLOCK_SAMPLES]; /* of the last scan that had each coefficient */
    int8_t last_ac[3];
    int32_t masks[3];
    int64_t work_bytes;
} parser;

/* The caller checks that the total fits. */
static int32_t claim(parser *p, int64_t bytes) {
    const int64_t offset = p->work_bytes;
    p->work_bytes += gp_round_up(bytes, 8);
    return (int32_t)gp_min(offset, INT32_MAX);
}

static bool read_codes(parser *p, gp_span body) {
    while (body.size > GP_CODE_BITS) {
        const int kind = *gp_take(&body, 1).at;
        size_t size = GP_CODE_BITS;
        for (int i = 0; i < GP_CODE_BITS; i++)
            size += body.at[i];
        if (kind >> 4 > 1 || (kind & 15) >= TABLES || size > body.size ||
            size > sizeof(gp_huffman_code))
            return false;
        p->codes[kind >> 4][kind & 15] = (int32_t)(gp_take(&body, size).at - p->bytes);
    }
    return !body.size;
}

static bool is_usable(const parser *p, int32_t offset, bool ac) {
    gp_huffman_code code = {0};
    memcpy(code.counts, p->bytes + offset, sizeof code.counts);
    size_t symbols = 0;
    for (int i = 0; offset && i < GP_CODE_BITS; i++)
        symbols += code.counts[i];
    memcpy(code.symbols, p->bytes + offset + sizeof code.counts, symbols);
    return offset && gp_huffman_is_valid(&code, ac);
}

/* `before` is the shift that its coefficients must have had, and `tables` has its DC's and AC's. */
static bool add_component(parser *p, gp_partial_scan *scan, int c, int before, int tables) {
    const gp_jpeg_frame *frame = &p->jpeg->frame;
    const bool ac = scan->first > 0;
    bool usual = !ac || (p->shifts[c][0] != UNSEEN && !scan->components);
    for (int k = scan->first; k <= scan->last; k++) {
        usual &= p->shifts[c][k] == before;
        p->shifts[c][k] = (int8_t)scan->shift;
    }
    scan->mcu_blocks += (uint8_t)(c ? 1 : frame->across * frame->down);
    scan->components |= (uint8_t)(1 << c);
    if (ac) {
        scan->masks = p->masks[c];
        scan->leader = p->last_ac[c];
        p->last_ac[c] = (int8_t)(scan - p->jpeg->progression.scans);
    }
    if (!gp_scan_has_codes(scan, c))
        return usual;
    const int table = ac ? tables & 15 : tables >> 4;
    scan->codes[c] = table < TABLES ? p->codes[ac][table] : 0;
    scan->quick[c] = claim(p, GP_QUICK_CODES * sizeof(uint16_t));
    return usual && is_usable(p, scan->codes[c], ac);
}

static bool read_scan_header(parser *p, gp_span body, gp_partial_scan *scan) {
    const gp_jpeg_frame *frame = &p->jpeg->frame;
    const size_t count = body.size ? body.at[0] : 0;
    if (!count || body.size != 2 * count + 4)
        return false;
    const uint8_t *band = body.at + 1 + 2 * count;
    const int before = band[2] >> 4;
    *scan = (gp_partial_scan){band[0], band[1], band[2] & 15, before > 0, .leader = GP_NO_SCAN};
    if (scan->first > scan->last || scan->last > (scan->first ? GP_BLOCK_SAMPLES - 1 : 0) ||
        scan->shift > MOST_SHIFT || (before && scan->shift != before - 1))
        return false;
    const uint8_t *next = body.at + 1;
    for (int c = 0; c < frame->components && next < band; c++) {
        if (next[0] != p->ids[c])
            continue;
        if (!add_component(p, scan, c, before ? before : UNSEEN, next[1]))
            return false;
        next += 2;
    }
    if (next < band)
        return false;
    scan->mcu_blocks = count == 1 ? 1 : scan->mcu_blocks;
    scan->blocks = count == 1 ? gp_plane_blocks(frame, gp_highest_bit(scan->components))
                              : gp_mcu_count(frame) * scan->mcu_blocks;
    scan->restart_interval = p->restart ? p->restart * scan->mcu_blocks : scan->blocks;
    scan->entries = claim(p, scan->blocks * (int64_t)sizeof(uint32_t));
    return true;
}

/* Moves the bytes before the next marker to `to`, without their stuffing. Returns their count, or
 * -1 if the file ends first. */
static int32_t unstuff(parser *p, int32_t to) {
    const int32_t last = p->jpeg->scan.size - 1;
    for (int32_t count = 0;;) {
        const uint8_t *from = p->bytes + p->at;
        const uint8_t *found = p->at < last ? memchr(from, 0xff, (size_t)(last - p->at)) : NULL;
        if (!found)
            return -1;
        const bool stuffed = found[1] == 0;
        const int32_t kept = (int32_t)(found - from) + stuffed;
        memmove(p->bytes + to + count, from, (size_t)kept);
        count += kept;
        p->at += kept + stuffed;
        if (!stuffed)
            return count;
    }
}

static bool read_scan(parser *p, gp_span header) {
    gp_progression *progression = &p->jpeg->progression;
    if (progression->count == GP_MAX_SCANS)
        return false;
    gp_partial_scan *scan = &progression->scans[progression->count++];
    const int32_t begin = p->at;
    int32_t length = read_scan_header(p, header, scan) ? unstuff(p, begin) : -1;
    if (length < 0)
        return false;
    int32_t end = begin + length;
    scan->progress = (gp_scan_progress){8 * (uint32_t)begin, 8 * (uint32_t)end,
                                        .restart_block = scan->restart_interval};
    for (int i = 0, block = scan->restart_interval; block < scan->blocks;
         i++, block += scan->restart_interval) {
        if (p->bytes[p->at + 1] != GP_MARKER_RESTART + i % 8)
            return false;
        p->at += 2;
        if ((length = unstuff(p, end + 2)) < 0 || length > UINT16_MAX)
            return false;
        p->bytes[end] = (uint8_t)(length >> 8);
        p->bytes[end + 1] = (uint8_t)length;
        end += 2 + length;
    }
    return true;
}

/* libjpeg has read the steps and the frame, which must both come before the first scan. */
static bool read_segment(parser *p, int marker) {
    const int32_t left = p->jpeg->scan.size - p->at;
    const int32_t size = left < 2 ? 0 : (int32_t)gp_big(p->bytes + p->at, 2);
    if (size < 2 || size > left)
        return false;
    const gp_span body = {p->bytes + p->at + 2, (size_t)size - 2};
    p->at += size;
    if (marker == DRI && body.size == 2) {
        p->restart = (int)gp_big(body.at, 2);
        return true;
    }
    return marker == SOS                     ? read_scan(p, body)
           : marker == DHT                   ? read_codes(p, body)
           : marker == DQT || marker == SOF2 ? !p->jpeg->progression.count
                                             : marker == COM || (marker >= APP0 && marker <= APP15);
}

/* Where bits are missing, libjpeg smooths the blocks. */
static bool is_complete(const parser *p) {
    return gp_is_zeros_or((const uint8_t *)p->shifts,
                          (size_t)p->jpeg->frame.components * sizeof *p->shifts, "");
}

bool gp_jpeg_find_progression(gp_jpeg *jpeg, uint8_t *bytes, const int ids[3]) {
    parser p = {jpeg, bytes, ids, .at = 2, .work_bytes = gp_jpeg_planes_bytes(&jpeg->frame)};
    memset(p.shifts, UNSEEN, sizeof p.shifts);
    for (int c = 0; c < jpeg->frame.components; c++) {
        p.last_ac[c] = GP_NO_SCAN;
        p.masks[c] = claim(&p, gp_plane_blocks(&jpeg->frame, c) * (int64_t)sizeof(uint64_t));
    }
    while (p.at + 2 <= jpeg->scan.size && bytes[p.at] == 0xff) {
        const int marker = bytes[p.at + 1];
        p.at += 2;
        if (marker == GP_MARKER_END) {
            jpeg->progression.work_bytes = claim(&p, 0);
            return is_complete(&p) && p.work_bytes < INT32_MAX;
        }
        if (!read_segment(&p, marker))
            return false;
    }
    return false;
}
