#include "cli/commands/table.h"

#include "cli/args.h"
#include "cli/print.h"
#include "cli/run_options.h"
#include "src/core/suggest.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const gp_command gp_command_batch, gp_command_compare, gp_command_info, gp_command_devices;

const gp_command *const gp_commands[] = {&gp_command_batch, &gp_command_compare, &gp_command_info,
                                         &gp_command_devices, NULL};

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

const gp_command *gp_find_command(const char *name) {
    const gp_command *const *command = gp_commands;
    while (*command && strcmp(name, (*command)->name) != 0)
        command++;
    return *command;
}

static int parse_and_run(const gp_command *command, gp_args *args, gp_error *err) {
    const int rc = gp_args_parse(args, err);
    if (rc != GP_ARGS_END)
        return rc < 0 ? rc : gp_print_help_or_version(rc, command);
    if (command->operands && args->operand_count == 0)
        return GP_FAIL(err, GP_EUSAGE, "%s needs %s", command->name, command->operands);
    if (!command->operands && args->operand_count > 0)
        return GP_FAIL(err, GP_EUSAGE, "unexpected argument '%s'", args->operands[0]);
    return command->run(args->sets[0].values, args->operands, err);
}

int gp_run_command(const gp_command *command, char **arguments) {
    void *params = calloc(1, command->params_size);
    gp_args args = {.next = arguments, .sets = {{command->options, .values = params}}};
    gp_error err;
    const int status = params ? parse_and_run(command, &args, &err) : GP_FAIL_MEMORY(&err);
    gp_limits_bind(NULL);
    free(args.operands);
    free(params);
    return status < 0 ? gp_exit_failure(status, command->name, &err) : status;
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

static void print_command_help(const gp_command *command) {
    printf("Usage: gpuproc %s [options]%s%s\n%s.\n", command->name, command->operands ? " " : "",
           command->operands ? command->operands : "", command->summary);
    print_options("Options", command->options);
    if (command->is_op)
        print_options("Options of every run", gp_run_options);
    puts("\nExamples:");
    for (const char *const *example = command->examples; *example; example++)
        print_example(command->name, *example);
}

static void print_main_help(void) {
    static const char *const usual[] = {
        "convert photo.png -o photo.jpg",
        "resize photo.jpg --size 800 -o small.jpg",
        "resize photo.jpg --scale 50% -o half.jpg",
        "resize photos/ -r --size 256 --fit cover -o thumbs/",
        "convert photo.jpg --crop 400x300+100+50 -o part.jpg",
        "convert photo.jpg --rotate 90 -o turned.jpg",
        "convert photo.jpg --flip x -o mirrored.jpg",
        "convolve photo.jpg --kernel gaussian:2 -o blurred.jpg",
        "compare out/ golden/",
        "info photo.jpg",
    };
    puts("Usage: gpuproc OP [options] INPUT... -o OUTPUT\n");
    for (int i = 0; i < GP_COUNT(usual); i++)
        print_example(usual[i], "");
    puts("\n" GP_SUMMARY ".\n\nOperations, which --then chains and --also gives further outputs:");
    for (const gp_op *const *op = gp_ops; *op; op++)
        print_entry((*op)->name, (*op)->summary);
    puts("\nOther subcommands:");
    for (const gp_command *const *command = gp_commands; *command; command++)
        print_entry((*command)->name, (*command)->summary);
    puts("\nEach subcommand has its own --help.\n"
         "Exit status: 0 success, 1 compare found a difference, 2 wrong usage,\n"
         "3 a file failed, 4 no such device.");
}

int gp_print_help_or_version(int request, const gp_command *command) {
    if (request == GP_ARGS_VERSION)
        puts("gpuproc " GP_VERSION);
    else if (command)
        print_command_help(command);
    else
        print_main_help();
    return GP_EXIT_OK;
}
