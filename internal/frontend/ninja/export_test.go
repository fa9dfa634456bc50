package ninja

import (
	"io/fs"

	"github.com/saggar-build/saggar/internal/build/graph"
)

// ApplyDyndep and ParseTexts keep the fuzz targets in memory, which is many
// times faster and lets no include reach a real file.
var ApplyDyndep = applyDyndep

// ParseTexts is Load of a build.ninja among texts, by path.
func ParseTexts(texts map[string]string) (*graph.Graph, error) {
	p, err := parse("build.ninja", Options{}, func(path string) (string, error) {
		if text, ok := texts[path]; ok {
			return text, nil
		}
		return "", fs.ErrNotExist
	})
	if err != nil {
		return nil, err
	}
	return p.graph, nil
}
