package memlimit

import (
	"os"
	"testing"
	"testing/fstest"
)

func linuxWith(contents map[string]string) *linux {
	root := fstest.MapFS{"proc/meminfo": {Data: []byte("MemTotal: 9000 kB\nMemAvailable:    8000 kB\n")}}
	for name, text := range contents {
		root[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return newLinux(root)
}

func TestFreeMemory(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  int64
	}{
		"no cgroup": {nil, 8000 << 10},
		"version 2, limited above us": {map[string]string{
			"proc/self/cgroup":       "0::/job/step\n",
			"proc/self/mountinfo":    "30 24 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw\n",
			"cg/job/step/memory.max": "max\n",
			"cg/job/memory.max":      "5000\n",
			"cg/job/memory.high":     "4000\n",
			"cg/job/memory.current":  "3000\n",
			"cg/job/memory.stat":     "anon 1000\ninactive_file 1500\nactive_file 500\n",
			"cg/another/memory.max":  "10\n",
		}, 3000},
		"version 1, in a container": {map[string]string{
			"proc/self/cgroup":             "5:cpu:/\n4:memory:/docker/1\n0::/\n",
			"proc/self/mountinfo":          "31 24 0:27 /docker/1 /cg/mem rw - cgroup cgroup rw,memory\n",
			"cg/mem/memory.limit_in_bytes": "5000\n",
			"cg/mem/memory.usage_in_bytes": "3000\n",
			"cg/mem/memory.stat":           "inactive_file 7\ntotal_inactive_file 1000\n",
		}, 3000},
		"version 2, after a walk of many files": {map[string]string{
			"proc/self/cgroup":    "0::/\n",
			"proc/self/mountinfo": "30 24 0:26 / /cg rw - cgroup2 cgroup2 rw\n",
			"cg/memory.max":       "5000\n",
			"cg/memory.current":   "4900\n",
			"cg/memory.stat":      "anon 800\nslab_reclaimable 4000\nslab_unreclaimable 100\nslab 4100\n",
		}, 4100},
		"version 1, limited above what is mounted": {map[string]string{
			"proc/self/cgroup":             "4:memory:/pod/box\n",
			"proc/self/mountinfo":          "31 24 0:27 /pod/box /cg/mem rw - cgroup cgroup rw,memory\n",
			"cg/mem/memory.limit_in_bytes": "9223372036854771712\n",
			"cg/mem/memory.usage_in_bytes": "1000\n",
			"cg/mem/memory.stat":           "hierarchical_memory_limit 5000\nhierarchical_memsw_limit 9000\n",
		}, 4000},
	} {
		if got := linuxWith(c.files).free(); got != c.want {
			t.Errorf("%s: %d is free, want %d", name, got, c.want)
		}
	}
}

func TestAStepIsMeasuredWithItsDescendants(t *testing.T) {
	const rest = " 1 1 0 -1 0 0 0 0 0 0 0 0 0\n"
	got := linuxWith(map[string]string{
		"proc/10/stat": "10 (sh) S 1" + rest, "proc/10/statm": "99 3 2\n",
		"proc/11/stat": "11 (a) b) S 10" + rest, "proc/11/statm": "99 30 10\n",
		"proc/12/stat": "12 (cc1) R 11" + rest, "proc/12/statm": "999 400 100\n",
		"proc/13/stat": "13 (sleep) S 1" + rest, "proc/13/statm": "99 9 2\n",
	}).measure([]int{10, 13})
	page := int64(os.Getpagesize())
	if got[0] != (usage{321 * page, true}) || got[1] != (usage{7 * page, false}) {
		t.Errorf("got %+v", got)
	}
}

func TestMemoryIsTheLeastLimit(t *testing.T) {
	root := fstest.MapFS{"proc/self/mountinfo": {Data: []byte("30 24 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n")}}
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
		if got := newLinux(root).total(); got != c.want {
			t.Errorf("with %s: got %d, want %d", c.file, got, c.want)
		}
	}
}
