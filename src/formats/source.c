#include "src/formats/source.h"

#include <inttypes.h>
#include <stdlib.h>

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

static bool contradicts(const char *icc, size_t size, const gp_desc *desc) {
    const int64_t colours = gp_desc_length(desc, 'c') - desc->meaning.alpha;
    return size >= ICC_SIGNATURE + 4 && memcmp(icc + ICC_SIGNATURE, "acsp", 4) == 0 &&
           memcmp(icc + ICC_SPACE, colours < 3 ? "GRAY" : "RGB ", 4) != 0;
}

int gp_source_keep_profile(const gp_source *source, const void *icc, size_t size, gp_tensor *tensor,
                           gp_error *err) {
    if (size == 0)
        return GP_OK;
    if (contradicts(icc, size, &tensor->desc)) {
        gp_omit(source->omissions, GP_OMITS_METADATA, "its colour profile");
        return GP_OK;
    }
    const int rc = gp_buffer_reserve(source->profile, (int64_t)size, err);
    if (rc == GP_OK) {
        tensor->metadata[GP_BLOB_ICC].data = memcpy(source->profile->data, icc, size);
        tensor->metadata[GP_BLOB_ICC].size = size;
    }
    return rc;
}
