package intercept

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/toolchain"
)

// environVariable holds what make gave recipe.sh, whose shell has since set PWD and
// dropped the variables that it cannot name.
const environVariable = "SAGGAR_ENVIRON"

// CatchRecipe is Catch for the command by which make has a shell run a line. Without
// Saggar, make runs a simple line by itself: in its own environment, and with the
// program where the shell has a builtin.
func CatchRecipe(self string, s Start) Start {
	environ, _ := base64.StdEncoding.DecodeString(toolchain.Getenv(s.Env, environVariable))
	s.Env = slices.DeleteFunc(s.Env, func(entry string) bool { return strings.HasPrefix(entry, environVariable+"=") })
	if len(s.Args) != 3 || s.Args[0] != "/bin/sh" || s.Args[1] != "-c" && s.Args[1] != "-ec" {
		return Catch(self, s)
	}
	words := simpleWords(s.Args[2])
	if len(words) == 0 {
		return Catch(self, s)
	}
	if _, found := toolchain.LookPath(words[0], s.Dir, s.Env); !found {
		// The shell says so.
		return s
	}
	if s.Args = words; len(environ) > 0 {
		entries := strings.Split(strings.TrimSuffix(string(environ), "\x00"), "\x00")
		s.Env = toolchain.Setenv(entries, "MAKEFILES="+toolchain.Getenv(s.Env, "MAKEFILES"))
	}
	if compilerAt(words) < 0 && !startsScript(words) {
		return s
	}
	return Catch(self, s)
}

// simpleWords splits a line as make does, or returns nil if make leaves it to the shell.
func simpleWords(line string) (words []string) {
	const builtins = ". : alias bg break case cd command continue eval exec exit export fc fg for getopts hash if jobs " +
		"login logout read readonly return set shift test times trap type ulimit umask unalias unset wait while"
	var word []byte
	begun, quoted := false, false
	line += " "
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\'':
			begun, quoted = true, !quoted
		case quoted:
			word = append(word, c)
		case c == '\\':
			if i++; line[i] != '\n' {
				begun, word = true, append(word, line[i])
			}
		case c == '=' && len(words) == 0, strings.IndexByte("#;\"*?[]&|<>(){}$`^~!\n", c) >= 0:
			return nil
		case c != ' ' && c != '\t':
			begun, word = true, append(word, c)
		case begun:
			words, word, begun = append(words, string(word)), nil, false
		}
	}
	if begun || len(words) == 0 || slices.Contains(strings.Fields(builtins), words[0]) {
		return nil
	}
	return words
}
