function __patchbench_choices
    set -l current (commandline -ct)
    patchbench complete (commandline -opc)[2..] "$current"
end
complete -c patchbench -n 'count (__patchbench_choices) >/dev/null' -f -a '(__patchbench_choices)'
