#include "src/compare/pairs.h"

#include "src/run/gather.h"
#include "src/run/input.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

/* Its samples are compared through the header that names it. */
static void pass_over_companion(gp_listing *listing, const gp_item *header) {
    char *companion = gp_input_companion(header);
    for (size_t i = 0; companion && i < listing->count; i++) {
        gp_item *item = &listing->items[i];
        if (strcmp(gp_path_name(item->input), gp_path_name(companion)) == 0 &&
            gp_path_same(item->input, companion))
            item->skip_reason = "the data file of a header";
    }
    free(companion);
}

static int list_side(gp_listing *listing, const gp_comparison *comparison, const char *argument,
                     gp_error *err) {
    gp_job job = comparison->reading;
    job.inputs = &argument;
    job.input_count = 1;
    job.recursive = true;
    job.output = comparison->diff ? comparison->diff : "";
    const int rc = gp_gather_inputs(listing, &job, err);
    /* A run would pass over raw data that nothing describes, but here that could hide a fault. */
    for (size_t i = 0; i < listing->count; i++) {
        gp_item *item = &listing->items[i];
        if (!item->special && gp_format_by_name(item->input) == &gp_format_raw &&
            *gp_path_name(item->input) != '.')
            item->skip_reason = NULL;
    }
    for (size_t i = 0; listing->several && i < listing->count; i++)
        pass_over_companion(listing, &listing->items[i]);
    return rc;
}

static void add_side(gp_pair *pair, int side, const gp_item *item) {
    if (!pair->name || !item->skip_reason)
        pair->skip_reason = item->skip_reason;
    pair->name = pair->name ? pair->name : item->relative;
    pair->paths[side] = item->input;
    pair->raw[side] = item->raw;
}

/* Each listing is sorted. */
static void match_names(gp_pairs *pairs) {
    const gp_listing *a = &pairs->listings[GP_A];
    const gp_listing *b = &pairs->listings[GP_B];
    for (size_t i = 0, j = 0; i < a->count || j < b->count;) {
        const int order = i == a->count     ? 1
                          : j == b->count   ? -1
                          : !pairs->folders ? 0
                                            : strcmp(a->items[i].relative, b->items[j].relative);
        gp_pair *pair = &pairs->items[pairs->count++];
        if (order <= 0)
            add_side(pair, GP_A, &a->items[i++]);
        if (order >= 0)
            add_side(pair, GP_B, &b->items[j++]);
    }
}

static size_t stem_length(const char *name) {
    return gp_format_by_name(name) ? (size_t)(gp_path_extension(name) - name) : strlen(name);
}

/* The files that lack a partner, have this one's stem, and follow it. Returns the last of them, and
 * counts them. Names that start with one stem and its dot are neighbours. */
static gp_pair *find_kin(gp_pair *pair, const gp_pair *end, int *count) {
    const size_t stem = stem_length(pair->name);
    gp_pair *found = NULL;
    for (gp_pair *other = pair + 1; other < end && strncmp(other->name, pair->name, stem) == 0;
         other++) {
        if (!other->skip_reason && !other->paths[GP_A] != !other->paths[GP_B] &&
            stem_length(other->name) == stem) {
            found = other;
            ++*count;
        }
    }
    return found;
}

static void match_stems(gp_pairs *pairs) {
    gp_pair *const end = pairs->items + pairs->count;
    gp_pair *kept = pairs->items;
    const gp_pair *ambiguous = NULL; /* up to here */
    for (gp_pair *pair = pairs->items; pair < end; pair++) {
        const int lacking = pair->paths[GP_A] ? GP_B : GP_A;
        int count = 0;
        gp_pair *kin = pair->skip_reason || !pair->paths[GP_A] == !pair->paths[GP_B]
                           ? NULL
                           : find_kin(pair, end, &count);
        if (count > 1) {
            ambiguous = kin;
        } else if (kin && kin != ambiguous && kin->paths[lacking]) {
            pair->paths[lacking] = kin->paths[lacking];
            pair->raw[lacking] = kin->raw[lacking];
            pair->name = lacking == GP_A ? kin->name : pair->name;
            kin->paths[lacking] = NULL;
        }
        if (pair->paths[GP_A] || pair->paths[GP_B])
            *kept++ = *pair;
    }
    pairs->count = (size_t)(kept - pairs->items);
}

static int refuse_mixture(const gp_pairs *pairs, gp_error *err) {
    const char *file = pairs->listings[pairs->listings[GP_A].several ? GP_B : GP_A].items->input;
    struct stat status;
    if (strcmp(file, "-") != 0 && stat(file, &status) != 0)
        return GP_FAIL(err, GP_EDATA, "%s: %s", file, strerror(errno));
    return GP_FAIL(err, GP_EUSAGE, "compare takes two files or two folders, but only %s is a file",
                   file);
}

int gp_pairs_make(gp_pairs *pairs, const gp_comparison *comparison,
                  const char *const arguments[GP_SIDES], gp_error *err) {
    gp_listing *listings = pairs->listings;
    int rc = list_side(&listings[GP_A], comparison, arguments[GP_A], err);
    if (rc < 0 || (rc = list_side(&listings[GP_B], comparison, arguments[GP_B], err)) < 0)
        return rc;
    pairs->folders = listings[GP_A].several;
    if (pairs->folders != listings[GP_B].several)
        return refuse_mixture(pairs, err);
    pairs->items = calloc(listings[GP_A].count + listings[GP_B].count + 1, sizeof *pairs->items);
    if (!pairs->items)
        return GP_FAIL_MEMORY(err);
    match_names(pairs);
    if (comparison->ignore_extension)
        match_stems(pairs);
    return GP_OK;
}

void gp_pairs_free(gp_pairs *pairs) {
    free(pairs->items);
    for (int side = 0; side < GP_SIDES; side++)
        gp_listing_free(&pairs->listings[side]);
}
