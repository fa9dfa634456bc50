package include

import "bytes"

// NextMayGoUp reports whether text has an #include_next or __has_include_next whose
// name is not written out, or has "..".
func NextMayGoUp(text []byte) bool {
	for {
		before, after, found := bytes.Cut(text, []byte("include_next"))
		if !found {
			return false
		}
		text = after
		line, _ := firstLine(after)
		operand, isCall := bytes.CutPrefix(bytes.TrimLeft(line, blanks), []byte("("))
		isDirective := string(bytes.Trim(before[bytes.LastIndexByte(before, '\n')+1:], blanks)) == "#"
		if !isCall && !isDirective && !bytes.Contains(line, []byte("../")) {
			continue
		}
		operand = bytes.TrimLeft(operand, blanks)
		if len(operand) == 0 || operand[0] != '<' && operand[0] != '"' || isSpliced(line) || bytes.Contains(operand, []byte("../")) {
			return true
		}
	}
}
