#include "src/compare/output/junit.h"

#include "src/core/text.h"

#include <inttypes.h>
#include <stdlib.h>

/* A file's name may hold what XML cannot. */
static void put_text(FILE *file, const char *text) {
    for (int length; *text; text += length ? length : 1) {
        length = gp_utf8_length(text);
        if (strchr("<>&\"\t\r\n", *text))
            fprintf(file, "&#%d;", *text);
        else if (length == 0 || (unsigned char)*text < ' ' ||
                 strncmp(text, "\xef\xbf\xbe", 3) == 0 || strncmp(text, "\xef\xbf\xbf", 3) == 0)
            fputs("\xef\xbf\xbd", file);
        else
            fwrite(text, 1, (size_t)length, file);
    }
}

int gp_junit_open(gp_junit *junit, const char *path, gp_error *err) {
    *junit = (gp_junit){.path = path};
    if (!path)
        return GP_OK;
    junit->cases = open_memstream(&junit->text, &junit->size);
    const int rc =
        junit->cases ? gp_atomic_file_open(&junit->output, path, err) : GP_FAIL_MEMORY(err);
    return gp_error_context(err, rc, "cannot write", path);
}

void gp_junit_add(gp_junit *junit, const gp_compare_result *result) {
    static const char *const elements[GP_PAIR_STATUSES] = {NULL, "failure", "error", "skipped"};
    FILE *file = junit->cases;
    if (!file)
        return;
    fputs("<testcase classname=\"gpuproc.compare\" name=\"", file);
    put_text(file, result->pair->name);
    fprintf(file, "\" time=\"%.3f\">", result->ms / 1000);
    const char *element = elements[result->status];
    if (element) { /* some services show the attribute, and some the text */
        fprintf(file, "<%s message=\"", element);
        put_text(file, result->summary.message);
        fputs("\">", file);
        put_text(file, result->summary.message);
        fprintf(file, "</%s>", element);
    }
    if (result->diff_path) {
        fputs("<system-out>[[ATTACHMENT|", file);
        put_text(file, result->diff_path);
        fputs("]]</system-out>", file);
    }
    fputs("</testcase>\n", file);
}

int gp_junit_close(gp_junit *junit, const gp_compare_totals *totals, int status, gp_error *err) {
    if (!junit->cases)
        return status;
    const bool whole = !ferror(junit->cases);
    int rc = fclose(junit->cases) == 0 && whole ? status : GP_FAIL_MEMORY(err);
    const int64_t *pairs = totals->pairs;
    if (rc == GP_OK) {
        fprintf(junit->output.file,
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
                "<testsuite name=\"gpuproc compare\" tests=\"%" PRId64 "\" failures=\"%" PRId64
                "\" errors=\"%" PRId64 "\" skipped=\"%" PRId64 "\" time=\"%.3f\">\n",
                pairs[GP_PAIR_OK] + pairs[GP_PAIR_DIFFERENT] + pairs[GP_PAIR_FAILED] +
                    pairs[GP_PAIR_SKIPPED],
                pairs[GP_PAIR_DIFFERENT], pairs[GP_PAIR_FAILED], pairs[GP_PAIR_SKIPPED],
                totals->wall_ms / 1000);
        fwrite(junit->text, 1, junit->size, junit->output.file);
        fputs("</testsuite>\n</testsuites>\n", junit->output.file);
    }
    free(junit->text);
    rc = gp_atomic_file_close(&junit->output, rc, err);
    return status < 0 ? status : gp_error_context(err, rc, "cannot write", junit->path);
}
