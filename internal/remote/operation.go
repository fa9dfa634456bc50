package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	api "github.com/bazelbuild/remote-apis/build/bazel/remote/execution/v2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// queueTimeouts is how many times the timeout a step may be queued while none of
// this build's runs. Then no worker has the platform, or all serve others.
const queueTimeouts = 5

// errDropped marks a stream that ended before its operation did.
var errDropped = errors.New("it dropped the operation")

// operation follows one Execute to its end, over any number of streams.
type operation struct {
	*Client
	request *api.ExecuteRequest
	// name is empty until the server has given one.
	name string
	// running is set from the server's first word, unless it says "queued".
	running  atomic.Bool
	response api.ExecuteResponse
}

func (c *Client) operate(ctx context.Context, request *api.ExecuteRequest) (*api.ExecuteResponse, error) {
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	o := &operation{Client: c, request: request}
	defer o.setRunning(false)
	go o.supervise(ctx, abandon)
	err := c.exec.call(ctx, 0, o.follow)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err == nil {
		err = status.ErrorProto(o.response.GetStatus())
	}
	if err == nil && o.response.GetResult() == nil {
		err = errors.New("it ended the operation without a result")
	}
	return &o.response, err
}

// supervise abandons an operation that takes too long, or that no worker takes.
func (o *operation) supervise(ctx context.Context, abandon context.CancelCauseFunc) {
	patience := queueTimeouts * o.settings.Timeout
	began, moved := time.Now(), time.Now()
	for pause(ctx, min(o.settings.Timeout, o.settings.StepTimeout)/4) == nil {
		if o.executing.Load() > 0 {
			moved = time.Now()
		}
		if time.Since(moved) > patience {
			o.execOff.Store(true)
			abandon(fmt.Errorf("no worker has taken a step for %v", patience))
		} else if time.Since(began) > o.settings.StepTimeout {
			abandon(fmt.Errorf("it has not done a step in %v", o.settings.StepTimeout))
		}
	}
}

func (o *operation) setRunning(running bool) {
	switch was := o.running.Swap(running); {
	case running && !was:
		o.executing.Add(1)
	case was && !running:
		o.executing.Add(-1)
	}
}

// follow starts the operation, or picks it up again, and reads its stream.
func (o *operation) follow(ctx context.Context, _ func()) error {
	var stream grpc.ServerStreamingClient[longrunningpb.Operation]
	var err error
	client, resumed := api.NewExecutionClient(o.exec.control), o.name != ""
	if resumed {
		stream, err = client.WaitExecution(ctx, &api.WaitExecutionRequest{Name: o.name})
	} else {
		stream, err = client.Execute(ctx, o.request)
	}
	for err == nil {
		var update *longrunningpb.Operation
		if update, err = stream.Recv(); err != nil {
			break
		}
		if update.GetDone() {
			return o.conclude(update)
		}
		var progress api.ExecuteOperationMetadata
		// Without it the stage is unknown, and the step counts as running.
		_ = update.GetMetadata().UnmarshalTo(&progress)
		o.name = update.GetName()
		o.setRunning(progress.GetStage() != api.ExecutionStage_QUEUED)
	}
	switch code := status.Code(err); {
	case resumed && (code == codes.NotFound || code == codes.Unimplemented):
		o.name, err = "", status.Error(codes.Aborted, "it has forgotten it")
	case errors.Is(err, io.EOF):
		err = status.Error(codes.Aborted, "the stream ended")
	case o.name == "":
		return err
	}
	return fmt.Errorf("%w: %w", errDropped, err)
}

func (o *operation) conclude(last *longrunningpb.Operation) error {
	// Another try has to start a new operation.
	o.name = ""
	if err := status.ErrorProto(last.GetError()); err != nil {
		return err
	}
	if last.GetResponse().UnmarshalTo(&o.response) != nil {
		return errors.New("it ended the operation without a response")
	}
	if code := codes.Code(o.response.GetStatus().GetCode()); code == codes.Unavailable || code == codes.Aborted {
		// A worker was lost, which says nothing of the server.
		return status.Error(codes.Aborted, o.response.GetStatus().GetMessage())
	}
	return nil
}
