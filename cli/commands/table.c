#include "cli/commands/table.h"

#include "src/core/suggest.h"

#include <stdio.h>
#include <string.h>

extern const gp_command gp_command_compare, gp_command_info, gp_command_devices;

const gp_command *const gp_commands[] = {&gp_command_compare, &gp_command_info, &gp_command_devices,
                                         NULL};

int gp_find_op(const char *name, bool or_command, const gp_op **op, gp_error *err) {
    gp_suggestion suggestion = {.word = name};
    for (const gp_op *const *candidate = gp_ops; *candidate; candidate++) {
        *op = *candidate;
        if (strcmp(name, (*op)->name) == 0)
            return GP_OK;
        gp_suggestion_try(&suggestion, (*op)->name);
    }
    for (const gp_command *const *command = gp_commands; or_command && *command; command++)
        gp_suggestion_try(&suggestion, (*command)->name);
    const char *kind = or_command ? "subcommand" : "operation";
    if (suggestion.best)
        return GP_FAIL(err, GP_EUSAGE, "unknown %s '%s'; did you mean %s?", kind, name,
                       suggestion.best);
    return GP_FAIL(err, GP_EUSAGE, "unknown %s '%s'", kind, name);
}

gp_command gp_command_of_op(const gp_op *op) {
    return (gp_command){op->name,     op->summary, GP_RUN_OPERANDS,
                        op->examples, op->options, .is_op = true};
}

bool gp_command_at(int index, gp_command *found) {
    for (const gp_op *const *op = gp_ops; *op; op++) {
        *found = gp_command_of_op(*op);
        if (index-- == 0)
            return true;
    }
    for (const gp_command *const *command = gp_commands; *command; command++) {
        *found = **command;
        if (index-- == 0)
            return true;
    }
    return false;
}

gp_option_help gp_option_explain(const gp_option *option) {
    gp_option_help help;
    char letter[8] = "";
    char choices[256] = "";
    if (option->letter)
        snprintf(letter, sizeof letter, "-%c, ", option->letter);
    snprintf(help.term, sizeof help.term, "%s--%s%s%s", letter, option->name,
             option->value ? " " : "", option->value ? option->value : "");
    if (option->choices)
        gp_list_choices(option->choices, choices, sizeof choices);
    snprintf(help.text, sizeof help.text, "%s%s%s", option->help, *choices ? ": " : "", choices);
    return help;
}
