//go:build !unix

package sandbox

func systemTools() tools { return nil }
