#include "cli/commands/help.h"

#include "cli/commands/table.h"
#include "cli/run_options.h"

#include <stdio.h>
#include <string.h>

enum { HELP_COLUMN = 24, LINE_WIDTH = 80 };

/* Prints `term`, then `text` wrapped in a column beside it. */
static void print_entry(const char *term, const char *text) {
    int column = printf("  %s", term);
    if (column > HELP_COLUMN - 2) {
        putchar('\n');
        column = 0;
    }
    while (*text) {
        const int length = (int)strcspn(text, " ");
        if (column + 1 + length > LINE_WIDTH) {
            putchar('\n');
            column = 0;
        }
        column +=
            printf("%*s%.*s", column < HELP_COLUMN ? HELP_COLUMN - column : 1, "", length, text);
        text += length + (text[length] == ' ');
    }
    putchar('\n');
}

static void print_options(const char *heading, const gp_option *options) {
    printf("\n%s:\n", heading);
    for (const gp_option *option = options; option->name; option++) {
        const gp_option_help help = gp_option_explain(option);
        print_entry(help.term, help.text);
    }
}

static void print_example(const char *name, const char *arguments) {
    printf("  gpuproc %s%s%s\n", name, *arguments ? " " : "", arguments);
}

void gp_help_command(const gp_command *command) {
    printf("Usage: gpuproc %s [options]%s%s\n%s.\n", command->name, command->operands ? " " : "",
           command->operands ? command->operands : "", command->summary);
    print_options("Options", command->options);
    if (command->is_op)
        print_options("Options of every run", gp_run_options);
    puts("\nExamples:");
    for (const char *const *example = command->examples; *example; example++)
        print_example(command->name, *example);
}

void gp_help_version(void) {
    puts("gpuproc " GP_VERSION);
}

void gp_help_main(void) {
    puts("Usage: gpuproc OP [options] " GP_RUN_OPERANDS "\n" GP_SUMMARY ".\n\nOperations:");
    for (const gp_op *const *op = gp_ops; *op; op++)
        print_entry((*op)->name, (*op)->summary);
    puts("\nOther subcommands:");
    for (const gp_command *const *command = gp_commands; *command; command++)
        print_entry((*command)->name, (*command)->summary);
    puts("\nExamples:");
    for (const gp_op *const *op = gp_ops; *op; op++)
        print_example((*op)->name, (*op)->examples[0]);
    puts("\nEach subcommand has its own --help.\n"
         "Exit status: 0 success, 1 compare found a difference, 2 wrong usage,\n"
         "3 a file failed, 4 no such device.");
}

void gp_help_op(const gp_op *op) {
    const gp_command command = gp_command_of_op(op);
    gp_help_command(&command);
}
