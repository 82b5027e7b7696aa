/* The files of nearest-neighbour benchmarks. In .fvecs and its kin each row starts with its width;
 * .fbin and its kin start with the rows and the width. All are little-endian, with no signature. */
#include "src/formats/format.h"

#include "kernels/base/size.h"

#include <inttypes.h>

static gp_desc rows_of(gp_dtype dtype, int64_t rows, int64_t width) {
    return (gp_desc){.dtype = dtype, .meaning.scale = dtype, .rank = 2, .shape = {rows, width}};
}

/* The first two words, where the file has them. */
static bool read_words(const gp_source *source, size_t wanted, uint32_t *words) {
    memcpy(words, source->bytes, (size_t)gp_min((int64_t)source->size, 2 * sizeof *words));
    return source->size >= wanted * sizeof *words;
}

static bool suits_vecs(const gp_format *format, const uint32_t *words, int64_t size) {
    return words[0] > 0 && words[0] <= INT32_MAX &&
           size % (GP_ROW_LEAD + (int64_t)words[0] * gp_dtype_size(format->holds.dtype)) == 0;
}

static bool suits_bin(const gp_format *format, const uint32_t *words, int64_t size) {
    return (double)words[0] * words[1] * gp_dtype_size(format->holds.dtype) ==
           (double)(size - 2 * (int64_t)sizeof *words);
}

/* Whether a second row is in sight, and starts as the first does. */
static bool repeats_width(const gp_format *format, const gp_source *source, uint32_t width) {
    const size_t pitch = GP_ROW_LEAD + (size_t)width * (size_t)gp_dtype_size(format->holds.dtype);
    return pitch + GP_ROW_LEAD <= source->size &&
           memcmp(source->bytes + pitch, source->bytes, GP_ROW_LEAD) == 0;
}

static int read_vecs(const gp_format *format, const gp_source *source, gp_tensor *tensor,
                     gp_stored *stored, gp_error *err) {
    uint32_t words[2] = {0};
    const int64_t size = source->file_size;
    if (!read_words(source, 1, words))
        return GP_FAIL(err, GP_EDATA, "%" PRId64 " bytes are too few for a row of .%s", size,
                       format->name);
    const int64_t width = (int32_t)words[0];
    const int64_t pitch = GP_ROW_LEAD + width * gp_dtype_size(format->holds.dtype);
    if (!suits_vecs(format, words, size)) {
        if (suits_bin(format, words, size))
            return GP_FAIL(err, GP_EDATA,
                           "named as .%s, but laid out as .%s, with a header for %" PRIu32
                           " rows of %" PRIu32 "; rename it",
                           format->name, gp_vector_format(false, format->holds.dtype)->name,
                           words[0], words[1]);
        if (width <= 0)
            return GP_FAIL(err, GP_EDATA, "the first row says that its width is %" PRId64, width);
        return GP_FAIL(err, GP_EDATA,
                       "cut short, or not .%s: rows of width %" PRId64 " take %" PRId64
                       " bytes each, but the file has %" PRId64 ", which is %" PRId64
                       " rows and %" PRId64 " bytes",
                       format->name, width, pitch, size, size / pitch, size % pitch);
    }
    const gp_desc desc = rows_of(format->holds.dtype, size / pitch, width);
    return gp_tensor_describe(tensor, &desc, err);
}

/* The ground truth of big-ann-benchmarks and DiskANN has a float32 distance for each id, after all
 * the ids. */
typedef struct distances {
    gp_members base;
    gp_stored *stored;
    gp_desc desc;
} distances;

static bool distances_follow(const gp_source *source, int64_t offset, int64_t bytes) {
    return bytes > 0 && source->file_size - offset - bytes == bytes;
}

static int next_member(gp_members *members, const gp_source *source, gp_tensor *tensor,
                       gp_error *err) {
    const distances *own = (const distances *)members;
    if (!distances_follow(source, own->stored->offset, own->stored->appendix))
        return GP_NO_MORE_MEMBERS;
    own->stored->offset += own->stored->appendix;
    own->stored->appendix = 0;
    return gp_tensor_describe(tensor, &own->desc, err);
}

/* A file of int64 ids has the same size as one with distances, but every second word is a sign. */
static bool seems_int64(const gp_source *source) {
    for (size_t at = 3 * sizeof(int32_t); at + sizeof(int32_t) <= source->size;
         at += sizeof(int64_t)) {
        int32_t high;
        memcpy(&high, source->bytes + at, sizeof high);
        if (high != 0 && high != -1)
            return false;
    }
    return true;
}

static int allow_distances(const gp_source *source, const gp_desc *ids, gp_stored *stored,
                           gp_error *err) {
    const int64_t bytes = gp_desc_bytes(ids);
    const bool follow = distances_follow(source, stored->offset, bytes);
    if (seems_int64(source))
        return follow ? GP_FAIL(err, GP_EDATA, "it seems to hold int64, but .ibin is for int32")
                      : GP_OK;
    stored->appendix = bytes;
    if (follow)
        gp_omit(source->omissions, GP_OMITS_MEMBERS, "its distances");
    if (!follow && source->file_size >= 0)
        return GP_OK;
    distances members = {
        {.next = next_member}, stored, rows_of(GP_F32, ids->shape[0], ids->shape[1])};
    return gp_members_offer(source, &members.base, sizeof members, err);
}

static int read_bin(const gp_format *format, const gp_source *source, gp_tensor *tensor,
                    gp_stored *stored, gp_error *err) {
    uint32_t words[2] = {0};
    if (!read_words(source, 2, words))
        return GP_FAIL(err, GP_EDATA, "%zu bytes are too few for the header of .%s", source->size,
                       format->name);
    const gp_format *other = gp_vector_format(true, format->holds.dtype);
    if (other && source->file_size > 0 && !suits_bin(format, words, source->file_size) &&
        suits_vecs(format, words, source->file_size) && repeats_width(format, source, words[0]))
        return GP_FAIL(err, GP_EDATA,
                       "named as .%s, but laid out as .%s, with rows of width %" PRIu32
                       "; rename it",
                       format->name, other->name, words[0]);
    stored->offset = sizeof words;
    const gp_desc desc = rows_of(format->holds.dtype, words[0], words[1]);
    const int rc = gp_tensor_describe(tensor, &desc, err);
    return rc < 0 || format->holds.dtype != GP_I32 ? rc
                                                   : allow_distances(source, &desc, stored, err);
}

static int write_header(const gp_format *format, FILE *file, const gp_desc *desc, gp_error *err) {
    const int64_t width = gp_desc_width(desc);
    const int64_t rows = gp_desc_count(desc) / width;
    if (width > INT32_MAX || (rows > UINT32_MAX && !format->leads_rows))
        return GP_FAIL(err, GP_EDATA, ".%s cannot hold %" PRId64 " rows of %" PRId64 "; write .npy",
                       format->name, rows, width);
    if (!format->leads_rows)
        fwrite((uint32_t[]){(uint32_t)rows, (uint32_t)width}, sizeof(uint32_t), 2, file);
    return GP_OK;
}

#define VECTORS(extension, type, leads)                                                            \
    {                                                                                              \
        .name = (extension), .extensions = (extension),                                            \
        .read_header = (leads) ? read_vecs : read_bin, .write_header = write_header,               \
        .holds.vectors = true, .holds.has_one_dtype = true, .leads_rows = (leads),                 \
        .holds.dtype = (type)                                                                      \
    }

const gp_format gp_format_fvecs = VECTORS("fvecs", GP_F32, true);
const gp_format gp_format_bvecs = VECTORS("bvecs", GP_U8, true);
const gp_format gp_format_ivecs = VECTORS("ivecs", GP_I32, true);
const gp_format gp_format_fbin = VECTORS("fbin", GP_F32, false);
const gp_format gp_format_u8bin = VECTORS("u8bin", GP_U8, false);
const gp_format gp_format_i8bin = VECTORS("i8bin", GP_I8, false);
const gp_format gp_format_ibin = VECTORS("ibin", GP_I32, false);
