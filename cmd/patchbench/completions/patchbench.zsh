#compdef patchbench
_patchbench() {
	local -a choices
	choices=(${(f)"$(patchbench complete "${(@)words[2,CURRENT]}")"})
	compadd -a choices || _files
}
if [[ $funcstack[1] == _patchbench ]]; then _patchbench; else compdef _patchbench patchbench; fi
