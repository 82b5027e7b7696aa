#include "src/batch/inputs/template.h"

#include "src/formats/format.h"

#include <stdlib.h>

enum { DIR, STEM, EXT, NAME, FIELDS };

static const char *const fields[FIELDS] = {"{dir}", "{stem}", "{ext}", "{name}"};

/* The field that starts here, or FIELDS. */
static int field_at(const char *text) {
    int field = 0;
    while (field < FIELDS && strncmp(text, fields[field], strlen(fields[field])) != 0)
        field++;
    return field;
}

static const char *first_field(const char *text) {
    while ((text = strchr(text, '{')) && field_at(text) == FIELDS)
        text++;
    return text;
}

bool gp_output_is_template(const char *output) {
    return output && first_field(output);
}

int gp_template_check(const char *output, gp_error *err) {
    for (const char *brace = output; (brace = strchr(brace, '{')); brace++) {
        const size_t word = strspn(brace + 1, "abcdefghijklmnopqrstuvwxyz_");
        if (!word || brace[1 + word] != '}' || field_at(brace) != FIELDS)
            continue;
        char *path = strndup(output, (size_t)(strchrnul(brace, '/') - output));
        const bool exists = path && gp_path_type(path);
        free(path);
        if (!exists)
            return GP_FAIL(err, GP_EUSAGE,
                           "-o has no field %.*s; it takes {dir}, {stem}, {ext} and {name}",
                           (int)word + 2, brace);
    }
    return GP_OK;
}

static size_t fixed_length(const char *template) {
    const char *slash = memrchr(template, '/', (size_t)(first_field(template) - template));
    return slash ? (size_t)(slash + 1 - template) : 0;
}

char *gp_template_folder(const char *template) {
    return fixed_length(template) ? strndup(template, fixed_length(template)) : strdup(".");
}

static void put_fields(FILE *out, const char *template, const char *name) {
    const char *own = gp_path_name(name);
    const char *end = own + strlen(own);
    const char *extension = gp_path_extension(name);
    const char *const parts[FIELDS][2] = {[DIR] = {name, own - (own > name)},
                                          [STEM] = {own, extension ? extension - 1 : end},
                                          [EXT] = {extension ? extension : end, end},
                                          [NAME] = {own, end}};
    for (const char *text = template; *text;) {
        const int field = field_at(text);
        if (field == FIELDS)
            fputc(*text, out);
        else
            fwrite(parts[field][0], 1, (size_t)(parts[field][1] - parts[field][0]), out);
        text += field == FIELDS ? 1 : strlen(fields[field]);
    }
    const char *last = gp_path_name(template);
    if (!*last)
        fputs(own, out);
    else if (extension && !gp_path_extension(last) && !strstr(last, fields[NAME]))
        fputs(extension - 1, out);
}

char *gp_template_expand(const char *template, const char *name, const char *input) {
    const bool beside = input && strncmp(template, "{dir}/", strlen("{dir}/")) == 0;
    const char *folder = beside ? input : template;
    const size_t length = beside ? (size_t)(gp_path_name(input) - input) : fixed_length(template);
    const char *rest = template + (beside ? strlen("{dir}/") : length);
    /* The user's own .. may follow the input's folder. */
    const size_t ups = beside && first_field(rest) ? fixed_length(rest) : 0;
    char *text = NULL;
    FILE *out = open_memstream(&text, &(size_t){0});
    if (out) {
        put_fields(out, rest + ups, name);
        fclose(out);
    }
    char *below = text ? gp_path_confine(text) : NULL;
    char *path = NULL;
    if (below && asprintf(&path, "%.*s%.*s%s", (int)length, folder, (int)ups, rest, below) < 0)
        path = NULL;
    free(below);
    free(text);
    return path;
}
