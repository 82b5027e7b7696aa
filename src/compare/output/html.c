#include "src/compare/output/html.h"

#include "src/compare/output/preview.h"
#include "src/compare/output/report.h"

#include <pthread.h>
#include <stdlib.h>

/* The page's own parts, from the files of these names. */
extern const char gp_page_html[], gp_page_css[], gp_page_js[];

/* What a page has of a failure. Each has its own room. */
enum { FACTS, SMALL, LARGE, PARTS };
static const size_t room[PARTS] = {4 << 20, 26 << 20, 30 << 20};

typedef struct rank {
    double severity;
    const gp_pair *pair;
} rank;

typedef struct entry {
    rank rank;
    char *parts[PARTS]; /* JSON, or NULL */
    size_t sizes[PARTS];
} entry;

struct gp_html {
    const char *path;
    gp_atomic_file output;
    pthread_mutex_t lock; /* guards the rest */
    entry *entries;       /* the worst first */
    size_t count, capacity;
    rank cut[PARTS]; /* the worst failure that lost this part, if its pair is set */
    bool out_of_memory;
};

/* Pairs that cannot be weighed come first. The others go by the first measure that was asked for.
 */
static rank rank_of(const gp_compare_result *result) {
    double severity = -result->errors.psnr;
    for (int measure = GP_MEASURES - 1; measure >= 0; measure--) {
        if (result->scores[measure].pixels)
            severity = gp_score_mean(result->scores[measure]);
    }
    const bool weighed = result->measured && !result->unlike && isfinite(result->errors.largest);
    return (rank){weighed ? severity : INFINITY, result->pair};
}

static bool is_worse(rank a, rank b) {
    return a.severity != b.severity ? a.severity > b.severity : a.pair < b.pair;
}

static bool makes_cut(const gp_html *page, int part, rank own) {
    return !page->cut[part].pair || is_worse(own, page->cut[part]);
}

static bool wants(gp_html *page, int part, rank own) {
    pthread_mutex_lock(&page->lock);
    const bool wanted = makes_cut(page, part, own);
    pthread_mutex_unlock(&page->lock);
    return wanted;
}

bool gp_html_wants_pictures(gp_html *page, const gp_compare_result *result) {
    return page && wants(page, SMALL, rank_of(result));
}

static void drop_part(entry *e, int part) {
    cJSON_free(e->parts[part]);
    e->parts[part] = NULL;
    e->sizes[part] = 0;
}

static void drop_parts(entry *e) {
    for (int part = 0; part < PARTS; part++)
        drop_part(e, part);
}

static void trim(gp_html *page) {
    for (int part = 0; part < PARTS; part++) {
        size_t used = 0;
        for (entry *e = page->entries; e < page->entries + page->count; e++) {
            used += e->sizes[part];
            if (used > room[part] && makes_cut(page, part, e->rank))
                page->cut[part] = e->rank;
            if (!makes_cut(page, part, e->rank))
                drop_part(e, part);
        }
    }
    while (page->count && !page->entries[page->count - 1].parts[FACTS])
        drop_parts(&page->entries[--page->count]);
}

static bool insert(gp_html *page, const entry *own) {
    if (page->count == page->capacity) {
        entry *more = realloc(page->entries, (2 * page->capacity + 16) * sizeof *more);
        if (!more)
            return false;
        page->entries = more;
        page->capacity = 2 * page->capacity + 16;
    }
    entry *at = page->entries + page->count++;
    for (; at > page->entries && is_worse(own->rank, at[-1].rank); at--)
        *at = at[-1];
    *at = *own;
    trim(page);
    return true;
}

/* Frees the object. Its text is counted as the page will have it, and no one pair may take all the
 * room. */
static void set_part(entry *own, int part, cJSON *object) {
    const char *text = own->parts[part] = object ? cJSON_PrintUnformatted(object) : NULL;
    cJSON_Delete(object);
    for (; text && *text; text++)
        own->sizes[part] += *text == '<' ? strlen("\\u003c") : 1;
    if (own->sizes[part] > room[part] / 2)
        drop_part(own, part);
}

void gp_html_add(gp_html *page, const gp_compare_result *result,
                 const gp_preview_subject *subject) {
    entry own = {.rank = rank_of(result)};
    if (!page || !wants(page, FACTS, own.rank))
        return;
    cJSON *small = NULL;
    cJSON *large = NULL;
    if (subject)
        gp_preview_make(subject, &small, wants(page, LARGE, own.rank) ? &large : NULL);
    cJSON *facts = gp_compare_result_json(result);
    cJSON_DeleteItemFromObject(facts, "gpu_decoded");
    cJSON_DeleteItemFromObject(facts, "gpu_measured");
    set_part(&own, FACTS, facts);
    set_part(&own, SMALL, small);
    set_part(&own, LARGE, large);
    pthread_mutex_lock(&page->lock);
    if (!own.parts[FACTS] || !insert(page, &own)) {
        page->out_of_memory = true;
        drop_parts(&own);
    }
    pthread_mutex_unlock(&page->lock);
}

void gp_html_forget(gp_html *page, const gp_pair *pair) {
    if (!page)
        return;
    pthread_mutex_lock(&page->lock);
    size_t kept = 0;
    for (size_t i = 0; i < page->count; i++) {
        if (page->entries[i].rank.pair == pair)
            drop_parts(&page->entries[i]);
        else
            page->entries[kept++] = page->entries[i];
    }
    page->count = kept;
    pthread_mutex_unlock(&page->lock);
}

int gp_html_open(gp_html **page, const gp_comparison *comparison, gp_error *err) {
    if (!comparison->html)
        return GP_OK;
    if (!(*page = malloc(sizeof **page)))
        return GP_FAIL_MEMORY(err);
    **page = (gp_html){comparison->html, .lock = PTHREAD_MUTEX_INITIALIZER};
    return gp_error_context(err, gp_atomic_file_open(&(*page)->output, comparison->html, err),
                            "cannot write", comparison->html);
}

/* Only a < could end the element, so a name can never become markup. */
static void put_json(FILE *file, const char *text) {
    while (*text) {
        const size_t length = strcspn(text, "<");
        fwrite(text, 1, length, file);
        if (text[length])
            fputs("\\u003c", file);
        text += length + (text[length] != '\0');
    }
}

/* The browser parses a failure's pictures only when they are shown. */
static void write_page(const gp_html *page, const char *run) {
    FILE *file = page->output.file;
    fprintf(file, "%s<style>\n%s</style>\n<script type=\"application/json\" id=\"run\">",
            gp_page_html, gp_page_css);
    put_json(file, run);
    fputs("</script>\n<script type=\"application/json\" id=\"failures\">[", file);
    for (size_t i = 0; i < page->count; i++) {
        fputs(i ? ",\n" : "", file);
        put_json(file, page->entries[i].parts[FACTS]);
    }
    fputs("]</script>\n", file);
    for (size_t i = 0; i < page->count; i++) {
        char *const *parts = page->entries[i].parts;
        if (!parts[SMALL])
            continue;
        fprintf(file, "<script type=\"application/json\" id=\"pictures-%zu\">", i);
        put_json(file, parts[parts[LARGE] ? LARGE : SMALL]);
        fputs("</script>\n", file);
    }
    fprintf(file, "<script>\n%s</script>\n", gp_page_js);
}

int gp_html_close(gp_html *page, const char *const arguments[GP_SIDES],
                  const gp_compare_totals *totals, int status, gp_error *err) {
    if (!page)
        return status;
    cJSON *run = gp_compare_totals_json(totals);
    gp_json_add_text(run, "a", arguments[GP_A]);
    gp_json_add_text(run, "b", arguments[GP_B]);
    char *text = cJSON_PrintUnformatted(run);
    int rc = status == GP_OK && (!text || page->out_of_memory) ? GP_FAIL_MEMORY(err) : status;
    if (rc == GP_OK)
        write_page(page, text);
    rc = gp_atomic_file_close(&page->output, rc, err);
    if (status == GP_OK)
        gp_error_context(err, rc, "cannot write", page->path);
    cJSON_free(text);
    cJSON_Delete(run);
    for (size_t i = 0; i < page->count; i++)
        drop_parts(&page->entries[i]);
    free(page->entries);
    free(page);
    return rc;
}
