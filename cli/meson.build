parser_dep = declare_dependency(
  link_with: static_library('parser', 'args.c', 'run_options.c', dependencies: run_dep),
  dependencies: compare_dep)
commands_dep = declare_dependency(
  link_with: static_library('commands',
    'compare.c', 'devices.c', 'help.c', 'info.c', 'print.c', 'progress.c', 'reading.c', 'run.c', 'signals.c',
    'topics.c', dependencies: parser_dep),
  dependencies: parser_dep)
cli_objects = static_library('main', 'main.c', dependencies: commands_dep).extract_objects('main.c')
