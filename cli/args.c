#include "cli/args.h"

#include "kernels/base/size.h"
#include "src/core/suggest.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MORE = GP_ARGS_ALSO + 1 };

/* An option as it was typed. */
typedef struct word {
    char name[64]; /* with its dashes */
    const char *attached;
} word;

static word split(const char *argument) {
    word w = {0};
    const bool is_long = argument[1] == '-';
    const size_t length = is_long ? strcspn(argument, "=") : 2;
    snprintf(w.name, sizeof w.name, "%.*s", (int)length, argument);
    if (strcmp(w.name, "--color") == 0)
        snprintf(w.name, sizeof w.name, "--colour");
    if (argument[length])
        w.attached = argument + length + is_long;
    return w;
}

static int take_value(gp_args *args, const word *w, const char **value, gp_error *err) {
    if (!w->attached && !*args->next)
        return GP_FAIL(err, GP_EUSAGE, "%s needs a value", w->name);
    *value = w->attached ? w->attached : *args->next++;
    return GP_OK;
}

/* The first of two values would have no effect. */
static void note_setting(gp_args *args, const word *w, gp_setting new) {
    for (const gp_setting *old = args->settings; old < args->settings + args->setting_count;
         old++) {
        if (old->values != new.values || old->option != new.option)
            continue;
        if (strcmp(old->value, new.value) != 0 && !*args->overridden.message)
            gp_error_set(&args->overridden,
                         "%s is given twice, as '%s' and as '%s'; it takes one value", w->name,
                         old->value, new.value);
        return;
    }
    if (args->setting_count < GP_MAX_SETTINGS)
        args->settings[args->setting_count++] = new;
}

static bool is_number(const char *argument) {
    return argument && gp_scan_number(&argument, &(double){0}) && !*argument;
}

static int apply(gp_args *args, const word *w, const gp_option *option, void *values,
                 gp_error *err) {
    const char *value = "";
    if (!option->value && w->attached)
        return GP_FAIL(err, GP_EUSAGE, "%s takes no value", w->name);
    int rc = GP_OK;
    if (option->implied && !w->attached && !is_number(*args->next))
        value = option->implied;
    else if (option->value)
        rc = take_value(args, w, &value, err);
    if (rc == GP_OK &&
        (rc = option->parse(option, value, (char *)values + option->offset, err)) < 0)
        gp_error_prefix(err, "%s '%s'", w->name, value);
    if (rc == GP_OK && option->value && !option->repeats)
        note_setting(args, w, (gp_setting){values, option, value});
    return rc < 0 ? rc : MORE;
}

static void *values_for(const gp_option_set *set, const gp_option *option) {
    return option->shared && set->shared ? set->shared : set->values;
}

static int parse_option(gp_args *args, const char *argument, gp_error *err) {
    const word w = split(argument);
    if (strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0)
        return GP_ARGS_HELP;
    if (strcmp(argument, "--version") == 0)
        return GP_ARGS_VERSION;
    if (args->chains && strcmp(w.name, "--then") == 0)
        return take_value(args, &w, &args->then, err) < 0 ? GP_EUSAGE : GP_ARGS_THEN;
    if (args->chains && strcmp(w.name, "--also") == 0)
        return take_value(args, &w, &args->then, err) < 0 ? GP_EUSAGE : GP_ARGS_ALSO;
    const bool is_long = w.name[1] == '-';
    gp_suggestion suggestion = {.word = is_long ? w.name + 2 : argument + 1};
    for (int i = 0; i < GP_COUNT(args->sets); i++) {
        for (const gp_option *option = args->sets[i].options; option && option->name; option++) {
            if (is_long ? strcmp(w.name + 2, option->name) == 0 : w.name[1] == option->letter)
                return apply(args, &w, option, values_for(&args->sets[i], option), err);
            gp_suggestion_try(&suggestion, option->name);
        }
    }
    const char *typed = is_long ? w.name : argument;
    if (suggestion.best)
        return GP_FAIL(err, GP_EUSAGE, "unknown option %s; did you mean --%s?", typed,
                       suggestion.best);
    return GP_FAIL(err, GP_EUSAGE, "unknown option %s", typed);
}

int gp_args_parse(gp_args *args, gp_error *err) {
    size_t left = 0;
    while (args->next[left])
        left++;
    if (!args->operands && !(args->operands = calloc(left + 1, sizeof *args->operands)))
        return GP_FAIL_MEMORY(err);
    while (*args->next) {
        const char *argument = *args->next++;
        if (args->options_ended || argument[0] != '-' || !argument[1]) {
            args->operands[args->operand_count++] = argument;
        } else if (strcmp(argument, "--") == 0) {
            args->options_ended = true;
        } else {
            const int rc = parse_option(args, argument, err);
            if (rc != MORE)
                return rc;
        }
    }
    /* This waits for the end, so that --help still works. */
    return *args->overridden.message ? GP_FAIL(err, GP_EUSAGE, "%s", args->overridden.message)
                                     : GP_ARGS_END;
}
