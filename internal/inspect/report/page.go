package report

import (
	"bytes"
	"crypto/sha256"
	_ "embed" // The page's files are in the binary.
	"encoding/base64"
	"encoding/json"
	"io"
	"os"
	"strings"
)

var (
	//go:embed page/page.html
	pageHTML string
	//go:embed page/page.css
	pageCSS string
	//go:embed page/timeline.js
	timelineJS string
	//go:embed page/failures.js
	failuresJS string
	//go:embed page/page.js
	pageJS string
)

// IsPage reports whether path is a regular file that WritePage wrote.
func IsPage(path string) bool {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	page, _ := os.ReadFile(path)
	return bytes.Contains(page, []byte("<title>Saggar build report</title>"))
}

// WritePage writes the report as HTML. All of the build's text is in one block of
// JSON, in which no < appears, and the script sets it only as text. The page's
// policy lets it load nothing, and run no script but its own.
func (r *Report) WritePage(w io.Writer) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	// A browser hashes the script after it has unified line endings, and a checkout
	// on Windows may have changed them.
	script := strings.ReplaceAll(timelineJS+failuresJS+pageJS, "\r\n", "\n")
	sum := sha256.Sum256([]byte(script))
	_, err = strings.NewReplacer(
		"/*style*/", pageCSS, "/*script*/", script, "/*hash*/", base64.StdEncoding.EncodeToString(sum[:]), "/*data*/", string(data),
	).WriteString(w, pageHTML)
	return err
}
