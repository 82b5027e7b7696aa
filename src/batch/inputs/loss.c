#include "src/batch/inputs/loss.h"

#include "src/batch/inputs/sidecars.h"

bool gp_output_is_lossless(const gp_job *job, const gp_tensor *in, const gp_format *format) {
    const gp_write_options *asked = &job->write_options;
    return format->takes & GP_TAKES_LOSSLESS &&
           (asked->lossless || (!asked->quality && !in->lossy));
}

static bool changes_nothing(const gp_job *job, const gp_original *original, const gp_chain *chain,
                            const gp_format *format) {
    /* A .mha and a .mhd are one format under two names. */
    return strcmp(original->format->name, format->name) == 0 && !job->stack &&
           (job->metadata == GP_METADATA_UNSET || job->metadata == GP_METADATA_ALL) &&
           job->frame == GP_ALL_FRAMES && !job->ops.colour &&
           !(gp_write_options_given(&job->write_options) & format->takes) &&
           gp_chain_is_identity(chain);
}

/* Whether a wide type passes through one that cannot hold it. Linear light and colour spaces
 * work in float32 for every type, and float64 has too few digits for i64. */
static bool narrows_on_the_way(const gp_chain *chain) {
    bool narrows = false;
    for (int i = 0; i < chain->graph.node_count; i++) {
        const gp_step *step = chain->graph.nodes[i].step;
        narrows |= step->store.dtype == GP_F32 || gp_step_working_kind(step) == GP_STEP_RESAMPLE ||
                   step->kind == GP_STEP_COLOUR ||
                   (step->kind == GP_STEP_WIDE_CONVERT && step->load.dtype == GP_I64 &&
                    chain->out.dtype == GP_I64);
    }
    return narrows;
}

/* What the tensor has, less what the output will hold. */
static void add_writer_losses(gp_omissions *lost, const gp_job *job, const gp_tensor *in,
                              const gp_chain *chain, const gp_format *format) {
    const gp_dtype dtype = in->desc.dtype;
    if (in->desc.meaning.alpha && format->holds.lacks_alpha && job->ops.channels % 2 == 0)
        gp_omit(lost, GP_OMITS_DATA, "its alpha");
    if ((job->ops.dtype == GP_DTYPE_UNSET && !gp_dtype_holds(chain->out.dtype, dtype)) ||
        (gp_dtype_is_wide(dtype) && gp_dtype_is_wide(chain->out.dtype) &&
         narrows_on_the_way(chain)))
        gp_omit(lost, GP_OMITS_DATA, "the precision of its %s samples", gp_dtype_names[dtype]);
    if (!in->lossy && !job->write_options.quality && format == &gp_format_jpeg)
        gp_omit(lost, GP_OMITS_DATA, "its exact samples, to lossy compression");
    const bool placed = format->holds.geometry || (in->desc.geometry.raster &&
                                                   format->holds.blobs & GP_BLOB_BIT(GP_BLOB_TIFF));
    if (in->desc.geometry.known && !(placed && chain->out.geometry.known))
        gp_omit(lost, GP_OMITS_METADATA, "its place in space");
}

/* Turning a photograph upright moves them too. */
static bool moves_pixels(const gp_tensor *in, const gp_chain *chain) {
    return chain->out.changes & GP_CHANGED_GRID || !gp_tensor_is_dense(in);
}

int gp_loss_check(const gp_job *job, const gp_item *item, const gp_original *original,
                  const gp_chain *chain, const gp_format *format, gp_error *err) {
    if (item->replaced == GP_KEPT)
        return GP_OK;
    if (item->replaced == GP_REPLACED && changes_nothing(job, original, chain, format))
        return GP_UNCHANGED;
    if (job->force)
        return GP_OK;
    gp_omissions lost = *original->omissions;
    add_writer_losses(&lost, job, original->tensor, chain, format);
    if (format == &gp_format_gif && original->format != format)
        gp_omit(&lost, GP_OMITS_DATA, "its exact colours, to GIF's palette");
    if (item->replaced == GP_DATA_REPLACED)
        gp_omit(&lost, GP_OMITS_DATA, "the data that its header describes");
    if (item->replaced == GP_REPLACED)
        gp_omit_sidecars(&lost, item->input, moves_pixels(original->tensor, chain));
    /* The new header may name another data file than the old one did. */
    if (item->output_companion && gp_path_type(item->output_companion) &&
        !(item->input_companion && gp_path_same(item->input_companion, item->output_companion)))
        gp_omit(&lost, GP_OMITS_DATA, "%s, which is not its data file",
                gp_path_name(item->output_companion));
    char list[sizeof lost.names + GP_OMISSION_KINDS * sizeof ", "] = "";
    char *end = list;
    for (int kind = 0; kind < GP_OMISSION_KINDS; kind++) {
        if (*lost.names[kind])
            end = stpcpy(stpcpy(end, end > list ? ", " : ""), lost.names[kind]);
    }
    if (!*list)
        return GP_OK;
    return GP_FAIL(err, GP_EDATA, "--in-place would lose %s; write elsewhere, or give --force",
                   list);
}
