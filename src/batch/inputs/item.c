#include "src/batch/inputs/item.h"

#include "src/io/tar_reader.h"

#include <stdlib.h>

int gp_item_order(const void *a, const void *b) {
    return strcmp(((const gp_item *)a)->input, ((const gp_item *)b)->input);
}

/* The input's format, or PNG where that cannot be written, or is GIF with its few colours. A vector
 * file becomes the one of its kind that holds the result's dtype, or .npy, as text and HDF5 do.
 * A solver writes nothing but those two kinds. */
static const gp_format *default_writer(const gp_format *input, const gp_job *job) {
    if (input == &gp_format_csv || input == &gp_format_hdf5 ||
        (gp_operations_solve(&job->ops) && !(input && input->holds.vectors)))
        return &gp_format_npy;
    if (!input || !input->holds.vectors)
        return gp_format_writes(input) && input != &gp_format_gif ? input : &gp_format_png;
    const gp_format *kin =
        gp_vector_format(input->leads_rows, gp_chain_dtype(&job->ops, input->holds.dtype, false));
    return kin ? kin : &gp_format_npy;
}

const gp_format *gp_item_format(const gp_item *item, const gp_format *input, const gp_job *job) {
    return item->format ? item->format : default_writer(input, job);
}

/* Unasked, a palette is expanded for an output that is meant to be looked at and cannot hold it. */
static bool allows_indices(const gp_format *output, const gp_operations *ops) {
    const bool suits =
        !output || output->holds.blobs & GP_BLOB_BIT(GP_BLOB_PALETTE) ||
        !(output->takes & GP_TAKES_QUALITY || output->holds.lacks_grey || output->holds.light);
    return !ops->channels && !ops->colour && (ops->labels || suits);
}

/* A palette may lack the background's colour. */
static bool asks_for_indices(const gp_operations *ops) {
    bool nearest = !ops->background.given;
    for (const gp_call *call = ops->calls; call < ops->calls + ops->call_count; call++)
        nearest &= call->op->picks_nearest && call->op->picks_nearest(call->params);
    return ops->labels || nearest;
}

/* Straight alpha would lose the light that transparent pixels give off. But only it goes with the
 * options that change colours, and with kernels that do not average. */
static bool keeps_premultiplied(const gp_format *output, const gp_operations *ops) {
    const bool picture = output && gp_storage_is_picture(&output->holds);
    bool keeps = (!picture || output->holds.light) && !ops->channels && !ops->colour &&
                 !ops->background.given;
    for (int i = 0; picture && i < ops->call_count; i++)
        keeps &= !ops->bias.count && gp_call_weight_sum(&ops->calls[i]) == GP_SUM_ONE;
    return keeps;
}

static bool needs_slices(const gp_operations *ops) {
    bool needs = false;
    for (const gp_call *call = ops->calls; call < ops->calls + ops->call_count; call++)
        needs |= call->op->needs_slices && call->op->needs_slices(call->params);
    return needs;
}

/* The losses of later pages are not looked for, so only --force replaces such a file. */
static bool takes_all_pages(const gp_item *item, const gp_job *job) {
    return job->frame == GP_ALL_FRAMES && (!item->format || item->format->write_pages) &&
           !job->layout && !gp_operations_solve(&job->ops) &&
           (item->replaced == GP_KEPT || job->force);
}

gp_picture_options gp_item_picture_options(const gp_item *item, const gp_job *job) {
    const bool one_frame = job->frame != GP_ALL_FRAMES;
    const gp_background *background = &job->ops.background;
    const bool fills_with_id = !background->given || background->numbers.count == 1;
    const bool allowed = allows_indices(item->format, &job->ops);
    return (gp_picture_options){
        .unturned = job->unturned,
        .stored_model = true,
        .indices = allowed && asks_for_indices(&job->ops),
        .map_indices = allowed && fills_with_id,
        .all_frames = !one_frame && (!item->format || item->format->write_frames),
        .all_pages = takes_all_pages(item, job),
        .as_slices = needs_slices(&job->ops),
        .one_frame = one_frame,
        .frame = one_frame ? job->frame : 0,
        .keyed = gp_operations_like(&job->ops) == GP_LIKE_PILLOW && !job->ops.channels,
        .premultiplied = keeps_premultiplied(item->format, &job->ops),
        .for_display = item->format && gp_storage_is_picture(&item->format->holds)};
}

bool gp_items_read_alike(const gp_item *a, const gp_job *a_job, const gp_item *b,
                         const gp_job *b_job) {
    const gp_picture_options ours = gp_item_picture_options(a, a_job);
    const gp_picture_options theirs = gp_item_picture_options(b, b_job);
    const bool plain = a->guess == &gp_format_jpeg; /* It has neither frames nor a palette. */
    return !a_job->fast && !a->copied && !b->copied && a->guess != &gp_format_csv &&
           ours.unturned == theirs.unturned && (plain || ours.as_slices == theirs.as_slices) &&
           ((a->guess && !a->guess->has_arrays) || (ours.premultiplied == theirs.premultiplied &&
                                                    ours.for_display == theirs.for_display)) &&
           (plain || (ours.indices == theirs.indices && ours.keyed == theirs.keyed &&
                      ours.map_indices == theirs.map_indices &&
                      (ours.all_pages == theirs.all_pages || (a->guess && !a->guess->has_pages))));
}

int gp_item_open(const gp_item *item, const gp_job *job, gp_reading reading, gp_reader *reader,
                 gp_error *err) {
    const gp_call *first = job->ops.calls;
    const bool text = item->guess == &gp_format_csv;
    /* A shell's * also gives the labels and notes that lie among pictures. */
    if (text && !first->op->on_rows && !item->in_format &&
        (item->special || item->part.container || gp_path_type(item->input))) {
        gp_reader_close(reader);
        return GP_FAIL(err, GP_EDATA, "it is text, which %s reads only with --in-format csv",
                       first->op->name);
    }
    const gp_picture_options picture = gp_item_picture_options(item, job);
    const gp_reader_options options = {
        item->raw,
        text ? item->guess : item->in_format,
        reading,
        .reducer = {job->fast ? first->op->allow_reduction : NULL, first->params},
        .wants_omissions = item->replaced != GP_KEPT,
        .wants_members = picture.all_frames || picture.all_pages,
        .picture = picture,
        .part = item->part};
    gp_desc made;
    int rc = first->op->describe_input && first->op->describe_input(first->params, &made)
                 ? gp_reader_generate(reader, &made,
                                      (gp_generator){first->op->make_input, first->params}, err)
                 : gp_reader_open(reader, item->input, options, err);
    /* Many microscopes write a stack as plain pages, and a 3-D kernel shows that they are slices.
     */
    const bool slices =
        rc == GP_OK && !job->layout && reader->format->has_pages && picture.as_slices;
    if (rc == GP_OK)
        rc = gp_reader_set_layout(reader, slices ? "d" : job->layout, err);
    return rc < 0 ? rc : gp_reader_check_layout(reader, job->layout, err);
}

char *gp_item_companion(const gp_item *item) {
    if (!item->guess || !item->guess->may_have_companion || item->special || item->part.container)
        return NULL;
    gp_reader input = {0};
    /* A bad file fails in its turn. */
    gp_reader_open(&input, item->input, (gp_reader_options){.reading = GP_READ_HEADER},
                   &(gp_error){0});
    char *path = input.companion_path;
    input.companion_path = NULL;
    gp_reader_free(&input);
    return path;
}

void gp_listing_free(gp_listing *listing) {
    for (size_t i = 0; i < listing->count; i++) {
        free(listing->items[i].input);
        free(listing->items[i].raw);
        free(listing->items[i].output);
        free(listing->items[i].input_companion);
        free(listing->items[i].output_companion);
    }
    free(listing->items);
    free(listing->folder);
    gp_containers_free(listing->containers);
    gp_colour_manager_destroy(listing->colours);
    *listing = (gp_listing){0};
}
