#include "src/batch/inputs/depth.h"

#include "kernels/math/sample.h"

enum { LEAST_FOR_TWO = 257 * 3 / 2 + 1 }; /* the 16-bit level that becomes 2 in 8 bits */

void gp_find_stack_depth(gp_listing *listing, const gp_job *job) {
    if (!job->stack || job->ops.rescale || job->ops.labels)
        return;
    gp_reader reader = {0};
    gp_dtype least = GP_DTYPE_COUNT;
    for (const gp_item *item = listing->items;
         item < listing->items + listing->count && least != GP_U8; item++) {
        const gp_desc *desc = &reader.tensor.desc;
        /* A bad file fails in its turn, and no plain format holds a picture. */
        if (item->ignored || item->special || !item->guess || item->guess->read_header ||
            item->guess->holds.geometry ||
            gp_item_open(item, job, GP_READ_HEADER, &reader, &(gp_error){0}) < 0 ||
            !desc->meaning.image || (desc->dtype != GP_U8 && desc->dtype != GP_U16))
            continue;
        least = desc->dtype;
    }
    listing->has_depth = least != GP_DTYPE_COUNT;
    listing->least_depth = least;
    gp_reader_free(&reader);
}

static int check_labels(const gp_chain *chain, const void *samples, int64_t count, gp_error *err) {
    for (int64_t i = 0; i < count; i++) {
        const double id = gp_sample_load_wide(chain->in.dtype, samples, i);
        if (gp_sample_as(chain->out.dtype, id) != id)
            return GP_FAIL(err, GP_EDATA,
                           "its label %.17g does not fit in %s; write a format and a --dtype that "
                           "hold it",
                           id, gp_dtype_names[chain->out.dtype]);
    }
    return GP_OK;
}

static int inspect(gp_checked_source *checked, const void *samples, gp_range range, gp_error *err) {
    if (checked->chain->check == GP_CHECK_LABELS_FIT)
        return check_labels(checked->chain, samples, gp_length(range), err);
    const int64_t channels = gp_desc_length(&checked->chain->in, 'c');
    const uint16_t *levels = samples;
    for (int64_t i = gp_round_up(range.begin, channels); i < range.end; i += channels)
        checked->greatest = gp_max(checked->greatest, levels[i - range.begin]);
    return GP_OK;
}

static int judge(const gp_checked_source *checked, gp_error *err) {
    if (checked->greatest == 0 || checked->greatest >= LEAST_FOR_TWO)
        return GP_OK;
    return GP_FAIL(err, GP_EDATA,
                   "its 16-bit samples go up to only %d, so 8 bits would leave just 0 and 1; give "
                   "--labels if it is a mask, or --rescale to scale it anyway",
                   (int)checked->greatest);
}

static int fetch_and_inspect(gp_checked_source *checked, gp_range samples, void *out,
                             gp_error *err) {
    const int rc = checked->inner->fetch(checked->inner, samples, out, err);
    checked->seen = gp_max(checked->seen, samples.end);
    return rc < 0 ? rc : inspect(checked, out, samples, err);
}

/* Inspects the samples that the run passes over, unless the verdict is already certain. */
static int catch_up(gp_checked_source *checked, int64_t end, gp_error *err) {
    int64_t chunk[8192];
    const int64_t room = (int64_t)sizeof chunk / gp_dtype_size(checked->chain->in.dtype);
    int rc = GP_OK;
    while (rc == GP_OK && checked->seen < end && checked->greatest < LEAST_FOR_TWO)
        rc = fetch_and_inspect(
            checked, (gp_range){checked->seen, gp_min(checked->seen + room, end)}, chunk, err);
    return rc;
}

static int fetch(gp_tensor_source *source, gp_range samples, void *out, gp_error *err) {
    gp_checked_source *checked = (gp_checked_source *)source;
    const int rc = catch_up(checked, samples.begin, err);
    return rc < 0 ? rc : fetch_and_inspect(checked, samples, out, err);
}

static int finish(gp_tensor_source *source, gp_error *err) {
    gp_checked_source *checked = (gp_checked_source *)source;
    int rc = catch_up(checked, gp_desc_count(&checked->chain->in), err);
    if (rc == GP_OK)
        rc = checked->inner->finish(checked->inner, err);
    return rc < 0 ? rc : judge(checked, err);
}

int gp_check_samples(gp_checked_source *checked, const gp_chain *chain, gp_tensor_source **source,
                     gp_error *err) {
    if (chain->check == GP_CHECK_NOTHING)
        return GP_OK;
    if ((*source)->on_device)
        return GP_FAIL(err, GP_EDEVICE, "its samples must be checked on the host");
    *checked = (gp_checked_source){**source, *source, .chain = chain};
    if ((*source)->data) {
        const int rc =
            inspect(checked, (*source)->data, (gp_range){0, gp_desc_count(&chain->in)}, err);
        return rc < 0 ? rc : judge(checked, err);
    }
    checked->source.fetch = fetch;
    checked->source.finish = finish;
    *source = &checked->source;
    return GP_OK;
}
