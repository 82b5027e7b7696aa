parser_dep = declare_dependency(
  link_with: static_library('parser', 'args.c', 'run_options.c', dependencies: run_dep),
  dependencies: compare_dep)
cli = static_library('cli',
  'compare.c', 'devices.c', 'help.c', 'info.c', 'main.c', 'print.c',
  'progress.c', 'run.c', 'signals.c',
  dependencies: parser_dep)
cli_objects = cli.extract_all_objects(recursive: false)
