package main

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

const reuseSource = `#include <map>
#include <string>
#include <vector>
#include "common.h"

int work%[1]d(const std::vector<std::string> &words) {
    std::map<std::string, int> counts;
    for (const auto &word : words) counts[word] += FACTOR + %[1]d;
    return counts.size();
}
`

// harmlessChanges rebuilds a small library after changes that cannot alter it.
func harmlessChanges(b *bench) error {
	const count = 8
	manifest := "builddir = out\nrule cxx\n  command = $$LAUNCHER g++ -O2 -g -Wall -fPIC -MD -MF $out.d -c $in -o $out\n  depfile = $out.d\n  deps = gcc\n" +
		"rule link\n  command = g++ -shared $in -o $out\n"
	var objects []string
	err := errors.Join(b.remove("home", "ccache"), b.write("other/libunrelated.so.1", ""))
	for i := range count {
		objects = append(objects, fmt.Sprintf("out/%d.o", i))
		manifest += fmt.Sprintf("build %s: cxx %d.cpp\n", objects[i], i)
		err = errors.Join(err, b.write(fmt.Sprintf("%d.cpp", i), fmt.Sprintf(reuseSource, i)))
	}
	if err = errors.Join(err, b.write("build.ninja", manifest+"build out/libwork.so: link "+strings.Join(objects, " ")+"\n")); err != nil {
		return err
	}
	// Each of these is a word that no earlier build has seen.
	turn := time.Now().Unix()
	next := func() int64 { turn++; return turn }
	header := func(factor int) error {
		return b.write("common.h", fmt.Sprintf("// Wording %d.\n#define FACTOR %d\n", next(), factor))
	}
	// ccache is told to trust a header that was just written, and to ignore the locale.
	tools := [][]string{
		{b.saggar},
		{"LAUNCHER=ccache", "CCACHE_SLOPPINESS=include_file_mtime,include_file_ctime,locale,time_macros", "CCACHE_INODECACHE=1", b.ninja},
	}
	all := fmt.Sprintf("[%d/%[1]d]", count+1)
	row := func(work string, rounds int, change func(tool []string) ([]string, error)) error {
		var variants []variant
		for _, tool := range tools {
			variants = append(variants, func() (sample, error) {
				variables, err := change(tool)
				return b.after(func() error { return errors.Join(err, b.wipe()) }, all, append(variables, tool...)...)()
			})
		}
		samples, err := medians(rounds, variants...)
		if err == nil {
			timeRow(fmt.Sprintf("%d C++ files and a link, %s", count, work), samples[0], "ninja with ccache", samples[1])
		}
		return err
	}
	return errors.Join(
		row("first edit of a header's comment", 1, func(tool []string) ([]string, error) {
			_, err := b.after(func() error { return errors.Join(header(31), b.wipe()) }, all, tool...)()
			return nil, errors.Join(err, header(31))
		}),
		row("each further edit", 5, func([]string) ([]string, error) { return nil, header(31) }),
		row("another SOURCE_DATE_EPOCH", 5, func([]string) ([]string, error) { return []string{fmt.Sprint("SOURCE_DATE_EPOCH=", next())}, nil }),
		row("another LD_LIBRARY_PATH", 5, func([]string) ([]string, error) {
			return []string{fmt.Sprint("LD_LIBRARY_PATH=", b.path("other"), ":", b.path("missing"), next())}, nil
		}),
	)
}
