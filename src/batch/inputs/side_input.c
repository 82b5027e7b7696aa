#include "src/batch/inputs/side_input.h"

#include "src/io/fetch.h"

#include <stdlib.h>

enum { CHUNK = 8192 };

static int in_context(const gp_side_input *side, int status, gp_error *err) {
    const gp_side_file file = gp_call_side_file(side->call);
    return gp_error_context(err, status, file.option, file.argument);
}

static int fetch(gp_tensor_source *source, gp_range samples, void *out, gp_error *err) {
    gp_side_input *side = (gp_side_input *)source;
    const gp_tensor *tensor = &side->reader.tensor;
    const int64_t size = gp_dtype_size(tensor->desc.dtype);
    const int64_t out_size = gp_dtype_size(gp_call_side_file(side->call).dtype);
    int64_t stored[CHUNK];
    int rc = GP_OK;
    for (int64_t first = samples.begin; first < samples.end && rc == GP_OK; first += CHUNK) {
        const gp_range part = {first, gp_min(first + CHUNK, samples.end)};
        for (int64_t i = first; tensor->data && i < part.end; i++)
            memcpy((char *)stored + (i - first) * size,
                   (const char *)tensor->data + gp_tensor_index(tensor, i) * size, (size_t)size);
        if (tensor->data || (rc = gp_reader_fetch(&side->reader, part, stored, err)) == GP_OK)
            rc =
                side->call->op->convert_side(side->call->params, tensor->desc.dtype, stored, part,
                                             (char *)out + (first - samples.begin) * out_size, err);
    }
    return in_context(side, rc, err);
}

static int finish(gp_tensor_source *source, gp_error *err) {
    gp_side_input *side = (gp_side_input *)source;
    return in_context(side, gp_reader_finish(&side->reader, err), err);
}

int gp_side_input_open(gp_side_input *side, const gp_call *call, int64_t samples, gp_error *err) {
    gp_reader *reader = &side->reader;
    gp_desc raw = {0};
    side->call = call;
    char *path = gp_split_raw_argument(gp_call_side_file(call).argument, &raw);
    if (!path)
        return GP_FAIL_MEMORY(err);
    const gp_reader_options options = {&raw,
                                       .format = gp_format_by_name(path) ? NULL : &gp_format_csv};
    int rc = gp_reader_open(reader, path, options, err);
    free(path);
    if (rc == GP_OK)
        rc = call->op->check_side(&reader->tensor.desc, reader->format == &gp_format_csv, samples,
                                  err);
    if (rc == GP_OK && !gp_tensor_is_dense(&reader->tensor))
        rc = gp_reader_fetch_all(reader, err);
    if (rc == GP_OK)
        side->source = (gp_tensor_source){.sequential = gp_reader_source(reader)->sequential,
                                          .held = reader->source.held,
                                          .fetch = fetch,
                                          .finish = finish};
    return in_context(side, rc, err);
}

int gp_side_input_close(gp_side_input *side, int status, gp_error *err) {
    if (status == GP_OK && side->call)
        status = in_context(side, gp_reader_check_unchanged(&side->reader, status, err), err);
    gp_reader_free(&side->reader);
    return status;
}
