package main

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
	"github.com/saggar-build/saggar/toolchain/depfile"
)

var timeMacro = regexp.MustCompile(`__(DATE|TIME|TIMESTAMP)__`)

func (gfortran) Account(_ context.Context, req driver.AccountRequest) (driver.Account, error) {
	if req.ExitCode != 0 || !slices.Contains(req.Plan.Args, "-MD") {
		return driver.Account{}, nil
	}
	text, err := os.ReadFile(req.Scratch + depfileName)
	if err != nil {
		return driver.Account{}, err
	}
	listed, err := depfile.Parse(text)
	if err != nil {
		return driver.Account{}, err
	}

	// The targets are the object and the modules that the source defines.
	dir := req.Command.Dir
	var account driver.Account
	for _, target := range listed.Targets {
		if filepath.Ext(target) == ".mod" || filepath.Ext(target) == ".smod" {
			account.Writes = append(account.Writes, toolchain.Abs(dir, target))
		}
	}
	usesTime := slices.ContainsFunc(req.Plan.Args, timeMacro.MatchString)
	for _, input := range listed.Inputs {
		if path := toolchain.Abs(dir, input); !slices.Contains(account.Writes, path) {
			content, _ := os.ReadFile(path)
			usesTime = usesTime || timeMacro.Match(content)
			account.Reads = append(account.Reads, path)
		}
	}
	if usesTime {
		account.Uncacheable = "it may depend on the time"
	}
	account.Absent = otherCandidates(dir, req.Plan.SearchDirs, account.Reads)
	return account, nil
}

// otherCandidates lists the places where a new file could take the place of one
// that was read. Too many cost a little time, and too few a stale result, so it
// tries each file's name in every folder, whatever the order of the search.
func otherCandidates(dir string, searchDirs, reads []string) []string {
	folders := []string{dir}
	for _, folder := range searchDirs {
		folders = append(folders, toolchain.Abs(dir, folder))
	}
	for _, path := range reads {
		folders = append(folders, toolchain.Folder(path))
	}
	lookups := toolchain.NewLookups(dir)
	for _, path := range reads {
		for _, home := range folders {
			name, found := strings.CutPrefix(path, strings.TrimSuffix(home, "/")+"/")
			for _, folder := range folders {
				if found {
					lookups.Depend(toolchain.Abs(folder, name))
				}
			}
		}
	}
	return lookups.Absent()
}
