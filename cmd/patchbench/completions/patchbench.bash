_patchbench() {
	local IFS=$'\n'
	COMPREPLY=($(patchbench complete "${COMP_WORDS[@]:1:COMP_CWORD}"))
}
complete -o default -F _patchbench patchbench
