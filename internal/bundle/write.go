package bundle

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/drivers"
	"github.com/saggar-build/saggar/internal/files"
	"github.com/saggar-build/saggar/internal/keep"
	"github.com/saggar-build/saggar/internal/replay"
	"github.com/saggar-build/saggar/internal/units"
)

// Contents says what a bundle holds.
type Contents struct {
	Files []File
	// Masked are the files that had secrets taken out. LeftOut names the inputs
	// that are missing, each with the reason.
	Masked, LeftOut []string
}

// File is an input in a bundle.
type File struct {
	Path string
	Size int64
	// Installed is set for a file of the system, a tool or a Python package.
	Installed bool
}

// Size is that of all the files, unpacked.
func (c *Contents) Size() (size int64) {
	for _, file := range c.Files {
		size += file.Size
	}
	return size
}

// Write packs a step. If subject.Whole is set, its tools go in too.
func Write(ctx context.Context, out io.Writer, s *replay.Subject, registry *drivers.Registry) (*Contents, error) {
	contents := new(Contents)
	inputs, err := choose(s, contents)
	if err != nil {
		return nil, err
	}
	contents.list(s, inputs)
	if contents.Size() > MaxSize {
		return nil, fmt.Errorf("the bundle could not be replayed: %w", errTooLarge)
	}
	s.Fallback = fallbacks(ctx, s, inputs, registry)
	manifest, err := json.MarshalIndent(newManifest(s, inputs), "", " ")
	if err != nil {
		return nil, err
	}

	// Most of a large bundle is libraries, on which higher levels gain little.
	zipped, _ := gzip.NewWriterLevel(out, gzip.BestSpeed)
	p := &packer{Writer: tar.NewWriter(zipped), subject: s, mover: newMover(s, inputs), made: map[string]bool{".": true}, now: time.Now()}
	p.document(manifestName, manifest, 0o644)
	p.document("CONTENTS.txt", contents.text(s), 0o644)
	p.document(outputName, s.Output, 0o644)
	p.document("run.sh", script(s, p.mover), 0o755)
	for _, folder := range s.Folders() {
		p.folder(inRoot(folder))
	}
	for _, file := range s.Prepared {
		p.document(inRoot(file.Path), p.moveArguments(file.Content), 0o644)
	}
	responses := s.ResponseFiles()
	for i := range inputs {
		if p.err = cmp.Or(p.err, ctx.Err()); p.err == nil {
			p.err = cmp.Or(p.input(&inputs[i], responses[inputs[i].Path]), p.err)
		}
	}
	if s.Whole {
		p.libraries(inputs)
	}
	return contents, cmp.Or(p.err, p.Close(), zipped.Close())
}

// fallbacks asks the drivers how each command can find the bundle's copies of
// the system's files. Without an answer it finds only those that it names.
func fallbacks(ctx context.Context, s *replay.Subject, inputs []input, registry *drivers.Registry) [][]string {
	request := driver.FallbackRequest{Kind: s.Kind, Root: replay.RootMark}
	for _, in := range inputs {
		if in.Kind != files.Folder && files.IsSystem(in.Path) {
			request.Files = append(request.Files, in.Path)
		}
	}
	all := make([][]string, len(s.Commands))
	for i, tool := range s.Tools[:min(len(s.Tools), len(all))] {
		d, _ := registry.Named(tool.Driver)
		if porter, ok := d.(driver.Porter); ok {
			request.Tool = tool.Outline()
			all[i], _ = porter.Fallback(ctx, request)
		}
	}
	return all
}

func (c *Contents) list(s *replay.Subject, inputs []input) {
	var prefixes []string
	for _, tool := range s.Tools {
		resolved, _ := filepath.EvalSymlinks(tool.Path)
		if prefix := filepath.Dir(filepath.Dir(cmp.Or(resolved, tool.Path))); !files.Within(s.Dir, prefix) {
			prefixes = append(prefixes, prefix)
		}
	}
	for _, in := range inputs {
		if in.Kind != files.File || in.Digest.IsZero() {
			continue
		}
		installed := keep.IsLeft(s.Step, in.Path) || files.IsPythonPackage(in.Path) || files.IsPythonHeader(in.Path) ||
			slices.ContainsFunc(prefixes, func(prefix string) bool { return files.Within(in.Path, prefix) })
		c.Files = append(c.Files, File{Path: in.Path, Size: in.size, Installed: installed})
		if in.masked != nil {
			c.Masked = append(c.Masked, in.Path)
		}
	}
}

func (c *Contents) text(s *replay.Subject) []byte {
	text := fmt.Appendf(nil, `One step of a build, packed by Saggar.

  sh run.sh                 runs it, and needs only the compiler
  saggar replay THIS-FILE   runs it with its old paths

output.txt is what it printed, and bundle.json has its command, environment and
tools. Its inputs are under root/.

Step: %q, %s with exit code %d
`, s.Name(), s.Result, s.ExitCode)
	for _, tool := range s.Tools {
		text = fmt.Appendf(text, "Tool: %s %s, %q, identity %s\n", tool.Family, tool.Version, tool.Path, tool.Digest.Short())
	}
	for _, path := range c.Masked {
		text = fmt.Appendf(text, "Secrets masked in: %q\n", path)
	}
	for _, note := range c.LeftOut {
		text = fmt.Appendf(text, "Left out: %q\n", note)
	}
	for _, installed := range []bool{false, true} {
		text = fmt.Appendf(text, "\n%s files:\n", map[bool]string{false: "The project's", true: "Installed"}[installed])
		for _, file := range c.Files {
			if file.Installed == installed {
				text = fmt.Appendf(text, "%8s  %q\n", units.Size(file.Size), file.Path)
			}
		}
	}
	return text
}

// packer writes an archive, and keeps its first error. Entries name no owner.
type packer struct {
	*tar.Writer
	subject *replay.Subject
	mover   *replay.Mover
	made    map[string]bool
	now     time.Time
	err     error
}

func inRoot(path string) string {
	return strings.TrimSuffix(filepath.ToSlash(replay.Below("root", path)), "/")
}

func (p *packer) add(header tar.Header, content io.Reader) {
	if header.ModTime.IsZero() {
		header.ModTime = p.now.Truncate(time.Second)
	}
	p.folder(filepath.ToSlash(filepath.Dir(strings.TrimSuffix(header.Name, "/"))))
	// Unlike PAX, this format takes names that are not UTF-8 without complaint.
	header.Format = tar.FormatGNU
	if p.err == nil {
		p.err = p.WriteHeader(&header)
	}
	if p.err == nil && content != nil {
		_, p.err = io.Copy(p.Writer, content)
	}
}

func (p *packer) folder(name string) {
	if !p.made[name] {
		p.made[name] = true
		p.add(tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: 0o755}, nil)
	}
}

func (p *packer) document(name string, content []byte, mode int64) {
	p.add(tar.Header{Name: name, Size: int64(len(content)), Mode: mode}, bytes.NewReader(content))
}

func (p *packer) link(name, target string) {
	p.add(tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: filepath.ToSlash(target), Mode: 0o777}, nil)
}

// moveArguments makes a response file's paths relative to the command's folder,
// since nothing says where the bundle will be unpacked.
func (p *packer) moveArguments(content []byte) []byte {
	return []byte(p.mover.Text(string(content), replay.Above(p.subject.Commands[0].Dir)))
}

func (p *packer) input(in *input, isResponse bool) error {
	name := inRoot(in.Path)
	switch in.Kind {
	case files.Folder:
		p.folder(name)
		return nil
	case files.Symlink:
		p.link(name, replay.LinkTarget(in.Path, in.Target))
		return nil
	}
	content, err := in.open(p.subject)
	if err != nil {
		return err
	}
	defer content.Close()
	header := tar.Header{Name: name, Size: in.size, Mode: 0o644}
	if in.Modified != 0 {
		header.ModTime = time.Unix(0, in.Modified).Truncate(time.Second)
	}
	if in.Executable {
		header.Mode = 0o755
	}
	if in.size > keep.MaxText {
		p.add(header, content)
		return nil
	}
	original, err := io.ReadAll(content)
	moved := p.mover.Includes(original, replay.Above(filepath.Dir(in.Path)))
	if isResponse {
		moved = p.moveArguments(original)
	}
	if !bytes.Equal(moved, original) {
		p.document("originals/"+in.Digest.String(), original, 0o644)
	}
	header.Size = int64(len(moved))
	p.add(header, bytes.NewReader(moved))
	return err
}

// libraries gathers what the tools load in one folder, all but the C library,
// which has to be the one that this machine's loader belongs to.
func (p *packer) libraries(inputs []input) {
	loaded, linked := map[string]bool{}, map[string]bool{}
	for _, tool := range p.subject.Tools {
		for _, file := range tool.Files {
			loaded[file.Path] = true
		}
	}
	p.folder("libraries")
	for _, in := range inputs {
		name := filepath.Base(in.Path)
		stem, _, _ := strings.Cut(name, ".so")
		glibc := strings.HasPrefix(stem, "ld-") || slices.Contains([]string{"libc", "libm", "libdl", "libpthread", "librt", "libutil"}, stem)
		if loaded[in.Path] && replay.IsSharedLibrary(name) && !glibc && !linked[name] {
			linked[name] = true
			p.link("libraries/"+name, "../"+inRoot(in.Path))
		}
	}
}
