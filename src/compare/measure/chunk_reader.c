#include "src/compare/measure/chunk_reader.h"

#include "kernels/math/sample.h"
#include "src/io/fetch.h"

static bool is_in_order(const gp_chunk_reader *chunks, const gp_tensor *tensor) {
    bool in_order = true;
    for (int64_t i = chunks->desc->rank - 1, stride = 1; i >= 0; i--) {
        const int64_t length = chunks->desc->shape[chunks->order[i]];
        in_order &= length <= 1 || tensor->view.stride[chunks->order[i]] == stride;
        stride *= length;
    }
    return in_order;
}

int gp_chunk_reader_start(gp_chunk_reader *chunks, gp_side *a, gp_side *b, gp_error *err) {
    chunks->sides[GP_A] = a;
    chunks->sides[GP_B] = b;
    chunks->desc = &a->input.tensor.desc;
    chunks->range = (gp_range){0, 0};
    /* A file that is yet to be read is in C order or in Fortran's. */
    const gp_tensor *leader = &(a->input.tensor.data ? b : a)->input.tensor;
    const bool fortran = !leader->data && !gp_tensor_is_dense(leader);
    for (int i = 0; i < chunks->desc->rank; i++)
        chunks->order[i] = fortran ? chunks->desc->rank - 1 - i : i;
    int rc = GP_OK;
    for (int i = 0; i < GP_SIDES && rc == GP_OK; i++) {
        gp_side *side = chunks->sides[i];
        chunks->in_order[i] = is_in_order(chunks, &side->input.tensor);
        if (!chunks->in_order[i])
            rc = gp_side_fetch_all(side, err);
    }
    return rc;
}

void gp_chunk_reader_locate(const gp_chunk_reader *chunks, int64_t place, int64_t *index) {
    for (int i = chunks->desc->rank - 1; i >= 0; i--) {
        index[chunks->order[i]] = place % chunks->desc->shape[chunks->order[i]];
        place /= chunks->desc->shape[chunks->order[i]];
    }
}

void gp_chunk_reader_advance(const gp_chunk_reader *chunks, int64_t *index) {
    for (int i = chunks->desc->rank - 1; i >= 0; i--) {
        const int axis = chunks->order[i];
        if (++index[axis] < chunks->desc->shape[axis])
            return;
        index[axis] = 0;
    }
}

static void gather(const gp_chunk_reader *chunks, const gp_tensor *tensor, char *out) {
    const gp_desc *desc = &tensor->desc;
    const int64_t size = gp_dtype_size(desc->dtype);
    const char *first = (const char *)tensor->data + gp_tensor_index(tensor, 0) * size;
    int64_t index[GP_MAX_RANK] = {0};
    gp_chunk_reader_locate(chunks, chunks->range.begin, index);
    for (int64_t i = 0; i < gp_length(chunks->range); i++, gp_chunk_reader_advance(chunks, index)) {
        int64_t offset = 0;
        for (int axis = 0; axis < desc->rank; axis++)
            offset += index[axis] * tensor->view.stride[axis];
        memcpy(out + i * size, first + offset * size, (size_t)size);
    }
}

static int read_chunk(gp_chunk_reader *chunks, int side, gp_error *err) {
    gp_reader *input = &chunks->sides[side]->input;
    const gp_tensor *tensor = &input->tensor;
    chunks->samples[side] = chunks->storage[side];
    if (gp_length(chunks->range) == 0)
        return gp_reader_finish(input, err);
    if (!tensor->data)
        return gp_reader_fetch(input, chunks->range, chunks->storage[side], err);
    if (chunks->in_order[side])
        chunks->samples[side] =
            (const char *)tensor->data + chunks->range.begin * gp_dtype_size(tensor->desc.dtype);
    else
        gather(chunks, tensor, (char *)chunks->storage[side]);
    return GP_OK;
}

int gp_chunk_reader_next(gp_chunk_reader *chunks, gp_error *err) {
    const int64_t begin = chunks->range.end;
    chunks->range =
        (gp_range){begin, gp_min(begin + GP_CHUNK_SAMPLES, gp_desc_count(chunks->desc))};
    int rc = GP_OK;
    for (int side = 0; side < GP_SIDES && rc == GP_OK; side++)
        rc = gp_side_error_context(chunks->sides[side], read_chunk(chunks, side, err), err);
    return rc < 0 ? rc : gp_length(chunks->range) > 0;
}

static gp_dtype dtype_of(const gp_chunk_reader *chunks, int side) {
    return chunks->sides[side]->input.tensor.desc.dtype;
}

bool gp_chunk_reader_is_identical(const gp_chunk_reader *chunks) {
    return dtype_of(chunks, GP_A) == dtype_of(chunks, GP_B) &&
           memcmp(chunks->samples[GP_A], chunks->samples[GP_B],
                  (size_t)(gp_length(chunks->range) * gp_dtype_size(dtype_of(chunks, GP_A)))) == 0;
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
static double remainder_of(const gp_chunk_reader *chunks, int side, int64_t i) {
    if (dtype_of(chunks, side) != GP_I64)
        return 0;
    const int64_t whole = ((const int64_t *)chunks->samples[side])[i];
    const int64_t low = whole % ((int64_t)1 << 32);
    return (double)(whole - low) - chunks->values[side][i] + (double)low;
}

void gp_chunk_reader_evaluate(gp_chunk_reader *chunks) {
    const int64_t count = gp_length(chunks->range);
    for (int side = 0; side < GP_SIDES; side++)
        widen(dtype_of(chunks, side), chunks->samples[side], count, chunks->values[side]);
    const double *a = chunks->values[GP_A];
    const double *b = chunks->values[GP_B];
    for (int64_t i = 0; i < count; i++) {
        const double error = fabs(a[i] - b[i]);
        chunks->errors[i] = !isnan(error)                                  ? error
                            : a[i] == b[i] || (isnan(a[i]) && isnan(b[i])) ? 0
                                                                           : INFINITY;
    }
    const bool wide = dtype_of(chunks, GP_A) == GP_I64 || dtype_of(chunks, GP_B) == GP_I64;
    for (int64_t i = 0; wide && i < count; i++) {
        if (isfinite(chunks->errors[i]))
            chunks->errors[i] =
                fabs(a[i] - b[i] + (remainder_of(chunks, GP_A, i) - remainder_of(chunks, GP_B, i)));
    }
}
