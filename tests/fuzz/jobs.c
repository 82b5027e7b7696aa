/* The targets for what names a job's files: scripts, templates and archives. */
#include "tests/fuzz/fuzz.h"

#include "cli/script.h"
#include "src/batch/inputs/discover.h"
#include "src/batch/inputs/template.h"

#include <sys/mman.h>
#include <unistd.h>

typedef struct memory_file {
    int fd;
    char path[32];
} memory_file;

static memory_file file_of(const uint8_t *bytes, size_t size) {
    memory_file file = {.fd = memfd_create("input", 0)};
    REQUIRE(write(file.fd, bytes, size) == (ssize_t)size);
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
    return file;
}

void fuzz_script(const fuzz_target *target, const uint8_t *bytes, size_t size) {
    const memory_file file = file_of(bytes, size);
    gp_script script = {0};
    gp_error err;
    const char *line;
    size_t length;
    for (int rc = gp_script_open(&script, file.path, &err);
         rc == GP_OK && (rc = gp_script_next(&script, -1, &line, &length, &err)) == GP_OK;) {
        char **words;
        const bool split = gp_split_words(line, length, &words, &err) == GP_OK;
        for (char **word = words; split && *word; word++)
            REQUIRE(!word[1] || word[1] == *word + strlen(*word) + 1);
        free((void *)words);
    }
    gp_script_close(&script);
    close(file.fd);
}

static bool stays_below(const char *path) {
    char *confined = gp_path_confine(path);
    const bool same = confined && strcmp(confined, path) == 0;
    free(confined);
    return same;
}

/* A template, a newline and a name. */
void fuzz_template(const fuzz_target *target, const uint8_t *bytes, size_t size) {
    char *text = strndup((const char *)bytes, size);
    char *name = text;
    const char *template = gp_text_line(&name, "\n");
    if (name && gp_output_is_template(template) &&
        gp_template_check(template, &(gp_error){0}) == GP_OK) {
        char *folder = gp_template_folder(template);
        char *path = gp_template_expand(template, name, NULL);
        REQUIRE(stays_below(path + (strcmp(folder, ".") == 0 ? 0 : strlen(folder))));
        free(gp_template_expand(template, name, name));
        free(path);
        free(folder);
    }
    free(text);
}

void fuzz_tar(const fuzz_target *target, const uint8_t *bytes, size_t size) {
    const memory_file file = file_of(bytes, size);
    const gp_job job = {
        .inputs = (const char *[]){file.path}, .input_count = 1, .in_format = &gp_format_tar};
    gp_listing listing = {0};
    const bool listed = gp_discover_inputs(&listing, &job, &(gp_error){0}) == GP_OK;
    for (size_t i = 0; listed && i < listing.count; i++) {
        const gp_file_part part = listing.items[i].part;
        REQUIRE(stays_below(listing.items[i].relative));
        REQUIRE(!part.container || part.container->scratch || part.bytes.end <= (int64_t)size);
    }
    gp_listing_free(&listing);
    close(file.fd);
}
