#include "src/ops/search/vector_set.h"

#include "kernels/base/host.h"
#include "kernels/math/sample.h"

#include <float.h>
#include <inttypes.h>

enum {
    CHUNK = 16 << 10,          /* samples that are converted at a time */
    STREAMED_PIECE = 64 << 20, /* bytes */
    RESIDENT_PIECE = 768 << 20,
};

int64_t gp_count_rows(const gp_desc *desc) {
    return gp_desc_count(desc) / gp_max(gp_desc_width(desc), 1);
}

/* Steele, Lea and Flood's SplitMix64. */
uint64_t gp_random_bits(uint64_t seed, uint64_t index) {
    uint64_t bits = seed + (index + 1) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

static int64_t width_of(const gp_vector_set *set) {
    return gp_desc_width(&set->tensor->desc);
}

int64_t gp_vector_bytes(const gp_vector_set *set) {
    return width_of(set) * gp_dtype_size(set->dtype);
}

static bool is_whole(const gp_vector_set *set) {
    return set->count == gp_count_rows(&set->tensor->desc);
}

static int64_t row_in_file(const gp_vector_set *set, int64_t row) {
    const gp_wide all = gp_count_rows(&set->tensor->desc);
    const int64_t begin = (int64_t)(all * row / set->count);
    const int64_t length = (int64_t)(all * (row + 1) / set->count) - begin;
    return begin + (int64_t)(gp_random_bits(set->seed, (uint64_t)row) % (uint64_t)length);
}

static void convert(gp_dtype from, const void *in, gp_dtype to, void *out, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        if (to == GP_F64)
            ((double *)out)[i] = gp_sample_load_wide(from, in, i);
        else
            ((float *)out)[i] = gp_sample_load(from, in, i);
    }
}

static int fetch_stored(const gp_vector_set *set, gp_range samples, char *out, gp_error *err) {
    const gp_tensor *tensor = set->tensor;
    const int64_t size = gp_dtype_size(tensor->desc.dtype);
    if (!tensor->data)
        return set->source->fetch(set->source, samples, out, err);
    const int64_t run = gp_tensor_is_dense(tensor) ? gp_length(samples) : 1;
    for (int64_t i = samples.begin; i < samples.end; i += run, out += size)
        memcpy(out, (const char *)tensor->data + gp_tensor_index(tensor, i) * size,
               (size_t)(run * size));
    return GP_OK;
}

static int fetch(const gp_vector_set *set, gp_range samples, char *out, gp_error *err) {
    const gp_dtype dtype = set->tensor->desc.dtype;
    if (dtype == set->dtype)
        return fetch_stored(set, samples, out, err);
    double stored[CHUNK];
    int rc = GP_OK;
    for (int64_t first = samples.begin; first < samples.end && rc == GP_OK; first += CHUNK) {
        const gp_range part = {first, gp_min(first + CHUNK, samples.end)};
        if ((rc = fetch_stored(set, part, (char *)stored, err)) == GP_OK)
            convert(dtype, stored, set->dtype,
                    out + (first - samples.begin) * gp_dtype_size(set->dtype), gp_length(part));
    }
    return rc;
}

static bool may_have_faults(const gp_vector_set *set) {
    return gp_dtype_kind(set->tensor->desc.dtype) == 'f' || set->tensor->desc.meaning.has_missing;
}

/* Looks at the exponents' bits, which vectorises. */
static bool are_finite(const float *values, int64_t count) {
    uint32_t carries = 0;
    for (int64_t i = 0; i < count; i++)
        carries |= (gp_float_bits(values[i]) & 0x7f800000U) + 0x00800000U;
    return !(carries >> 31);
}

static int check(const gp_vector_set *set, gp_range samples, const void *values, gp_error *err) {
    const gp_meaning *meaning = &set->tensor->desc.meaning;
    if (!may_have_faults(set) ||
        (set->dtype == GP_F32 && !meaning->has_missing && are_finite(values, gp_length(samples))))
        return GP_OK;
    for (int64_t i = samples.begin; i < samples.end; i++) {
        const double value = gp_sample_load_wide(set->dtype, values, i - samples.begin);
        const bool missing = meaning->has_missing && value == meaning->missing;
        if (missing || !(fabs(value) <= FLT_MAX))
            return GP_FAIL(err, GP_EDATA,
                           "row %" PRId64 " has %g in column %" PRId64
                           ", which is %s, so no distance to it is defined",
                           i / width_of(set), value, i % width_of(set),
                           missing           ? "the missing value"
                           : isfinite(value) ? "beyond float32's range"
                                             : "not finite");
    }
    return GP_OK;
}

int gp_vector_set_read(const gp_vector_set *set, gp_range rows, void *out, gp_error *err) {
    const double start = gp_host_now_ms();
    const int64_t run = is_whole(set) ? gp_length(rows) : 1;
    int rc = GP_OK;
    for (int64_t row = rows.begin; row < rows.end && rc == GP_OK; row += run) {
        const int64_t first = row_in_file(set, row);
        const gp_range samples = {first * width_of(set), (first + run) * width_of(set)};
        char *own = (char *)out + (row - rows.begin) * gp_vector_bytes(set);
        if ((rc = fetch(set, samples, own, err)) == GP_OK)
            rc = check(set, samples, own, err);
    }
    set->solving->record.read += gp_host_now_ms() - start;
    return rc;
}

static int64_t streamed_rows(const gp_vector_set *set, int64_t extra) {
    const int64_t bytes = gp_min(gp_solver_budget(set->solving) / 8, STREAMED_PIECE);
    return gp_clamp(bytes / (gp_vector_bytes(set) + extra), 1, set->count);
}

int gp_vector_set_check(const gp_vector_set *set, gp_error *err) {
    if (!may_have_faults(set))
        return GP_OK;
    const int64_t rows = streamed_rows(set, 0);
    gp_buffer piece = {0};
    int rc = gp_buffer_reserve(&piece, rows * gp_vector_bytes(set), err);
    for (int64_t row = 0; row < set->count && rc == GP_OK; row += rows)
        rc = gp_vector_set_read(set, (gp_range){row, gp_min(row + rows, set->count)}, piece.data,
                                err);
    gp_buffer_free(&piece);
    return rc;
}

/* The device may still be reading what lies at `to`. */
static int load(gp_vector_set *set, gp_range rows, void *to, gp_error *err) {
    gp_device *device = set->solving->device;
    const gp_backend *backend = device->backend;
    const int64_t bytes = gp_length(rows) * gp_vector_bytes(set);
    if (backend->shares_host_memory)
        return gp_vector_set_read(set, rows, to, err);
    int rc = backend->wait(device, err);
    const double start = gp_host_now_ms() - set->solving->record.read;
    if (rc == GP_OK && (rc = gp_device_pin(device, &set->on_host, bytes, err)) == GP_OK &&
        (rc = gp_vector_set_read(set, rows, set->on_host.data, err)) == GP_OK)
        rc = backend->copy(device, to, set->on_host.data, bytes, err);
    set->solving->record.upload += gp_host_now_ms() - set->solving->record.read - start;
    return rc;
}

gp_range gp_vector_set_piece(const gp_vector_set *set, int64_t first) {
    return (gp_range){first, gp_min(first + set->piece_rows, set->count)};
}

static bool can_stay_in_place(const gp_vector_set *set) {
    return set->solving->device->backend->shares_host_memory && set->tensor->data &&
           is_whole(set) && gp_tensor_is_dense(set->tensor) &&
           set->tensor->desc.dtype == set->dtype;
}

int gp_vector_set_open(gp_vector_set *set, int64_t room, int64_t extra, gp_error *err) {
    const gp_backend *backend = set->solving->device->backend;
    const int64_t bytes = gp_vector_bytes(set);
    const bool fits = set->count * bytes <= room;
    set->piece_rows = streamed_rows(set, extra);
    if (can_stay_in_place(set)) {
        set->resident = set->tensor->data;
        return check(set, (gp_range){0, set->count * width_of(set)}, set->resident, err);
    }
    int rc = gp_solver_reserve(set->solving, &set->on_device,
                               (fits ? set->count : set->piece_rows) * bytes, err);
    if (rc < 0 || !fits)
        return rc < 0 ? rc : gp_vector_set_check(set, err);
    for (int64_t row = 0; row < set->count && rc == GP_OK; row += set->piece_rows)
        rc = load(set, gp_vector_set_piece(set, row), (char *)set->on_device.data + row * bytes,
                  err);
    set->resident = set->on_device.data;
    /* A GPU needs larger pieces to be filled. A CPU's only set the pace of the progress. */
    if (!backend->shares_host_memory) {
        const int64_t most = gp_min(gp_solver_device_budget(set->solving) / 8, RESIDENT_PIECE);
        set->piece_rows = gp_clamp(most / (bytes + extra), set->piece_rows, set->count);
    }
    return rc;
}

int gp_vector_set_run(gp_vector_set *set, gp_range rows, const gp_program *program, gp_work work,
                      gp_error *err) {
    const int rc = set->resident ? GP_OK : load(set, rows, set->on_device.data, err);
    work.in[0] =
        set->resident ? set->resident + rows.begin * gp_vector_bytes(set) : set->on_device.data;
    return rc < 0 ? rc : gp_program_run(program, &work, err);
}

void gp_vector_set_close(gp_vector_set *set) {
    gp_solver_release(set->solving, &set->on_device, &set->on_host);
    set->resident = NULL;
}
