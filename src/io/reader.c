#include "src/io/reader.h"

#include "kernels/base/host.h"
#include "src/formats/raw.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool may_hold_arrays(const char *path) {
    const gp_format *named = gp_format_by_name(path);
    return (named && named->has_arrays) || strcmp(path, "-") == 0 || access(path, F_OK) == 0;
}

/* An array's name may have colons too, as TensorFlow's "kernel:0" does. */
char *gp_split_argument(const char *argument, gp_desc *raw, const char **array) {
    char *path = strdup(argument);
    *array = NULL;
    if (!path || !strchr(path, ':') || access(path, F_OK) == 0)
        return path;
    char *at = strrchr(path, '@');
    gp_desc desc;
    if (at && gp_desc_parse(at + 1, &desc)) {
        *raw = desc;
        *at = '\0';
        return path;
    }
    for (char *colon = path; !*array && (colon = strchr(colon, ':')); colon++) {
        *colon = '\0';
        if (colon[1] && may_hold_arrays(path))
            *array = argument + (colon - path) + 1;
        else
            *colon = ':';
    }
    return path;
}

void gp_reader_close(gp_reader *input) {
    gp_rows_close(input->rows);
    gp_members_destroy(input->members);
    gp_file_close(&input->file);
    gp_file_close(&input->companion);
    free(input->companion_path);
    if (gp_memory_cap()) /* A large file would count against those after it. */
        gp_buffer_free(&input->samples);
    *input = (gp_reader){.samples = input->samples, .blobs = input->blobs};
}

int gp_reader_peek(gp_reader *input, const char *path, gp_file_part part, gp_error *err) {
    gp_reader_close(input);
    const int rc = gp_file_open_part(&input->file, path, part, err);
    return rc < 0 ? rc : gp_file_load_head(&input->file, GP_SNIFF_BYTES, err);
}

typedef struct loader {
    gp_reader *input;
    const char *path;
    gp_reader_options hint;
} loader;

static bool may_leave_samples(const gp_reader *input, gp_reader_options hint) {
    return input->format->leaves_samples && hint.reading != GP_READ_HEADER && gp_memory_cap() &&
           input->file.seekable;
}

static int load_companion(void *opaque, const char *name, const uint8_t **bytes, size_t *size,
                          gp_error *err) {
    const loader *from = opaque;
    gp_reader *input = from->input;
    if (from->hint.part.container)
        return GP_FAIL(err, GP_EDATA,
                       "a header in an archive or a pipe cannot name a data file; use .mha");
    if (!(input->companion_path = gp_path_beside(from->path, name)))
        return GP_FAIL_MEMORY(err);
    /* A header must not make us wait on a pipe, or read a device without end. */
    struct stat status;
    if (stat(input->companion_path, &status) != 0)
        return GP_FAIL_SYSTEM(err);
    if (!S_ISREG(status.st_mode) || strcmp(input->companion_path, "-") == 0)
        return GP_FAIL(err, GP_EDATA, "not a regular file");
    int rc = gp_file_open(&input->companion, input->companion_path, err);
    if (rc == GP_OK)
        rc = gp_file_load(
            &input->companion,
            from->hint.reading == GP_READ_HEADER ||
                (may_leave_samples(input, from->hint) && gp_file_map_large(&input->companion)),
            err);
    *bytes = input->companion.bytes;
    *size = input->companion.loaded;
    return rc;
}

static void show_bytes(const gp_file *file, gp_source *source) {
    source->bytes = file->bytes;
    source->size = file->loaded;
    source->file_size = file->size;
}

static bool has_appendix(const gp_reader *input) {
    const gp_stored *stored = &input->stored;
    return stored->appendix &&
           input->file.size - stored->offset - gp_desc_bytes(&input->tensor.desc) ==
               stored->appendix;
}

int gp_reader_check_size(const gp_reader *input, gp_error *err) {
    if (has_appendix(input))
        return GP_OK;
    const gp_desc *desc = &input->tensor.desc;
    const int64_t leads = gp_plain_bytes(input->format, desc) - gp_desc_bytes(desc);
    return gp_raw_check_size(desc, input->file.size - input->stored.offset - leads, err);
}

static int read_header(gp_reader *input, gp_source *source, gp_error *err) {
    const gp_format *format = input->format;
    int rc = gp_file_load_head(&input->file, GP_PLAIN_HEADER_BYTES, err);
    if (rc < 0 || (format->leads_rows && (rc = gp_file_spool(&input->file, err)) < 0))
        return rc;
    show_bytes(&input->file, source);
    rc = format->read_header(format, source, &input->tensor, &input->stored, err);
    return rc < 0 || input->file.size < 0 ? rc : gp_reader_check_size(input, err);
}

int gp_reader_decode(gp_reader *input, const char *path, gp_reader_options hint, gp_error *err) {
    gp_source source = {.header_only = hint.reading == GP_READ_HEADER,
                        .raw = hint.raw && hint.raw->rank ? hint.raw : NULL,
                        .samples = &input->samples,
                        .blobs = &input->blobs,
                        .picture = hint.picture,
                        .array = hint.part.array,
                        .rows = hint.reading == GP_READ_AS_FETCHED ? &input->rows : NULL,
                        .omissions = hint.wants_omissions ? &input->omissions : NULL,
                        .members = hint.wants_members ? &input->members : NULL,
                        .load_companion = load_companion,
                        .loader = &(loader){input, path, hint},
                        .reducer = hint.reducer};
    show_bytes(&input->file, &source);
    int rc = gp_format_identify(&source, hint.format ? hint.format : gp_format_by_name(path),
                                &input->format, err);
    if (rc == GP_OK && !input->format->has_frames && !input->format->has_pages)
        rc = gp_source_check_frame(&source, 1, err);
    if (rc < 0)
        return rc;
    input->picture = hint.picture;
    input->header_only = source.header_only && input->format->has_arrays;
    if (input->format->read_header)
        return read_header(input, &source, err);
    const bool may_leave = may_leave_samples(input, hint);
    input->drops_pages = (input->format->has_arrays ||
                          (input->format->drops_pages && hint.reading != GP_READ_PICTURE)) &&
                         gp_file_map_large(&input->file);
    source.drops_pages = input->drops_pages || (may_leave && gp_file_map_large(&input->file));
    source.left = may_leave ? &input->stored : NULL;
    rc = input->format == &gp_format_csv
             ? gp_file_load_text(&input->file, err)
             : gp_file_load(&input->file, source.header_only || source.drops_pages, err);
    if (rc < 0)
        return rc;
    show_bytes(&input->file, &source);
    rc = input->format->read(&source, &input->tensor, err);
    if (rc == GP_OK && may_leave && !input->tensor.data && !input->rows)
        gp_file_unload(gp_reader_sample_file(input));
    return rc;
}

int gp_reader_verify(const gp_reader *input, gp_error *err) {
    gp_source source = {.drops_pages = input->drops_pages};
    show_bytes(&input->file, &source);
    return input->format->verify ? input->format->verify(&source, err) : GP_OK;
}

int gp_reader_next_member(gp_reader *input, gp_error *err) {
    if (!input->members)
        return GP_NO_MORE_MEMBERS;
    gp_source source = {.header_only = input->header_only,
                        .picture = input->picture,
                        .samples = &input->samples,
                        .blobs = &input->blobs,
                        .omissions = &input->omissions};
    show_bytes(&input->file, &source);
    source.drops_pages = input->drops_pages;
    input->tensor = (gp_tensor){0};
    return input->members->next(input->members, &source, &input->tensor, err);
}

int gp_reader_open(gp_reader *input, const char *path, gp_reader_options hint, gp_error *err) {
    const int rc = gp_reader_peek(input, path, hint.part, err);
    return rc < 0 ? rc : gp_reader_decode(input, path, hint, err);
}

int gp_reader_generate(gp_reader *input, const gp_desc *desc, gp_generator generator,
                       gp_error *err) {
    gp_reader_close(input);
    input->generator = generator;
    input->format = &gp_format_npy;
    return gp_tensor_describe(&input->tensor, desc, err);
}

/* The user may say what pages are, where their file does not. */
static void rename_pages(gp_desc *desc, const char *layout) {
    const int rows = gp_desc_axis(desc, 'h');
    if (rows == 1 && *desc->layout == 'n' && *layout == 'd')
        *desc->layout = 'd';
    if (rows == 2 && strlen(layout) >= 2 && strcmp(layout + 2, desc->layout + 2) == 0)
        memcpy(desc->layout, layout, 2);
}

int gp_reader_set_layout(gp_reader *input, const char *layout, gp_error *err) {
    gp_desc *desc = &input->tensor.desc;
    if (layout && input->format->has_pages && !input->tensor.named_axes)
        rename_pages(desc, layout);
    if (desc->layout[0])
        return GP_OK;
    if (layout && strlen(layout) != (size_t)desc->rank)
        return GP_FAIL(err, GP_EDATA, "--layout %s names %zu axes, but the shape is %s", layout,
                       strlen(layout), gp_desc_shape_text(desc).text);
    if (!layout && input->format->has_planes && (desc->rank == 3 || desc->rank == 4))
        layout = desc->rank == 3 ? "nhw" : "nchw";
    snprintf(desc->layout, sizeof desc->layout, "%s",
             layout ? layout : gp_desc_default_layout(desc));
    return GP_OK;
}

int gp_reader_check_layout(const gp_reader *input, const char *layout, gp_error *err) {
    const char *own = input->tensor.desc.layout;
    /* The user may name axes that the file leaves out because their length is 1. */
    for (const char *letter = layout; letter && *letter; letter++)
        own += *letter == *own;
    if (!layout || !*own)
        return GP_OK;
    return GP_FAIL(err, GP_EUSAGE, "--layout %s contradicts the file, whose axes are %s", layout,
                   input->tensor.desc.layout);
}

int gp_reader_check_unchanged(const gp_reader *input, int status, gp_error *err) {
    const int rc = gp_file_check_unchanged(&input->companion, err);
    if (gp_error_context(err, rc, "its data file", input->companion_path) < 0)
        return rc;
    return gp_file_check_unchanged(&input->file, err) < 0 ? GP_EDATA : status;
}

/* The system takes back mapped pages when it must, but they count against --max-memory. */
static int64_t file_bytes(const gp_file *file) {
    return file->mapping && !gp_memory_cap() ? 0 : (int64_t)file->loaded;
}

int64_t gp_reader_bytes(const gp_reader *input) {
    /* Pages that were dropped still take address space. */
    const bool dropped = input->drops_pages && gp_host_address_space() == INT64_MAX;
    const int64_t files = (dropped ? 0 : file_bytes(&input->file)) + file_bytes(&input->companion);
    return input->samples.capacity + (input->tensor.data || input->rows ? files : 0);
}

void gp_reader_free(gp_reader *input) {
    gp_reader_close(input);
    gp_buffer_free(&input->samples);
    gp_blob_buffers_free(&input->blobs);
}
