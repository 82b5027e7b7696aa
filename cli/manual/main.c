/* Prints the man page and the shells' completions from the option tables, at build time. */
#include "cli/commands/table.h"
#include "cli/manual/completion.h"
#include "cli/run_options.h"
#include "kernels/base/size.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Unescaped, a dash or a caret may be typeset as another character, which a shell does not know. */
static void print_line(const char *text) {
    fputs("\\&", stdout);
    for (; *text; text++) {
        const char *escape = *text == '-'    ? "\\-"
                             : *text == '\\' ? "\\e"
                             : *text == '^'  ? "\\(ha"
                                             : NULL;
        if (escape)
            fputs(escape, stdout);
        else
            putchar(*text);
    }
    putchar('\n');
}

static void print_entry(const char *term, const char *text) {
    fputs(".TP\n.B\n", stdout);
    print_line(term);
    print_line(text);
}

static void print_options(const gp_option *options) {
    for (const gp_option *option = options; option->name; option++) {
        const gp_option_help help = gp_option_explain(option);
        print_entry(help.term, help.text);
    }
}

static void print_usage(const char *name, const char *operands) {
    printf(".B gpuproc %s\n[options]\n", name);
    if (operands)
        print_line(operands);
}

static void print_commands(bool ops) {
    gp_command command;
    for (int i = 0; gp_command_at(i, &command); i++) {
        if (command.is_op != ops)
            continue;
        printf(".SS %s\n", command.name);
        print_line(command.summary);
        print_options(command.options);
        puts(".PP\nExamples:\n.RS\n.EX");
        for (const char *const *example = command.examples; *example; example++) {
            printf("gpuproc %s%s", command.name, **example ? " " : "");
            print_line(*example);
        }
        puts(".EE\n.RE");
    }
}

static void print_man(void) {
    puts(".TH GPUPROC 1 \"\" \"gpuproc " GP_VERSION "\" \"User Commands\"\n"
         ".nh\n.ad l\n"
         ".SH NAME\n"
         "gpuproc \\- " GP_SUMMARY "\n"
         ".SH SYNOPSIS");
    print_usage("OP", GP_RUN_OPERANDS);
    for (const gp_command *const *command = gp_commands; *command; command++) {
        puts(".br");
        print_usage((*command)->name, (*command)->operands);
    }
    puts(".SH DESCRIPTION");
    print_line("An input is a file, a folder, or - for standard input. Options may come before or\n"
               "after the inputs, and -- ends them. An operation's own options belong to the\n"
               "operation that they follow, and --then passes its result to another.\n"
               "--also starts another chain from the same input, with its own -o.\n"
               "Sizes and coordinates are in x, y, z order; shapes are slowest axis first.\n"
               "Each subcommand has its own --help.");
    puts(".SH OPERATIONS");
    print_commands(true);
    puts(".SH OPTIONS OF EVERY RUN");
    print_options(gp_run_options);
    puts(".SH OTHER SUBCOMMANDS");
    print_commands(false);
    puts(".SH ENVIRONMENT");
    print_entry("GPUPROC_DEVICE", "The default for --device");
    print_entry("GPUPROC_CUFFT", "The file of the cuFFT library, if the loader does not find it");
    print_entry("GPUPROC_HDF5", "The file of libhdf5, if the loader does not find it");
    print_entry(
        "GPUPROC_ARCHIVE, GPUPROC_AVIF, GPUPROC_EXR, GPUPROC_FITS, GPUPROC_HEIF, GPUPROC_JXL",
        "The same for libarchive, libavif, OpenEXRCore, cfitsio, libheif and libjxl");
    print_entry("GPUPROC_SHARED_KB", "For tests: limits the shared memory of a GPU's blocks");
    print_entry("TMPDIR", "Where data is collected that a pipe cannot give or take as it comes");
    puts(".SH EXIT STATUS");
    print_entry("0", "Success");
    print_entry("1", "compare found a difference");
    print_entry("2", "Wrong usage; nothing was written");
    print_entry("3", "A file could not be read, processed or written");
    print_entry("4", "The device that was asked for is unavailable");
    puts(".SH SEE ALSO\n"
         "The full manual starts at\n"
         ".I share/doc/gpuproc/README.md\n"
         "under the prefix where gpuproc is installed.");
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*print)(void);
    } kinds[] = {{"man", print_man},
                 {"bash", gp_print_bash},
                 {"zsh", gp_print_zsh},
                 {"fish", gp_print_fish}};
    for (int i = 0; argc == 2 && i < GP_COUNT(kinds); i++) {
        if (strcmp(argv[1], kinds[i].name) == 0) {
            kinds[i].print();
            return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
        }
    }
    fputs("Usage: manual man|bash|zsh|fish\n", stderr);
    return EXIT_FAILURE;
}
