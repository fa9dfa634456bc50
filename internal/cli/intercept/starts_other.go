//go:build !linux

package intercept

func watchStarts([]string) (started <-chan struct{}, stop func()) { return nil, func() {} }
