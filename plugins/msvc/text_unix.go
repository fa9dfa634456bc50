//go:build unix

package msvc

func fromANSI(text []byte) string { return string(text) }

func fromConsole(text []byte) string { return string(text) }

func codePageFacts() []string { return nil }
