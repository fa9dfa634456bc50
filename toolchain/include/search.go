package include

import "math"

// Compile is how one compile searches for files. Paths are absolute, or
// relative to Dir.
type Compile struct {
	Dir     string
	Sources []string
	// Forced are the headers that the command line includes. They are sought in
	// Dir first.
	Forced []string
	// Implicit are the headers that the compiler includes if it finds them.
	Implicit []string
	// Defines are the command line's, as NAME or NAME=value.
	Defines []string
	// QuoteDirs serve only #include "…", after the including file's folder.
	QuoteDirs []string
	// Dirs serve every #include, in order.
	Dirs []string
	// MissingDirs were left out of the search because they do not exist.
	MissingDirs []string
	// EmbedDirs are searched by .incbin, .include and #embed, as well as Dir,
	// the folder of the file that asks, and the folders above.
	EmbedDirs []string
	// Precompiled are the suffixes, such as ".gch", of files that can replace a
	// header that a source or the command line includes.
	Precompiled []string
	// Includers, if not nil, asks for Microsoft's rules: a backslash separates
	// folders, and #include "…" also tries the folders of all the open files.
	// It maps a header's absolute folder to those of the files that led there.
	Includers map[string][]string

	// Preprocessed is the preprocessor's output, with its #include lines if the
	// compiler can print those. It shows what macros made of them and of strings.
	// Without it, a name that macros piece together may be missed.
	Preprocessed []byte
	// Assembly is set if the sources are that. Their suffixes can also tell.
	Assembly bool
	// NotAssembled is set if no assembler that can read files sees the sources.
	NotAssembled bool
}

// Findings is what a compile depended on. Paths are absolute.
type Findings struct {
	// Reads are the sources, the listed headers, and the files that the list
	// left out: embedded ones, precompiled headers, other paths to a header.
	Reads []string
	// Precompiled are those of Reads that are precompiled headers.
	Precompiled []string
	// Absent are the paths whose existence mattered.
	Absent []string
	// Unnamed are the listed headers that an #include of a macro may have reached
	// under another name, since no directive that was seen has theirs.
	Unnamed []string
	// Folders are those on the way to a place that was tried. Only Reach gives them.
	Folders []string
	// Unknown, if set, says why the findings may be incomplete.
	Unknown string
}

// Explain repeats the searches of a compile, given every header that it read.
func (s *Scanner) Explain(compile Compile, headers []string) Findings {
	w := s.newWalk(compile, headers)
	w.run()
	return w.finish()
}

// Predict is Explain for a list of headers that may be incomplete. It takes
// every #include in every branch as read. It fails if that reaches more than
// limit files, or an #include of a macro.
func (s *Scanner) Predict(compile Compile, headers []string, limit int) (Findings, bool) {
	w := s.newWalk(compile, headers)
	w.limit = limit
	if !w.run() {
		return Findings{}, false
	}
	findings := w.finish()
	return findings, findings.Unknown == ""
}

// Guess is for a compile that failed, and listed no headers. It follows every
// #include that it can, and so finds what running the compile again needs,
// unless an #include names a macro.
func (s *Scanner) Guess(compile Compile) Findings {
	w := s.newWalk(compile, nil)
	w.limit = math.MaxInt
	w.run()
	return w.finish()
}
