package remotetest

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	api "github.com/bazelbuild/remote-apis/build/bazel/remote/execution/v2"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/emptypb"
)

// operation is an action on its way.
type operation struct {
	name          string
	started, done chan struct{}
	response      api.ExecuteResponse
	// life ends with the server, or when the operation is cancelled.
	life   context.Context
	cancel context.CancelFunc
}

// Execute implements its service.
func (s *Server) Execute(request *api.ExecuteRequest, stream api.Execution_ExecuteServer) error {
	o := &operation{started: make(chan struct{}), done: make(chan struct{})}
	o.life, o.cancel = context.WithCancel(s.stopped)
	s.mu.Lock()
	s.serial++
	o.name = "operations/" + strconv.Itoa(s.serial)
	fault := s.fault
	switch s.operations[o.name] = o; fault {
	case Forgetful:
		s.fault = ""
		clear(s.blobs)
	case Amnesic:
		s.fault = ""
		delete(s.operations, o.name)
	case Freezing:
		s.fault = Silent
	case Dying:
		go s.grpc.Stop()
	}
	s.busy++
	s.counts.Busiest = max(s.counts.Busiest, s.busy)
	s.mu.Unlock()

	s.actions.Go(func() {
		defer close(o.done)
		defer o.cancel()
		if fault == Stuck || fault == Freezing || fault == Dying {
			close(o.started)
			<-o.life.Done()
			o.response.Status = status.FromContextError(o.life.Err()).Proto()
		} else if fault != Amnesic {
			o.response.Status = status.Convert(s.work(request, o)).Proto()
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.busy--
	})
	if fault == Dropping || fault == Amnesic || fault == Holding {
		return errors.Join(o.announce(stream, api.ExecutionStage_QUEUED), status.Error(codes.Unavailable, "the stream was reset"))
	}
	return o.follow(stream)
}

// WaitExecution implements its service.
func (s *Server) WaitExecution(request *api.WaitExecutionRequest, stream api.Execution_WaitExecutionServer) error {
	s.mu.Lock()
	o := s.operations[request.GetName()]
	s.mu.Unlock()
	if o == nil {
		return status.Error(codes.NotFound, "no such operation")
	}
	s.followed.Add(1)
	defer s.followed.Add(-1)
	return o.follow(stream)
}

type operations struct {
	*Server
	longrunningpb.UnimplementedOperationsServer
}

func (s *operations) CancelOperation(_ context.Context, request *longrunningpb.CancelOperationRequest) (*emptypb.Empty, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	o := s.operations[request.GetName()]
	if o == nil {
		return nil, status.Error(codes.NotFound, "no such operation")
	}
	if o.life.Err() == nil {
		s.counts.Cancelled++
	}
	o.cancel()
	return &emptypb.Empty{}, nil
}

func (o *operation) announce(stream api.Execution_ExecuteServer, stage api.ExecutionStage_Value) error {
	progress, err := anypb.New(&api.ExecuteOperationMetadata{Stage: stage})
	if err != nil {
		return err
	}
	return stream.Send(&longrunningpb.Operation{Name: o.name, Metadata: progress})
}

func (o *operation) follow(stream api.Execution_ExecuteServer) error {
	err := o.announce(stream, api.ExecutionStage_QUEUED)
	for started := o.started; err == nil; started = nil {
		select {
		case <-stream.Context().Done():
			err = stream.Context().Err()
		case <-started:
			err = o.announce(stream, api.ExecutionStage_EXECUTING)
		case <-o.done:
			response, err := anypb.New(&o.response)
			if err != nil {
				return err
			}
			return stream.Send(&longrunningpb.Operation{Name: o.name, Done: true, Result: &longrunningpb.Operation_Response{Response: response}})
		}
	}
	return err
}

func (s *Server) work(request *api.ExecuteRequest, o *operation) (err error) {
	s.mu.Lock()
	earlier := s.results[request.GetActionDigest().GetHash()]
	s.mu.Unlock()
	if earlier != nil && !request.GetSkipCacheLookup() {
		o.response.Result, o.response.CachedResult = earlier, true
		return nil
	}
	var action api.Action
	if err := s.Decode(request.GetActionDigest(), &action); err != nil {
		return err
	}
	workers := s.workers
	for _, property := range action.GetPlatform().GetProperties() {
		if property.GetName()+"="+property.GetValue() != s.Platform {
			workers = nil
		}
	}
	select {
	case workers <- struct{}{}:
		defer func() { <-workers }()
	case <-o.life.Done():
		return o.life.Err()
	}
	close(o.started)
	if err := s.hold(o.life); err != nil {
		return err
	}
	run := s.Run
	if run == nil {
		run = (*Server).Perform
	}
	if o.response.Result, err = run(s, &action); err == nil && o.response.GetResult().GetExitCode() == 0 {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.results[request.GetActionDigest().GetHash()] = o.response.GetResult()
	}
	return err
}

// hold waits for as long as the server is Holding.
func (s *Server) hold(ctx context.Context) error {
	s.mu.Lock()
	fault, mended := s.fault, s.mended
	s.mu.Unlock()
	if fault == Holding {
		select {
		case <-mended:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// Command returns an action's command, if that is in canonical form.
func (s *Server) Command(action *api.Action) (*api.Command, error) {
	var command api.Command
	if err := s.Decode(action.GetCommandDigest(), &command); err != nil {
		return nil, err
	}
	if !ascending(command.GetOutputPaths()) || slices.ContainsFunc(command.GetOutputPaths(), func(name string) bool { return !filepath.IsLocal(name) }) {
		return nil, invalid("the outputs are not canonical")
	}
	return &command, nil
}

func ascending(names []string) bool {
	return slices.IsSorted(names) && len(slices.Compact(slices.Clone(names))) == len(names)
}

// Perform really runs an action.
func (s *Server) Perform(action *api.Action) (*api.ActionResult, error) {
	command, err := s.Command(action)
	if err != nil {
		return nil, err
	}
	root, err := os.MkdirTemp(s.Dir, "action-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(root)
	// A process forked meanwhile would keep the programs open for writing.
	syscall.ForkLock.RLock()
	err = s.lay(action.GetInputRootDigest(), root)
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, err
	}
	for _, name := range command.GetOutputPaths() {
		if err := os.MkdirAll(filepath.Join(root, path.Dir(name)), 0o777); err != nil {
			return nil, err
		}
	}
	var complaint bytes.Buffer
	process := exec.CommandContext(s.stopped, command.GetArguments()[0], command.GetArguments()[1:]...)
	process.Dir, process.Env, process.Stderr = root, []string{}, &complaint
	if err := process.Run(); process.ProcessState == nil {
		return nil, invalid("%v", err)
	}
	result := &api.ActionResult{ExitCode: int32(process.ProcessState.ExitCode()), StderrDigest: s.Put(complaint.Bytes())}
	for _, name := range command.GetOutputPaths() {
		if data, err := os.ReadFile(filepath.Join(root, name)); err == nil {
			result.OutputFiles = append(result.OutputFiles, &api.OutputFile{Path: name, Digest: s.Put(data)})
			if s.has(Greedy) {
				result.OutputFiles = append(result.OutputFiles, &api.OutputFile{Path: name + ".extra", Digest: s.Put(data)})
			}
		}
	}
	return result, nil
}

// lay writes a tree as real workers do: its files are read-only.
func (s *Server) lay(name *api.Digest, dir string) error {
	var folder api.Directory
	if err := errors.Join(s.Decode(name, &folder), os.MkdirAll(dir, 0o777)); err != nil {
		return err
	}
	var files, folders []string
	for _, file := range folder.GetFiles() {
		data, err := s.Get(file.GetDigest())
		if err != nil {
			return status.Error(codes.FailedPrecondition, err.Error())
		}
		mode := os.FileMode(0o444)
		if files = append(files, file.GetName()); file.GetIsExecutable() {
			mode = 0o555
		}
		if err := os.WriteFile(filepath.Join(dir, file.GetName()), data, mode); err != nil {
			return err
		}
	}
	for _, below := range folder.GetDirectories() {
		folders = append(folders, below.GetName())
		if err := s.lay(below.GetDigest(), filepath.Join(dir, below.GetName())); err != nil {
			return err
		}
	}
	if !ascending(files) || !ascending(folders) {
		return invalid("a folder is not canonical")
	}
	return nil
}
