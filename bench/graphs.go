package main

import (
	"bufio"
	_ "embed"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"
)

//go:embed workloads/standin.c
var standIn string

const (
	noWork         = "no work to do"
	headersPerStep = 60
	includeFolders = 3
)

func startUp(b *bench) error {
	manifest := "builddir = out\nrule cc\n  command = cc -MMD -MF $out.d -c $in -o $out\n  depfile = $out.d\n  deps = gcc\n"
	for i := range 5 {
		manifest += fmt.Sprintf("build out/%d.o: cc main.c\n", i)
	}
	if err := errors.Join(b.write("build.ninja", manifest), b.write("main.c", "#include <stdio.h>\n")); err != nil {
		return err
	}
	if _, err := b.run("", b.saggar); err != nil {
		return err
	}
	results, err := medians(101, b.after(nil, noWork, b.saggar), b.after(nil, noWork, b.ninja))
	if err == nil {
		fmt.Printf("| 5 known steps, nothing to do | %s | ninja %s | %+.1f ms |\n",
			rounded(results[0].time), rounded(results[1].time), (results[0].time-results[1].time).Seconds()*1000)
	}
	return err
}

func sourceName(step int) string { return fmt.Sprintf("src/module%d/file%d.c", step/100, step) }

// writeGraph writes steps in the way that CMake does, with about 1 KB of flags on
// each. Every step has 60 headers, drawn from one for every ten steps. source
// returns the content of a step's source.
func (b *bench) writeGraph(steps int, command string, source func(step int, headers []string) string) error {
	if _, err := os.Stat(b.path("build.ninja")); err == nil {
		return nil
	}
	header := func(i int) string { return fmt.Sprintf("include%d/library%d/header%d.h", i%includeFolders, i/50, i) }
	for i := range steps / 10 {
		if err := b.write(header(i), "#pragma once\n"); err != nil {
			return err
		}
	}
	file, err := os.Create(b.path("build.ninja.new"))
	if err != nil {
		return err
	}
	manifest := bufio.NewWriter(file)
	fmt.Fprintf(manifest, "builddir = out\nrule cc\n  command = %s\n  description = CC $out\n  depfile = $out.d\n  deps = gcc\n", command)
	random := rand.New(rand.NewPCG(1, 1))
	for step := range steps {
		headers := make([]string, headersPerStep)
		for i := range headers {
			share := steps / 10 / headersPerStep
			headers[i] = header(i*share + random.IntN(share))
		}
		if err := b.write(sourceName(step), source(step, headers)); err != nil {
			return err
		}
		fmt.Fprintf(manifest, "build out/%s.o: cc %[1]s\n  FLAGS = -O2 -Wall", sourceName(step))
		for i := range includeFolders {
			fmt.Fprintf(manifest, " -Iinclude%d", i)
		}
		for i := range 28 {
			fmt.Fprintf(manifest, " -DMODULE%d_HAS_THE_FEATURE_%d=1", step/100, i)
		}
		fmt.Fprintln(manifest)
	}
	return errors.Join(manifest.Flush(), file.Close(), os.Rename(file.Name(), b.path("build.ninja")))
}

// opaqueGraph has trivial commands, whose sources hold their depfiles.
func opaqueGraph(b *bench, steps int) error {
	err := b.writeGraph(steps, ": $FLAGS && cp $in $out.d && : > $out", func(step int, headers []string) string {
		return fmt.Sprintf("out/%s.o: %[1]s %s\n", sourceName(step), strings.Join(headers, " "))
	})
	if err != nil {
		return err
	}
	title, all := fmt.Sprintf("%d,000 opaque steps", steps/1000), fmt.Sprintf("[%d/%[1]d]", steps)
	results, err := medians(max(1, 30_000/steps), b.after(b.wipe, all, b.ninja), b.after(b.wipe, all, b.saggar))
	if err != nil {
		return err
	}
	timeRow(title+", full build", results[1], "ninja", results[0])
	memoryRow(title+", full build, memory", results[1], results[0])
	return b.incrementalRows(title, "\n")
}

// knownGraph has compiles, observed and tracked as any are.
func knownGraph(b *bench, steps int) error {
	err := b.writeGraph(steps, "tools/bin/gcc $FLAGS -MMD -MF $out.d -c $in -o $out", func(_ int, headers []string) string {
		var text strings.Builder
		for _, header := range headers {
			_, name, _ := strings.Cut(header, "/")
			fmt.Fprintf(&text, "#include %q\n", name)
		}
		return text.String()
	})
	if err != nil {
		return err
	}
	if _, err := os.Stat(b.path("tools")); err != nil {
		// The real gcc looks for its parts beside the program that was called.
		if err := errors.Join(b.write("tools/bin/standin.c", standIn), os.Symlink("/usr/lib", b.path("tools/lib"))); err != nil {
			return err
		}
		if _, err := b.run("", "gcc", "-O2", "-static", "tools/bin/standin.c", "-o", "tools/bin/gcc"); err != nil {
			return err
		}
	}
	// Storing the results would only make the set-up longer.
	if _, err := b.run("", "SAGGAR_CACHE=off", b.saggar); err != nil {
		return err
	}
	return b.incrementalRows(fmt.Sprintf("%d,000 known steps", steps/1000), "int edited;\n")
}

// incrementalRows times both tools in one built folder, which they can share.
func (b *bench) incrementalRows(title, addition string) error {
	results, err := medians(9, b.after(nil, noWork, b.saggar), b.after(nil, noWork, b.ninja))
	if err != nil {
		return err
	}
	timeRow(title+", nothing to do", results[0], "ninja", results[1])
	memoryRow(title+", nothing to do, memory", results[0], results[1])
	edit := func() error {
		content, err := os.ReadFile(b.path(sourceName(7)))
		if err != nil {
			return err
		}
		// The edit must be later, by the file system's clock, than the last build.
		time.Sleep(20 * time.Millisecond)
		return b.write(sourceName(7), string(content)+addition)
	}
	if results, err = medians(9, b.after(edit, "[1/1]", b.ninja), b.after(edit, "[1/1]", b.saggar)); err != nil {
		return err
	}
	timeRow(title+", one file edited", results[1], "ninja", results[0])
	memoryRow(title+", one file edited, memory", results[1], results[0])
	return nil
}
