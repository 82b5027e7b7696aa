#include "src/batch/inputs/operands.h"

#include "src/batch/inputs/collisions.h"
#include "src/io/fetch.h"

#include <stdlib.h>
#include <string.h>

typedef struct file_reader {
    gp_operand_reader base;
    gp_listing *listing;
    gp_reader input;
} file_reader;

/* An operand that is read a part at a time, for as long as the job runs. */
typedef struct paged_file {
    gp_sample_file base;
    gp_reader input;
    const char *role; /* for messages */
    char path[];
} paged_file;

static int fetch_page(gp_sample_file *file, gp_range samples, void *out, gp_error *err) {
    paged_file *own = (paged_file *)file;
    const int rc = gp_reader_fetch(&own->input, samples, out, err);
    return gp_error_context(err, gp_reader_check_unchanged(&own->input, rc, err), own->role,
                            own->path);
}

static void close_paged(gp_sample_file *file) {
    gp_reader_free(&((paged_file *)file)->input);
    free(file);
}

static bool is_worth_paging(const gp_reader *input) {
    const gp_tensor *tensor = &input->tensor;
    return !tensor->data && input->file.seekable && gp_tensor_is_dense(tensor) &&
           (tensor->desc.dtype == GP_F32 || tensor->desc.dtype == GP_F64) &&
           gp_memory_is_crowded_by(gp_desc_bytes(&tensor->desc));
}

/* A pipe is first copied to a temporary file. */
static int can_stay_in_file(gp_reader *input, gp_error *err) {
    if (input->tensor.data || input->rows || !gp_tensor_is_dense(&input->tensor))
        return false;
    int rc = input->file.seekable ? GP_OK : gp_file_spool(&input->file, err);
    return rc < 0 || (rc = gp_reader_check_size(input, err)) < 0 ? rc : true;
}

static int keep_paged(gp_reader *input, const char *role, const char *path, gp_operand *operand,
                      gp_error *err) {
    paged_file *own = malloc(sizeof *own + strlen(path) + 1);
    if (!own)
        return GP_FAIL_MEMORY(err);
    own->base = (gp_sample_file){fetch_page, close_paged};
    own->input = *input;
    own->role = role;
    memcpy(own->path, path, strlen(path) + 1);
    *input = (gp_reader){0};
    *operand = (gp_operand){.tensor = &own->input.tensor, .file = &own->base};
    return GP_OK;
}

static int read_tensor(file_reader *reader, const char *path, gp_reader_options options,
                       gp_operand_reading reading, gp_operand *operand, gp_error *err) {
    gp_reader *input = &reader->input;
    options.reading = reading == GP_OPERAND_HEADER ? GP_READ_HEADER : GP_READ_PICTURE;
    int rc = gp_reader_decode(input, path, options, err);
    if (rc == GP_OK && input->companion_path)
        rc = gp_error_context(err, gp_check_operand(input->companion_path, reader->listing, err),
                              "its data file", input->companion_path);
    if (rc == GP_OK && (reading == GP_OPERAND_PAGED || reading == GP_OPERAND_TRANSFORM) &&
        is_worth_paging(input))
        return keep_paged(input, "the field", path, operand, err);
    if (rc == GP_OK && reading == GP_OPERAND_ROWS && (rc = can_stay_in_file(input, err)) > 0)
        return keep_paged(input, "the file", path, operand, err);
    if (rc == GP_OK && reading != GP_OPERAND_HEADER)
        rc = gp_reader_fetch_all(input, err);
    if (rc == GP_OK)
        *operand = (gp_operand){.tensor = &input->tensor, .samples = &input->samples};
    return rc;
}

static int read_file(file_reader *reader, const char *path, gp_reader_options options,
                     gp_operand_reading reading, gp_operand *operand, gp_error *err) {
    gp_reader *input = &reader->input;
    int rc = gp_check_operand(path, reader->listing, err);
    if (rc < 0 || (rc = gp_reader_peek(input, path, (gp_file_part){0}, err)) < 0)
        return rc;
    gp_file *file = &input->file;
    const bool declared = options.raw->rank || options.part.array || gp_format_by_name(path);
    const gp_format *content = gp_format_by_content(file->bytes, file->loaded);
    if (reading == GP_OPERAND_TRANSFORM && content == &gp_format_hdf5 && !options.part.array)
        reading = GP_OPERAND_BYTES;
    if (reading != GP_OPERAND_BYTES && (declared || content)) {
        rc = read_tensor(reader, path, options, reading, operand, err);
        /* Some signatures are as short as "BM", which a line of text may begin with. */
        if (rc != GP_EDATA || declared || memchr(file->bytes, 0, file->loaded))
            return rc;
    }
    rc =
        reading == GP_OPERAND_BYTES ? gp_file_load(file, false, err) : gp_file_load_text(file, err);
    *operand = (gp_operand){.bytes = file->bytes, .size = file->loaded};
    return rc;
}

static int read_argument(gp_operand_reader *reader, const char *argument,
                         gp_operand_reading reading, gp_operand *operand, gp_error *err) {
    gp_desc raw = {0};
    gp_reader_options options = {.raw = &raw};
    char *path = gp_split_argument(argument, &raw, &options.part.array);
    *operand = (gp_operand){0};
    const int rc = path ? read_file((file_reader *)reader, path, options, reading, operand, err)
                        : GP_FAIL_MEMORY(err);
    free(path);
    return rc;
}

/* A side input is read beside each input, so here it is only kept from being replaced. */
static int check_side_input(const file_reader *reader, gp_side_file file, gp_error *err) {
    if (!file.argument || file.is_output)
        return GP_OK;
    char *path = gp_split_argument(file.argument, &(gp_desc){0}, &(const char *){NULL});
    const int rc = path ? gp_check_operand(path, reader->listing, err) : GP_FAIL_MEMORY(err);
    reader->listing->reads_side_pipe |= path && gp_path_type(path) != S_IFREG;
    free(path);
    return gp_error_context(err, rc, file.option, file.argument);
}

int gp_operands_load(const gp_job *job, gp_listing *listing, gp_error *err) {
    file_reader reader = {{read_argument, listing->to_do > 1}, .listing = listing};
    int rc = GP_OK;
    for (const gp_call *call = job->ops.calls;
         call < job->ops.calls + job->ops.call_count && rc == GP_OK; call++) {
        rc = check_side_input(&reader, gp_call_side_file(call), err);
        if (rc == GP_OK && call->op->load)
            rc = call->op->load(call->params, &reader.base, err);
    }
    gp_reader_free(&reader.input);
    return rc;
}

void gp_operands_unload(const gp_job *job) {
    for (const gp_call *call = job->ops.calls; call < job->ops.calls + job->ops.call_count;
         call++) {
        if (call->op->unload)
            call->op->unload(call->params);
    }
}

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
    gp_reader_options options = {.raw = &raw};
    char *path = gp_split_argument(gp_call_side_file(call).argument, &raw, &options.part.array);
    if (!path)
        return GP_FAIL_MEMORY(err);
    options.format = gp_format_by_name(path) ? NULL : &gp_format_csv;
    int rc = gp_reader_open(reader, path, options, err);
    free(path);
    if (rc == GP_OK)
        rc = call->op->check_side(call->params, &reader->tensor.desc,
                                  reader->format == &gp_format_csv, samples, err);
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
