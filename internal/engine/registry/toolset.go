package registry

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
)

// Toolset chooses tools that work together. The C++ compiler decides: with
// CXX=clang-cl, the ar on PATH would be the wrong archiver.
type Toolset struct {
	registry *Registry
	env      []string
	// python returns the interpreter whose packages may hold nvcc.
	python     func() (string, error)
	candidates []driver.Candidate
}

// Toolset chooses among the tools that are found with env.
func (r *Registry) Toolset(env []string, python func() (string, error)) *Toolset {
	return &Toolset{registry: r, env: env, python: python}
}

// Choose returns the tool for a role, and its driver.
func (s *Toolset) Choose(ctx context.Context, role driver.Role) (driver.Tool, driver.Driver, error) {
	tool, err := s.choose(ctx, role)
	if err != nil {
		return driver.Tool{}, nil, err
	}
	d, err := tool.Open()
	return tool.Tool, d, err
}

func (s *Toolset) choose(ctx context.Context, role driver.Role) (_ *Tool, err error) {
	if role == driver.CUDACompiler {
		return s.cuda(ctx)
	}
	if s.candidates == nil {
		if s.candidates, err = s.registry.Candidates(ctx, s.env); err != nil {
			return nil, err
		}
	}
	variable := map[driver.Role]string{driver.CCompiler: "CC", driver.CXXCompiler: "CXX", driver.Archiver: "AR"}[role]
	switch {
	case variable != "" && toolchain.Getenv(s.env, variable) != "":
		return s.named(ctx, variable)
	case role == driver.CXXCompiler && toolchain.Getenv(s.env, "CC") != "":
		// Bazel's users set only this, for both languages.
		return s.named(ctx, "CC")
	case role == driver.CXXCompiler:
		return s.first(ctx, role, func(*Tool) bool { return true })
	}
	lead, err := s.choose(ctx, driver.CXXCompiler)
	if err != nil {
		return nil, err
	}
	tool, err := s.first(ctx, role, func(t *Tool) bool {
		return t.Driver == lead.Driver && (role != driver.CCompiler || t.Family == lead.Family && t.Target == lead.Target)
	})
	if role == driver.CCompiler && errors.Is(err, ErrNoTool) {
		return lead, nil
	}
	return tool, err
}

// named never falls back on another tool: the user asked for this one.
func (s *Toolset) named(ctx context.Context, variable string) (*Tool, error) {
	value := toolchain.Getenv(s.env, variable)
	i := slices.IndexFunc(s.candidates, func(c driver.Candidate) bool { return c.Reason == "$"+variable })
	if i < 0 {
		return nil, fmt.Errorf("cannot find %s, which $%s names", value, variable)
	}
	tool, err := s.registry.IdentifyCandidate(ctx, s.candidates[i], s.env)
	if errors.Is(err, driver.ErrNotMine) {
		return nil, fmt.Errorf("no driver knows %s, which $%s names", value, variable)
	}
	return tool, err
}

func (s *Toolset) first(ctx context.Context, role driver.Role, fits func(*Tool) bool) (*Tool, error) {
	for _, candidate := range s.candidates {
		if candidate.Role != role {
			continue
		}
		tool, err := s.registry.IdentifyCandidate(ctx, candidate, s.env)
		if err == nil && fits(tool) || err != nil && !errors.Is(err, driver.ErrNotMine) {
			return tool, err
		}
	}
	return nil, fmt.Errorf("%w for the role %s; install one, or set CXX and AR", ErrNoTool, role)
}

func (s *Toolset) cuda(ctx context.Context) (*Tool, error) {
	env := s.env
	if python, err := s.python(); err == nil {
		env = toolchain.Setenv(env, "VIRTUAL_ENV="+filepath.Dir(filepath.Dir(python)))
	}
	tool, err := s.registry.Choose(ctx, driver.CUDACompiler, env)
	if errors.Is(err, ErrNoTool) {
		return nil, errors.New("cannot find nvcc; set CUDA_HOME, or install nvidia-cuda-nvcc for the chosen Python")
	}
	return tool, err
}
