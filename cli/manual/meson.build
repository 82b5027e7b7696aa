if not meson.can_run_host_binaries()
  warning('this machine cannot run what it builds, so there is no man page and no completion')
  subdir_done()
endif

manual = executable('manual', 'completion.c', 'main.c', dependencies: commands_dep)
data = get_option('datadir')
foreach kind, place : {
  'man': [get_option('mandir') / 'man1', 'gpuproc.1'],
  'bash': [data / 'bash-completion/completions', 'gpuproc'],
  'zsh': [data / 'zsh/site-functions', '_gpuproc'],
  'fish': [data / 'fish/vendor_completions.d', 'gpuproc.fish'],
}
  custom_target(kind, command: [manual, kind], capture: true, output: place[1], install: true,
                install_dir: place[0], install_mode: 'rw-r--r--')
endforeach
