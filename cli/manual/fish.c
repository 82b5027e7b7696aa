#include "cli/manual/completion.h"
#include "cli/manual/manual.h"

#include <stdio.h>

static void print_description(const char *text) {
    fputs(" -d '", stdout);
    gp_print_escaped(text, "'\\");
    puts("'");
}

static void print_option(const gp_command *command, const gp_option *option) {
    printf("complete -c gpuproc -n '__gpuproc_in %s' -l %s", command->name, option->name);
    if (option->letter)
        printf(" -s %c", option->letter);
    if (option->value) {
        printf(" %s -a '", gp_option_takes_file(option) ? "-r -F" : "-x");
        gp_print_option_words(option, "");
        putchar('\'');
    }
    print_description(option->help);
}

void gp_print_fish(void) {
    puts("# Whether the cursor is among the options of this subcommand.\n"
         "function __gpuproc_in --argument-names wanted\n"
         "    set -l words (commandline -opc | string replace -r -- '^--then=' '--then\\n')\n"
         "    set -l topic $words[2]\n"
         "    while set -l at (contains -i -- --then $words[1..-2])\n"
         "        set -e words[1..$at]\n"
         "        set topic $words[1]\n"
         "    end\n"
         "    test \"$topic\" = \"$wanted\"\n"
         "end\n\n"
         "complete -c gpuproc -n '__gpuproc_in' -l help\n"
         "complete -c gpuproc -n '__gpuproc_in' -l version");
    gp_command command;
    for (int i = 0; gp_command_at(i, &command); i++) {
        printf("\ncomplete -c gpuproc -n '__gpuproc_in' -f -a %s", command.name);
        print_description(command.summary);
        if (!command.operands)
            printf("complete -c gpuproc -n '__gpuproc_in %s' -f\n", command.name);
        gp_each_option(&command, print_option);
    }
}
