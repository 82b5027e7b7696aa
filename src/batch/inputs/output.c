#include "src/batch/inputs/output.h"

#include "kernels/math/colour_space.h"
#include "src/formats/fits/carry.h"
#include "src/formats/tiff/header/header.h"
#include "src/formats/volume/carry.h"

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
static bool keeps_palette(const gp_writer *writer, const gp_operations *ops, const gp_desc *in) {
    const gp_desc *out = &writer->tensor.desc;
    return writer->format->holds.blobs & GP_BLOB_BIT(GP_BLOB_PALETTE) && !ops->gain.count &&
           !ops->bias.count && !gp_operations_make_rows(ops) && out->dtype == in->dtype &&
           gp_desc_length(out, 'c') == 1;
}

static int inherit_palette(gp_writer *writer, gp_blob palette, gp_colour_conversion conversion,
                           gp_error *err) {
    const int rc = gp_blob_append(&writer->blobs, GP_BLOB_PALETTE, palette.data, palette.size,
                                  &writer->tensor, err);
    conversion.extra = 1;
    conversion.white = UINT16_MAX;
    for (size_t i = 0;
         rc == GP_OK && conversion.from && i < palette.size / sizeof(gp_palette_entry); i++)
        gp_convert_colour(&conversion, GP_U16, GP_U16, writer->blobs.of[GP_BLOB_PALETTE].data,
                          palette.data, (int64_t)i);
    return rc;
}

int gp_output_inherit(gp_writer *writer, const gp_job *job, const gp_item *item,
                      const gp_original *original, const gp_colour_route *route, gp_omissions *lost,
                      gp_error *err) {
    const gp_tensor *in = original->tensor;
    const gp_storage *holds = &writer->format->holds;
    gp_tensor *out = &writer->tensor;
    writer->options.lossless = gp_output_is_lossless(job, in, writer->format);
    if (out->desc.meaning.labels && !job->write_options.quality && !writer->options.lossless &&
        writer->format->takes & GP_TAKES_QUALITY)
        return GP_FAIL(err, GP_EDATA, "lossy %s would change its labels; write png",
                       writer->format->name);
    const gp_blob palette = in->metadata[GP_BLOB_PALETTE];
    const bool indexed = palette.data && keeps_palette(writer, &job->ops, &in->desc);
    int rc = indexed ? inherit_palette(writer, palette, route->palette, err) : GP_OK;
    if (rc < 0)
        return rc;
    if (palette.data && !indexed)
        gp_omit(lost, GP_OMITS_ENCODING, "its palette");
    if ((indexed || !palette.data) && !gp_operations_make_rows(&job->ops)) {
        out->metadata[GP_BLOB_ICC] = route->profile;
        out->colour = route->tags;
    } else if (route->profile.data) {
        gp_omit(lost, GP_OMITS_METADATA, "its colour profile");
    }
    if (writer->format->write_frames && gp_item_picture_options(item, job).all_frames)
        out->timing = in->timing;
    out->orientation = in->orientation;
    out->bits = in->bits;
    out->tiff_compression = in->tiff_compression;
    out->tags_on_every_page = in->tags_on_every_page;
    out->two_level = in->two_level;
    out->white_is_zero = in->white_is_zero;
    const gp_carrying how = {policy_for(job, item), holds, original->format == writer->format,
                             route->converted, lost};
    rc = gp_volume_header_carry(&how, in, &writer->blobs, out, err);
    if (rc < 0 || (rc = gp_fits_header_carry(&how, in, &writer->blobs, out, err)) < 0 ||
        (rc = gp_metadata_carry(&how, in, &writer->blobs, out, err)) < 0)
        return rc;
    return gp_tiff_header_carry(&how, gp_path_name(writer->path), in, &writer->blobs, out, err);
}
