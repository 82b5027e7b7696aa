#include "src/batch/inputs/output.h"

gp_writer gp_output_writer(const gp_job *job, const char *path, const gp_format *format,
                           const gp_desc *desc) {
    return (gp_writer){.path = path,
                       .format = format,
                       .tensor = {*desc, .view = gp_view_dense(desc)},
                       .options = job->write_options,
                       .replacing = {job->in_place, job->force}};
}

static gp_metadata_policy policy_for(const gp_job *job, const gp_item *item) {
    if (job->metadata != GP_METADATA_UNSET)
        return (gp_metadata_policy)job->metadata;
    return item->replaced == GP_KEPT ? GP_METADATA_SAFE : GP_METADATA_ALL;
}

/* The indices must still be the input's. */
static bool keeps_palette(const gp_operations *ops, const gp_chain *chain) {
    return chain->keeps_colours && !ops->gain.count && !ops->bias.count &&
           chain->out.dtype == chain->in.dtype && gp_desc_length(&chain->out, 'c') == 1;
}

int gp_output_inherit(gp_writer *writer, const gp_job *job, const gp_item *item,
                      const gp_original *original, const gp_chain *chain, gp_omissions *lost,
                      gp_error *err) {
    const gp_tensor *in = original->tensor;
    const gp_storage *holds = &writer->format->holds;
    gp_tensor *out = &writer->tensor;
    writer->options.lossless = gp_output_is_lossless(job, in, writer->format);
    if (in->metadata[GP_BLOB_PALETTE].data && holds->blobs & GP_BLOB_BIT(GP_BLOB_PALETTE) &&
        keeps_palette(&job->ops, chain))
        out->metadata[GP_BLOB_PALETTE] = in->metadata[GP_BLOB_PALETTE];
    if (chain->keeps_colours &&
        !in->metadata[GP_BLOB_PALETTE].data == !out->metadata[GP_BLOB_PALETTE].data) {
        out->metadata[GP_BLOB_ICC] = in->metadata[GP_BLOB_ICC];
        out->colour = in->colour;
    }
    if (writer->format->write_frames && gp_item_picture_options(item, job).all_frames)
        out->timing = in->timing;
    out->orientation = in->orientation;
    out->tiff_compression = in->tiff_compression;
    out->two_level = in->two_level;
    out->white_is_zero = in->white_is_zero;
    const gp_carrying how = {policy_for(job, item), holds, original->format == writer->format,
                             .lost = lost};
    return gp_metadata_carry(&how, in, &writer->blobs, out, err);
}
