parser_dep = declare_dependency(
  link_with: static_library('parser', 'args.c', 'run_options.c', 'script.c',
                            dependencies: batch_dep),
  dependencies: compare_dep)
commands_dep = declare_dependency(
  link_with: static_library('commands',
    'print.c', 'reading.c', 'signals.c',
    'commands/compare.c', 'commands/devices.c', 'commands/info.c', 'commands/run.c',
    'commands/batch.c', 'commands/parse_job.c', 'commands/table.c',
    dependencies: parser_dep),
  dependencies: parser_dep)
cli_objects = static_library('main', 'commands/main.c',
                             dependencies: commands_dep).extract_objects('commands/main.c')
