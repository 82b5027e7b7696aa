#include "src/compare/measure/chunk_reader.h"

#include "kernels/math/sample.h"
#include "src/io/fetch.h"

static bool is_straight(const gp_chunk_reader *walk, const gp_tensor *tensor) {
    bool straight = true;
    for (int64_t i = walk->desc->rank - 1, stride = 1; i >= 0; i--) {
        const int64_t length = walk->desc->shape[walk->order[i]];
        straight &= length <= 1 || tensor->view.stride[walk->order[i]] == stride;
        stride *= length;
    }
    return straight;
}

int gp_chunk_reader_start(gp_chunk_reader *walk, gp_side *a, gp_side *b, gp_error *err) {
    walk->sides[GP_A] = a;
    walk->sides[GP_B] = b;
    walk->desc = &a->input.tensor.desc;
    walk->range = (gp_range){0, 0};
    /* A file that is yet to be read is in C order or in Fortran's. */
    const gp_tensor *leader = &(a->input.tensor.data ? b : a)->input.tensor;
    const bool fortran = !leader->data && !gp_tensor_is_dense(leader);
    for (int i = 0; i < walk->desc->rank; i++)
        walk->order[i] = fortran ? walk->desc->rank - 1 - i : i;
    int rc = GP_OK;
    for (int i = 0; i < GP_SIDES && rc == GP_OK; i++) {
        gp_side *side = walk->sides[i];
        walk->straight[i] = is_straight(walk, &side->input.tensor);
        if (!walk->straight[i])
            rc = gp_side_error_context(side, gp_reader_fetch_all(&side->input, err), err);
    }
    return rc;
}

void gp_chunk_reader_locate(const gp_chunk_reader *walk, int64_t place, int64_t *index) {
    for (int i = walk->desc->rank - 1; i >= 0; i--) {
        index[walk->order[i]] = place % walk->desc->shape[walk->order[i]];
        place /= walk->desc->shape[walk->order[i]];
    }
}

void gp_chunk_reader_advance(const gp_chunk_reader *walk, int64_t *index) {
    for (int i = walk->desc->rank - 1; i >= 0; i--) {
        const int axis = walk->order[i];
        if (++index[axis] < walk->desc->shape[axis])
            return;
        index[axis] = 0;
    }
}

static void gather(const gp_chunk_reader *walk, const gp_tensor *tensor, char *out) {
    const gp_desc *desc = &tensor->desc;
    const int64_t size = gp_dtype_size(desc->dtype);
    const char *first = (const char *)tensor->data + gp_tensor_index(tensor, 0) * size;
    int64_t index[GP_MAX_RANK] = {0};
    gp_chunk_reader_locate(walk, walk->range.begin, index);
    for (int64_t i = 0; i < gp_length(walk->range); i++, gp_chunk_reader_advance(walk, index)) {
        int64_t offset = 0;
        for (int axis = 0; axis < desc->rank; axis++)
            offset += index[axis] * tensor->view.stride[axis];
        memcpy(out + i * size, first + offset * size, (size_t)size);
    }
}

static int read_chunk(gp_chunk_reader *walk, int side, gp_error *err) {
    gp_reader *input = &walk->sides[side]->input;
    const gp_tensor *tensor = &input->tensor;
    walk->samples[side] = walk->room[side];
    if (gp_length(walk->range) == 0)
        return gp_reader_finish(input, err);
    if (!tensor->data)
        return gp_reader_fetch(input, walk->range, walk->room[side], err);
    if (walk->straight[side])
        walk->samples[side] =
            (const char *)tensor->data + walk->range.begin * gp_dtype_size(tensor->desc.dtype);
    else
        gather(walk, tensor, (char *)walk->room[side]);
    return GP_OK;
}

int gp_chunk_reader_next(gp_chunk_reader *walk, gp_error *err) {
    const int64_t begin = walk->range.end;
    walk->range = (gp_range){begin, gp_min(begin + GP_WALK_CHUNK, gp_desc_count(walk->desc))};
    for (int side = 0; side < GP_SIDES; side++) {
        if (gp_side_error_context(walk->sides[side], read_chunk(walk, side, err), err) < 0)
            return GP_EDATA;
    }
    return gp_length(walk->range) > 0;
}

static gp_dtype dtype_of(const gp_chunk_reader *walk, int side) {
    return walk->sides[side]->input.tensor.desc.dtype;
}

bool gp_chunk_reader_is_identical(const gp_chunk_reader *walk) {
    return dtype_of(walk, GP_A) == dtype_of(walk, GP_B) &&
           memcmp(walk->samples[GP_A], walk->samples[GP_B],
                  (size_t)(gp_length(walk->range) * gp_dtype_size(dtype_of(walk, GP_A)))) == 0;
}

static void widen(gp_dtype dtype, const void *samples, int64_t count, double *out) {
    for (int64_t i = 0; dtype == GP_U8 && i < count; i++)
        out[i] = ((const uint8_t *)samples)[i];
    for (int64_t i = 0; dtype == GP_F32 && i < count; i++)
        out[i] = ((const float *)samples)[i];
    for (int64_t i = 0; dtype != GP_U8 && dtype != GP_F32 && i < count; i++)
        out[i] = gp_sample_load_wide(dtype, samples, i);
}

/* What a double drops of an int64. It is taken in halves, each of which a double holds. */
static double remainder_of(const gp_chunk_reader *walk, int side, int64_t i) {
    if (dtype_of(walk, side) != GP_I64)
        return 0;
    const int64_t whole = ((const int64_t *)walk->samples[side])[i];
    const int64_t low = whole % ((int64_t)1 << 32);
    return (double)(whole - low) - walk->values[side][i] + (double)low;
}

void gp_chunk_reader_evaluate(gp_chunk_reader *walk) {
    const int64_t count = gp_length(walk->range);
    for (int side = 0; side < GP_SIDES; side++)
        widen(dtype_of(walk, side), walk->samples[side], count, walk->values[side]);
    const double *a = walk->values[GP_A];
    const double *b = walk->values[GP_B];
    for (int64_t i = 0; i < count; i++) {
        const double error = fabs(a[i] - b[i]);
        walk->errors[i] = !isnan(error)                                  ? error
                          : a[i] == b[i] || (isnan(a[i]) && isnan(b[i])) ? 0
                                                                         : INFINITY;
    }
    const bool wide = dtype_of(walk, GP_A) == GP_I64 || dtype_of(walk, GP_B) == GP_I64;
    for (int64_t i = 0; wide && i < count; i++) {
        if (isfinite(walk->errors[i]))
            walk->errors[i] =
                fabs(a[i] - b[i] + (remainder_of(walk, GP_A, i) - remainder_of(walk, GP_B, i)));
    }
}
