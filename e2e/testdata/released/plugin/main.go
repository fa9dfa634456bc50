// Command saggar-driver-glue is a plugin as a user built it against version 1 of
// the protocol, so it imports nothing of today's driver package. Its tool is
// project/tools/glue.
package main

import (
	"bytes"
	"encoding/gob"
	"errors"
	"io"
	"maps"
	"net/rpc"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	plugin "github.com/hashicorp/go-plugin"

	"github.com/saggar-build/saggar/e2e/testdata/released/plugin/wire"
)

func describe(struct{}) (wire.Info, *wire.Error) {
	return wire.Info{Name: "glue", Revision: 1, Programs: []string{"glue"}}, nil
}

func identify(req wire.IdentifyRequest) (wire.Tool, *wire.Error) {
	if script, _ := os.ReadFile(req.Path); !bytes.Contains(script, []byte("glue LIST OUTPUT")) {
		return wire.Tool{}, &wire.Error{Message: "another glue", NotMine: true}
	}
	return wire.Tool{
		Driver: "glue", Path: req.Path, Family: "glue", Version: "1.4", Report: "glue 1.4",
		Variables: wire.Variables{Keyed: []string{"GLUE_PREFIX"}}, Details: map[string]string{"kind": "compile"},
	}, nil
}

func analyze(req wire.AnalyzeRequest) (wire.Plan, *wire.Error) {
	args := req.Command.Args
	if len(args) != 3 {
		return wire.Plan{Opaque: "glue takes two arguments"}, nil
	}
	return wire.Plan{
		Kind: wire.Kind(req.Tool.Details["kind"]), Args: args, Source: args[1], Inputs: args[1:2],
		Outputs: []wire.Output{{Path: args[2]}}, Relocated: len(req.Roots) > 0,
	}, nil
}

func account(req wire.AccountRequest) (wire.Account, *wire.Error) {
	list, err := os.ReadFile(filepath.Join(req.Command.Dir, req.Plan.Source))
	if err != nil {
		return wire.Account{Uncacheable: err.Error()}, nil
	}
	return wire.Account{Reads: strings.Fields(string(list))}, nil
}

var errorLine = regexp.MustCompile(`(?m)^glue: line (\d+) of (\S+): (.*)$`)

func diagnose(req wire.DiagnoseRequest) (found []wire.Diagnostic, _ *wire.Error) {
	for _, m := range errorLine.FindAllStringSubmatch(string(req.Output), -1) {
		line, _ := strconv.Atoi(m[1])
		found = append(found, wire.Diagnostic{Severity: "error", Location: wire.Location{File: m[2], Line: line}, Message: m[3]})
	}
	return found, nil
}

func spell(wire.SpellRequest) (wire.Spelling, *wire.Error) {
	return wire.Spelling{}, &wire.Error{Message: "glue spells nothing", Unsupported: true}
}

type method func(request []byte, reply *wire.Reply) error

func methodOf[Request, Answer any](f func(Request) (Answer, *wire.Error)) method {
	return func(data []byte, reply *wire.Reply) error {
		var request Request
		if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&request); err != nil {
			return err
		}
		answer, refusal := f(request)
		var encoded bytes.Buffer
		err := gob.NewEncoder(&encoded).Encode(answer)
		*reply = wire.Reply{Answer: encoded.Bytes(), Error: refusal}
		return err
	}
}

// Service has the protocol's three procedures.
type Service map[string]method

func (s Service) Methods(_ struct{}, names *[]string) error {
	*names = slices.Sorted(maps.Keys(s))
	return nil
}

func (s Service) Call(call wire.Call, reply *wire.Reply) error {
	if s[call.Method] == nil {
		return errors.New("no method " + call.Method)
	}
	return s[call.Method](call.Request, reply)
}

func (Service) Cancel(uint64, *struct{}) error { return nil }

type endpoint struct{}

func (endpoint) Server(*plugin.MuxBroker) (any, error) {
	return Service{
		"Describe": methodOf(describe), "Identify": methodOf(identify), "Analyze": methodOf(analyze),
		"Account": methodOf(account), "Diagnose": methodOf(diagnose), "Spell": methodOf(spell),
	}, nil
}

func (endpoint) Client(*plugin.MuxBroker, *rpc.Client) (any, error) {
	return nil, errors.ErrUnsupported
}

func main() {
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: plugin.HandshakeConfig{ProtocolVersion: 1, MagicCookieKey: "SAGGAR_DRIVER_PLUGIN", MagicCookieValue: "sealed-for-the-kiln"},
		Plugins:         plugin.PluginSet{"driver": endpoint{}},
	})
}
