//go:build unix

package graphtool

func systemTools() []tool { return nil }
