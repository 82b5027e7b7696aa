/* --help, from the tables. */
#include "cli/cli.h"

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
        char letter[8] = "";
        char term[64];
        char choices[256] = "";
        char text[512];
        if (option->letter)
            snprintf(letter, sizeof letter, "-%c, ", option->letter);
        snprintf(term, sizeof term, "%s--%s%s%s", letter, option->name, option->value ? " " : "",
                 option->value ? option->value : "");
        if (option->choices)
            gp_list_choices(option->choices, choices, sizeof choices);
        snprintf(text, sizeof text, "%s%s%s", option->help, *choices ? ": " : "", choices);
        print_entry(term, text);
    }
}

static void print_example(const char *name, const char *arguments) {
    printf("  gpuproc %s%s%s\n", name, *arguments ? " " : "", arguments);
}

static void print_examples(const char *name, const char *const *examples) {
    puts("\nExamples:");
    for (; *examples; examples++)
        print_example(name, *examples);
}

void gp_help_version(void) {
    puts("gpuproc " GP_VERSION);
}

void gp_help_main(void) {
    puts("Usage: gpuproc OP [options] [--then OP [options]]... INPUT... -o OUTPUT\n"
         "Process images and tensors, with the same bytes on a GPU as on a CPU.\n\nOperations:");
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
    printf("Usage: gpuproc %s [options] [--then OP [options]]... INPUT... -o OUTPUT\n%s.\n",
           op->name, op->summary);
    print_options("Options", op->options);
    print_options("Options of every run", gp_run_options);
    print_examples(op->name, op->examples);
}

void gp_help_command(const gp_command *command) {
    printf("Usage: gpuproc %s [options]%s%s\n%s.\n", command->name, command->operands ? " " : "",
           command->operands ? command->operands : "", command->summary);
    print_options("Options", command->options);
    print_examples(command->name, command->examples);
}
