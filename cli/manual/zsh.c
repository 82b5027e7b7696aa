#include "cli/manual/completion.h"
#include "cli/manual/manual.h"

#include <stdio.h>

/* A specification for _arguments, in double quotes. Any option may be given again. */
static void print_spelling(const gp_option *option, const char *spelling) {
    printf("        \"*%s[", spelling);
    gp_print_escaped(option->help, "\"$`[]");
    putchar(']');
    if (option->value) {
        printf(":%s:{_gpuproc_value '%s' ", option->value, gp_option_takes_file(option) ? "f" : "");
        gp_print_option_words(option, ":");
        putchar('}');
    }
    puts("\"");
}

static void print_option(const gp_command *command, const gp_option *option) {
    char spelling[64];
    snprintf(spelling, sizeof spelling, "--%s%s", option->name, option->value ? "=" : "");
    print_spelling(option, spelling);
    snprintf(spelling, sizeof spelling, "-%c%s", option->letter, option->value ? "+" : "");
    if (option->letter)
        print_spelling(option, spelling);
}

void gp_print_zsh(void) {
    puts("#compdef gpuproc\n\n"
         "# _gpuproc_value TAKES_FILE WORD...; a number follows a word that ends with a colon\n"
         "_gpuproc_value() {\n"
         "    local -i before=$compstate[nmatches]\n"
         "    compadd -- ${${@[2,-1]}:#*:}\n"
         "    compadd -S '' -- ${(M)${@[2,-1]}:#*:}\n"
         "    [[ -z $1 ]] || _files\n"
         "    ((compstate[nmatches] > before))\n"
         "}\n\n"
         "local -a specs\n"
         "local topic=$words[2] i\n"
         "if ((CURRENT == 2)); then\n"
         "    specs=(");
    gp_command command;
    for (int i = 0; gp_command_at(i, &command); i++) {
        printf("        \"%s:", command.name);
        gp_print_escaped(command.summary, "\"$`");
        puts("\"");
    }
    puts("    )\n"
         "    [[ $PREFIX != -* ]] || specs=(--help --version)\n"
         "    _describe subcommand specs\n"
         "    return\n"
         "fi\n"
         "for ((i = 3; i < CURRENT; i++)); do\n"
         "    [[ $words[i-1] == --then || $words[i] == --then=* ]] && topic=${words[i]#--then=}\n"
         "done\n"
         "case $topic in");
    for (int i = 0; gp_command_at(i, &command); i++) {
        printf("%s)\n    specs=(\n", command.name);
        gp_each_option(&command, print_option);
        printf("%s    )\n    ;;\n", command.operands ? "        '*:file:_files'\n" : "");
    }
    puts("esac\n"
         "shift words\n"
         "((CURRENT--))\n"
         "_arguments -S $specs");
}
