#include "cli/commands/table.h"

#include "src/core/suggest.h"

#include <string.h>

const gp_command *const gp_commands[] = {&gp_command_compare, &gp_command_info, &gp_command_devices,
                                         NULL};

int gp_find_op(const char *name, bool or_command, const gp_op **op, gp_error *err) {
    gp_suggestion guess = {.word = name};
    for (const gp_op *const *candidate = gp_ops; *candidate; candidate++) {
        *op = *candidate;
        if (strcmp(name, (*op)->name) == 0)
            return GP_OK;
        gp_suggestion_try(&guess, (*op)->name);
    }
    for (const gp_command *const *command = gp_commands; or_command && *command; command++)
        gp_suggestion_try(&guess, (*command)->name);
    const char *kind = or_command ? "subcommand" : "operation";
    if (guess.best)
        return GP_FAIL(err, GP_EUSAGE, "unknown %s '%s'; did you mean %s?", kind, name, guess.best);
    return GP_FAIL(err, GP_EUSAGE, "unknown %s '%s'", kind, name);
}

gp_topic gp_topic_of_op(const gp_op *op) {
    return (gp_topic){op->name, op->summary, GP_RUN_OPERANDS, op->examples, op->options, true};
}

gp_topic gp_topic_of_command(const gp_command *command) {
    return (gp_topic){command->name,     command->summary, command->operands,
                      command->examples, command->options, false};
}

bool gp_topic_at(int index, gp_topic *topic) {
    for (const gp_op *const *op = gp_ops; *op; op++) {
        *topic = gp_topic_of_op(*op);
        if (index-- == 0)
            return true;
    }
    for (const gp_command *const *command = gp_commands; *command; command++) {
        *topic = gp_topic_of_command(*command);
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
