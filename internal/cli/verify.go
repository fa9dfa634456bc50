package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/saggar-build/saggar/internal/build"
	"github.com/saggar-build/saggar/internal/buildfile/workspace"
	"github.com/saggar-build/saggar/internal/graph"
	"github.com/saggar-build/saggar/internal/ninja"
	"github.com/saggar-build/saggar/internal/runner"
	"github.com/saggar-build/saggar/internal/ui"
	"github.com/saggar-build/saggar/internal/verify"
	"github.com/saggar-build/saggar/internal/view"
)

func newVerify() *cobra.Command {
	var (
		output reading
		result *verify.Result
	)
	flags := buildFlags{failures: 1, drive: func(ctx context.Context, options build.Options) (_ build.Result, err error) {
		result, err = buildAndVerify(ctx, options)
		return build.Result{}, err
	}}
	cmd := &cobra.Command{
		Use:   "verify [TARGET...]",
		Short: "Find the steps that make a build irreproducible",
		Long: `Bring the targets up to date, run their steps twice without the cache, and
name those at which a difference starts: what differs, and what triggers it.
Generator and console steps are not run again, and your outputs are put back.
The exit code is 1 if there is such a step.`,
		Example: `  saggar verify
  saggar verify -C build libfoo.so
  saggar verify --json | jq '.causes[].outputs'`,
		ValidArgsFunction: flags.completeTarget,
		RunE: func(cmd *cobra.Command, targets []string) error {
			// Standard output is for the findings alone.
			stdout, err := ui.DivertStdout()
			if err != nil {
				return err
			}
			cmd.SetOut(stdout)
			if err := useSetupScriptsManifest(cmd, flags.dir); err != nil {
				return err
			}
			if err := flags.start(cmd, targets); err != nil {
				return err
			}
			if err := output.print(cmd, view.Reproducibility{Result: result}); err != nil || len(result.Causes) == 0 {
				return err
			}
			return exitCode(1)
		},
	}
	flags.addFlags(cmd)
	addJSONFlag(cmd, &output.json)
	return cmd
}

// useSetupScriptsManifest names, in a folder with nothing else to build, the
// manifest that the Python package wrote when it last built the extensions there.
func useSetupScriptsManifest(cmd *cobra.Command, dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if _, inWorkspace := workspace.FindRoot(dir); inWorkspace || holds(dir, ninja.DefaultManifest) || cmd.Flags().Changed("file") {
		return nil
	}
	shared, _ := fs.Glob(os.DirFS(dir), "build/temp.*/.saggar/"+ninja.DefaultManifest)
	separate, _ := fs.Glob(os.DirFS(dir), "build/temp.*/*/.saggar/"+ninja.DefaultManifest)
	switch found := append(shared, separate...); {
	case len(found) == 1:
		return cmd.Flags().Set("file", found[0])
	case len(found) > 1:
		return fmt.Errorf("setup scripts have left several builds here; name one with -f:\n  %s", strings.Join(found, "\n  "))
	case holds(dir, "setup.py"):
		return errors.New("build the extensions first, as with 'saggar run -- python setup.py build_ext'")
	}
	return nil
}

func buildAndVerify(ctx context.Context, plain build.Options) (result *verify.Result, err error) {
	var folder build.Folder
	options := plain
	options.Open = func(g *graph.Graph) (_ build.Folder, err error) {
		folder, err = plain.Open(g)
		return folder, err
	}
	options.Then = func(ctx context.Context, g *graph.Graph, targets []graph.FileID) (err error) {
		result, err = verify.Run(ctx, verify.Options{
			Folder: folder.(*runner.Folder), Graph: g, Targets: targets, Jobs: plain.JobLimit(), Observer: plain.Observer,
			Say: func(line string) { plain.Say(build.Info, "verify: "+line) },
		})
		return err
	}
	if _, err = build.Run(ctx, options); err == nil && result.Unsettled {
		plain.Say(build.Info, "verify: building again, since steps read files that no step declares as its output")
		_, err = build.Run(ctx, plain)
	}
	return result, err
}
