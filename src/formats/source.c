#include "src/formats/source.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

/* So little costs nothing to try, and a decoder's own error says more. An animation may also be a
 * large canvas with a small first frame. */
enum { WORTH_DOUBTING = 16 << 20 };

enum { ICC_SPACE = 16, ICC_SIGNATURE = 36 };

int gp_source_check_limits(const gp_source *source, const gp_desc *desc, double least_bytes,
                           gp_error *err) {
    const int rc = gp_desc_check(desc, err);
    if (rc < 0)
        return rc;
    if (gp_desc_count(desc) == 0)
        return GP_FAIL(err, GP_EDATA, "its header gives the empty shape %s",
                       gp_desc_shape_text(desc).text);
    if (least_bytes > (double)source->size && gp_desc_bytes(desc) > WORTH_DOUBTING)
        return GP_FAIL(err, GP_EDATA,
                       "cut short or damaged: its header promises %s of shape %s, which %zu bytes "
                       "cannot hold",
                       gp_dtype_names[desc->dtype], gp_desc_shape_text(desc).text, source->size);
    const int64_t pixels = gp_desc_count(desc) / gp_desc_length(desc, 'c');
    const int64_t asked = gp_limits_current()->max_pixels;
    const int64_t max_pixels = asked ? asked : GP_MAX_PIXELS;
    if (pixels > max_pixels)
        return GP_FAIL(err, GP_EDATA,
                       "its shape %s has %" PRId64 " pixels, more than the limit of %" PRId64
                       "; --max-pixels raises that",
                       gp_desc_shape_text(desc).text, pixels, max_pixels);
    return GP_OK;
}

int gp_source_allocate(const gp_source *source, const gp_desc *desc, gp_tensor *tensor,
                       gp_error *err) {
    int rc = gp_tensor_describe(tensor, desc, err);
    if (rc < 0 || source->header_only)
        return rc;
    rc = gp_buffer_reserve(source->samples, gp_desc_bytes(desc), err);
    tensor->data = source->samples->data;
    return rc;
}

int gp_source_offer_rows(const gp_source *source, gp_rows *rows, gp_tensor *tensor, gp_error *err) {
    if (source->rows) {
        *source->rows = rows;
        return GP_OK;
    }
    const int64_t bytes = gp_desc_bytes(&tensor->desc);
    int rc = gp_buffer_reserve(source->samples, bytes, err);
    tensor->data = source->samples->data;
    if (rc == GP_OK)
        rc = rows->code(rows, source->samples->data, bytes / rows->row_bytes, err);
    gp_rows_close(rows);
    return rc;
}

/* Touching a page maps its neighbours too, so each stretch is dropped twice. */
void gp_source_pass(const gp_source *source, gp_range bytes) {
    enum { STRETCH = 2 << 20 };
    const int64_t first = gp_max(bytes.begin / STRETCH - 1, 0);
    const int64_t end = bytes.end / STRETCH;
    if (source->drops_pages && end > bytes.begin / STRETCH)
        madvise((void *)(source->bytes + first * STRETCH), (size_t)((end - first) * STRETCH),
                MADV_DONTNEED);
}

int gp_members_offer(const gp_source *source, gp_members *members, size_t size, gp_error *err) {
    gp_members *moved = source->members ? malloc(size) : NULL;
    if (moved)
        *source->members = memcpy(moved, members, size);
    else if (members->release)
        members->release(members);
    return moved || !source->members ? GP_OK : GP_FAIL_MEMORY(err);
}

void gp_members_destroy(gp_members *members) {
    if (members && members->release)
        members->release(members);
    free(members);
}

void gp_omit_trailing(const gp_source *source, int64_t end) {
    gp_omit_unread(source, &(gp_range){0, end}, 1);
}

void gp_omit_unread(const gp_source *source, const gp_range *read, int count) {
    for (int64_t at = 0; source->omissions && at < (int64_t)source->size;) {
        int i = 0;
        while (i < count && (at < read[i].begin || at >= read[i].end))
            i++;
        if (i == count && !gp_is_padding(source->bytes + at, 1)) {
            gp_omit(source->omissions, GP_OMITS_DATA, "its trailing data");
            return;
        }
        at = i < count ? read[i].end : at + 1;
    }
}

void gp_blob_buffers_free(gp_blob_buffers *buffers) {
    for (int name = 0; name < GP_BLOB_NAMES; name++)
        gp_buffer_free(&buffers->of[name]);
}

int gp_blob_append(gp_blob_buffers *buffers, gp_blob_name name, const void *bytes, size_t size,
                   gp_tensor *tensor, gp_error *err) {
    gp_buffer *buffer = &buffers->of[name];
    gp_blob *blob = &tensor->metadata[name];
    if (size == 0)
        return GP_OK;
    if ((int64_t)(blob->size + size) > buffer->capacity) {
        gp_buffer larger = {0};
        const int rc = gp_buffer_reserve(&larger, (int64_t)(2 * blob->size + size), err);
        if (rc < 0)
            return rc;
        if (blob->size)
            memcpy(larger.data, blob->data, blob->size);
        gp_buffer_free(buffer);
        *buffer = larger;
    }
    memcpy((char *)buffer->data + blob->size, bytes, size);
    *blob = (gp_blob){buffer->data, blob->size + size};
    return GP_OK;
}

static void swap_two(int64_t *values) {
    const int64_t first = values[0];
    values[0] = values[1];
    values[1] = first;
}

void gp_turn_upright(gp_tensor *image, int64_t orientation) {
    if (orientation < 2 || orientation > 8)
        return;
    const int rows = gp_desc_axis(&image->desc, 'h');
    int64_t *stride = image->view.stride + rows;
    if (orientation >= 5) {
        swap_two(image->desc.shape + rows);
        swap_two(stride);
        gp_resolution *resolution = &image->desc.resolution;
        *resolution = (gp_resolution){resolution->y, resolution->x, resolution->unit};
    }
    const int64_t flips = (orientation - 1) % 4; /* none, across, both, down */
    if (flips >= 2)
        stride[0] *= -1;
    if (flips == 1 || flips == 2)
        stride[1] *= -1;
}

void gp_source_orient(const gp_source *source, gp_tensor *image, int64_t orientation) {
    if (!source->picture.unturned)
        gp_turn_upright(image, orientation);
    else if (orientation >= 2 && orientation <= 8)
        image->orientation = (int)orientation;
}

int gp_source_check_frame(const gp_source *source, int64_t count, gp_error *err) {
    if (source->picture.one_frame && source->picture.frame >= count)
        return GP_FAIL(err, GP_EDATA,
                       "it has no frame or page %" PRId64 "; it has %" PRId64 ", counted from 0",
                       source->picture.frame, count);
    return GP_OK;
}

/* A palette's colours are RGB, though its indices have one channel. */
static const char *icc_space_of(const gp_desc *desc) {
    return desc->meaning.model == GP_MODEL_CMYK                 ? "CMYK"
           : desc->meaning.model == GP_MODEL_LAB                ? "Lab "
           : gp_desc_colours(desc) < 3 && !desc->meaning.labels ? "GRAY"
                                                                : "RGB ";
}

static bool is_profile(const char *bytes, size_t size) {
    return size >= ICC_SIGNATURE + 4 && memcmp(bytes + ICC_SIGNATURE, "acsp", 4) == 0;
}

bool gp_profile_is_for(const void *icc, size_t size, const char *space) {
    return is_profile(icc, size) && memcmp((const char *)icc + ICC_SPACE, space, 4) == 0;
}

int gp_source_keep_profile(const gp_source *source, const void *icc, size_t size, gp_tensor *tensor,
                           gp_error *err) {
    if (is_profile(icc, size) && !gp_profile_is_for(icc, size, icc_space_of(&tensor->desc))) {
        gp_omit(source->omissions, GP_OMITS_METADATA, "its colour profile");
        return GP_OK;
    }
    tensor->metadata[GP_BLOB_ICC] = (gp_blob){0};
    return gp_blob_append(source->blobs, GP_BLOB_ICC, icc, size, tensor, err);
}
