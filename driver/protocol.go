package driver

import (
	"bytes"
	"encoding/gob"
	"errors"
	"net/rpc"

	plugin "github.com/hashicorp/go-plugin"
)

// ProtocolVersion is the version of the plugin protocol. It changes only when
// old plugins can no longer work: new fields and new capabilities leave it be.
const ProtocolVersion = 1

// The protocol is go-plugin's net/rpc, whose gob encoding keeps paths that are
// not UTF-8 and skips fields that one side does not know. The service has three
// procedures. Methods is the handshake, and lists the methods that the driver
// has. Call runs one of them, and Cancel ends a Call's context.
const (
	pluginName  = "driver"
	rpcMethods  = "Plugin.Methods"
	rpcCall     = "Plugin.Call"
	rpcCancel   = "Plugin.Cancel"
	cookieName  = "SAGGAR_DRIVER_PLUGIN"
	cookieValue = "sealed-for-the-kiln"
)

func handshake() plugin.HandshakeConfig {
	return plugin.HandshakeConfig{
		ProtocolVersion:  ProtocolVersion,
		MagicCookieKey:   cookieName,
		MagicCookieValue: cookieValue,
	}
}

// wireCall and wireReply are aliases because net/rpc refuses unexported types.
type (
	wireCall = struct {
		ID      uint64
		Method  string
		Request []byte
	}
	wireReply = struct {
		Answer []byte
		Error  *wireError
	}
)

// wireError is a driver's error, with what errors.Is would have said of it.
type wireError struct {
	Message     string
	NotMine     bool
	Unsupported bool
}

func toWire(err error) *wireError {
	return &wireError{
		Message:     err.Error(),
		NotMine:     errors.Is(err, ErrNotMine),
		Unsupported: errors.Is(err, ErrUnsupported),
	}
}

func (e *wireError) Error() string { return e.Message }

func (e *wireError) Is(target error) bool {
	return e.NotMine && target == ErrNotMine || e.Unsupported && target == ErrUnsupported
}

func encode(value any) ([]byte, error) {
	var buf bytes.Buffer
	err := gob.NewEncoder(&buf).Encode(value)
	return buf.Bytes(), err
}

func decode[T any](data []byte) (T, error) {
	var value T
	err := gob.NewDecoder(bytes.NewReader(data)).Decode(&value)
	return value, err
}

// endpoint is go-plugin's view of the protocol. Only a plugin sets serve.
type endpoint struct {
	serve func() *service
}

func (e endpoint) Server(*plugin.MuxBroker) (any, error) { return e.serve(), nil }

func (endpoint) Client(_ *plugin.MuxBroker, client *rpc.Client) (any, error) { return client, nil }
