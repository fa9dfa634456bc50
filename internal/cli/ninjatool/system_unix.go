//go:build unix

package ninjatool

func systemTools() []tool { return nil }
