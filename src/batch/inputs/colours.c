#include "src/batch/inputs/colours.h"

#include "src/batch/inputs/collisions.h"

#include <strings.h>

enum { MOST_PROFILE_BYTES = 64 << 20 };

int gp_colours_open(gp_listing *listing, const gp_job *job, gp_error *err) {
    const gp_operations *ops = &job->ops;
    gp_colour_options options = {ops->colour != NULL, .channels = ops->channels};
    for (const gp_call *call = ops->calls; call < ops->calls + ops->call_count; call++)
        options.linear_light |=
            call->op->in_linear_light && call->op->in_linear_light(call->params);
    if (!ops->colour || strcasecmp(ops->colour, "srgb") == 0)
        return gp_colour_manager_create(&listing->colours, &options, err);
    gp_file file = {0};
    int rc = gp_check_operand(ops->colour, listing, err);
    if (rc == GP_OK && (rc = gp_file_open(&file, ops->colour, err)) == GP_OK &&
        (rc = gp_file_load_head(&file, MOST_PROFILE_BYTES, err)) == GP_OK) {
        options.target = (gp_blob){file.loaded ? file.bytes : "", file.loaded};
        rc = gp_colour_manager_create(&listing->colours, &options, err);
    }
    gp_file_close(&file);
    return gp_error_context(err, rc, "--colour", ops->colour);
}

int gp_item_destination(const gp_item *item, const gp_listing *listing, const gp_job *job,
                        const gp_tensor *in, const gp_format *format, gp_destination *destination,
                        const gp_colour_route **route, gp_error *err) {
    const gp_operations *ops = &job->ops;
    const gp_like like = gp_operations_like(ops);
    /* On inks a gain would work backwards. */
    const bool may_keep_inks = !ops->gain.count && !ops->bias.count;
    const gp_colour_use use = {
        &format->holds,
        .as_numbers = gp_operations_make_rows(ops) || (item->guess && item->guess->has_planes) ||
                      like != GP_LIKE_NONE || (ops->labels && !in->metadata[GP_BLOB_PALETTE].data),
        .keeps_inks = item->replaced != GP_KEPT && may_keep_inks,
        .inks_as_numbers = like == GP_LIKE_PILLOW && may_keep_inks,
        .integers = ops->dtype != GP_DTYPE_UNSET && gp_dtype_kind((gp_dtype)ops->dtype) != 'f'};
    *destination = gp_format_destination(format);
    const int rc = gp_colour_route_acquire(listing->colours, in, use, route, err);
    destination->colours = rc == GP_OK ? &(*route)->steps : NULL;
    destination->shared_scale = listing->has_depth ? &listing->least_depth : NULL;
    return rc;
}
