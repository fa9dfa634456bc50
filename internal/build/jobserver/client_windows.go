package jobserver

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/windows"
)

var (
	kernel32         = windows.NewLazySystemDLL("kernel32.dll")
	openSemaphore    = kernel32.NewProc("OpenSemaphoreW")
	releaseSemaphore = kernel32.NewProc("ReleaseSemaphore")
)

// Client borrows tokens. It is not safe for concurrent use.
type Client struct {
	semaphore windows.Handle
}

// Open connects to the jobserver at an address from Find.
func Open(address string) (*Client, error) {
	name, err := windows.UTF16PtrFromString(address)
	if err != nil {
		return nil, err
	}
	handle, _, err := openSemaphore.Call(windows.SYNCHRONIZE|windows.SEMAPHORE_MODIFY_STATE, 0, uintptr(unsafe.Pointer(name)))
	if handle == 0 {
		return nil, fmt.Errorf("opening semaphore '%s': %w", address, err)
	}
	return &Client{semaphore: windows.Handle(handle)}, nil
}

// TryAcquire takes a token if one is free.
func (c *Client) TryAcquire() bool {
	event, _ := windows.WaitForSingleObject(c.semaphore, 0)
	return event == windows.WAIT_OBJECT_0
}

// Release gives back a token that TryAcquire took.
func (c *Client) Release() { _, _, _ = releaseSemaphore.Call(uintptr(c.semaphore), 1, 0) }

// Close disconnects. Every token must have been released.
func (c *Client) Close() { _ = windows.CloseHandle(c.semaphore) }
