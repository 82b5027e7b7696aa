#include "src/run/operands.h"

#include "src/run/clashes.h"
#include "src/run/input.h"

#include <stdlib.h>
#include <string.h>

typedef struct file_reader {
    gp_reader base;
    const gp_job *job;
    const gp_listing *listing;
    gp_input input;
} file_reader;

static int read_file(file_reader *reader, const char *path, const gp_desc *raw, gp_operand *operand,
                     gp_error *err) {
    gp_input *input = &reader->input;
    int rc = gp_check_operand(path, reader->listing, reader->job, err);
    if (rc < 0 || (rc = gp_input_load(input, path, false, err)) < 0)
        return rc;
    *operand = (gp_operand){NULL, input->file.bytes, input->file.size};
    const bool declared = raw->rank || gp_format_by_name(path);
    if (!declared && !gp_format_by_content(input->file.bytes, input->file.size))
        return GP_OK;
    rc = gp_input_decode(input, path, raw, false, err);
    if (rc == GP_OK && input->companion_path &&
        (rc = gp_check_operand(input->companion_path, reader->listing, reader->job, err)) < 0) {
        gp_error_prefix(err, "its data file %s", input->companion_path);
        return rc;
    }
    operand->tensor = rc == GP_OK ? &input->tensor : NULL;
    /* Some signatures are as short as "BM", which a line of text may begin with. */
    return declared || memchr(input->file.bytes, 0, input->file.size) ? rc : GP_OK;
}

static int read_argument(gp_reader *reader, const char *argument, gp_operand *operand,
                         gp_error *err) {
    gp_desc raw = {0};
    char *path = strndup(argument, gp_input_split(argument, &raw));
    const int rc =
        path ? read_file((file_reader *)reader, path, &raw, operand, err) : GP_FAIL_MEMORY(err);
    free(path);
    return rc;
}

int gp_operands_load(const gp_job *job, const gp_listing *listing, gp_error *err) {
    file_reader reader = {{read_argument}, .job = job, .listing = listing};
    int rc = GP_OK;
    for (const gp_call *call = job->calls; call < job->calls + job->call_count && rc == GP_OK;
         call++)
        rc = call->op->load ? call->op->load(call->params, &reader.base, err) : GP_OK;
    gp_input_free(&reader.input);
    return rc;
}

void gp_operands_unload(const gp_job *job) {
    for (const gp_call *call = job->calls; call < job->calls + job->call_count; call++) {
        if (call->op->unload)
            call->op->unload(call->params);
    }
}
