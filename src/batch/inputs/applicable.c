#include "src/batch/inputs/applicable.h"

#include "src/io/atomic_file.h"

/* What some output of the job takes notice of. */
typedef struct effects {
    unsigned used;
    bool drops_alpha;
    const gp_format *example;
} effects;

static int add_format(effects *e, const gp_format *format, const gp_job *job, gp_error *err) {
    const unsigned used = gp_write_options_used(format, &job->write_options);
    e->used |= used;
    e->drops_alpha |= format->holds.lacks_alpha;
    e->example = format;
    if (job->write_options.lossless && used & GP_TAKES_QUALITY)
        return GP_FAIL(err, GP_EUSAGE, "--lossless cannot go with %s; write png or webp",
                       format->name);
    return GP_OK;
}

static bool uses_background(const gp_job *job) {
    bool used = (job->ops.channels == 1 || job->ops.channels == 3) &&
                gp_operations_like(&job->ops) == GP_LIKE_NONE;
    for (const gp_call *call = job->ops.calls; call < job->ops.calls + job->ops.call_count; call++)
        used |= call->op->pads && call->op->pads(call->params);
    return used;
}

static int check_effects(const effects *e, const gp_job *job, gp_error *err) {
    const unsigned unused = gp_write_options_given(&job->write_options) & ~e->used;
    if (unused & GP_TAKES_QUALITY)
        return GP_FAIL(
            err, GP_EUSAGE,
            "--quality is for JPEG and for lossy WebP, AVIF and JPEG XL, and not for %s%s",
            job->write_options.lossless ? "lossless " : "", e->example->name);
    if (unused & GP_TAKES_PROGRESSIVE)
        return GP_FAIL(err, GP_EUSAGE, "--progressive is for JPEG, and not for %s",
                       e->example->name);
    /* An uncompressed format does just what a level of 0 asks. */
    if (unused & GP_TAKES_COMPRESSION && (job->write_options.compression || e->used))
        return GP_FAIL(err, GP_EUSAGE,
                       "--compression is for PNG, TIFF, OpenEXR, lossless WebP and JPEG XL, .npz, "
                       ".nii.gz and MetaImage, and "
                       "not for %s.%.*s",
                       e->example->takes & GP_TAKES_LOSSLESS &&
                               e->example->takes & GP_TAKES_COMPRESSION
                           ? "lossy "
                           : "",
                       (int)strcspn(e->example->extensions, " "), e->example->extensions);
    if (job->ops.background.given && !e->drops_alpha && !uses_background(job))
        return GP_FAIL(err, GP_EUSAGE,
                       "--background has no effect, as nothing pads or drops alpha; it fills "
                       "--fit pad, and warp's corners unless a --border says what lies there");
    return GP_OK;
}

int gp_check_applicable_to(const gp_format *format, const gp_job *job, gp_error *err) {
    effects e = {0};
    const int rc = add_format(&e, format, job, err);
    return rc < 0 ? rc : check_effects(&e, job, err);
}

int gp_check_applicable(const gp_listing *listing, const gp_job *job, gp_error *err) {
    if (job->skip_existing && job->output && gp_output_is_direct(job->output))
        return GP_FAIL(err, GP_EUSAGE, "--skip-existing needs files for -o, and not a pipe");
    effects e = {0};
    for (const gp_item *item = listing->items; item < listing->items + listing->count; item++) {
        if (!item->ignored && item->format && add_format(&e, item->format, job, err) < 0)
            return gp_error_context(err, GP_EUSAGE, "the output of", item->input);
    }
    return e.example ? check_effects(&e, job, err) : GP_OK;
}
