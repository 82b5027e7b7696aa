#include "src/compare/measure/side.h"

#include "src/io/fetch.h"

#include <inttypes.h>
#include <sys/stat.h>

int gp_side_error_context(const gp_side *side, int status, gp_error *err) {
    if (status < 0)
        gp_error_prefix(err, "%s", gp_path_input_label(side->path));
    return status;
}

/* Raw data that nothing describes can still be equal or not, as bytes. */
static bool is_just_bytes(const gp_side *side) {
    const gp_comparison *c = side->comparison;
    const gp_file *file = &side->input.file;
    return !side->raw && !gp_comparison_limits_count(c) && !gp_comparison_limits_figures(c) &&
           !gp_comparison_leaves_out(c) && !c->reading.in_format && file->size > 0 &&
           gp_format_by_name(side->path) == &gp_format_raw &&
           !gp_format_by_content(file->bytes, file->loaded);
}

/* Each buffer is checked when it is made, but both files and `more` bytes must also fit together.
 */
static int check_memory(const gp_side *side, int64_t more, gp_error *err) {
    const int64_t cap = side->comparison->reading.limits.max_memory;
    const int64_t bytes =
        gp_reader_bytes(&side->input) + gp_reader_bytes(&side->other->input) + more;
    return cap && bytes > cap ? gp_memory_check(bytes, err) : GP_OK;
}

/* What decoding will take, going by the header. It is 0 where that does not matter, and for a pipe,
 * which can be read only once. */
static int64_t bytes_to_decode(const gp_side *side, gp_reader_options how) {
    if (!side->comparison->reading.limits.max_memory || !gp_reader_bytes(&side->other->input) ||
        gp_path_type(side->path) != S_IFREG)
        return 0;
    gp_reader header = {0};
    how = (gp_reader_options){.raw = how.raw,
                              .format = how.format,
                              .reading = GP_READ_HEADER,
                              .picture = how.picture,
                              .part = how.part};
    const bool whole = gp_reader_open(&header, side->path, how, &(gp_error){0}) == GP_OK &&
                       !header.format->read_header;
    const int64_t bytes = whole ? gp_desc_bytes(&header.tensor.desc) : 0;
    gp_reader_free(&header);
    return bytes;
}

/* A header's data file may differ where the header does not. */
bool gp_sides_are_copies(gp_side sides[GP_SIDES]) {
    gp_file *a = &sides[GP_A].input.file;
    const gp_format *named = sides->comparison->reading.in_format;
    if (!named &&
        (named = gp_format_by_name(sides[GP_A].path)) != gp_format_by_name(sides[GP_B].path))
        return false;
    const gp_source head = {.bytes = a->bytes, .size = a->loaded};
    const gp_format *format;
    return !sides[GP_A].raw && !sides[GP_B].raw &&
           gp_format_identify(&head, named, &format, &(gp_error){0}) == GP_OK &&
           !format->read_header && !format->may_have_companion && !format->has_arrays &&
           !sides[GP_A].part.array && !sides[GP_B].part.array &&
           gp_file_has_same_bytes(a, &sides[GP_B].input.file);
}

static int read_first_frame(gp_side *side, gp_reading reading, gp_error *err) {
    gp_reader *input = &side->input;
    const gp_desc bytes = {.rank = 1, .shape = {input->file.size}};
    const gp_format *other = side->other->path ? gp_format_by_name(side->other->path) : NULL;
    const bool beside_picture = other && gp_storage_is_picture(&other->holds);
    const gp_reader_options how = {
        .raw = is_just_bytes(side) ? &bytes : side->raw,
        .format = side->part.container ? NULL : side->comparison->reading.in_format,
        .reading = reading,
        .wants_omissions = true,
        .wants_members = true,
        .picture = {.all_arrays = true,
                    .premultiplied = !beside_picture || other->holds.light,
                    .for_display = beside_picture},
        .part = side->part};
    side->frame = 0;
    side->on_gpu = NULL;
    /* When the file is read a second time, its buffer is already there. */
    int rc = input->samples.data ? GP_OK : check_memory(side, bytes_to_decode(side, how), err);
    if (rc == GP_OK && (rc = gp_reader_decode(input, side->path, how, err)) == GP_OK)
        rc = check_memory(side, 0, err);
    return rc < 0 ? rc : gp_reader_set_layout(input, side->comparison->reading.layout, err);
}

/* The names of what the reader could not give, or NULL. */
static const char *unread_part(const gp_reader *input) {
    const char *data = input->omissions.names[GP_OMITS_DATA];
    const char *members = input->omissions.names[GP_OMITS_MEMBERS];
    return *data ? data : *members && !input->members ? members : NULL;
}

int gp_side_decode(gp_side *side, gp_reading reading, gp_error *err) {
    gp_reader *input = &side->input;
    int rc = side->comparison->diff || side->comparison->html ? gp_file_spool(&input->file, err)
                                                              : GP_OK; /* to be read twice */
    if (rc == GP_OK)
        rc = read_first_frame(side, reading, err);
    /* A streamed pipe has to be kept, to be compared as bytes afterwards. */
    if (rc == GP_OK && unread_part(input) && input->file.size < 0 &&
        (rc = gp_file_spool(&input->file, err)) == GP_OK)
        rc = gp_reader_check_size(input, err);
    return gp_side_error_context(side, rc, err);
}

const char *gp_side_array(const gp_side *side) {
    return side->input.members ? side->input.tensor.metadata[GP_BLOB_ARRAY].data : NULL;
}

int64_t gp_side_frames_by_header(const gp_side *side) {
    const gp_reader *input = &side->input;
    return input->tensor.timing.known ? input->tensor.timing.frames
                                      : !*input->omissions.names[GP_OMITS_MEMBERS];
}

void gp_side_adopt(gp_side *side, const gp_decoded_picture *picture) {
    gp_reader_close(&side->input);
    side->input.format = picture->format;
    side->input.tensor = picture->image;
    side->on_gpu = picture->on_gpu;
    side->frame = 0;
}

int gp_side_next_frame(gp_side *side, gp_error *err) {
    const gp_tensor last = side->input.tensor;
    int rc = gp_reader_next_member(&side->input, err);
    if (rc == GP_NO_MORE_MEMBERS) {
        side->input.tensor = last; /* gp_reader_finish checks a pipe's length against it */
        return rc;
    }
    side->frame++;
    if (rc == GP_OK && (rc = check_memory(side, 0, err)) == GP_OK)
        rc = gp_reader_set_layout(&side->input, side->comparison->reading.layout, err);
    if (rc < 0)
        gp_error_prefix(err, "frame %" PRId64, side->frame);
    return gp_side_error_context(side, rc, err);
}

/* The file stays open, since it may have come through a pipe. */
void gp_side_rewind(gp_side *side) {
    gp_members_destroy(side->input.members);
    side->input.members = NULL;
    side->input.tensor = (gp_tensor){0};
}

int gp_side_seek(gp_side *side, int64_t frame, gp_error *err) {
    if (!side->input.members)
        return GP_OK;
    gp_side_rewind(side);
    int rc = gp_side_error_context(side, read_first_frame(side, GP_READ_PICTURE, err), err);
    while (rc == GP_OK && side->frame < frame)
        rc = gp_side_next_frame(side, err);
    if (rc == GP_NO_MORE_MEMBERS)
        return gp_side_error_context(side, GP_FAIL(err, GP_EDATA, "it changed while it was read"),
                                     err);
    return rc;
}

int gp_side_fetch_all(gp_side *side, gp_error *err) {
    const gp_tensor *tensor = &side->input.tensor;
    int rc = tensor->data ? GP_OK : check_memory(side, gp_desc_bytes(&tensor->desc), err);
    if (rc == GP_OK)
        rc = gp_reader_fetch_all(&side->input, err);
    return gp_side_error_context(side, rc, err);
}

/* One format keeps components first and another last. */
int gp_side_align(gp_side *side, const char *layout, gp_error *err) {
    gp_tensor *tensor = &side->input.tensor;
    const char *own = tensor->desc.layout;
    if (strcmp(own, layout) == 0 || strlen(own) != strlen(layout) || own[strspn(own, layout)])
        return GP_OK;
    const int rc = gp_side_fetch_all(side, err);
    if (rc < 0)
        return rc;
    const gp_tensor old = *tensor;
    for (int axis = 0; layout[axis]; axis++) {
        const int from = gp_desc_axis(&old.desc, layout[axis]);
        tensor->desc.layout[axis] = layout[axis];
        tensor->desc.shape[axis] = old.desc.shape[from];
        tensor->view.stride[axis] = old.view.stride[from];
    }
    return GP_OK;
}

int gp_sides_check_unread(gp_side sides[GP_SIDES], gp_error *err) {
    const gp_side *side = &sides[unread_part(&sides[GP_A].input) ? GP_A : GP_B];
    const char *part = unread_part(&side->input);
    /* Beside a file of RGB, only the converted colours can be meant. */
    const char *model = side->input.omissions.names[GP_OMITS_COLOUR_MODEL];
    if (!part && *model && *sides[GP_A].input.omissions.names[GP_OMITS_COLOUR_MODEL])
        part = model;
    gp_reader *a = &sides[GP_A].input;
    gp_reader *b = &sides[GP_B].input;
    if (!part || (gp_file_has_same_bytes(&a->file, &b->file) &&
                  gp_file_has_same_bytes(&a->companion, &b->companion)))
        return GP_OK;
    gp_error_set(err, "cannot compare %s; the rest is alike, but the two files' bytes differ",
                 part);
    return gp_side_error_context(side, GP_EDATA, err);
}
