#include "src/batch/inputs/samples.h"

#include "src/io/tar_writer.h"

static bool is_data(const gp_item *item) {
    return !item->ignored && item->guess && (item->guess != &gp_format_csv || item->in_format);
}

static bool is_picture(const gp_item *item) {
    const gp_format *format = item->guess;
    return is_data(item) && !format->read_header &&
           (!format->has_arrays || gp_storage_is_picture(&format->holds));
}

static bool share_key(const gp_item *a, const gp_item *b) {
    return strncmp(a->input, b->input, gp_tar_key_length(a->input) + 1) == 0;
}

/* An array beside a picture is its label or its embedding. What an archive held is all kept, but a
 * folder's other files may be private, so they are kept only beside data of their name. */
static void mark_sample(gp_item *first, const gp_item *end, const gp_job *job) {
    bool has_data = false;
    bool has_picture = false;
    for (const gp_item *item = first; item < end; item++) {
        has_data |= is_data(item);
        has_picture |= is_picture(item) && !gp_operations_make_rows(&job->ops);
    }
    for (gp_item *item = first; item < end; item++) {
        const char *name = gp_path_name(item->input);
        const bool wanted = item->part.container ? item->below_input && strncmp(name, "._", 2) != 0
                                                 : has_data && *name != '.';
        if (wanted && !item->special && !(has_picture ? is_picture(item) : is_data(item))) {
            item->copied = true;
            item->ignored = false;
            item->skip_reason = NULL;
        }
    }
}

void gp_mark_side_files(gp_listing *listing) {
    gp_item *const all_end = listing->items + listing->count;
    for (gp_item *first = listing->items, *end = first; first < all_end; first = end) {
        while (end < all_end && share_key(first, end))
            end++;
        mark_sample(first, end, listing->job);
    }
}
