package doctor

import (
	"testing"
	"testing/fstest"
)

func TestMemoryIsTheLeastLimit(t *testing.T) {
	root := fstest.MapFS{}
	for _, c := range []struct {
		file, content string
		want          int64
	}{
		{"proc/self/cgroup", "0::/jobs/7\n", 0},
		{"proc/meminfo", "MemTotal:       8388608 kB\n", 8 << 30},
		{"sys/fs/cgroup/jobs/7/memory.max", "max\n", 8 << 30},
		{"sys/fs/cgroup/jobs/memory.max", "1073741824\n", 1 << 30},
	} {
		root[c.file] = &fstest.MapFile{Data: []byte(c.content)}
		if got := memorySize(root); got != c.want {
			t.Errorf("with %s: got %d, want %d", c.file, got, c.want)
		}
	}
}

func TestWhichCodeServesAGPU(t *testing.T) {
	for entry, want := range map[string]bool{"8.0": true, "8.6": true, "8.9": false, "7.5": false, "7.5+PTX": true, "9.0+PTX": false, "Ampere": true} {
		if got := serves(entry, "8.6"); got != want {
			t.Errorf("%s on 8.6: got %v", entry, got)
		}
	}
}
