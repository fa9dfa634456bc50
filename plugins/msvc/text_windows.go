package msvc

import (
	"fmt"
	"unicode/utf16"

	"golang.org/x/sys/windows"
)

func fromANSI(text []byte) string { return fromCodePage(windows.GetACP(), text) }

// fromConsole decodes what one of Microsoft's tools wrote to a pipe.
func fromConsole(text []byte) string {
	page, err := windows.GetConsoleOutputCP()
	if err != nil {
		return fromANSI(text)
	}
	return fromCodePage(page, text)
}

func fromCodePage(page uint32, text []byte) string {
	if len(text) == 0 {
		return ""
	}
	units := make([]uint16, len(text))
	n, err := windows.MultiByteToWideChar(page, 0, &text[0], int32(len(text)), &units[0], int32(len(units)))
	if err != nil {
		return string(text)
	}
	return string(utf16.Decode(units[:n]))
}

// codePageFacts names the code page in which cl reads sources and writes strings.
func codePageFacts() []string { return []string{fmt.Sprint("code page ", windows.GetACP())} }
