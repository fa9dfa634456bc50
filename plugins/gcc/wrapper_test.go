package gcc_test

import "testing"

func TestUnknownCodeIsNamed(t *testing.T) {
	p := newProject(t, gnu, files{"own/specs": "", "bin/ld": "#!/bin/sh\n"})
	for command, want := range map[string]string{
		"CC -Wp,-fplugin=p.so -c a.c":                      "p.so",
		"CC -fpass-plugin=p.so -c a.c":                     "p.so",
		"CC -Xclang -add-plugin -Xclang lint -c a.c":       "-add-plugin",
		"CC -mllvm -load=p.so -c a.c":                      "p.so",
		"CC --specs nano.specs -c a.c":                     "nano.specs",
		"CC a.o -Bbin":                                     "bin/ld",
		"CC -Bown -c a.c":                                  "own/specs",
		"CC -foffload=nvptx-none -c a.c":                   "-foffload",
		"CC a.o -Xlinker --plugin -Xlinker p.so":           "--plugin",
		"CC a.o -Wl,--load-pass-plugin=p.so":               "p.so",
		"CC a.o -Wl,-mllvm=-load=p.so":                     "p.so",
		"CC a.o -Wl,--error-handling-script=tell":          "tell",
		"CC -foffload=disable -Dload -c a.c":               "",
		"CC a.o -Wl,-plugin-opt=O2,--defsym=load=0,-z,now": "",
		"CC a.o -Wl,-plugin," + ltoPlugin(p):               "",
	} {
		plan := p.plan(command)
		wantReason(t, command, plan.Opaque, "")
		wantReason(t, command, plan.UnknownCode, want)
	}
}

func ltoPlugin(p *project) string {
	path, _ := p.exec(p.command("CC -print-file-name=liblto_plugin.so").Args)
	return string(path[:len(path)-1])
}
