package gcc

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
)

const (
	// headerName is what messages call the header's text, whatever its path.
	headerName = "saggar-precompiled"
	// headerLink has no text beside it, so gcc fails if it will not take it.
	headerLink = "saggar-header.h.gch"
)

// proof is what a plain compile does, for Judge to hold the header's runs against.
type proof struct {
	// Units is the digest of the header's part of the listing, and Rest that of the
	// code which follows in the lead.
	Units, Rest []byte
	// Macros are those defined after the header alone, and Final sums those
	// defined after the lead.
	Macros macroTable
	Final  uint64
	// Chains gives the includes that each line of the header's text stands for.
	Chains map[int][]string
	// Listed are the words of the depfile, up to the header's last.
	Listed []string
	// Spaced is set if the depfile has an empty line before each phony rule.
	Spaced bool
	pragmaEffects
}

// survey is a source's listing, understood.
type survey struct {
	*leading
	*opening
	listing listing
	depfile []byte
	// entered holds the clean names of all the files in the listing.
	entered map[string]bool
	// texts are the contents of the files that have been searched.
	texts map[string][]byte
}

// Propose implements driver.Precompiler.
func (*gccDriver) Propose(_ context.Context, req driver.ProposeRequest) ([]driver.Header, error) {
	c, err := readLeading(req.HeaderRequest)
	if err != nil || len(req.Output) > 0 {
		// A header might hide what the preprocessor has to say.
		return nil, err
	}
	s := &survey{leading: c, entered: map[string]bool{}, texts: map[string][]byte{}}
	if s.listing, err = os.ReadFile(req.Scratch + listingName); err == nil && c.writesDepfile() {
		s.depfile, err = os.ReadFile(req.Scratch + listingDeps)
	}
	if err != nil {
		return nil, err
	}
	s.opening = readOpening(s.listing, c.lead.Lines, func(e *event, operand string) bool {
		return e.system || c.isLibrary(e.top().file, operand)
	})
	for e := range s.listing.events(math.MaxInt) {
		if e.kind == enter {
			s.entered[filepath.Clean(e.top().file)] = true
		}
	}
	var headers []driver.Header
	for _, cut := range s.cuts() {
		if header, ok := s.header(s.units[:cut]); ok {
			headers = append(headers, header)
		}
	}
	return headers, nil
}

func (s *survey) header(units []unit) (driver.Header, bool) {
	h := driver.Header{Link: headerLink}
	for _, u := range units {
		h.Files, h.Includes = append(h.Files, u.files...), append(h.Includes, u.operand[1:len(u.operand)-1])
		h.Weight += int64(len(u.text))
		if bytes.Contains(u.text, []byte(clockMarker)) {
			return h, false
		}
	}
	h.Files = unique(h.Files)
	last := units[len(units)-1]
	p := proof{
		Units: digestOf(units), Rest: s.listing.codeAfter(last.end, s.lead.Lines), pragmaEffects: readPragmas(units),
		Listed: listedThrough(s.depfile, slices.Concat(s.own[:last.own], h.Files), s.entered), Spaced: bytes.Contains(s.depfile, []byte("\n\n")),
	}
	isGCC := s.tool.Family == familyGCC
	if p.lingers || p.raises && isGCC || !s.showsAllState(h.Files, s.own[:last.own]) {
		return h, false
	}
	needed := s.neededMacros(h.Files, s.macros[:last.macros])
	h.Text = s.spell(units, needed, &p)
	words, identity := s.headerWords(h.Files, needed)
	h.Identity = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %x", identity, h.Text, p.Units)))
	h.Commands = s.commands(words)
	if h.Size, h.Memory = 10*h.Weight, 80*h.Weight; isGCC {
		h.Size, h.Memory = 50*h.Weight, 150*h.Weight
	}
	var err error
	h.Details, err = json.Marshal(p)
	return h, err == nil
}

// showsAllState reports whether listings have all that the files do to the
// preprocessor, and whether a precompiled header keeps it.
func (s *survey) showsAllState(files, own []string) bool {
	stacked := func(text []byte) bool { return mentions(text, "push_macro") || mentions(text, "pop_macro") }
	if stacked(s.text) || slices.ContainsFunc(own, func(file string) bool { return stacked(s.content(file)) }) {
		return false
	}
	pushed := 0
	for _, file := range files {
		text := s.content(file)
		pushed += bytes.Count(text, []byte("push_macro")) - bytes.Count(text, []byte("pop_macro"))
		if text == nil || !s.survives(file, text) {
			return false
		}
	}
	// Saggar watches all of the source only if it is read just as the source.
	source := s.abs(s.sources[0].path)
	return pushed <= 0 && !slices.ContainsFunc(slices.Concat(s.own, files), func(file string) bool { return s.abs(file) == source })
}

// survives reports whether a file is the same to the compiler once precompiled.
func (s *survey) survives(file string, text []byte) bool {
	if s.tool.Family == familyGCC {
		// gcc forgets the #pragma once of a file with a byte-order mark.
		return !bytes.HasPrefix(text, []byte("\xef\xbb\xbf"))
	}
	// clang would call it by a tidy, absolute path, in messages and in source_location.
	return filepath.IsAbs(file) && !containsAny(file, "/./", "//")
}

func (s *survey) content(file string) []byte {
	if _, ok := s.texts[file]; !ok {
		s.texts[file], _ = os.ReadFile(s.abs(file))
	}
	return s.texts[file]
}

// neededMacros picks the project's macros that the header's files may use. The
// header is made without the others, so that it serves more sources. A name that
// is pasted together escapes this search, but not the witness.
func (s *survey) neededMacros(files []string, lines []macroLine) map[string]bool {
	bodies := map[string][]byte{}
	for _, opt := range s.options {
		if name := opt.macro(); name != "" {
			bodies[name] = append(bodies[name], " "+opt.value...)
		}
	}
	for _, line := range lines {
		if name := definedName(line.text); line.own {
			bodies[name] = append(append(bodies[name], ' '), line.text...)
		}
	}
	needed := map[string]bool{}
	var search func(text []byte)
	search = func(text []byte) {
		for name, body := range bodies {
			if !needed[name] && mentions(text, name) {
				needed[name] = true
				search(body)
			}
		}
	}
	for _, file := range files {
		search(s.content(file))
	}
	return needed
}

// spell writes the header's text, and notes in p what that stands for.
func (s *survey) spell(units []unit, needed map[string]bool, p *proof) []byte {
	cut := units[len(units)-1].macros
	defines, final := make([][]string, len(units)), macroTable{}
	p.Macros, p.Chains = macroTable{}, map[int][]string{}
	for i, line := range s.macros {
		final.apply(line.text)
		if i < cut && (!line.own || needed[definedName(line.text)]) {
			if p.Macros.apply(line.text); line.own {
				defines[line.unit] = append(defines[line.unit], string(line.text))
			}
		}
	}
	p.Final = final.sum()
	lines := []string{`#line 1 "` + headerName + `"`}
	for i, u := range units {
		lines = append(lines, defines[i]...)
		p.Chains[len(lines)] = u.chain
		lines = append(lines, "#include "+s.operandFromAnywhere(u))
	}
	return []byte(strings.Join(lines, "\n") + "\n")
}

// operandFromAnywhere names a unit as well from the cache as from its includer.
func (s *survey) operandFromAnywhere(u unit) string {
	name := u.operand[1 : len(u.operand)-1]
	if includer := u.chain[0]; u.operand[0] == '"' && s.isBeside(includer[:strings.LastIndexByte(includer, ':')], name) {
		return `"` + u.files[0] + `"`
	}
	if s.has("-iquote") {
		return u.operand
	}
	return "<" + name + ">"
}

func (s *survey) isBeside(includer, name string) bool {
	return fileState(s.abs(includer[:strings.LastIndexByte(includer, '/')+1]+name)) != ""
}

// headerWords returns the options that the header is made with, and those of them
// that its identity needs.
func (s *survey) headerWords(files []string, needed map[string]bool) (words, identity []string) {
	identity = append(s.family(), slices.Sorted(maps.Keys(needed))...)
	for _, opt := range s.options {
		prefix := opt.mappedPrefix()
		renames := prefix != "" && slices.ContainsFunc(files, func(file string) bool {
			return strings.HasPrefix(file, prefix) || strings.HasPrefix(s.abs(file), prefix)
		})
		switch {
		case renames, needed[opt.macro()]:
			words, identity = append(words, opt.words...), append(identity, opt.words...)
		case prefix == "" && opt.macro() == "" && (opt.purpose == translates || opt.purpose == searches):
			words = append(words, opt.words...)
		}
	}
	return words, identity
}

func (s *survey) commands(words []string) map[driver.Stage][]string {
	link := driver.Scratch + "/" + headerLink
	// Nearly all that gcc allocates for a header is kept, so collecting is waste.
	making, using := []string{"--param=ggc-min-heapsize=4000000"}, []string{"-include", strings.TrimSuffix(link, ".gch")}
	if s.tool.Family == familyClang {
		making = []string{"-Qunused-arguments", "-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp"}
		using = []string{"-include-pch", link}
	}
	text := []string{"-x", s.sources[0].language + "-header", driver.HeaderText}
	return map[driver.Stage][]string{
		driver.Witness: s.listingArgs(words, text),
		driver.Make:    slices.Concat(s.Args[:1], making, words, text, []string{"-o", driver.HeaderOutput}),
		driver.Trial:   s.listingArgs(s.wordsFor(translates, searches), using, s.sources[0].words()),
		driver.Use:     slices.Concat(s.Args, using),
	}
}
