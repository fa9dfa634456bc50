package known

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/action"
	"github.com/saggar-build/saggar/internal/config"
	"github.com/saggar-build/saggar/internal/digest"
	"github.com/saggar-build/saggar/internal/precompile"
	"github.com/saggar-build/saggar/internal/record"
	"github.com/saggar-build/saggar/internal/relocate"
	"github.com/saggar-build/saggar/toolchain"
)

// headers is what an Engine's compiles share about precompiled headers.
type headers struct {
	once  sync.Once
	shelf *precompile.Shelf
	crowd precompile.Crowd
	// making holds the keys of those that this build is at work on.
	making sync.Map
	// projects maps a source's folder to its project's.
	projects sync.Map

	// mu guards the outlines of the build's steps, by output, and the first list
	// of them.
	mu       sync.Mutex
	outlined map[string]*precompile.Peer
	first    *outlook
}

// headerState is what a step keeps when it is planned again.
type headerState struct {
	// delayed is set once it has set out to make a header, or waited for one.
	delayed, made bool
	// arrived is set if it stopped waiting to take an idle processor.
	arrived func()
	// note is for its record.
	note string
}

// headerJob is a compile that may get a precompiled header.
type headerJob struct {
	*work
	shelf       *precompile.Shelf
	precompiler driver.Precompiler
	question    driver.HeaderRequest
	outline     driver.Outline
	me          precompile.Peer
	// family is the same for the compiles that might share a header.
	family digest.Digest

	// survey, stored under surveyKey, was still true at since. surveyed is set
	// if it is new, and accesses are then the preprocessor's.
	survey    precompile.Survey
	surveyKey digest.Digest
	since     time.Time
	surveyed  bool
	accesses  []action.Access
	// messages is the key of what a compile with the header printed, if it succeeded.
	messages digest.Digest
	// waited is time that went on no work of the step's.
	waited time.Duration
	// shelved is the best header that exists, and chosen is set if it is to be tried.
	shelved *shelved
	chosen  bool
}

// prepareHeader finds or makes a precompiled header for a step that is about to
// run. If stale is set, that took so long that the step has to be planned again.
func (w *work) prepareHeader(ctx context.Context, rec *record.Step) (stale bool, err error) {
	h := w.newHeaderJob(ctx)
	if w.header = h; h == nil {
		return false, nil
	}
	shared, worthwhile := h.worthSurvey(ctx)
	if worthwhile {
		if err = h.loadSurvey(ctx); err == nil && !h.pick() {
			h.noteBarren(shared)
			stale, err = h.provide(ctx)
		}
	}
	if !h.chosen && !stale {
		w.engine.headers.crowd.GoesPlain(h.me.Output)
	}
	rec.Header, rec.Start = w.headerState.note, rec.Start.Add(h.waited)
	return stale, err
}

// newHeaderJob returns nil for a step that can have no header.
func (w *work) newHeaderJob(ctx context.Context) *headerJob {
	e := w.engine
	// Only the kernel's account of a survey is full enough to stand for a compile's.
	// A header would carry the secrets of a private step into the cache.
	if e.Settings.Precompile == config.PrecompileOff || e.Settings.Hermetic != config.HermeticOn || e.Settings.Home == "" ||
		!w.observe || w.uncacheable != "" || w.secrecy.private || len(w.plans) != 1 || w.plans[0].Source == "" {
		return nil
	}
	h := &headerJob{work: w}
	var ok bool
	if h.precompiler, h.question, h.outline, ok = w.outline(ctx, w.plans[0].Source, w.roots); !ok || h.outline.Light && !h.always() {
		return nil
	}
	e.headers.once.Do(func() { e.headers.shelf = &precompile.Shelf{Cache: e.Cache} })
	h.shelf, h.me = e.headers.shelf, w.peer(w.job.Outputs[0], &h.outline)
	tool := w.calls[0].tool
	env := slices.DeleteFunc(slices.Clone(w.env.keyed), func(entry string) bool { return strings.HasPrefix(entry, "PWD=") })
	// A header may name its text in the home.
	parts := []string{e.Settings.Home, tool.Driver, strconv.Itoa(tool.Revision), tool.Digest.String(), h.outline.Family}
	h.family = precompile.Key("family", slices.Concat(parts, w.plans[0].Facts, env)...)
	return h
}

func (h *headerJob) always() bool { return h.engine.Settings.Precompile == config.PrecompileAlways }

// outline asks the driver about a step's only call, as it is planned with the roots.
func (s *Step) outline(ctx context.Context, source string, roots relocate.Mapping) (p driver.Precompiler, req driver.HeaderRequest, o driver.Outline, ok bool) {
	d, _ := s.calls[0].tool.Open()
	if p, ok = d.(driver.Precompiler); !ok {
		return nil, req, o, false
	}
	req.AnalyzeRequest = (&work{Step: s, observe: true, roots: roots}).request(&s.calls[0])
	folder := filepath.Dir(filepath.Clean(toolchain.Abs(s.dir, source)))
	project, known := s.engine.headers.projects.Load(folder)
	if !known {
		project, _ = s.engine.headers.projects.LoadOrStore(folder, relocate.Project(folder))
	}
	req.Project = project.(string)
	o, err := p.Outline(ctx, req)
	return p, req, o, err == nil && o.TriesAll
}

func (s *Step) peer(output string, o *driver.Outline) precompile.Peer {
	return precompile.Peer{Output: output, Group: precompile.Key("group", s.calls[0].tool.Digest.String(), o.Options), Includes: o.Includes}
}
